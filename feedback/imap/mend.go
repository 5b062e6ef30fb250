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

// A mender stands between a server and go-imap, and rewrites the replies that real servers give and go-imap cannot
// read. It never touches a literal, so mail passes as it is.
type mender struct {
	net.Conn
	in      *bufio.Reader
	line    []byte // what go-imap has yet to read of the current one
	literal int64  // how many bytes of a literal follow that line
	goesOn  bool   // the next line is the rest of a reply, after a literal
}

// newMender takes a greeting to give in the server's stead, where that has been read already.
func newMender(conn net.Conn, greeting string) *mender {
	return &mender{Conn: conn, in: bufio.NewReader(conn), line: []byte(greeting)}
}

func (m *mender) Read(p []byte) (int, error) {
	if len(m.line) == 0 && m.literal > 0 {
		n, err := m.in.Read(p[:min(int64(len(p)), m.literal)])
		m.literal -= int64(n)
		return n, err
	}
	if len(m.line) == 0 {
		line, err := m.in.ReadBytes('\n')
		if err != nil {
			return 0, err
		}
		m.line = m.mend(line)
	}
	n := copy(p, m.line)
	m.line = m.line[n:]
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

func (m *mender) mend(line []byte) []byte {
	isFirst := !m.goesOn
	m.goesOn = false
	if isFirst && capabilities.Match(line) {
		// The mere offer makes go-imap write a folder's name in UTF-8, which holds only once it is enabled.
		line = revisionTwo.ReplaceAll(line, nil)
	}
	if isFirst && statusLine.Match(line) {
		return oddCode.ReplaceAll(line, []byte("${1}details: ${2}"))
	}
	if size := literalStart.FindSubmatch(line); size != nil {
		m.literal, _ = strconv.ParseInt(string(size[1]), 10, 64) // 18 digits fit
		m.goesOn = true
		return line
	}
	if isFirst && idReply.Match(line) {
		return []byte("* ID NIL\r\n") // go-imap fails on a value of NIL, and we need none of the values
	}
	return looseBracket.ReplaceAll(line, []byte(")${1}"))
}

// maxBeforeTLS bounds what a server may say before the handshake.
const maxBeforeTLS = 64 << 10

// askForTLS gives STARTTLS. go-imap could, but would then put TLS between itself and the mender.
// Whatever the server sends in clear behind its answer is dropped (RFC 9051 §6.2.1).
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
