package header

import (
	"encoding/base64"
	"regexp"
	"strconv"
	"strings"
)

var boundaryParam = regexp.MustCompile(`(?i);\s*boundary\s*=\s*(?:"([^"]+)"|([^\s;]+))`)

// A Piece of a multipart's body is a part, a delimiter, or the text before or after them all.
type Piece struct {
	Text                string
	IsPart, IsDelimiter bool
}

// CutParts splits a multipart's body into pieces. The line end before a delimiter belongs to the delimiter, not to
// the part (RFC 2046 §5.1.1).
func (h *Header) CutParts(body string) (pieces []Piece) {
	m := boundaryParam.FindStringSubmatch(h.Get("Content-Type"))
	if m == nil {
		return nil
	}
	delimiter := "--" + m[1] + m[2]
	start := 0
	at := 0
	inPart := false
	for line := range strings.Lines(body) {
		at += len(line)
		rest, ok := strings.CutPrefix(line, delimiter)
		rest = strings.TrimRight(rest, " \t\r\n")
		if !ok || rest != "" && rest != "--" {
			continue
		}
		before := strings.TrimSuffix(strings.TrimSuffix(body[start:at-len(line)], "\n"), "\r")
		pieces = append(pieces,
			Piece{Text: before, IsPart: inPart},
			Piece{Text: body[start+len(before) : at], IsDelimiter: true},
		)
		start = at
		inPart = rest == ""
		if !inPart {
			break
		}
	}
	return append(pieces, Piece{Text: body[start:], IsPart: inPart})
}

var (
	notBase64 = regexp.MustCompile(`[^A-Za-z0-9+/=]+`)
	escapeQP  = regexp.MustCompile(`=(?:[[:xdigit:]]{2}|[ \t]*\r\n)|[ \t]+\r\n`)
)

// DecodeTransfer undoes a transfer encoding, as forgivingly as a mail reader does. The body's lines must end in CRLF.
func DecodeTransfer(transfer, body string) string {
	switch transfer {
	case "base64":
		var data []byte
		for run := range strings.SplitSeq(notBase64.ReplaceAllString(body, ""), "=") {
			data, _ = base64.RawStdEncoding.AppendDecode(data, []byte(run)) // a lone last character holds no byte
		}
		return string(data)
	case "quoted-printable":
		return escapeQP.ReplaceAllStringFunc(body, func(escape string) string {
			if escape[0] != '=' {
				return "\r\n"
			}
			b, err := strconv.ParseUint(escape[1:], 16, 8)
			if err == nil {
				return string([]byte{byte(b)})
			}
			return ""
		})
	}
	return body
}
