package config

import (
	"errors"
	"strings"
	"testing"

	"github.com/mailpool/mailpool/queue"
)

func TestOneFaultNamesItsLineAndKey(t *testing.T) {
	const login = "host: h, username: u, "
	const oauth2 = "oauth2: {token_url: 'https://example.com', client_id: i, client_secret: s}"
	for _, tt := range []struct{ server, model, top, key string }{
		{server: "port: 25", key: "host"},
		{server: "host: 'h:25'", key: "host"},
		{server: "provider: gmial", key: "provider"},
		{server: "host: h, port: 0", key: "port"},
		{server: "host: h, port: 70000", key: "port"},
		{server: "host: h, security: ssl", key: "security"},
		{server: "host: h, security: none, ca_file: ca.pem", key: "ca_file"},
		{server: `host: h, helo: "a\r\nRSET"`, key: "helo"},
		{server: "host: h, security: none, tls_server_name: mx.example.com", key: "tls_server_name"},
		{server: "host: h, security: none, tls_fingerprint: " + strings.Repeat("ab", 32), key: "tls_fingerprint"},
		{server: "host: h, security: none, tls_legacy: true", key: "tls_legacy"},
		{server: "host: h, tls_server_name: 'mx.example.com:465'", key: "tls_server_name"},
		{server: "host: h, tls_fingerprint: " + strings.Repeat("ab", 20), key: "tls_fingerprint"},
		{server: "host: h, tls_fingerprint: " + strings.Repeat("xy", 32), key: "tls_fingerprint"},
		{server: "host: h, reply_encoding: GKB", key: "reply_encoding"},
		{server: "host: h, reply_encoding: UTF-16", key: "reply_encoding"},
		{server: "host: h, reply_encoding: IBM037", key: "reply_encoding"},
		{server: "host: h, password: p", key: "username"},
		{server: "host: h, username: u", key: "password"},
		{server: login + "password: '${1}'", key: "password"},
		{server: login + "password: p, password_file: f", key: "password_file"},
		{server: login + "password: p, auth: ntlm", key: "auth"},
		{server: login + "password: p, auth: xoauth2", key: "oauth2"},
		{server: login + "password: p, security: none", key: "security"},
		{server: login + "password: p, " + oauth2, key: "oauth2"},
		{server: login + "auth: plain, " + oauth2, key: "auth"},
		{server: login + strings.Replace(oauth2, "https", "http", 1), key: "oauth2.token_url"},
		{server: login + strings.Replace(oauth2, ", client_secret: s", "", 1), key: "oauth2.client_secret"},
		{server: "transport: sendgrid", key: "transport"},
		{server: "transport: ses, host: h", key: "host"},
		{server: "host: h, region: eu-west-1", key: "region"},
		{server: "transport: ses, access_key_id: i", key: "secret_access_key"},
		{server: "transport: ses, provider: gmail", key: "provider"},
		{server: "transport: ses, endpoint: 'http://example.com'", key: "endpoint"},
		{server: "transport: graph, " + oauth2, key: "username"},
		{server: "transport: graph, username: u", key: "oauth2"},
		{server: "host: h, proxy: 'proxy.example.com:1080'", key: "proxy"},
		{model: "senders: [example.com]", key: "senders"},
		{top: "submission: {listen: 2525}", key: "submission.listen"},
		{top: "submission: {tls: implicit}", key: "submission.cert_file"},
		{top: "submission: {model: other}", key: "submission.model"},
		{top: "submission: {networks: [10.0.0.0/8]}", key: "submission.model"},
		{top: "submission: {aliases: {root: ops}}", key: "submission.aliases.root"},
		{server: "host: h, connections: -1", key: "connections"},
		{server: "host: h, rate: 30", key: "rate"},
		{server: "host: h, rate: [1/s, 0/m]", key: "rate"},
		{server: "host: h, timeout: 30", key: "timeout"},
		{server: "host: h, timeout: 0s", key: "timeout"},
		{server: "host: h, pipelining: maybe", key: "pipelining"},
		{server: "host: h, pipelining: false, window: 2", key: "window"},
		{model: "server: [main, main]", key: "server"},
		{model: "reply_to: nobody", key: "reply_to"},
		{model: "envelope_from: 'a@example.com, b@example.com'", key: "envelope_from"},
		{model: "headers: {Subject: x}", key: "headers.Subject"},
		{model: "headers: {X-A: x, x-a: y}", key: "headers.x-a"},
		{model: "headers: [a]", key: "headers"},
		{model: "subject: [a]", key: "subject"},
		{model: "subject: Hello, you", key: "subject"},
		{model: "subject: s, subject_template: s.txt", key: "subject_template"},
		{model: "layout: l.html", key: "layout"},
		{model: "template: a.txt, text_template: b.txt", key: "text_template"},
		{model: "template: a.html, text_template: b.txt, text_part: none", key: "text_template"},
		{model: "number_format: '0'", key: "number_format"},
		{model: "content_type: text/plain, inline_css: true", key: "inline_css"},
		{model: "content_type: html", key: "content_type"},
		{model: "template: a.vm, engine: velocity", key: "engine"},
		{model: "encoding: GKB", key: "encoding"},
		{model: "locale: ../x", key: "locale"},
		{model: "time_zone: Mars/Base", key: "time_zone"},
		{model: "workers: 0", key: "workers"},
		{model: "workers: 1000000", key: "workers"},
		{model: "queue: -1", key: "queue"},
		{model: "queue_bytes: lots", key: "queue_bytes"},
		{model: "per_recipient: [1/s, 2/m]", key: "per_recipient"},
		{model: "retry: 3", key: "retry"},
		{model: "retry: {backoff: 1m, max_backoff: 1s}", key: "retry.max_backoff"},
		{model: "in_doubt: resend", key: "in_doubt"},
		{model: "dkim: {domain: example.com, selector: s}", key: "dkim.key_file"},
		{model: "list: news", key: "list"},
		{top: "unsubscribe: {url: 'http://example.com', secret: s}", key: "unsubscribe.url"},
		{top: "unsubscribe: {url: 'https://example.com'}", key: "unsubscribe.secret"},
		{top: "webhooks: [{name: a, url: example.com, secret: whsec_c2VjcmV0}]", key: "url"},
		{top: "webhooks: [{name: a, url: 'https://example.com', secret: hunter2}]", key: "secret"},
		{
			top: "webhooks: [{name: a, url: 'https://example.com', secret: whsec_c2VjcmV0, events: [message.bounced]}]",
			key: "events",
		},
		{
			top: "webhooks: [{name: a, url: 'https://example.com', secret: whsec_c2VjcmV0, models: [nope]}]",
			key: "models",
		},
		{top: "feedback: [{name: a, imap: 'imaps://h', username: u, password: p}]", key: "imap"},
		{top: "feedback: [{name: a, imap: h}]", key: "username"},
		{top: "feedback: [{name: a, imap: h, security: none, username: u, password: p}]", key: "security"},
		{server: "host: h, sns_topic: mail", key: "sns_topic"},
		{server: "host: h, hook_secret: hunter2", key: "hook_secret"},
		{server: "provider: ses, hook_secret: hunter2", key: "hook_secret"},
		{server: "provider: sendgrid, hook_secret: aHVudGVyMg==", key: "hook_secret"},
		{server: "provider: resend, hook_secret: hunter2", key: "hook_secret"},
		{server: "provider: mailgun, hook_secret: 'hunter2 '", key: "hook_secret"},
		{server: "provider: mailgun, hook_secret: k, sns_topic: 'arn:aws:sns:eu-west-1:123456789012:m'",
			key: "sns_topic"},
		{top: "store: mail.db", key: "store"},
		{top: "store: 'sqlite:'", key: "store"},
		{top: "retention: 3w", key: "retention"},
		{top: "http: {listen: 8025}", key: "http.listen"},
		{top: "http: {tokens: [{name: a}]}", key: "token"},
		{top: "http: {tokens: [{name: a, token: t}, {name: b, token: t}]}", key: "token"},
		{top: "http: {tokens: [{name: a, token: t, models: [nope]}]}", key: "models"},
		{top: "http: {tokens: [{name: a, token: t, models: []}]}", key: "models"},
	} {
		line := 2
		if tt.server == "" {
			tt.server, line = "host: h", 4
		}
		if tt.top != "" {
			line = 5
		}
		_, err := Parse("c.yaml", []byte(yamlWith(tt.server, tt.model, tt.top)))
		fault, ok := errors.AsType[*Error](err)
		if !ok || fault.Key != tt.key || fault.Line != line || strings.Contains(err.Error(), "\n") {
			t.Errorf("%+v: got %v, want one fault on line %d", tt, err, line)
		}
	}
}

func TestAConfigBuiltInGoIsChecked(t *testing.T) {
	_, err := Resolve(Config{
		Servers: []Server{{Name: "a", Host: "h", Timeout: -1}, {Host: "h", Rate: []queue.Rate{{Count: 1}}}},
		Models:  []Model{{Name: "m", From: "a@example.com", Queue: new(-1)}},
	})
	const want = `server "a": timeout: may not be negative
server 2: name: is required
server 2: rate: needs a count and a duration above zero
model "m": server: is required where there are several: a
model "m": queue: may not be negative`
	if err == nil || err.Error() != want {
		t.Errorf("got\n%v\nwant\n%s", err, want)
	}
}
