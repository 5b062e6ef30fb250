package smtp

import (
	"bufio"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"net/netip"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func TestLogin(t *testing.T) {
	for mechanism, dialogue := range map[string]string{
		"PLAIN": `
			> AUTH PLAIN AHRpbQB0YW5zdGFhZnRhbnN0YWFm`,
		"LOGIN": `
			> AUTH LOGIN
			< 334
			> dGlt
			< 334 not even base64
			> dGFuc3RhYWZ0YW5zdGFhZg==`,
		// The example in RFC 2195.
		"CRAM-MD5": `
			> AUTH CRAM-MD5
			< 334 PDE4OTYuNjk3MTcwOTUyQHBvc3RvZmZpY2UucmVzdG9uLm1jaS5uZXQ+
			> dGltIGI5MTNhNjAyYzdlZGE3YTQ5NWI0ZTZlNzMzNGQzODkw`,
	} {
		s := serverAt(play(t, greeting("AUTH=NTLM "+mechanism)+dialogue+"\n< 235 welcome"+goodbye))
		s.login = login{username: "tim", password: "tanstaaftanstaaf"}
		conn, session, err := s.Dial(t.Context())
		if err != nil || session.Mechanism != mechanism {
			t.Fatalf("%s: Dial = %+v, %v", mechanism, session, err)
		}
		conn.Close()
	}
}

func TestLongFirstResponseWaitsForTheChallenge(t *testing.T) {
	password := strings.Repeat("x", 1024)
	s := serverAt(play(t, greeting("AUTH PLAIN")+`
		> AUTH PLAIN
		< 334
		> `+base64.StdEncoding.EncodeToString([]byte("\x00tim\x00"+password))+`
		< 235 welcome`+goodbye))
	s.login = login{username: "tim", password: password}
	conn, _, err := s.Dial(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	conn.Close()
}

func TestRefusalDoesNotQuoteThePassword(t *testing.T) {
	s := serverAt(play(t, greeting("AUTH PLAIN LOGIN")+`
		> AUTH PLAIN AHRpbQBodW50ZXIy
		< 535 AHRpbQBodW50ZXIy is hunter2, which is wrong
	`))
	s.login = login{username: "tim", password: "hunter2"}
	_, _, err := s.Dial(t.Context())
	if err == nil || !strings.HasPrefix(err.Error(), "AUTH: 535 [secret] is [secret], which is wrong (") {
		t.Errorf("Dial: %v", err)
	}
}

func TestSecretTravelsInClearOnlyIfAllowed(t *testing.T) {
	for _, mechanism := range []string{authPlain, authLogin, authXOAuth2} {
		if (login{}).mayUse(mechanism, false) || !(login{insecure: true}).mayUse(mechanism, false) {
			t.Errorf("%s does not follow insecure_auth", mechanism)
		}
	}
}

func TestStartTLSIsNeverDowngraded(t *testing.T) {
	s := serverAt(play(t, greeting("AUTH PLAIN")))
	s.tls = &tls.Config{ServerName: "mx.example.com"}
	s.startTLS = true
	s.login = login{username: "tim", password: "hunter2"}
	if _, _, err := s.Dial(t.Context()); !errors.Is(err, errNoStartTLS) {
		t.Errorf("Dial: %v", err)
	}
}

func TestHeloName(t *testing.T) {
	for _, tc := range []struct{ host, local, want string }{
		{"app1.example.com", "192.0.2.1", "app1.example.com"},
		{"localhost", "192.0.2.1", "[192.0.2.1]"},
		{"localhost.localdomain", "::ffff:192.0.2.1", "[192.0.2.1]"},
		{"laptop.local", "192.0.2.1", "[192.0.2.1]"},
		{"my_pc.example.com", "192.0.2.1", "[192.0.2.1]"},
		{"app1", "2001:db8::1", "[IPv6:2001:db8::1]"},
	} {
		got := heloName(tc.host, netip.MustParseAddr(tc.local))
		if got != tc.want {
			t.Errorf("heloName(%q, %s) = %q, want %q", tc.host, tc.local, got, tc.want)
		}
	}
}

func FuzzReadReply(f *testing.F) {
	for _, seed := range []string{
		"250 ok\r\n", "250-a\r\n250 b\r\n", "250\n", "250-a\r\n550 b\r\n",
		"\x00\x00", "550 \xc4\xe3\x1b[2J\r\n", "2+5 x\r\n",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		reply, err := readReply(bufio.NewReader(strings.NewReader(text)), nil)
		if err != nil {
			return
		}
		line := reply.line()
		if reply.code < 200 || reply.code > 599 || !utf8.ValidString(line) ||
			strings.ContainsFunc(line, unicode.IsControl) {
			t.Errorf("%q was read as %d %q", text, reply.code, line)
		}
	})
}

func TestRefusedCRAMMD5NamesTheOtherMechanism(t *testing.T) {
	for offered, named := range map[string]bool{"CRAM-MD5 PLAIN": true, "CRAM-MD5": false} {
		s := serverAt(play(t, greeting("AUTH "+offered)+`
			> AUTH CRAM-MD5
			< 334 PDE4OTYuNjk3MTcwOTUyQHBvc3RvZmZpY2UucmVzdG9uLm1jaS5uZXQ+
			> dGltIGI5MTNhNjAyYzdlZGE3YTQ5NWI0ZTZlNzMzNGQzODkw
			< 535 5.7.8 authentication failed
		`))
		s.login = login{username: "tim", password: "tanstaaftanstaaf"}
		_, _, err := s.Dial(t.Context())
		if err == nil || strings.Contains(err.Error(), "auth: plain") != named {
			t.Errorf("%s: %v", offered, err)
		}
	}
}
