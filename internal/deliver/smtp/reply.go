package smtp

import (
	"bufio"
	"bytes"
	"errors"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding"
)

// step names what a reply answers, or what was under way when a connection failed.
type step string

// The steps of a session, in order.
const (
	stepConnect  step = "connect"
	stepTLS      step = "TLS handshake"
	stepGreeting step = "greeting"
	stepHello    step = "EHLO"
	stepStartTLS step = "STARTTLS"
	stepAuth     step = "AUTH"
	stepReset    step = "RSET"
	stepMail     step = "MAIL"
	stepRcpt     step = "RCPT"
	stepData     step = "DATA"
	stepContent  step = "content"
)

const (
	codeChallenge    = 334
	codeSendContent  = 354
	codeClosing      = 421
	codeUnrecognized = 500
	codeBadSequence  = 503

	// RFC 5321 allows a reply line 512 bytes; real servers take more.
	maxReplyLine  = 16 << 10
	maxReplyLines = 200
)

// reply is a server's answer. The zero reply is no answer.
type reply struct {
	step step
	code int
	// text is printable UTF-8, with "\n" between the lines of a long reply.
	text string
	// garbled says that it was not UTF-8, and no other encoding is configured.
	garbled bool
	// untried is another mechanism that the server offers, if this reply refuses a login by CRAM-MD5.
	untried string
}

func (r reply) given() bool { return r.code != 0 }

// positive reports whether the server did what was asked.
func (r reply) positive() bool { return r.code/100 == 2 }

// temporary reports whether the server refused for now.
func (r reply) temporary() bool { return r.code/100 == 4 }

// permanent reports whether the server refused for good.
func (r reply) permanent() bool { return r.code/100 == 5 }

func (r reply) refusal() bool { return r.temporary() || r.permanent() }

// line returns the text on one line, cut to a length that is fit to keep.
func (r reply) line() string {
	const longest = 1000
	line := strings.ReplaceAll(r.text, "\n", " ")
	if len(line) > longest {
		return strings.ToValidUTF8(line[:longest], "") + "…"
	}
	return line
}

func (r reply) String() string { return strings.TrimSpace(strconv.Itoa(r.code) + " " + r.line()) }

// readReply reads one reply (RFC 5321 section 4.2). Unlike net/textproto it
// bounds what it reads, and spots junk without waiting for a line's end.
// With no encoding, the text is taken for UTF-8.
func readReply(in *bufio.Reader, enc encoding.Encoding) (reply, error) {
	var r reply
	for n := range maxReplyLines {
		first, err := in.Peek(1)
		if err != nil {
			return reply{}, err
		}
		if first[0] < '2' || first[0] > '5' {
			return reply{}, errNotSMTP
		}
		line, err := in.ReadSlice('\n')
		if errors.Is(err, bufio.ErrBufferFull) {
			return reply{}, errNotSMTP
		}
		if err != nil {
			return reply{}, err
		}
		if enc != nil {
			line, _ = enc.NewDecoder().Bytes(line) // what does not fit becomes U+FFFD
		}
		code, text, last := splitReplyLine(bytes.TrimRight(line, "\r\n"))
		if code == 0 || n > 0 && code != r.code {
			return reply{}, errNotSMTP
		}
		if n > 0 {
			text = r.text + "\n" + text
		}
		r.code = code
		r.text = text
		r.garbled = r.garbled || !utf8.Valid(line)
		if last {
			return r, nil
		}
	}
	return reply{}, errNotSMTP
}

// splitReplyLine returns code 0 for a line that is not part of a reply.
func splitReplyLine(line []byte) (code int, text string, last bool) {
	if len(line) < 3 {
		return 0, "", false
	}
	code, err := strconv.Atoi(string(line[:3]))
	switch {
	case err != nil:
		return 0, "", false
	case len(line) == 3:
		return code, "", true
	case line[3] != ' ' && line[3] != '-':
		return 0, "", false
	}
	return code, strings.Map(printable, string(line[4:])), line[3] == ' '
}

// printable replaces control characters, so that a reply cannot send commands to a terminal or forge lines in a log.
func printable(char rune) rune {
	if unicode.IsControl(char) {
		return ' '
	}
	return char
}
