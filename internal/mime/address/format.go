package address

import (
	"strings"

	"github.com/mailpool/mailpool/internal/mime/wire"
)

// FormatList writes addresses as the value of a header, on one line, with
// their names quoted or encoded. [ParseList] reads the result back.
func FormatList(list []Address) string {
	if len(list) == 1 && list[0].Name == "" {
		return list[0].Addr
	}
	var b []byte
	for i, a := range list {
		if i > 0 {
			b = append(b, ", "...)
		}
		b = a.appendTo(b)
	}
	return string(b)
}

// CutFormatted cuts the first mailbox off what [FormatList] wrote, so that a
// long header can be folded between mailboxes.
func CutFormatted(list string) (mailbox, rest string) {
	quoted := false
	for i := 0; i < len(list); i++ {
		c := list[i]
		switch {
		case c == '\\' && quoted:
			i++
		case c == '"':
			quoted = !quoted
		case c == ',' && !quoted:
			return list[:i], strings.TrimPrefix(list[i+1:], " ")
		}
	}
	return list, ""
}

// Readable returns the address for a person or a parser to read: its name is quoted where it must be,
// and never encoded.
func (a Address) Readable() string {
	switch {
	case a.Name == "":
		return a.Addr
	case strings.ContainsAny(a.Name, `()<>[]:;@\,."`):
		return string(appendQuoted(nil, a.Name)) + " <" + a.Addr + ">"
	}
	return a.Name + " <" + a.Addr + ">"
}

func (a Address) appendTo(dst []byte) []byte {
	switch {
	case a.Name == "":
		return append(dst, a.Addr...)
	case wire.NeedsEncoding(a.Name):
		dst = wire.AppendEncodedWords(dst, a.Name, " ")
	case isPhrase(a.Name):
		dst = append(dst, a.Name...)
	default:
		dst = appendQuoted(dst, a.Name)
	}
	dst = append(dst, " <"...)
	dst = append(dst, a.Addr...)
	return append(dst, '>')
}

// isPhrase reports whether name is atoms with single spaces between them.
func isPhrase(name string) bool {
	for word := range strings.SplitSeq(name, " ") {
		if strings.Contains(word, ".") || !isDotted(word, &atomBytes, len(word)) {
			return false
		}
	}
	return true
}

func appendQuoted(dst []byte, s string) []byte {
	dst = append(dst, '"')
	for i := range len(s) {
		if s[i] == '"' || s[i] == '\\' {
			dst = append(dst, '\\')
		}
		dst = append(dst, s[i])
	}
	return append(dst, '"')
}
