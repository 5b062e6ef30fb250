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

// This file has the sections for what comes back.

// EventTypes are all that a webhook can ask for.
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

// NotesBounces reports whether anything in c, or in the config that it was narrowed from, has a use for hard bounces.
func NotesBounces(c Config) bool {
	return notes.Of(&c).NotesBounces || KeepsEvents(c) || len(c.Feedback) > 0 ||
		slices.ContainsFunc(c.Models, Suppresses) ||
		slices.ContainsFunc(c.Servers, func(s Server) bool { return s.SNSTopic != "" || s.HookSecret != "" })
}

// Narrowed returns c with only some of its models. What names the others stays sound.
func Narrowed(c Config, models []Model) Config {
	notes.Of(&c).NotesBounces = NotesBounces(c)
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

// WebhookTakes reports whether a webhook is for a type of event.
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
func serverOf(m Mailbox) Server {
	const implicitPort, plainPort = 993, 143
	s := Server{
		Name:           m.Name,
		Host:           m.IMAP,
		Port:           implicitPort,
		Security:       SecurityTLS,
		Proxy:          m.Proxy,
		CAFile:         m.CAFile,
		TLSServerName:  m.TLSServerName,
		TLSFingerprint: cmp.Or(normalFingerprint(m.TLSFingerprint), m.TLSFingerprint),
		Username:       m.Username,
		Password:       m.Password,
		PasswordFile:   m.PasswordFile,
		OAuth2:         m.OAuth2,
	}
	notes.Of(&s).Unset = notes.Of(&m).Unset
	if host, port, err := net.SplitHostPort(m.IMAP); err == nil {
		s.Host = host
		s.Port, _ = strconv.Atoi(port) // zero is refused
	}
	if s.Port == plainPort {
		s.Security = SecurityStartTLS
	}
	s.Security = cmp.Or(strings.ToLower(m.Security), s.Security)
	return s
}

var topicARN = regexp.MustCompile(`^arn:aws(-cn|-us-gov)?:sns:([a-z]{2}(?:-[a-z]+)+-\d+):\d{12}:[\w.-]+$`)

// SNSHost returns Amazon's own host for a topic, or "" if that is no topic.
func SNSHost(topic string) string {
	switch parts := topicARN.FindStringSubmatch(topic); {
	case parts == nil:
		return ""
	case parts[1] == "-cn":
		return "sns." + parts[2] + ".amazonaws.com.cn"
	default:
		return "sns." + parts[2] + ".amazonaws.com"
	}
}

// checkWebhook never quotes the URL, which may hold a secret.
func (s *section) checkWebhook(w Webhook) {
	u, err := url.Parse(w.URL)
	isHTTP := err == nil && (u.Scheme == "https" || u.Scheme == "http") && u.Hostname() != ""
	if !isHTTP && !notes.Of(&w).Unset.Holds(w.URL) {
		s.fail("url", "must be an https:// or http:// address")
	}
	switch _, err := WebhookKey(Webhook{Secret: w.Secret}); {
	case err == nil || notes.Of(&w).Unset.Holds(w.Secret):
	case w.Secret == "":
		s.failWithoutSecret("secret", err.Error())
	default:
		s.fail("secret", "%v", err)
	}
	for _, wanted := range w.Events {
		isWanted := func(known string) bool { return WebhookTakes(Webhook{Events: []string{wanted}}, known) }
		if !slices.ContainsFunc(EventTypes, isWanted) {
			s.fail("events", "there is no event %q; use %s, or a family such as message.*", wanted,
				strings.Join(EventTypes, ", "))
		}
	}
	for key, given := range map[string][]string{"events": w.Events, "models": w.Models} {
		if s.lines[key] > 0 && len(given) == 0 {
			s.fail(key, "is empty; leave the key out for all of them")
		}
	}
}

func (s *section) checkUnsubscribe(c Unsubscribe) {
	const longest = 200 // so that a link fits in a header's line
	u, err := url.Parse(c.URL)
	if err != nil || !isPrivateURL(u) || u.User != nil || len(c.URL) > longest || !plainURL.MatchString(c.URL) {
		s.fail("unsubscribe.url", "must be the service's public https:// address in ASCII, with no login or query")
	}
	if c.Secret == "" {
		s.failWithoutSecret("unsubscribe.secret", "is required; `openssl rand -hex 32` makes one")
	} else if slices.Contains(c.OldSecrets, "") {
		s.fail("unsubscribe.old_secrets", "has one that is empty")
	}
}

var plainURL = regexp.MustCompile(`^[\w.:/~\[\]-]+$`)

// MaxListBytes bounds a list's name.
const MaxListBytes = 100

func (s *section) checkList(m Model, hasLinks bool) {
	switch {
	case m.List == "":
		return
	case len(m.List) > MaxListBytes ||
		strings.ContainsFunc(m.List, unicode.IsControl) ||
		strings.TrimSpace(m.List) != m.List:
		s.fail("list", "must be a name of at most %d bytes", MaxListBytes)
	case !hasLinks:
		s.fail("list", "needs unsubscribe, with a url and a secret, at the top level")
	case len(m.Bcc) > 0:
		s.fail("bcc", "does not go with list: an archive would hold each recipient's own link")
	case !m.Suppress && s.lines["suppress"] > 0:
		s.fail("suppress", "cannot be false: a list always skips those who have bounced")
	}
	for name := range m.Headers {
		if strings.HasPrefix(strings.ToLower(name), "list-unsubscribe") {
			s.fail("headers."+name, "does not go with list, which writes it")
		}
	}
}

func (s *section) checkMailbox(m Mailbox) {
	server := serverOf(m)
	if !isHost(server.Host) || server.Port < 1 || server.Port > 65535 {
		s.fail("imap", "must be a host and its port, such as imap.example.com:993")
	}
	if m.Username == "" {
		s.fail("username", "is required")
	} else if server.Security == SecurityNone && !IsLoopback(server.Host) {
		s.fail("security", "can be none only on loopback, since the login would go in clear")
	} else {
		s.checkLogin(server)
	}
	s.checkTransport(server)
	s.checkTLS(server)
}
