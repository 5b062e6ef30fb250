package inbox

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/smtp"
	"net/textproto"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func start(t *testing.T, opts Options) *Inbox {
	t.Helper()
	in, err := Start(opts)
	must(t, err)
	t.Cleanup(func() { must(t, in.Close()) })
	return in
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// exchange is what a client writes at once, and the codes it then reads. "EOF"
// stands for the end of the connection.
type exchange struct{ write, read string }

const envelope = "MAIL FROM:<shop@example.com>\r\nRCPT TO:<ada@example.com>\r\n"

// converse greets the inbox and plays the exchanges.
func converse(t *testing.T, in *Inbox, exchanges ...exchange) *textproto.Conn {
	t.Helper()
	raw, err := net.Dial("tcp", in.Addr())
	must(t, err)
	t.Cleanup(func() { raw.Close() })
	must(t, raw.SetDeadline(time.Now().Add(20*time.Second)))
	conn := textproto.NewConn(raw)
	for _, e := range append([]exchange{{"", "220"}, {"EHLO client.example.com\r\n", "250"}}, exchanges...) {
		_, err := io.WriteString(raw, e.write)
		must(t, err)
		for want := range strings.FieldsSeq(e.read) {
			code, text, err := conn.ReadResponse(0)
			if fmt.Sprint(code) != want && fmt.Sprint(err) != want {
				t.Fatalf("after %.80q: got %d %s (%v), want %s", e.write, code, text, err, want)
			}
		}
	}
	return conn
}

func send(t *testing.T, in *Inbox, content string) {
	t.Helper()
	converse(t, in, exchange{envelope + "DATA\r\n", "250 250 354"}, exchange{content + ".\r\n", "250"})
}

func at(verb string, action Action) func(Step) Action {
	return func(s Step) Action {
		if s.Verb == verb {
			return action
		}
		return Action{}
	}
}

func TestDialogues(t *testing.T) {
	data := exchange{envelope + "DATA\r\n", "250 250 354"}
	for name, c := range map[string]struct {
		opts      Options
		dialogue  []exchange
		stored    []string
		violation string
	}{
		"dot-stuffing is undone": {
			dialogue: []exchange{data, {"..\r\n..a\r\n.\r\nQUIT\r\n", "250 221 EOF"}},
			stored:   []string{".\r\n.a\r\n"}},
		"chunks are joined": {
			dialogue: []exchange{{envelope + "BDAT 2\r\n.aBDAT 2 LAST\r\n\r\n", "250 250 250 250"}},
			stored:   []string{".a\r\n"}},
		"a refused chunk is discarded": {
			dialogue: []exchange{{"BDAT 6 LAST\r\nQUIT\r\nRSET\r\n", "554 250"}}},
		"a refused chunk is left": {
			opts:     Options{Hook: at("BDAT", Action{Reply: "554 no", LeaveChunk: true})},
			dialogue: []exchange{{"BDAT 6 LAST\r\nQUIT\r\n", "554 221 EOF"}}},
		"too large": {
			opts: Options{MaxSize: 4},
			dialogue: []exchange{{"MAIL FROM:<> SIZE=5\r\n", "552"}, data, {"abc\r\n.\r\n", "552"},
				{envelope + "BDAT 5 LAST\r\nabc\r\n", "250 250 552"}}},
		"a refusal ends the transaction": {
			opts:     Options{Hook: at("DATA", Action{Reply: "451 later"})},
			dialogue: []exchange{{data.write, "250 250 451"}, {envelope, "250 250"}}},
		"a refusal keeps the transaction open": {
			opts:     Options{Hook: at("DATA", Action{Reply: "451 later", KeepOpen: true})},
			dialogue: []exchange{{data.write, "250 250 451"}, {envelope, "503 250"}}},
		"hang up before storing": {
			opts:     Options{Hook: at(Dot, Action{Then: HangUp})},
			dialogue: []exchange{data, {"a\r\n.\r\n", "EOF"}}},
		"hang up after storing": {
			opts:     Options{Hook: at(Dot, Action{Then: HangUp, Accept: true})},
			dialogue: []exchange{data, {"a\r\n.\r\n", "EOF"}},
			stored:   []string{"a\r\n"}},
		"a lone dot for no recipient": {
			opts:     Options{Hook: at("DATA", Action{Accept: true})},
			dialogue: []exchange{{"DATA\r\n", "354"}, {".\r\n", "554"}}},
		"content for no recipient": {
			opts:      Options{Hook: at("DATA", Action{Accept: true})},
			dialogue:  []exchange{{"DATA\r\n", "354"}, {"a\r\n.\r\n", "554"}},
			violation: "no recipient"},
		"bare LF in a command": {dialogue: []exchange{{"RSET\n", "250"}}, violation: "bare LF"},
		"bare LF in content":   {dialogue: []exchange{data, {"a\n.\r\nb\r\n.\r\n", "554"}}, violation: "bare LF"},
		"long line": {
			dialogue:  []exchange{data, {strings.Repeat("a", readBufferSize-1) + "\r\n.\r\n", "554"}},
			violation: "over 998"},
		"undeclared 8-bit content": {dialogue: []exchange{data, {"é\r\n.\r\n", "554"}}, violation: "8-bit"},
		"undeclared UTF-8 address": {
			dialogue:  []exchange{{"MAIL FROM:<é@example.com>\r\n", "553"}},
			violation: "SMTPUTF8",
		},
		"pipelining not offered": {
			opts:     Options{Extensions: []string{}},
			dialogue: []exchange{{envelope, "250 250"}}, violation: "not offered"},
		"content before the 354": {
			dialogue: []exchange{{data.write + "a\r\n.\r\n", "250 250 354 250"}},
			stored:   []string{"a\r\n"}, violation: "before the 354"},
	} {
		t.Run(name, func(t *testing.T) {
			in := start(t, c.opts)
			converse(t, in, c.dialogue...)
			var stored []string
			for _, m := range in.Messages() {
				stored = append(stored, string(m.Raw))
			}
			if !slices.Equal(stored, c.stored) {
				t.Errorf("stored %q, want %q", stored, c.stored)
			}
			got := strings.Join(in.Violations(), "; ")
			if !strings.Contains(got, c.violation) || (got == "") != (c.violation == "") {
				t.Errorf("violations %q, want %q", got, c.violation)
			}
		})
	}
}

func TestAGroupCostsOneRoundTrip(t *testing.T) {
	const roundTrip = 20 * time.Millisecond
	in, began := start(t, Options{RoundTrip: roundTrip}), time.Now()
	send(t, in, "a\r\n")
	want := Counters{Dials: 1, Open: 1, Peak: 1, RoundTrips: 4} // greeting, EHLO, envelope, content
	got := in.Counters()
	if got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	took := time.Since(began)
	if took < 4*roundTrip {
		t.Errorf("four round trips took only %v", took)
	}
}

func TestDisconnectSaysFarewell(t *testing.T) {
	in := start(t, Options{})
	conn := converse(t, in)
	in.Disconnect("421 idle")
	rest, _ := io.ReadAll(conn.R)
	if string(rest) != "421 idle\r\n" || in.Counters().Open != 0 {
		t.Errorf("read %q, with %+v", rest, in.Counters())
	}
}

func TestLoginUnderTLS(t *testing.T) {
	for _, security := range []Security{StartTLS, ImplicitTLS} {
		in := start(t, Options{Security: security, Auth: &Auth{
			Mechanisms: []string{"PLAIN", "CRAM-MD5"}, Username: "shop", Password: "secret"}})
		for _, password := range []string{"secret", "wrong"} {
			for _, auth := range []smtp.Auth{
				smtp.PlainAuth("", "shop", password, "127.0.0.1"), smtp.CRAMMD5Auth("shop", password),
			} {
				if err := dialTLS(t, in).Auth(auth); (err == nil) != (password == "secret") {
					t.Errorf("%T with password %q: %v", auth, password, err)
				}
			}
		}
		if err := dialTLS(t, in).Mail("shop@example.com"); err == nil {
			t.Error("MAIL was accepted without a login")
		}
	}
}

func dialTLS(t *testing.T, in *Inbox) *smtp.Client {
	t.Helper()
	config := &tls.Config{ServerName: "127.0.0.1", RootCAs: x509.NewCertPool()}
	config.RootCAs.AppendCertsFromPEM(in.opts.Certificate.Cert)
	conn, err := net.Dial("tcp", in.Addr())
	must(t, err)
	if in.opts.Security == ImplicitTLS {
		conn = tls.Client(conn, config)
	}
	client, err := smtp.NewClient(conn, "127.0.0.1")
	must(t, err)
	t.Cleanup(func() { client.Close() })
	if in.opts.Security == StartTLS {
		must(t, client.StartTLS(config))
	}
	return client
}

func TestMessageIsDecoded(t *testing.T) {
	in := start(t, Options{})
	send(t, in, strings.ReplaceAll(`Subject: =?utf-8?b?5qyi6L+O?=
Content-Type: multipart/mixed; boundary=b

--b
Content-Type: text/html; charset=utf-8
Content-Transfer-Encoding: quoted-printable

<p>caf=C3=A9
</p>
--b
Content-Type: text/plain
Content-Disposition: attachment; filename*=utf-8''%E8%B4%A6.txt
Content-Transfer-Encoding: base64

YQ0K
--b--
`, "\n", "\r\n"))
	got := in.Messages()[0]
	want := Message{
		Seq:  1,
		Conn: 1,
		At:   got.At,
		Raw:  got.Raw,
		From: "shop@example.com",
		To:   []string{"ada@example.com"},
		Header: map[string][]string{
			"Subject":      {"=?utf-8?b?5qyi6L+O?="},
			"Content-Type": {"multipart/mixed; boundary=b"},
		},
		Subject:     "欢迎",
		HTML:        "<p>café\n</p>",
		Attachments: []Attachment{{Filename: "账.txt", Content: []byte("a\r\n"), ContentType: "text/plain"}},
	}
	diff := cmp.Diff(want, got)
	if diff != "" {
		t.Error(diff)
	}
}

func TestKeepAndWait(t *testing.T) {
	for keep, want := range map[int][]int{-1: nil, 0: {1, 2, 3}, 2: {2, 3}} {
		in := start(t, Options{Keep: keep})
		for range 3 {
			send(t, in, "a\r\n")
		}
		messages, err := in.Wait(t.Context(), 3)
		must(t, err)
		if !slices.EqualFunc(messages, want, func(m Message, seq int) bool { return m.Seq == seq }) {
			t.Errorf("Keep %d kept %+v", keep, messages)
		}
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		if _, err := in.Wait(ctx, 4); !errors.Is(err, context.Canceled) {
			t.Errorf("waiting for a fourth: %v", err)
		}
	}
}

func TestSavedFilesAreNeverOverwritten(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "out")
	first, alongside := start(t, Options{Dir: dir}), start(t, Options{Dir: dir})
	send(t, first, "1\r\n")
	send(t, alongside, "2\r\n")
	send(t, start(t, Options{Dir: dir}), "3\r\n")
	for n := 1; n <= 3; n++ {
		got, err := os.ReadFile(filepath.Join(dir, fmt.Sprintf("%06d.eml", n)))
		if err != nil || string(got) != fmt.Sprintf("%d\r\n", n) {
			t.Errorf("file %d holds %q (%v)", n, got, err)
		}
	}
}

func TestMailThatCannotBeSavedIsRefused(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "out")
	in := start(t, Options{Dir: dir})
	must(t, os.Remove(dir))
	converse(t, in, exchange{envelope + "DATA\r\n", "250 250 354"}, exchange{"a\r\n.\r\n", "452"})
	if in.Count() != 0 {
		t.Error("the message was counted")
	}
}
