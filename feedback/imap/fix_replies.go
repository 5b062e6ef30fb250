package imap

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"regexp"
	"strconv"
	"strings"
)

// replyFixer is a connection that stands between a server and go-imap. It rewrites the replies that real servers
// give and go-imap cannot read. It never touches a literal, so mail passes unchanged.
type replyFixer struct {
	net.Conn
	in       *bufio.Reader
	line     []byte // the part of the current line that go-imap has yet to read
	literal  int64  // how many bytes of a literal follow that line
	midReply bool   // the next line is the rest of a reply, after a literal
}

// newReplyFixer wraps conn. If the server's greeting has been read already, greeting is passed on in its place.
func newReplyFixer(conn net.Conn, greeting string) *replyFixer {
	return &replyFixer{Conn: conn, in: bufio.NewReader(conn), line: []byte(greeting)}
}

func (f *replyFixer) Read(p []byte) (int, error) {
	if len(f.line) == 0 && f.literal > 0 {
		n, err := f.in.Read(p[:min(int64(len(p)), f.literal)])
		f.literal -= int64(n)
		return n, err
	}
	if len(f.line) == 0 {
		line, err := f.in.ReadBytes('\n')
		if err != nil {
			return 0, err
		}
		f.line = f.fix(line)
	}
	n := copy(p, f.line)
	f.line = f.line[n:]
	return n, nil
}

var (
	statusLine   = regexp.MustCompile(`(?i)^\S+ (?:OK|NO|BAD|BYE|PREAUTH) `)
	literalStart = regexp.MustCompile(`\{(\d{1,18})\}\r?\n$`)
	idReply      = regexp.MustCompile(`(?i)^\* ID `)
	// oddCode matches Microsoft's [Error="…"], which stands where a response code would.
	oddCode      = regexp.MustCompile(`^(\S+ \w+ )(\[\w+=)`)
	looseBracket = regexp.MustCompile(` +\) *(\r?\n)$`)
	capabilities = regexp.MustCompile(`(?i)^(?:\* |\S+ \w+ \[)CAPABILITY .*\bIMAP4rev1\b`)
	revisionTwo  = regexp.MustCompile(`(?i) IMAP4rev2\b`)
)

// fix returns a line in a form that go-imap can read, and notes whether a literal follows it.
func (f *replyFixer) fix(line []byte) []byte {
	isFirst := !f.midReply
	f.midReply = false
	if isFirst && capabilities.Match(line) {
		// If IMAP4rev2 is offered, go-imap writes folder names in UTF-8. That is right only once it has been enabled.
		line = revisionTwo.ReplaceAll(line, nil)
	}
	if isFirst && statusLine.Match(line) {
		return oddCode.ReplaceAll(line, []byte("${1}details: ${2}"))
	}
	size := literalStart.FindSubmatch(line)
	if size != nil {
		f.literal, _ = strconv.ParseInt(string(size[1]), 10, 64) // 18 digits fit
		f.midReply = true
		return line
	}
	if isFirst && idReply.Match(line) {
		return []byte("* ID NIL\r\n") // go-imap fails on a value of NIL, and we need none of the values
	}
	return looseBracket.ReplaceAll(line, []byte(")${1}"))
}

// maxBeforeTLS bounds what a server may say before the handshake.
const maxBeforeTLS = 64 << 10

// askForTLS sends STARTTLS. go-imap could do so, but the replyFixer would then see only encrypted bytes.
// Whatever the server sends in clear after its answer is dropped (RFC 9051 §6.2.1).
func askForTLS(socket net.Conn) error {
	in := bufio.NewReader(io.LimitReader(socket, maxBeforeTLS))
	greeting, err := in.ReadString('\n')
	if err != nil {
		return err
	}
	if !strings.HasPrefix(strings.ToUpper(greeting), "* OK") {
		return fmt.Errorf("the server greets with %.200q", strings.TrimSpace(greeting))
	}
	if _, err := io.WriteString(socket, "S STARTTLS\r\n"); err != nil {
		return err
	}
	for {
		line, err := in.ReadBytes('\n')
		if err != nil {
			return err
		}
		answer, isAnswer := bytes.CutPrefix(line, []byte("S "))
		if !isAnswer {
			continue
		}
		if !bytes.HasPrefix(bytes.ToUpper(answer), []byte("OK")) {
			return errors.New("the server refuses STARTTLS: " + string(bytes.TrimSpace(answer)))
		}
		return nil
	}
}
