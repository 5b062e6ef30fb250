package config

import (
	"fmt"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

// resolved also checks that resolving again changes nothing.
func resolved(t *testing.T, c Config) Config {
	t.Helper()
	once, err := Resolve(c)
	if err != nil {
		t.Fatal(err)
	}
	if twice, err := Resolve(once); err != nil || !reflect.DeepEqual(once, twice) {
		t.Fatalf("resolving again gave %v\n%s", err, cmp.Diff(once, twice, exportedOnly))
	}
	return once
}

func TestDefaults(t *testing.T) {
	dir := t.TempDir()
	got := resolved(t, Config{
		Dir:     dir,
		Servers: []Server{{Name: "s", Host: "h"}},
		Models:  []Model{{Name: "m", From: "A <a@example.com>", Template: "a.ftlh"}},
	})
	want := Config{
		Dir: dir, Store: "memory", Retention: 72 * time.Hour, HTTP: HTTP{Listen: "127.0.0.1:8025"},
		Servers: []Server{{
			Name: "s", Transport: "smtp", Host: "h", Port: 587, Security: "starttls",
			Timeout: 30 * time.Second, IdleTimeout: 30 * time.Second, Pipelining: new(true), Window: 1,
		}},
		Models: []Model{{
			Name: "m", Servers: []string{"s"}, From: "A <a@example.com>", EnvelopeFrom: "a@example.com",
			Template: "a.ftlh", ContentType: "text/html", Engine: "freemarker", Encoding: "UTF-8", Escape: new(true),
			TextPart: "auto", Locale: "en-US", Workers: 4, Queue: new(10000), Scheduled: new(1_000_000),
			QueueBytes: new(int64(1 << 30)),
			Retry:      Retry{Attempts: 20, Backoff: 5 * time.Second, MaxBackoff: 30 * time.Minute},
			Expire:     72 * time.Hour, InDoubt: "retry",
		}},
	}
	if diff := cmp.Diff(want, got, exportedOnly); diff != "" {
		t.Error(diff)
	}
}

func TestDefaultsThatFollowOtherKeys(t *testing.T) {
	for _, tt := range []struct{ model, top, want string }{
		{"template: a.TXT", "", "go text/plain 1073741824 {20 5s 30m0s}"},
		{
			"template: a.html, engine: FreeMarker, content_type: 'Text/HTML; charset=GBK'",
			"",
			"freemarker text/html 1073741824 {20 5s 30m0s}",
		},
		{"queue: 0, retry: {backoff: 1h}", "", "go text/html 0 {20 1h0m0s 1h0m0s}"},
		{"retry: {max_backoff: 1s}", "store: 'sqlite:a.db'", "go text/html 0 {20 1s 1s}"},
	} {
		m := resolved(t, mustParse(t, "c.yaml", yamlWith("host: h", tt.model, tt.top))).Models[0]
		if got := fmt.Sprintf("%s %s %d %v", m.Engine, m.ContentType, *m.QueueBytes, m.Retry); got != tt.want {
			t.Errorf("%s: got %s, want %s", tt.model, got, tt.want)
		}
	}
}

func TestProviders(t *testing.T) {
	for keys, want := range map[string]string{
		"host: h, port: 994":                                "h:994 tls 0 [] [] 0",
		"provider: gmail":                                   "smtp.gmail.com:587 starttls 0 [] [] 100",
		"provider: Gmail, security: tls":                    "smtp.gmail.com:465 tls 0 [] [] 100",
		"provider: microsoft365":                            "smtp.office365.com:587 starttls 3 [30/m] [10000/24h] 0",
		"provider: ses, host: eu":                           "eu:587 starttls 0 [] [] 50",
		"provider: qq":                                      "smtp.qq.com:465 tls 0 [] [] 0",
		"provider: qq, port: 587":                           "smtp.qq.com:587 starttls 0 [] [] 0",
		"provider: exmail":                                  "smtp.exmail.qq.com:465 tls 0 [] [] 0",
		"provider: 163":                                     "smtp.163.com:465 tls 0 [] [] 0",
		"provider: aliyun":                                  "smtpdm.aliyun.com:465 tls 0 [] [] 100",
		"provider: gmail, max_recipients: none":             "smtp.gmail.com:587 starttls 0 [] [] 0",
		"provider: microsoft365, connections: 1, rate: 5/s": "smtp.office365.com:587 starttls 1 [5/s] [10000/24h] 0",
		"provider: microsoft365, connections: 0, rate: none, recipient_rate: []": "smtp.office365.com:587 " +
			"starttls 0 [] [] 0",
	} {
		s := resolved(t, mustParse(t, "c.yaml", yamlWith(keys, "", ""))).Servers[0]
		got := fmt.Sprintf("%s:%d %s %d %v %v %d", s.Host, s.Port, s.Security, s.Connections, s.Rate,
			s.RecipientRate, s.MaxRecipients)
		if got != want {
			t.Errorf("%s: got %s, want %s", keys, got, want)
		}
	}
}

func TestAFingerprintMayBeWrittenAsToolsPrintIt(t *testing.T) {
	want := strings.Repeat("0a", 32)
	colons := strings.Repeat("0A:", 31) + "0A"
	for _, written := range []string{
		want,
		strings.ToUpper(want),
		colons,
		"sha256 Fingerprint=" + colons,
		"SHA256 Fingerprint=" + colons + `\n`,
	} {
		c := resolved(t, mustParse(t, "c.yaml", yamlWith(`host: h, tls_fingerprint: "`+written+`"`, "", "")))
		if got := c.Servers[0].TLSFingerprint; got != want {
			t.Errorf("%s became %s", written, got)
		}
	}
}

func loadFull(t *testing.T) Config {
	t.Helper()
	t.Setenv("SMTP_PASSWORD", "s3cret")
	c, err := Load("testdata/full.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestResolveCopiesAndJoinsPaths(t *testing.T) {
	original := loadFull(t)
	c := resolved(t, original)
	in := func(name string) string { return filepath.Join(original.Dir, name) }
	got := []string{
		c.Store,
		c.Servers[0].CAFile,
		c.Servers[2].PasswordFile,
		c.Models[0].DKIM.KeyFile,
		c.Models[0].Template,
	}
	wantPaths := []string{"sqlite:" + in("mail.db"), in("ca.pem"), in("password.txt"), in("dkim.pem"), "welcome.html"}
	diff := cmp.Diff(wantPaths, got)
	if diff != "" {
		t.Error(diff)
	}

	c.Servers[0].Rate[0].Count = 9
	*c.Servers[0].Pipelining = false
	c.Servers[1].OAuth2.Scopes[0] = "x"
	c.Models[0].Headers["X-Team"] = "x"
	c.Models[0].Servers[0] = "x"
	*c.Models[0].Queue = 9
	c.HTTP.Tokens[0].Models[0] = "x"
	if diff := cmp.Diff(loadFull(t), original, exportedOnly); diff != "" {
		t.Errorf("the copy shares memory with the original:\n%s", diff)
	}
}
