package imap

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/feedback"
	"github.com/mailpool/mailpool/internal/inbox"
)

// report has lines that the replyFixer would change, were they not within a literal.
const report = "Content-Type: multipart/report\r\n\r\n* ID (a )\r\nb {3}\r\n"

// quirks are how a server differs from a plain one. Its folder has the UIDs 11, 12 and 13.
type quirks struct {
	startTLS bool
	uidLast  bool
	bracket  string // what stands before a FETCH's last bracket
	code     string // of each tagged OK
	refuses  string // a UID
	omits    string // a UID, whose FETCH succeeds with no data
}

func (q quirks) serve(conn net.Conn, certificate tls.Certificate) {
	defer conn.Close()
	const offers = "CAPABILITY IMAP4rev2 IMAP4rev1 ID"
	fmt.Fprintf(conn, "* OK [%s] ready\r\n", offers)
	for lines := bufio.NewScanner(conn); lines.Scan(); {
		tag, command, _ := strings.Cut(lines.Text(), " ")
		command, byUID := strings.CutPrefix(command, "UID ")
		words := strings.Fields(command)
		status := "OK " + q.code
		switch words[0] {
		case "STARTTLS":
			fmt.Fprintf(conn, "%s OK begin\r\n", tag)
			conn = tls.Server(conn, &tls.Config{Certificates: []tls.Certificate{certificate}})
			lines = bufio.NewScanner(conn)
			continue
		case "CAPABILITY":
			fmt.Fprintf(conn, "* %s\r\n", offers)
		case "ID":
			fmt.Fprint(conn, `* ID ("name" "mock" "version" NIL)`+"\r\n")
		case "EXAMINE":
			if !strings.Contains(command, "&kABP4Q-") {
				status = "NO no such folder: "
			}
		case "SEARCH":
			found := "11 12 13"
			if !byUID {
				found = strings.TrimPrefix(words[len(words)-1], "1")
			}
			fmt.Fprintf(conn, "* SEARCH %s\r\n", found)
		case "FETCH":
			if !q.fetch(conn, words[1], byUID) {
				status = "NO Some messages could not be FETCHed: "
			}
		}
		fmt.Fprintf(conn, "%s %sdone\r\n", tag, status)
	}
}

func (q quirks) fetch(conn net.Conn, set string, byUID bool) (ok bool) {
	if !byUID {
		set = "1" + set
	}
	first, last, _ := strings.Cut(set, ":")
	for _, uid := range []string{"11", "12", "13"} {
		if uid < first || uid > max(first, last) || uid == q.omits {
			continue
		}
		if uid == q.refuses {
			return false
		}
		text := fmt.Sprintf("BODY[]<0> {%d}\r\n%s", len(report), report)
		items := "UID " + uid + " " + text
		if q.uidLast {
			items = text + " UID " + uid
		}
		fmt.Fprintf(conn, "* %s FETCH (%s%s)\r\n", uid[1:], items, q.bracket)
	}
	return true
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// readAll returns the UIDs of the reports after one, and what stopped the reader short of the folder's end.
func readAll(t *testing.T, q quirks, after uint32) (uids string, _ error) {
	pair := must(inbox.NewCertificate(time.Now().Add(time.Hour), "imap.example.com"))
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(pair.Cert)
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	served := make(chan struct{})
	go func() {
		defer close(served)
		conn, err := listener.Accept()
		if err == nil {
			q.serve(conn, must(tls.X509KeyPair(pair.Cert, pair.Key)))
		}
	}()
	defer func() { <-served }()
	defer listener.Close()

	m := feedback.Mailbox{
		Server: config.Server{
			Host: "127.0.0.1", Port: listener.Addr().(*net.TCPAddr).Port, Security: config.SecurityNone,
			Username: "shop", Password: "secret",
		},
		Folder: "退信",
		TLS:    &tls.Config{RootCAs: roots, ServerName: "imap.example.com"},
		Log:    slog.New(slog.DiscardHandler),
	}
	if q.startTLS {
		m.Security = config.SecurityStartTLS
	}
	caughtUp := errors.New("caught up")
	err := read(t.Context(), m, feedback.Position{UID: after}, func(at feedback.Position, raw []byte) error {
		if raw == nil {
			return caughtUp
		}
		if string(raw) != report {
			t.Errorf("message %d is %q", at.UID, raw)
		}
		uids += fmt.Sprint(at.UID, " ")
		return nil
	})
	if errors.Is(err, caughtUp) {
		return uids, nil
	}
	return uids, err
}

func TestServersThatGoIMAPCannotRead(t *testing.T) {
	for _, q := range []quirks{
		{},
		{uidLast: true},
		{bracket: " "},
		{code: `[Error="Not connected" AuthResult=0] `},
		{startTLS: true, uidLast: true, bracket: " "},
	} {
		uids, err := readAll(t, q, 0)
		if uids != "11 12 13 " || err != nil {
			t.Errorf("%+v: read %q, %v", q, uids, err)
		}
	}
}

func TestARefusedPageCostsOnlyOneMessage(t *testing.T) {
	uids, err := readAll(t, quirks{refuses: "12"}, 0)
	withheld, ok := errors.AsType[*feedback.Withheld](err)
	if uids != "11 " || !ok || withheld.At.UID != 12 || !withheld.Permanent {
		t.Fatalf("read %q, %#v", uids, err)
	}
	uids, err = readAll(t, quirks{refuses: "12"}, 12)
	if uids != "13 " || err != nil {
		t.Errorf("after it, read %q, %v", uids, err)
	}
	// With no other message to go by, the server may be failing as a whole.
	_, err = readAll(t, quirks{refuses: "13"}, 12)
	withheld, ok = errors.AsType[*feedback.Withheld](err)
	if !ok || withheld.Permanent {
		t.Errorf("alone in its page: %#v", err)
	}
}

func TestAMissingHeaderIsAnError(t *testing.T) {
	_, err := readAll(t, quirks{omits: "12"}, 0)
	if !strings.Contains(fmt.Sprint(err), "UID 12") || errors.As(err, new(*feedback.Withheld)) {
		t.Errorf("got %v", err)
	}
}
