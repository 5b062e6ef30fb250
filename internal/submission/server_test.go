package submission

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"net/textproto"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/engine"
	"github.com/mailpool/mailpool/internal/engine/setup"
	"github.com/mailpool/mailpool/internal/inbox"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

const tokens = "http: {tokens: [{name: a, token: secret, models: [app]}, {name: e, token: edits, editor: true}]}"

type service struct {
	*testing.T
	*Server
	dir   string
	inbox *inbox.Inbox
}

// start starts a server, with the given keys in the config's submission and at its top level.
func start(t *testing.T, keys, more string) *service {
	s := &service{T: t, dir: t.TempDir(), inbox: must(inbox.Start(inbox.Options{}))}
	t.Cleanup(func() { s.inbox.Close() })
	s.writeCertificate("first.example.com")
	path := filepath.Join(s.dir, "mailpool.yaml")
	must(0, os.WriteFile(path, fmt.Appendf(nil, `
servers: [{name: main, host: 127.0.0.1, port: %d, security: none}]
models: [{name: app, from: app@example.com, queue: 2}, {name: other, from: other@example.com}]
submission: {%s}
%s`, s.inbox.Port(), keys, more), 0o600))
	quiet := slog.New(slog.DiscardHandler)
	e := must(engine.Open(path, engine.Options{Options: setup.Options{Logger: quiet}}))
	s.Server = Serve(must(net.Listen("tcp", "127.0.0.1:0")), e, quiet)
	t.Cleanup(func() {
		_, _ = e.Close(t.Context())
		s.Shutdown(context.Background())
	})
	return s
}

func (s *service) writeCertificate(name string) {
	pair := must(inbox.NewCertificate(time.Now().Add(time.Hour), name))
	must(0, os.WriteFile(filepath.Join(s.dir, "cert.pem"), pair.Cert, 0o600))
	must(0, os.WriteFile(filepath.Join(s.dir, "key.pem"), pair.Key, 0o600))
}

type client struct {
	*testing.T
	*textproto.Conn
	socket net.Conn
}

func (s *service) dial() *client {
	socket := must(net.Dial("tcp", s.Addr().String()))
	s.Cleanup(func() { socket.Close() })
	must(0, socket.SetDeadline(time.Now().Add(time.Minute)))
	return &client{s.T, textproto.NewConn(socket), socket}
}

// say writes the lines at once, and returns the last of the replies, which have those codes.
func (c *client) say(lines string, codes ...int) (text string) {
	c.Helper()
	if lines != "" {
		must(c.socket.Write([]byte(strings.ReplaceAll(lines+"|", "|", "\r\n"))))
	}
	for _, code := range codes {
		var err error
		_, text, err = c.ReadResponse(code)
		if err != nil {
			c.Fatalf("after %.100q: want %d: %v", lines, code, err)
		}
	}
	return text
}

// secure starts TLS, and returns the name in the certificate.
func (c *client) secure() string {
	secured := tls.Client(c.socket, &tls.Config{InsecureSkipVerify: true})
	must(0, secured.Handshake())
	c.Conn, c.socket = textproto.NewConn(secured), secured
	return secured.ConnectionState().PeerCertificates[0].DNSNames[0]
}

func (c *client) wantClosed() {
	c.Helper()
	line, err := c.ReadLine()
	if err == nil {
		c.Errorf("the server goes on with %q", line)
	}
}

func b64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func TestWhatOldProgramsSay(t *testing.T) {
	t.Parallel()
	s := start(t, "model: app, aliases: {root: ops@example.com}", "")
	c := s.dial()
	offers := c.say("EHLO x", 220, 250)
	if !strings.Contains(offers, "PIPELINING\n8BITMIME\nENHANCEDSTATUSCODES\nSMTPUTF8\nSIZE 26214400\n") {
		t.Errorf("it offers %q", offers)
	}
	for i, envelope := range []struct{ from, to, want string }{
		{"FROM: raid@example.com", "TO: ada@example.com", "ada@example.com"},
		{"FROM:<>", "TO:<Root> NOTIFY=NEVER", "ops@example.com"},
		{"from:<www-data> RET=HDRS BODY=8BITMIME", `to:<"a,b"@example.com>`, `"a,b"@example.com`},
		{"FROM:Bo <bo@example.org> SMTPUTF8", "TO:<王@例子.example>", "王@xn--fsqu00a.example"},
	} {
		long := strings.Repeat("x", 40_000)
		c.say("MAIL "+envelope.from+"|RCPT "+envelope.to+"|DATA", 250, 250, 354)
		id := strings.TrimPrefix(c.say("To: eve@example.com||RCPT TO:<root>|STARTTLS|..|"+long+"\r|.", 250),
			"2.0.0 OK: queued as ")
		must(s.engine.Wait(t.Context(), id))
		mail := s.inbox.Messages()[i]
		if mail.From != "app@example.com" || strings.Join(mail.To, " ") != envelope.want ||
			mail.Text != "RCPT TO:<root>\nSTARTTLS\n.\n"+long+"\n" {
			t.Errorf("%v: from %s to %v: %.100q", envelope, mail.From, mail.To, mail.Text)
		}
	}
	text := c.say("MAIL FROM:<>|RCPT TO:<nobody>", 250, 550)
	if !strings.Contains(text, "submission.aliases") {
		t.Error(text)
	}
	c.say("DATA|BDAT 1 LAST|AUTH PLAIN "+b64("\x00app\x00x"), 502, 502, 538)
}

func TestWhoMaySubmit(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		keys, more, peer string
		may              bool
	}{
		{"", "", "127.0.0.1", false},
		{"model: app", "", "::1", true},
		{"model: app", "", "192.0.2.1", false},
		{"model: app", tokens, "127.0.0.1", false},
		{"model: app, networks: []", "", "127.0.0.1", false},
		{"model: app, networks: [192.0.2.0/24]", "", "127.0.0.1", false},
		{"model: app, networks: [192.0.2.0/24, 127.0.0.1]", tokens, "192.0.2.1", true},
	} {
		s, c := start(t, test.keys, test.more), &conn{peer: netip.MustParseAddr(test.peer)}
		_, err := s.model(c)
		wantLogins := test.more != "" && c.peer.IsLoopback()
		if (err == nil) != test.may || s.takesLogins(c) != wantLogins {
			t.Errorf("%+v: %v", test, err)
		}
	}
}

func TestLogins(t *testing.T) {
	t.Parallel()
	s := start(t, "model: other", tokens)
	c := s.dial()
	c.say("EHLO x|MAIL FROM:<>", 220, 250, 530)
	badLogins := []string{
		"AUTH PLAIN " + b64("\x00other\x00secret"),
		"AUTH PLAIN " + b64("\x00app\x00edits"),
		"AUTH LOGIN|" + b64("app") + "|" + b64("guess"),
	}
	c.say(strings.Join(badLogins, "|"), 535, 535, 334, 334, 535)
	c.wantClosed()

	c = s.dial()
	c.say("EHLO x|AUTH login YXBw|"+b64("secret")+"|MAIL FROM:<>|RCPT TO:<a@example.com>|DATA|.", 220, 250, 334, 235,
		250, 250, 354, 250)
	mail := must(s.inbox.Wait(t.Context(), 1))[0]
	if mail.From != "app@example.com" {
		t.Errorf("it went as %s", mail.From)
	}
	cfg := s.engine.Setup().Config
	cfg.HTTP.Tokens[0].Token = "another"
	must(0, s.engine.Reconfigure(t.Context(), cfg))
	c.say("MAIL FROM:<>", 535)
}

func TestTLSAndARenewedCertificate(t *testing.T) {
	t.Parallel()
	s := start(t, "model: app, cert_file: cert.pem, key_file: key.pem", "")
	c := s.dial()
	offers := c.say("EHLO x|MAIL FROM:<>", 220, 250)
	if !strings.Contains(offers, "STARTTLS") {
		t.Error(offers)
	}
	c.say("STARTTLS|MAIL FROM:<>", 250, 220)
	c.secure()
	c.say("RCPT TO:<a@example.com>", 502) // nothing that was said in clear counts
	offers = c.say("EHLO x", 250)
	if strings.Contains(offers, "STARTTLS") {
		t.Error(offers)
	}

	s = start(t, "model: app, cert_file: cert.pem, key_file: key.pem, tls: implicit", "")
	first := s.dial().secure()
	must(0, os.WriteFile(filepath.Join(s.dir, "key.pem"), nil, 0o600))
	halfSaved := s.dial().secure()
	s.writeCertificate("second.example.com")
	c = s.dial()
	got := first + " " + halfSaved + " " + c.secure()
	if got != "first.example.com first.example.com second.example.com" {
		t.Errorf("the certificates were %s", got)
	}
	c.say("EHLO x|MAIL FROM:<>|RCPT TO:<root@example.com>|DATA|.", 220, 250, 250, 250, 354, 250)
}

func TestLimits(t *testing.T) {
	t.Parallel()
	s := start(t, "model: app", "")
	must(0, s.engine.Pause(t.Context(), "app", ""))
	c := s.dial()
	const envelope = "MAIL FROM:<>|RCPT TO:<a@example.com>|DATA"
	c.say("EHLO x|MAIL FROM:<> SIZE=26214401", 220, 250, 552)
	c.say(envelope+"|"+strings.Repeat(strings.Repeat("x", 1<<20)+"|", 25)+".", 250, 250, 354, 552)
	for _, code := range []int{250, 250, 452} {
		c.say(envelope+"|.", 250, 250, 354, code)
	}
	c.say("MAIL FROM:<>", 250)
	for range 1000 {
		c.say("RCPT TO:<a@example.com>", 250)
	}
	c.say("RCPT TO:<a@example.com>", 452)
	for range maxConnections - 1 {
		s.dial().say("", 220)
	}
	s.dial().say("", 421)
	c.say(strings.Repeat("x", maxCommand-2), 501)
}

func TestRCPTTakesOneAddress(t *testing.T) {
	t.Parallel()
	c := start(t, "model: app, aliases: {root: ops@example.com}", "").dial()
	c.say("HELO|EHLO|MAIL FROM:<>", 220, 250, 250, 250)
	for _, several := range []string{
		"<a@example.com,b@example.com>", "<a@example.com;b@example.com>", "<a@example.com，b@example.com>",
		"<a@example.com>,<b@example.com>", "<a@example.com> b@example.com", "a@example.com, b@example.com",
		"a@example.com, <b@example.com>", "<a@example.com,a@example.com>", "<root>,<www>", "root, www",
	} {
		c.say("RCPT TO:"+several, 553)
	}
	for _, one := range []string{
		"<a@example.com> NOTIFY=SUCCESS,FAILURE ORCPT=rfc822;b@example.com", `<"a@b,c"@example.com>`,
		"<@relay.example,@next.example:a@example.com>", "Doe, Jo <a@example.com>", "a@example.com <a@example.com>",
		"<o'neil@example.com>",
	} {
		c.say("RCPT TO:"+one, 250)
	}
}

func TestAliasesHoldAtTheMachinesOwnNames(t *testing.T) {
	t.Parallel()
	s := start(t, "model: app, aliases: {root: ops@example.com}", "")
	c := s.dial()
	c.say("HELO x", 220, 250)
	for i, domain := range []string{must(os.Hostname()), "localhost.localdomain", "[127.0.0.1]"} {
		c.say("MAIL FROM:<>|RCPT TO:<root@"+domain+">|DATA", 250, 250, 354)
		id := strings.TrimPrefix(c.say("To: <root@"+domain+">||Hi|.", 250), "2.0.0 OK: queued as ")
		must(s.engine.Wait(t.Context(), id))
		mail := s.inbox.Messages()[i]
		if strings.Join(mail.To, " ") != "ops@example.com" || strings.Contains(string(mail.Raw), "root@") {
			t.Errorf("%s: to %v: %s", domain, mail.To, mail.Raw)
		}
	}
}

func TestALoopEndsAndIsNamed(t *testing.T) {
	t.Parallel()
	s := start(t, "model: other", "")
	cfg := s.engine.Setup().Config
	cfg.Servers = []mailpool.ServerConfig{
		{Name: "main", Host: "127.0.0.1", Port: s.Addr().(*net.TCPAddr).Port, Security: "none"},
	}
	must(0, s.engine.Reconfigure(t.Context(), cfg))
	s.dial().
		say("HELO a|MAIL FROM:<>|RCPT TO:<ada@example.com>|DATA|Subject: Hi||Hello|.", 220, 250, 250, 250, 354, 250)

	m := (*mailpool.Mailer)(s.engine)
	must(0, m.Flush(t.Context()))
	all := must(m.List(t.Context(), mailpool.Query{Limit: 200})).Messages
	last := all[0]
	if len(all) > 100 || last.State != mailpool.StateFailed || !strings.Contains(last.Error, "mail loop") {
		t.Errorf("the last of %d is %+v", len(all), last)
	}
}

func TestAListsMailIsSplitByTheClient(t *testing.T) {
	t.Parallel()
	s := start(t, "model: other", "unsubscribe: {url: https://mail.example.com, secret: "+strings.Repeat("s", 32)+"}")
	cfg := config.Clone(s.engine.Setup().Config)
	cfg.Models[1].List = "news"
	must(0, s.engine.Reconfigure(t.Context(), cfg))
	c := s.dial()
	c.say("HELO a|MAIL FROM:<>|RCPT TO:<ada@example.com>|RCPT TO:<bob@example.com>", 220, 250, 250, 250, 452)
	c.say("DATA|Subject: Hi||Hello|.", 354, 250)
	c.say("MAIL FROM:<>|RCPT TO:<bob@example.com>|DATA|Subject: Hi||Hello|.", 250, 250, 354, 250)
	must(s.inbox.Wait(t.Context(), 2))
}
