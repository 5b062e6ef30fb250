package inbox

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/mailpool/mailpool/internal/mime/wire"
)

const (
	maxContentLine = 998 // RFC 5322 2.1.1

	replyNoRecipients = "554 5.5.1 no valid recipients"
	replyTooLarge     = "552 5.3.4 message too large"
)

// transaction is the state between MAIL and the end of the content.
type transaction struct {
	open     bool
	from     string
	to       []string
	utf8     bool // SMTPUTF8 was declared
	eightBit bool // BODY=8BITMIME was declared
	size     int  // bytes of content so far, kept or not
}

func (s *session) mail(arg string) {
	s.mails++
	from, params, ok := parsePath(arg, "FROM:")
	s.step("MAIL", from, func() string {
		switch {
		case !ok:
			return s.refuseViolation("501 5.5.4", "a malformed MAIL")
		case !s.greeted:
			return s.refuseViolation("503 5.5.1", "MAIL before a greeting")
		case s.awaitsTLS():
			return "530 5.7.0 must issue a STARTTLS command first"
		case s.inbox.opts.Auth != nil && s.user == "":
			return "530 5.7.0 authentication required"
		case s.tx.open:
			// The earlier transaction stays open, and later RCPTs join it.
			return "503 5.5.1 nested MAIL command"
		}
		return s.begin(from, params)
	})
}

func (s *session) begin(from, params string) string {
	tx := transaction{open: true, from: from}
	for param := range strings.FieldsSeq(strings.ToUpper(params)) {
		size, isSize := strings.CutPrefix(param, "SIZE=")
		switch {
		case isSize && s.offers(Size):
			n, err := strconv.Atoi(size)
			if err != nil {
				return s.refuseViolation("501 5.5.4", "a malformed SIZE")
			}
			if n > s.inbox.opts.MaxSize {
				return replyTooLarge
			}
		case param == "SMTPUTF8" && s.offers(SMTPUTF8):
			tx.utf8 = true
		case (param == "BODY=8BITMIME" || param == "BODY=7BIT") && s.offers(EightBitMIME):
			tx.eightBit = param == "BODY=8BITMIME"
		default:
			return s.refuseViolation("555 5.5.4", "a MAIL parameter that was not offered")
		}
	}
	if !tx.utf8 && !wire.IsASCII(from) {
		return s.refuseViolation("553 5.6.7", "a UTF-8 sender without SMTPUTF8")
	}
	s.tx = tx
	return replyOK
}

func (s *session) rcpt(arg string) {
	to, params, ok := parsePath(arg, "TO:")
	s.step("RCPT", to, func() string {
		switch {
		case !ok || to == "" || params != "":
			return s.refuseViolation("501 5.5.4", "a malformed RCPT")
		case !s.tx.open:
			return "503 5.5.1 need MAIL first"
		case !s.tx.utf8 && !wire.IsASCII(to):
			return s.refuseViolation("553 5.6.7", "a UTF-8 recipient without SMTPUTF8")
		}
		s.tx.to = append(s.tx.to, to)
		return replyOK
	})
}

// parsePath splits "FROM:<address> params", where keyword is "FROM:".
func parsePath(arg, keyword string) (address, params string, ok bool) {
	start := len(keyword) + 1
	end := strings.LastIndexByte(arg, '>')
	if end < start || !strings.EqualFold(arg[:start], keyword+"<") {
		return "", "", false
	}
	return arg[start:end], strings.TrimPrefix(arg[end+1:], " "), true
}

func (s *session) data() {
	action := s.consult("DATA", "")
	if action.refuses() {
		s.answer(action, "")
		s.finish(action)
		return
	}
	if len(s.tx.to) == 0 && !action.Accept {
		s.say(replyNoRecipients) // as in Postfix, the transaction stays open
		return
	}
	s.answer(action, "354 end with <CRLF>.<CRLF>")
	if s.ending != 0 {
		return
	}
	s.answer(s.consult(Content, ""), "")
	if s.ending != 0 {
		return
	}
	if err := s.readToDot(); err != nil {
		s.ending = HangUp
		return
	}
	s.checkTurn(Dot)
	s.deliver()
}

// readToDot reads content and undoes its dot-stuffing. Only CRLF ends a line,
// so a dot after a bare LF does not end the message.
func (s *session) readToDot() error {
	s.tx.size = 0
	s.content = s.content[:0]
	atStart := true // of a line
	afterCR := false
	for {
		piece, err := s.r.ReadSlice('\n')
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
		if atStart && string(piece) == ".\r\n" {
			return nil
		}
		if atStart && piece[0] == '.' {
			piece = piece[1:]
		}
		atStart = bytes.HasSuffix(piece, []byte("\r\n")) || afterCR && piece[0] == '\n'
		afterCR = piece[len(piece)-1] == '\r'
		s.tx.size += len(piece)
		if s.tx.size <= s.inbox.opts.MaxSize {
			s.content = append(s.content, piece...)
		}
	}
}

func (s *session) bdat(arg string) {
	count, last := strings.CutSuffix(strings.ToUpper(arg), " LAST")
	size, err := strconv.ParseUint(count, 10, 30)
	if err != nil || !s.offers(Chunking) {
		s.say(s.refuseViolation("501 5.5.4", "a BDAT that is malformed or was not offered"))
		s.ending = HangUp // there is no telling where the chunk ends
		return
	}
	action := s.consult("BDAT", arg)
	if !action.LeaveChunk && action.Then == 0 {
		if err := s.readChunk(int(size)); err != nil {
			s.ending = HangUp
			return
		}
		s.checkTurn("BDAT")
	}
	switch {
	case action.overrides() || len(s.tx.to) == 0:
		s.answer(action, replyNoRecipients)
		s.finish(action)
	case last:
		s.deliver()
	default:
		s.say(replyOK)
	}
}

func (s *session) readChunk(size int) (err error) {
	had := s.tx.size
	s.tx.size += size
	if s.tx.size > s.inbox.opts.MaxSize {
		_, err = s.r.Discard(size)
		return err
	}
	s.content = slices.Grow(s.content[:had], size)[:had+size]
	_, err = io.ReadFull(s.r, s.content[had:])
	return err
}

// deliver checks the content that has been read, stores it, and sends the final reply.
func (s *session) deliver() {
	refusal := s.checkContent()
	if refusal != "" {
		s.say(refusal)
		s.finish(Action{})
		return
	}
	action := s.consult(Dot, "")
	usual := ""
	if !action.refuses() {
		seq, err := s.inbox.store(Message{Conn: s.number, From: s.tx.from, To: s.tx.to, Raw: s.content})
		usual = "250 2.0.0 queued as " + strconv.Itoa(seq)
		if err != nil {
			usual = "452 4.3.0 not saved: " + strconv.QuoteToASCII(err.Error())
		}
	}
	s.answer(action, usual)
	s.finish(action)
}

func (s *session) finish(action Action) {
	s.tx.size = 0
	if !action.KeepOpen {
		s.tx = transaction{}
	}
}

// checkContent returns the reply that refuses the content, if any does.
func (s *session) checkContent() string {
	switch {
	case len(s.tx.to) == 0 && s.tx.size > 0:
		return s.refuseViolation("554 5.5.1", "content for no recipient")
	case len(s.tx.to) == 0:
		return replyNoRecipients
	case s.tx.size > s.inbox.opts.MaxSize:
		return replyTooLarge
	case !s.tx.utf8 && !s.tx.eightBit && !wire.IsASCII(s.content):
		return s.refuseViolation("554 5.6.0", "8-bit content that was not declared")
	}
	for line := range bytes.Lines(s.content) {
		text, ok := bytes.CutSuffix(line, []byte("\r\n"))
		if !ok || bytes.IndexByte(text, '\r') >= 0 || bytes.IndexByte(text, 0) >= 0 {
			return s.refuseViolation("554 5.6.0", "a bare LF, CR or NUL in the content")
		}
		if len(text) > maxContentLine {
			return s.refuseViolation("554 5.6.0", "a line of content over 998 bytes")
		}
	}
	return ""
}
