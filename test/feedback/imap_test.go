package feedback_test

import (
	"bufio"
	"context"
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/mailpool/mailpool"
)

// pickyIMAP has one message. Like Microsoft 365 it takes only XOAUTH2, and like NetEase it wants ID first.
// It is too busy to give the message when it is first asked for. test/mta has the tests against a real server.
func pickyIMAP(t *testing.T, message string) (address string) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	var sessions sync.WaitGroup
	t.Cleanup(sessions.Wait)
	t.Cleanup(func() { listener.Close() })
	stop := t.Context()
	asked := new(atomic.Bool)
	sessions.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			context.AfterFunc(stop, func() { conn.Close() })
			sessions.Go(func() { converse(conn, message, asked) })
		}
	})
	return listener.Addr().String()
}

func converse(conn net.Conn, message string, asked *atomic.Bool) {
	defer conn.Close()
	const capabilities = "CAPABILITY IMAP4rev1 SASL-IR LOGINDISABLED AUTH=XOAUTH2 ID"
	fmt.Fprintf(conn, "* OK [%s] ready\r\n", capabilities)
	credentials := []byte("user=shop\x01auth=Bearer granted\x01\x01")
	logIn := "AUTHENTICATE XOAUTH2 " + base64.StdEncoding.EncodeToString(credentials)
	named := false
	for lines := bufio.NewScanner(conn); lines.Scan(); {
		tag, command, _ := strings.Cut(lines.Text(), " ")
		verb, _, _ := strings.Cut(strings.TrimPrefix(command, "UID "), " ")
		said := ""
		status := "OK"
		switch {
		case verb == "CAPABILITY":
			said = capabilities
		case command == logIn, verb == "NOOP":
		case verb == "ID":
			said = "ID NIL"
			named = true
		case verb == "EXAMINE" && named:
			said = "OK [UIDVALIDITY 1] valid"
		case verb == "SEARCH":
			said = "SEARCH 7"
		case verb == "FETCH" && strings.Contains(command, "BODY.PEEK[]") && !asked.Swap(true):
			status = "NO [UNAVAILABLE]"
		case verb == "FETCH" && strings.Contains(command, "BODY.PEEK["):
			said = fmt.Sprintf("1 FETCH (UID 7 RFC822.SIZE %d BODY[]<0> {%[1]d}\r\n%s)", len(message), message)
		default:
			status = "NO"
		}
		if said != "" {
			fmt.Fprintf(conn, "* %s\r\n", said)
		}
		fmt.Fprintf(conn, "%s %s done\r\n", tag, status)
	}
}

func TestAMailboxThatWantsXOAUTH2AndID(t *testing.T) {
	t.Parallel()
	tokens := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"access_token": "granted", "token_type": "Bearer"}`)
	}))
	defer tokens.Close()
	s := start(t, "memory", "")
	box := mailpool.MailboxConfig{
		Name:     "a",
		IMAP:     pickyIMAP(t, dsn(about(s.mail("order", ada)), failed(ada))),
		Security: "none",
		Username: "shop",
		Password: "p",
	}
	health := func() mailpool.MailboxStats { return must(s.Stats(t.Context())).Mailboxes[0] }

	s.reconfigure(func(c *mailpool.Config) { c.Feedback = []mailpool.MailboxConfig{box} })
	s.until("the refusal", func() bool { return !health().Healthy && strings.Contains(health().Problem, "oauth2") })
	box.Password = ""
	box.OAuth2 = &mailpool.OAuth2Config{TokenURL: tokens.URL, ClientID: "i", ClientSecret: "s"}
	s.reconfigure(func(c *mailpool.Config) { c.Feedback = []mailpool.MailboxConfig{box} })
	s.until("the mailbox to be read", func() bool { return health().Healthy })
	s.suppressed(ada + " bounced")
}
