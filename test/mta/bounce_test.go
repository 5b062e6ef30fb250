package mta_test

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/mailpool/mailpool"
	_ "github.com/mailpool/mailpool/feedback/imap"
	"github.com/mailpool/mailpool/internal/engine"
	"github.com/mailpool/mailpool/internal/testenv"
	"github.com/mailpool/mailpool/queue"
	_ "github.com/mailpool/mailpool/queue/sqlite"
)

//go:embed testdata/dovecot.conf
var dovecotConf string

// startDovecot serves a Postfix's maildir, and returns the mailbox by STARTTLS and by TLS.
func (s *server) startDovecot() []mailpool.MailboxConfig {
	program := testenv.Program(s.t, "/usr/sbin/dovecot")
	plain, secure := fmt.Sprint(freePort()), fmt.Sprint(freePort())
	s.write("dovecot.conf", strings.NewReplacer("@STARTTLS@", plain, "@TLS@", secure).Replace(dovecotConf))
	cmd := exec.Command(program, "-F", "-c", s.path("dovecot.conf"))
	cmd.Stderr = s.t.Output()
	check(cmd.Start())
	s.t.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM) // it passes that on to its children
		_ = cmd.Wait()
	})
	s.until("dovecot to start", func() bool {
		log, _ := os.ReadFile(s.path("log/dovecot"))
		return strings.Contains(string(log), "starting up")
	})
	return []mailpool.MailboxConfig{
		{
			Name:     "bounces",
			IMAP:     "127.0.0.1:" + plain,
			Security: "starttls",
			CAFile:   s.path("cert.pem"),
			Username: "shop",
			Password: "secret",
		},
		{
			Name:     "bounces",
			IMAP:     "127.0.0.1:" + secure,
			CAFile:   s.path("cert.pem"),
			Username: "shop",
			Password: "secret",
		},
	}
}

func TestABounceThroughPostfixAndDovecotStopsTheNextMail(t *testing.T) {
	t.Parallel()
	const (
		noMailbox   = "{/^gone/ error:5.1.1 no such mailbox}"
		fullMailbox = "{/^full/ error:5.2.2 the mailbox is full}"
	)
	settings := fmt.Sprintf(`transport_maps = regexp:{ %s, %s }
smtpd_reject_unlisted_recipient = no`, noMailbox, fullMailbox)
	s := start(t, "postfix", byProgram{"postfix": settings})
	bounced := make(chan string, 10)
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var e struct {
			Data struct{ Address, Kind string }
		}
		check(json.NewDecoder(r.Body).Decode(&e))
		bounced <- e.Data.Address + " " + e.Data.Kind
	}))
	defer hook.Close()
	mailboxes := s.startDovecot()
	news := model("news", "shop@example.com")
	news.Suppress = true
	open := func(mailbox []mailpool.MailboxConfig) *mailpool.Mailer {
		cfg := mailpool.Config{
			Store:    "sqlite:" + s.path("mail.db"),
			Models:   []mailpool.ModelConfig{news},
			Feedback: mailbox,
			Servers: []mailpool.ServerConfig{
				{Name: "mx", Host: "127.0.0.1", Port: s.port, CAFile: s.path("cert.pem")},
			},
			Webhooks: []mailpool.WebhookConfig{
				{Name: "shop", URL: hook.URL, Secret: "whsec_c2VjcmV0", Events: []string{"recipient.bounced"}},
			},
		}
		logger := slog.New(slog.NewTextHandler(t.Output(), nil))
		m := must(mailpool.New(cfg, mailpool.WithLogger(logger)))
		t.Cleanup(func() { _ = m.Close(context.Background()) })
		return m
	}
	m := open(mailboxes[:1])
	send := func(to string) mailpool.Status {
		return must(m.Wait(s.ctx, must(m.SendContent(s.ctx, "news", to, "<p>User unknown</p>"))))
	}
	wantWebhook := func(want string) {
		t.Helper()
		s.until("the webhook", func() bool { return len(bounced) > 0 })
		if <-bounced != want {
			t.Errorf("the webhook did not say %s", want)
		}
	}
	first := send("gone@example.com, ada@example.com")
	wantWebhook("gone@example.com hard")
	send("full@example.com")
	wantWebhook("full@example.com soft")
	status := must(m.Status(s.ctx, first.ID))
	next := send("Gone@example.com")
	if status.State != mailpool.StateSent || len(status.Feedback) != 1 || next.Reason != queue.ReasonSuppressed {
		t.Errorf("%+v", status)
	}

	t.Log("the next bounce is read by a person first, and the folder is numbered anew")
	check(m.Close(s.ctx))
	m = open(nil)
	must(must((*engine.Engine)(m).Suppressions()).Remove(s.ctx, "gone@example.com", "", ""))
	before := must(filepath.Glob(s.path("mail/all/new/*")))
	send("gone2@example.com")
	var files []string
	s.until("its bounce", func() bool {
		files = must(filepath.Glob(s.path("mail/all/new/*")))
		return len(files) > len(before)
	})
	seen := must(filepath.Glob(s.path("mail/all/cur/*:2,?*")))
	inCurOrNew := must(filepath.Glob(s.path("mail/all/[cn][ue][rw]/*")))
	if len(seen) > 0 || len(inCurOrNew) != 4 {
		t.Errorf("a mail is gone, or these have flags: %v", seen)
	}
	for _, file := range files {
		check(os.Rename(file, s.path("mail/all/cur/"+filepath.Base(file)+":2,S")))
	}
	for _, index := range must(filepath.Glob(s.path("mail/all/dovecot*"))) {
		check(os.Remove(index))
	}
	check(m.Close(s.ctx))
	m = open(mailboxes[1:])
	wantWebhook("gone2@example.com hard")
	state := send("gone@example.com").State
	if state != mailpool.StateSent {
		t.Errorf("a bounce that was read again has suppressed: %s", state)
	}
}
