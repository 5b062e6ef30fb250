package compose

import (
	"errors"
	"mime"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/mailpool/mailpool/internal/mime/address"
	"github.com/mailpool/mailpool/internal/mime/charset"
	"github.com/mailpool/mailpool/internal/mime/header"
	"github.com/mailpool/mailpool/internal/mime/wire"
)

const maxNesting = 30

var errNesting = errors.New("its MIME parts are nested more than " + strconv.Itoa(maxNesting) + " deep")

// A recoder gives a ready-made message CRLF for line ends, and encodes anew the parts that cannot be carried.
type recoder struct {
	sevenBit   bool
	noCommands bool // see Options.Base64
	// Header text that is not UTF-8 is in the first charset that message names, or else in encoding.
	message, encoding string
	enclosed          bool // it is within a forwarded or a signed message, which should stay as it is
	changed           bool // it has changed the body in more than its line ends
}

var smtpCommand = regexp.MustCompile(`(?im)^[ \t]*(MAIL\s+FROM|RCPT\s+TO|DATA\s*$|BDAT\s+\d|RSET\s*$|QUIT\s*$)`)

// fits reports whether text, whose lines end in CRLF, can be carried as it is.
func (r *recoder) fits(text string) bool {
	if r.sevenBit && !wire.IsASCII(text) ||
		strings.Contains(text, "\x00") ||
		strings.Count(text, "\r") != strings.Count(text, "\n") {
		return false
	}
	for line := range strings.Lines(text) {
		tooLong := len(strings.TrimSuffix(line, crlf)) > header.MaxLine
		if tooLong || r.noCommands && smtpCommand.MatchString(line[:min(len(line), 40)]) {
			return false
		}
	}
	return true
}

// endLinesInCRLF returns text with CRLF in place of each lone LF.
func endLinesInCRLF(text string) string {
	if strings.Count(text, "\n") == strings.Count(text, crlf) {
		return text
	}
	return strings.ReplaceAll(strings.ReplaceAll(text, crlf, "\n"), "\n", crlf)
}

// body returns an entity's body as it can be carried, and updates its header to match.
func (r *recoder) body(h *header.Header, body string, depth int) (string, error) {
	kind := strings.ToLower(h.Get("Content-Type"))
	transfer := strings.ToLower(h.Get("Content-Transfer-Encoding"))
	encoded := transfer == "base64" || transfer == "quoted-printable"
	switch {
	case depth > maxNesting:
		return "", errNesting
	case strings.HasPrefix(kind, "message/rfc822") && !encoded:
		defer func(was bool) { r.enclosed = was }(r.enclosed)
		r.enclosed = true
		return r.entity(body, depth+1)
	case strings.HasPrefix(kind, "multipart/"):
		defer func(was bool) { r.enclosed = was }(r.enclosed)
		r.enclosed = r.enclosed || strings.HasPrefix(kind, "multipart/signed")
		pieces := h.CutParts(body)
		if len(pieces) > 1 {
			return r.parts(pieces, depth+1)
		}
		if !r.fits(endLinesInCRLF(body)) { // it has no parts, and only text may be encoded
			h.Set("Content-Type: text/plain; charset=utf-8" + crlf)
		}
	}
	if transfer != "binary" || strings.HasPrefix(kind, "text/") {
		body = endLinesInCRLF(body)
		if r.fits(body) && transfer != "binary" {
			return body, nil
		}
	}
	h.Set("Content-Transfer-Encoding: base64" + crlf)
	r.changed = true
	return string(appendBase64(nil, header.DecodeTransfer(transfer, body))) + crlf, nil
}

func (r *recoder) parts(pieces []header.Piece, depth int) (_ string, err error) {
	var body strings.Builder
	for _, piece := range pieces {
		text := endLinesInCRLF(piece.Text)
		switch {
		case piece.IsPart:
			text, err = r.entity(piece.Text, depth)
			if err != nil {
				return "", err
			}
		case piece.IsDelimiter && !r.fits(text):
			return "", errors.New("a MIME boundary is too long, or holds what SMTP cannot carry")
		case !r.fits(text): // it is before or after all the parts, where no reader shows it
			text = ""
			r.changed = true
		}
		body.WriteString(text)
	}
	return body.String(), nil
}

func (r *recoder) entity(entity string, depth int) (string, error) {
	h, body := header.Cut(entity)
	head := endLinesInCRLF(entity[:len(entity)-len(body)])
	before := h.String()
	if !r.enclosed || !r.fits(head) {
		r.encodeFields(h)
	}
	body, err := r.body(h, body, depth)
	after := h.String()
	if after != before || !r.fits(head) {
		head = after
		r.changed = true
	}
	return head + body, err
}

var charsetParam = regexp.MustCompile(`(?i);\s*charset\s*=\s*"?([\w-]+)`)

// legacyEncoding returns the encoding of header text that is not UTF-8.
func (r *recoder) legacyEncoding() encoding.Encoding {
	m := charsetParam.FindStringSubmatch(r.message)
	if m != nil && !strings.EqualFold(m[1], "utf-8") && !strings.EqualFold(m[1], "us-ascii") {
		r.encoding = m[1]
	}
	r.message = "" // so that the message is searched only once
	named, err := charset.Lookup(r.encoding)
	if err == nil && named != unicode.UTF8 {
		return named
	}
	return charmap.Windows1252
}

// encodeFields rewrites the fields that are not ASCII, or that SMTP cannot carry.
func (r *recoder) encodeFields(h *header.Header) {
	strict := recoder{sevenBit: true}
	for i, f := range h.Fields {
		if strict.fits(f.Text) {
			continue
		}
		value := f.Value()
		if !utf8.ValidString(value) {
			value, _ = r.legacyEncoding().NewDecoder().String(value) // what does not fit becomes U+FFFD
		}
		f.Name = f.Name[:min(len(f.Name), header.MaxName)]
		text := field(f.Name, wire.OneLine(value))
		if text != f.Text {
			h.Fields[i] = header.Field{Name: f.Name, Text: text}
			h.Changed(f.Name)
		}
	}
}

var fieldParam = regexp.MustCompile(`;\s*([\w*-]+)\s*=\s*("(?:\\.|[^"\\])*"|[^;]*)`)

// field returns a whole header field, encoded and folded as need be. value may be any one line of UTF-8.
func field(name, value string) string {
	switch {
	case header.HoldsAddresses(name):
		return mailboxField(name, header.ParseMailboxes(value))
	case strings.EqualFold(name, "Content-Type"), strings.EqualFold(name, "Content-Disposition"):
		value = fieldParam.ReplaceAllStringFunc(value, func(param string) string {
			m := fieldParam.FindStringSubmatch(param)
			if !wire.IsASCII(param) {
				params := map[string]string{m[1]: strings.Trim(m[2], `" `)}
				return strings.TrimPrefix(mime.FormatMediaType("x", params), "x")
			}
			return param
		})
	case strings.EqualFold(name, "References"): // so that it can be folded
		value = strings.ReplaceAll(value, "><", "> <")
	case !wire.IsASCII(value), hasOverlongWord(name, value):
		// The whole text is encoded anew, so the encoded words in it must be decoded first.
		value = address.DecodeWords(value)
		text, err := header.Append(nil, name, wire.OneLine(value))
		if err == nil {
			return string(text)
		}
	}
	return string(header.AppendText(nil, name, value))
}

// hasOverlongWord reports whether a field cannot be folded into lines, and so has to be encoded.
func hasOverlongWord(name, value string) bool {
	for word := range strings.FieldsSeq(value) {
		if len(name)+len(": ")+len(word) > header.MaxLine {
			return true
		}
	}
	return false
}

// mailboxField returns a whole address field. It leaves out the items that are not valid addresses.
func mailboxField(name string, list []header.Mailbox) string {
	var items []address.Address
	for _, m := range list {
		m.Name = shortName(m)
		if m.Valid {
			items = append(items, m.Address)
		}
	}
	text, err := header.AppendAddresses(nil, name, address.FormatList(items))
	if len(items) == 0 || err != nil {
		return name + ": undisclosed-recipients:;" + crlf
	}
	return string(text)
}
