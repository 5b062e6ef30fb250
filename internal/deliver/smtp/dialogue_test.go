package smtp

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/mailpool/mailpool/internal/deliver/transport"
	"github.com/mailpool/mailpool/internal/mime/wire"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// play runs the server's side of a dialogue, and returns its address. "> " is
// a line that the client must send next, and "< " one of the server's. Since
// the server says nothing until it has read the lines above, a dialogue also
// shows what the client sends without waiting. After "hang up" the server
// closes; at any other end, the client must have no more to say.
func play(t *testing.T, dialogue string) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	done := make(chan struct{})
	t.Cleanup(func() {
		listener.Close()
		<-done
	})
	go func() {
		defer close(done)
		conn, err := listener.Accept()
		if err != nil {
			t.Error(err)
			return
		}
		defer conn.Close()
		if err := follow(conn, dialogue); err != nil {
			t.Error(err)
		}
	}()
	return listener.Addr().String()
}

func follow(conn net.Conn, dialogue string) error {
	in, out := bufio.NewReader(conn), bufio.NewWriter(conn)
	for line := range strings.SplitSeq(dialogue+"\n", "\n") {
		line = strings.TrimSpace(line)
		if reply, ok := strings.CutPrefix(line, "< "); ok {
			fmt.Fprintf(out, "%s\r\n", reply)
			continue
		}
		if err := out.Flush(); err != nil || line == "hang up" {
			return err
		}
		if want, ok := strings.CutPrefix(line, "> "); ok {
			got, err := in.ReadString('\n')
			if got != want+"\r\n" {
				//nolint:errorlint // it may be nil
				return fmt.Errorf("the client sent %q (%v), want %q", got, err, want)
			}
		}
	}
	rest, _ := io.ReadAll(in)
	if len(rest) > 0 {
		return fmt.Errorf("the client went on with %q", rest)
	}
	return nil
}

func greeting(extensions ...string) string {
	lines := append([]string{"mx.example.com"}, extensions...)
	for i := range lines[:len(lines)-1] {
		lines[i] = "< 250-" + lines[i]
	}
	lines[len(lines)-1] = "< 250 " + lines[len(lines)-1]
	return "< 220 mx.example.com\n> EHLO client.example.com\n" + strings.Join(lines, "\n") + "\n"
}

const goodbye = "\n> QUIT\n< 221 bye\nhang up"

func serverAt(address string) *server {
	return &server{
		settings: settings{address: address, helo: "client.example.com", timeout: 10 * time.Second, pipelining: true},
	}
}

// listFeed hands out its deliveries in order, and sums up how each ended.
type listFeed struct {
	waiting  []*transport.Delivery
	outcomes []string
	revoked  bool
}

func (f *listFeed) Overlap() {}

func (f *listFeed) Revoked() bool { return f.revoked }

func (f *listFeed) Next() (delivery *transport.Delivery) {
	if len(f.waiting) > 0 {
		delivery, f.waiting = f.waiting[0], f.waiting[1:]
	}
	return delivery
}

func (f *listFeed) Done(d *transport.Delivery) {
	var words []string
	for _, verdict := range d.Verdicts {
		switch {
		case verdict.Scope == transport.Capability:
			words = append(words, "unfit")
		case verdict.Outcome == transport.InDoubt:
			words = append(words, "in doubt")
		default:
			words = append(words, fmt.Sprint(verdict.Code))
		}
	}
	f.outcomes = append(f.outcomes, strings.Join(words, " "))
}

// mail has one line, or a few, and no header.
func mail(content string, to ...string) *transport.Delivery {
	return &transport.Delivery{From: "me", To: to, Content: wire.NewContent([]byte(content + "\r\n"))}
}

// sendCase is a dialogue after the greeting, and how each delivery ends.
type sendCase struct {
	mails    []*transport.Delivery
	dialogue string
	outcomes []string
}

func runSendCases(t *testing.T, window int, extensions []string, cases map[string]sendCase) {
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			s := serverAt(play(t, greeting(extensions...)+tc.dialogue))
			s.window = window
			conn, _, err := s.Dial(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			defer conn.Close()
			feed := &listFeed{waiting: tc.mails}
			err = conn.Send(feed)
			if !slices.Equal(feed.outcomes, tc.outcomes) {
				t.Errorf("outcomes = %q, want %q; Send = %v", feed.outcomes, tc.outcomes, err)
			}
		})
	}
}

func TestNoContentStartsOnceTheFeedIsRevoked(t *testing.T) {
	const dialogue = "> MAIL FROM:<me>\n< 250 ok\n> RCPT TO:<ada>\n< 250 ok\n> DATA\n< 354 go on"
	conn, _, err := serverAt(play(t, greeting()+dialogue)).Dial(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	feed := &listFeed{waiting: []*transport.Delivery{mail("Hello", "ada")}, revoked: true}
	err = conn.Send(feed)
	if !errors.Is(err, transport.ErrRevoked) || !slices.Equal(feed.outcomes, []string{"0"}) {
		t.Errorf("outcomes = %q; Send = %v", feed.outcomes, err)
	}
}
