package wire

import (
	"encoding/base64"
	"strings"
	"unicode/utf8"
)

// wordBytes makes words of 64 bytes, so that one fits beside "Subject: " in
// the 76 columns that RFC 2047 allows.
const wordBytes = 39

// NeedsEncoding reports whether a reader could mistake text if it stood in a header
// as it is.
func NeedsEncoding(text string) bool {
	for i := range len(text) {
		if text[i] < ' ' || text[i] > '~' {
			return true
		}
	}
	return strings.Contains(text, "=?")
}

// AppendEncodedWords appends UTF-8 text as the encoded words of RFC 2047, split
// between characters, with space (a blank or a fold) between them.
//
// The standard library's encoder cannot be made to encode ASCII, which text
// needs when it looks like an encoded word or is too long for a line.
func AppendEncodedWords(dst []byte, text, space string) []byte {
	for {
		n := min(len(text), wordBytes)
		for n < len(text) && n > wordBytes-utf8.UTFMax && !utf8.RuneStart(text[n]) {
			n--
		}
		dst = append(dst, "=?utf-8?b?"...)
		dst = base64.StdEncoding.AppendEncode(dst, []byte(text[:n]))
		dst = append(dst, "?="...)
		text = text[n:]
		if text == "" {
			return dst
		}
		dst = append(dst, space...)
	}
}
