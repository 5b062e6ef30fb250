package config

import (
	"cmp"
	"encoding/base64"
	"errors"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/mailpool/mailpool/internal/config/notes"
)

// This file handles the config's sections on feedback: webhooks, unsubscribe links and mailboxes.

// EventTypes are the types of event that a webhook can ask for.
var EventTypes = []string{
	"message.sent", "message.partial", "message.failed", "message.unknown", "message.expired", "message.cancelled",
	"recipient.delivered", "recipient.bounced", "recipient.complained",
	"recipient.unsubscribed", "recipient.resubscribed",
	"server.unhealthy", "server.healthy",
}

// KeepsEvents reports whether c has the store keep events.
func KeepsEvents(c Config) bool { return c.Events || len(c.Webhooks) > 0 }

// Suppresses reports whether a model skips the addresses that are suppressed.
func Suppresses(m Model) bool { return m.Suppress || m.List != "" }

// RecordsBounces reports whether anything in c, or in the config that it was narrowed from, has a use for hard bounces.
func RecordsBounces(c Config) bool {
	return notes.Of(&c).RecordsBounces || KeepsEvents(c) || len(c.Feedback) > 0 ||
		slices.ContainsFunc(c.Models, Suppresses) ||
		slices.ContainsFunc(c.Servers, func(s Server) bool { return s.SNSTopic != "" || s.HookSecret != "" })
}

// Narrowed returns c with only the given models. A webhook that names one of the others stays valid.
func Narrowed(c Config, models []Model) Config {
	notes.Of(&c).RecordsBounces = RecordsBounces(c)
	notes.Of(&c).Narrowed = true
	c.Models = models
	return c
}

// WebhookKey returns what a webhook's requests are signed with. It fails if the webhook names an unset variable.
func WebhookKey(w Webhook) ([]byte, error) {
	if err := notes.Of(&w).Unset.Err(w.URL, w.Secret); err != nil {
		return nil, err
	}
	text, ok := strings.CutPrefix(w.Secret, "whsec_")
	key, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(text, "="))
	if !ok || err != nil || len(key) == 0 {
		return nil, errors.New("must be whsec_ and a key in base64, such as `openssl rand -base64 32` prints")
	}
	return key, nil
}

// WebhookTakes reports whether a webhook has asked for a type of event.
func WebhookTakes(w Webhook, eventType string) bool {
	family, _, _ := strings.Cut(eventType, ".")
	return len(w.Events) == 0 || slices.Contains(w.Events, eventType) || slices.Contains(w.Events, family+".*")
}

// UnsubscribeSecrets returns the secret and then the old ones. It fails if one names an unset variable.
func UnsubscribeSecrets(c Config) ([]string, error) {
	secrets := append([]string{c.Unsubscribe.Secret}, c.Unsubscribe.OldSecrets...)
	return secrets, notes.Of(&c).Unset.Err(secrets...)
}

// CheckFeedback fails if a webhook, a mailbox, a server's hook or the unsubscribe links lack a secret.
func CheckFeedback(c Config) error {
	errs := []error{CheckHookSecrets(c.Servers...)}
	for _, w := range c.Webhooks {
		errs = append(errs, notes.Of(&w).Unset.Err(w.URL, w.Secret))
	}
	for _, m := range c.Feedback {
		_, err := MailboxServer(m)
		errs = append(errs, err)
	}
	if c.Unsubscribe != nil {
		_, err := UnsubscribeSecrets(c)
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// MailboxServer returns where a resolved mailbox is, and its login, as [Credentials] does.
func MailboxServer(m Mailbox) (Server, error) { return credentials(serverOf(m), "feedback") }

// serverOf returns a mailbox as a server, so that the two share the code for logins and TLS.
func serverOf(mailbox Mailbox) Server {
	const implicitPort, plainPort = 993, 143
	server := Server{
		Name:           mailbox.Name,
		Host:           mailbox.IMAP,
		Port:           implicitPort,
		Security:       SecurityTLS,
		Proxy:          mailbox.Proxy,
		CAFile:         mailbox.CAFile,
		TLSServerName:  mailbox.TLSServerName,
		TLSFingerprint: cmp.Or(normalFingerprint(mailbox.TLSFingerprint), mailbox.TLSFingerprint),
		Username:       mailbox.Username,
		Password:       mailbox.Password,
		PasswordFile:   mailbox.PasswordFile,
		OAuth2:         mailbox.OAuth2,
	}
	notes.Of(&server).Unset = notes.Of(&mailbox).Unset
	host, port, err := net.SplitHostPort(mailbox.IMAP)
	if err == nil {
		server.Host = host
		server.Port, _ = strconv.Atoi(port) // a bad port becomes zero, which checkMailbox refuses
	}
	if server.Port == plainPort {
		server.Security = SecurityStartTLS
	}
	server.Security = cmp.Or(strings.ToLower(mailbox.Security), server.Security)
	return server
}

var topicARN = regexp.MustCompile(`^arn:aws(-cn|-us-gov)?:sns:([a-z]{2}(?:-[a-z]+)+-\d+):\d{12}:[\w.-]+$`)

// SNSHost returns the host of Amazon SNS for a topic's ARN, or "" if topic is not such an ARN.
func SNSHost(topic string) string {
	parts := topicARN.FindStringSubmatch(topic)
	switch {
	case parts == nil:
		return ""
	case parts[1] == "-cn":
		return "sns." + parts[2] + ".amazonaws.com.cn"
	default:
		return "sns." + parts[2] + ".amazonaws.com"
	}
}

// checkWebhook checks a webhook. It never quotes the URL, which may hold a secret.
func (s *section) checkWebhook(hook Webhook) {
	endpoint, err := url.Parse(hook.URL)
	isHTTP := err == nil && (endpoint.Scheme == "https" || endpoint.Scheme == "http") && endpoint.Hostname() != ""
	if !isHTTP && !notes.Of(&hook).Unset.Holds(hook.URL) {
		s.fail("url", "must be an https:// or http:// address")
	}
	_, err = WebhookKey(Webhook{Secret: hook.Secret})
	switch {
	case err == nil || notes.Of(&hook).Unset.Holds(hook.Secret):
	case hook.Secret == "":
		s.failMissingSecret("secret", err.Error())
	default:
		s.fail("secret", "%v", err)
	}
	for _, wanted := range hook.Events {
		isWanted := func(known string) bool { return WebhookTakes(Webhook{Events: []string{wanted}}, known) }
		if !slices.ContainsFunc(EventTypes, isWanted) {
			s.fail("events", "there is no event %q; use %s, or a family such as message.*", wanted,
				strings.Join(EventTypes, ", "))
		}
	}
	for key, given := range map[string][]string{"events": hook.Events, "models": hook.Models} {
		if s.lines[key] > 0 && len(given) == 0 {
			s.fail(key, "is empty; leave the key out for all of them")
		}
	}
}

func (s *section) checkUnsubscribe(unsubscribe Unsubscribe) {
	const maxURLBytes = 200 // so that a link fits in a header's line
	link, err := url.Parse(unsubscribe.URL)
	isPrivate := err == nil && isPrivateURL(link) && link.User == nil
	if !isPrivate || len(unsubscribe.URL) > maxURLBytes || !plainURL.MatchString(unsubscribe.URL) {
		s.fail("unsubscribe.url", "must be the service's public https:// address in ASCII, with no login or query")
	}
	if unsubscribe.Secret == "" {
		s.failMissingSecret("unsubscribe.secret", "is required; `openssl rand -hex 32` makes one")
	} else if slices.Contains(unsubscribe.OldSecrets, "") {
		s.fail("unsubscribe.old_secrets", "has one that is empty")
	}
}

var plainURL = regexp.MustCompile(`^[\w.:/~\[\]-]+$`)

// MaxListBytes bounds a list's name.
const MaxListBytes = 100

func (s *section) checkList(model Model, hasLinks bool) {
	switch {
	case model.List == "":
		return
	case len(model.List) > MaxListBytes ||
		strings.ContainsFunc(model.List, unicode.IsControl) ||
		strings.TrimSpace(model.List) != model.List:
		s.fail("list", "must be a name of at most %d bytes", MaxListBytes)
	case !hasLinks:
		s.fail("list", "needs unsubscribe, with a url and a secret, at the top level")
	case len(model.Bcc) > 0:
		s.fail("bcc", "does not go with list: an archive would hold each recipient's own link")
	case !model.Suppress && s.lines["suppress"] > 0:
		s.fail("suppress", "cannot be false: a list always skips those who have bounced")
	}
	for name := range model.Headers {
		if strings.HasPrefix(strings.ToLower(name), "list-unsubscribe") {
			s.fail("headers."+name, "does not go with list, which writes it")
		}
	}
}

func (s *section) checkMailbox(mailbox Mailbox) {
	server := serverOf(mailbox)
	if !isHost(server.Host) || server.Port < 1 || server.Port > 65535 {
		s.fail("imap", "must be a host and its port, such as imap.example.com:993")
	}
	if mailbox.Username == "" {
		s.fail("username", "is required")
	} else if server.Security == SecurityNone && !IsLoopback(server.Host) {
		s.fail("security", "can be none only on loopback, since the login would go in clear")
	} else {
		s.checkLogin(server)
	}
	s.checkTransport(server)
	s.checkTLS(server)
}
