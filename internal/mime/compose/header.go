package compose

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mailpool/mailpool/internal/mime/address"
	"github.com/mailpool/mailpool/internal/mime/wire"
)

const (
	// The limit and the advice of RFC 5322 §2.1.1.
	maxLine    = 998
	foldColumn = 78

	maxHeaderName = 200
	fold          = crlf + " "
)

var (
	reservedHeaders = []string{
		"From", "To", "Cc", "Bcc", "Reply-To", "Subject", "Date", "Message-ID",
		"MIME-Version", "Return-Path", "DKIM-Signature",
	}
	addressHeaders = []string{
		"Sender", "Disposition-Notification-To", "Return-Receipt-To", "Errors-To",
		"Mail-Followup-To", "Mail-Reply-To",
	}
)

// CheckHeader reports why a header cannot be added to a message, if it cannot.
func CheckHeader(name, value string) error {
	var w writer
	w.customHeader(name, value)
	return w.err
}

// oneLine returns a value that was checked before it was queued. Checking it
// again keeps a damaged store from adding headers.
func (w *writer) oneLine(name, value string) string {
	switch {
	case strings.ContainsRune(value, '\r') || strings.ContainsRune(value, '\n') || strings.ContainsRune(value, 0):
		w.fail(fmt.Errorf("header %s holds a line break or NUL", name))
	case len(name)+len(": ,")+len(value) > maxLine:
		w.fail(fmt.Errorf("header %s does not fit in a line of %d bytes", name, maxLine))
	}
	return value
}

// addressHeader folds only between mailboxes: Sina refuses a folded From.
func (w *writer) addressHeader(name, list string) {
	if list == "" {
		return
	}
	lineStart := len(w.buf)
	mailbox, list := address.CutFormatted(list)
	w.write(name, ": ", w.oneLine(name, mailbox))
	for list != "" {
		mailbox, list = address.CutFormatted(list)
		w.write(",")
		if len(w.buf)-lineStart+len(" ,")+len(mailbox) > foldColumn {
			w.write(crlf)
			lineStart = len(w.buf)
		}
		w.write(" ", w.oneLine(name, mailbox))
	}
	w.write(crlf)
}

func (w *writer) subjectHeader(subject string) {
	if wire.NeedsEncoding(subject) || subject != strings.TrimSpace(subject) || !w.plainHeader("Subject", subject) {
		w.encodedHeader("Subject", subject, "")
	}
}

func (w *writer) customHeader(name, value string) {
	if err := checkHeaderName(name); err != nil {
		w.fail(err)
		return
	}
	w.anyHeader(name, value)
}

func (w *writer) anyHeader(name, value string) {
	if strings.ContainsAny(value, "\r\n\x00") || !utf8.ValidString(value) {
		w.fail(fmt.Errorf("header %s holds a line break, or bytes that are not UTF-8 text", name))
		return
	}
	value = strings.Trim(value, " \t")

	// An encoded word may stand only for free text (RFC 2047 §5), so headers
	// that programs parse keep their addresses and URLs readable.
	switch {
	case containsFold(addressHeaders, name):
		list, err := address.ParseList(value)
		if err != nil {
			w.fail(fmt.Errorf("header %s: %w", name, err))
		}
		w.addressHeader(name, address.FormatList(list))
		return
	case strings.EqualFold(name, "List-Id"):
		if i := strings.LastIndexByte(value, '<'); i > 0 && !isPrintableASCII(value[:i]) {
			id := w.oneLine(name, string(appendPercentEncoded(nil, value[i:], isPrintable)))
			w.encodedHeader(name, strings.TrimSpace(value[:i]), fold+id)
			return
		}
		fallthrough
	case hasPrefixFold(name, "List-") && strings.HasPrefix(value, "<"):
		if !isPrintableASCII(value) {
			value = string(appendPercentEncoded(nil, strings.ReplaceAll(value, "\t", " "), isPrintable))
		}
	case wire.NeedsEncoding(value):
		w.encodedHeader(name, value, "")
		return
	}
	if !w.plainHeader(name, value) {
		w.fail(fmt.Errorf("header %s does not fit in lines of %d bytes: it has too few spaces to fold at", name, maxLine))
	}
}

func checkHeaderName(name string) error {
	invalid := func(r rune) bool { return r <= ' ' || r > '~' || r == ':' }
	// A name that starts like a MIME boundary is legal, but only ever mischief.
	if name == "" || len(name) > maxHeaderName || strings.ContainsFunc(name, invalid) || name[0] == '-' {
		return fmt.Errorf("%.100q is not a header name: use letters, digits and hyphens", name)
	}
	if containsFold(reservedHeaders, name) || hasPrefixFold(name, "Content-") && !strings.EqualFold(name, "Content-Language") {
		return fmt.Errorf("header %s is written by mailpool itself, and cannot be given as an extra header", name)
	}
	return nil
}

func (w *writer) encodedHeader(name, text, tail string) {
	w.write(name, ": ")
	w.buf = wire.AppendEncodedWords(w.buf, text, fold)
	w.write(tail, crlf)
}

// plainHeader writes ASCII text, folded where that helps. If a line would
// still be too long, it writes nothing and returns false.
func (w *writer) plainHeader(name, text string) bool {
	start, lineStart := len(w.buf), len(w.buf)
	w.write(name, ":")
	for first := true; text != ""; first = false {
		var word string
		word, text = cutAtLoneSpace(text)
		if !first && len(w.buf)-lineStart+len(" ")+len(word) > foldColumn {
			w.write(crlf)
			lineStart = len(w.buf)
		}
		w.write(" ", word)
		if len(w.buf)-lineStart > maxLine {
			w.buf = w.buf[:start]
			return false
		}
	}
	w.write(crlf)
	return true
}

// cutAtLoneSpace finds the next place to fold. It passes over runs of spaces,
// which many readers would unfold to one.
func cutAtLoneSpace(text string) (word, rest string) {
	for i := 1; i < len(text)-1; i++ {
		if text[i] == ' ' && text[i-1] != ' ' && text[i+1] != ' ' {
			return text[:i], text[i+1:]
		}
	}
	return text, ""
}

func appendPercentEncoded(dst []byte, s string, keep func(byte) bool) []byte {
	const hex = "0123456789ABCDEF"
	for _, c := range []byte(s) {
		if keep(c) {
			dst = append(dst, c)
		} else {
			dst = append(dst, '%', hex[c>>4], hex[c&0xf])
		}
	}
	return dst
}

func isPrintable(c byte) bool { return ' ' <= c && c <= '~' }

func isPrintableASCII(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return r < ' ' || r > '~' })
}

func containsFold(names []string, name string) bool {
	return slices.ContainsFunc(names, func(s string) bool { return strings.EqualFold(s, name) })
}

func hasPrefixFold(s, prefix string) bool {
	return len(s) >= len(prefix) && strings.EqualFold(s[:len(prefix)], prefix)
}
