package header

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mailpool/mailpool/internal/mime/address"
	"github.com/mailpool/mailpool/internal/mime/wire"
)

// Each Append function in this file adds one whole field to dst, with its CRLF.
// One that fails returns dst as it was given.

const (
	// MaxLine is the most bytes that a line may have before its CRLF (RFC 5322 §2.1.1).
	MaxLine = 998
	// MaxName is the most bytes that mailpool writes as a field's name.
	MaxName = 200
	// Fold ends a line, and continues the same field on the next.
	Fold = crlf + " "

	crlf       = "\r\n"
	foldColumn = 78 // the length of line that RFC 5322 §2.1.1 advises
)

var (
	// reservedFields are written by mailpool, so a user may not add them.
	reservedFields = []string{
		"From", "To", "Cc", "Bcc", "Reply-To", "Subject", "Date", "Message-ID",
		"MIME-Version", "Return-Path", "DKIM-Signature",
	}
	// customAddressFields hold addresses, and a user may add them.
	customAddressFields = []string{
		"Sender", "Disposition-Notification-To", "Return-Receipt-To", "Errors-To",
		"Mail-Followup-To", "Mail-Reply-To",
	}
	addressFields = slices.Concat(customAddressFields, []string{"From", "Reply-To", "To", "Cc", "Bcc"})
)

// HoldsAddresses reports whether the field of that name, with or without "Resent-", is a list of addresses.
func HoldsAddresses(name string) bool {
	return containsFold(addressFields, strings.TrimPrefix(strings.ToLower(name), "resent-"))
}

// CheckCustom reports why a user cannot add this field to a message, or returns nil.
// It writes the field, so that it accepts exactly what [AppendCustom] does.
func CheckCustom(name, value string) error {
	_, err := AppendCustom(nil, name, value)
	return err
}

// CheckLine fails unless value can stand in the named field as it is, on one line.
// Values are checked before they are queued. To check them again keeps a damaged store from adding fields.
func CheckLine(name, value string) error {
	switch {
	case strings.ContainsRune(value, '\r') || strings.ContainsRune(value, '\n') || strings.ContainsRune(value, 0):
		return fmt.Errorf("header %s holds a line break or NUL", name)
	case len(name)+len(": ,")+len(value) > MaxLine:
		return fmt.Errorf("header %s does not fit in a line of %d bytes", name, MaxLine)
	}
	return nil
}

// AppendAddresses adds a list that [address.FormatList] wrote. An empty list adds no field.
// It folds only between mailboxes, because Sina refuses a folded From.
func AppendAddresses(dst []byte, name, list string) ([]byte, error) {
	if list == "" {
		return dst, nil
	}
	start := len(dst)
	lineStart := start
	dst = appendStrings(dst, name, ":")
	for first := true; list != ""; first = false {
		var mailbox string
		mailbox, list = address.CutFormatted(list)
		if err := CheckLine(name, mailbox); err != nil {
			return dst[:start], err
		}
		if !first {
			dst = append(dst, ',')
			if len(dst)-lineStart+len(" ,")+len(mailbox) > foldColumn {
				dst = append(dst, crlf...)
				lineStart = len(dst)
			}
		}
		dst = appendStrings(dst, " ", mailbox)
	}
	return append(dst, crlf...), nil
}

// AppendSubject adds a Subject that decodes to exactly the given text.
func AppendSubject(dst []byte, subject string) []byte {
	if wire.NeedsEncoding(subject) || subject != strings.TrimSpace(subject) {
		return appendEncoded(dst, "Subject", subject, "")
	}
	return AppendText(dst, "Subject", subject)
}

// AppendText adds one line of text. It is encoded if it is not ASCII, or cannot be folded to fit.
func AppendText(dst []byte, name, text string) []byte {
	if wire.IsASCII(text) {
		extended, fits := appendPlain(dst, name, text)
		if fits {
			return extended
		}
	}
	return appendEncoded(dst, name, text, "")
}

// AppendCustom is [Append] for a field that a user gave. It refuses a bad name, and one that mailpool writes itself.
func AppendCustom(dst []byte, name, value string) ([]byte, error) {
	if err := checkCustomName(name); err != nil {
		return dst, err
	}
	return Append(dst, name, value)
}

// Append adds a field, in the encoding that its name calls for.
// An encoded word may stand only for free text (RFC 2047 §5), so
// fields that programs parse keep their addresses and URLs readable.
func Append(dst []byte, name, value string) ([]byte, error) {
	if strings.ContainsAny(value, "\r\n\x00") || !utf8.ValidString(value) {
		return dst, fmt.Errorf("header %s holds a line break, or bytes that are not UTF-8 text", name)
	}
	value = strings.Trim(value, " \t")

	switch {
	case containsFold(customAddressFields, name):
		list, err := address.ParseList(value)
		if err != nil {
			return dst, fmt.Errorf("header %s: %w", name, err)
		}
		return AppendAddresses(dst, name, address.FormatList(list))
	case strings.EqualFold(name, "List-Id"):
		i := strings.LastIndexByte(value, '<')
		if i > 0 && !wire.IsPrintableASCII(value[:i]) {
			id := percentEncoded(value[i:])
			if err := CheckLine(name, id); err != nil {
				return dst, err
			}
			return appendEncoded(dst, name, strings.TrimSpace(value[:i]), Fold+id), nil
		}
		fallthrough
	case hasPrefixFold(name, "List-") && strings.HasPrefix(value, "<"):
		if !wire.IsPrintableASCII(value) {
			value = percentEncoded(strings.ReplaceAll(value, "\t", " "))
		}
	case wire.NeedsEncoding(value):
		return appendEncoded(dst, name, value, ""), nil
	}
	dst, fits := appendPlain(dst, name, value)
	if !fits {
		const fault = "header %s does not fit in lines of %d bytes: it has too few spaces to fold at"
		return dst, fmt.Errorf(fault, name, MaxLine)
	}
	return dst, nil
}

func checkCustomName(name string) error {
	invalid := func(r rune) bool { return r <= ' ' || r > '~' || r == ':' }
	// A name that starts like a MIME boundary is legal, but only ever mischief.
	if name == "" || len(name) > MaxName || strings.ContainsFunc(name, invalid) || name[0] == '-' {
		return fmt.Errorf("%.100q is not a header name: use letters, digits and hyphens", name)
	}
	describesBody := hasPrefixFold(name, "Content-") && !strings.EqualFold(name, "Content-Language")
	if describesBody || containsFold(reservedFields, name) {
		return fmt.Errorf("header %s is written by mailpool itself, and cannot be given as an extra header", name)
	}
	return nil
}

// appendEncoded adds text as encoded words, and then tail as it is.
func appendEncoded(dst []byte, name, text, tail string) []byte {
	dst = appendStrings(dst, name, ": ")
	dst = wire.AppendEncodedWords(dst, text, Fold)
	return appendStrings(dst, tail, crlf)
}

// appendPlain adds ASCII text, folded where that helps. If a line would still be too long, it adds nothing.
func appendPlain(dst []byte, name, text string) (_ []byte, fits bool) {
	start := len(dst)
	lineStart := start
	dst = appendStrings(dst, name, ":")
	for first := true; text != ""; first = false {
		var word string
		word, text = cutAtLoneSpace(text)
		if !first && len(dst)-lineStart+len(" ")+len(word) > foldColumn {
			dst = append(dst, crlf...)
			lineStart = len(dst)
		}
		dst = appendStrings(dst, " ", word)
		if len(dst)-lineStart > MaxLine {
			return dst[:start], false
		}
	}
	return append(dst, crlf...), true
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

func appendStrings(dst []byte, texts ...string) []byte {
	for _, text := range texts {
		dst = append(dst, text...)
	}
	return dst
}

// percentEncoded returns text in printable ASCII, with other bytes written as in a URL.
func percentEncoded(text string) string {
	isPrintable := func(c byte) bool { return ' ' <= c && c <= '~' }
	return string(wire.AppendPercentEncoded(nil, text, isPrintable))
}

func containsFold(names []string, name string) bool {
	return slices.ContainsFunc(names, func(s string) bool { return strings.EqualFold(s, name) })
}

func hasPrefixFold(s, prefix string) bool {
	return len(s) >= len(prefix) && strings.EqualFold(s[:len(prefix)], prefix)
}
