package render

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/mailpool/mailpool/internal/mime/charset"
)

const bom = "\uFEFF"

var byteOrderMarks = []string{bom, "\xff\xfe", "\xfe\xff"}

// An encodingError says where a file's bytes stop fitting its encoding.
type encodingError struct {
	file     string
	line     int
	encoding string
}

func (e *encodingError) Error() string {
	if hasExtension(e.file, bundleExtension) {
		return fmt.Sprintf("%s:%d: the text is not valid %s: save the file as UTF-8, or in the model's encoding",
			e.file, e.line, e.encoding)
	}
	return fmt.Sprintf("%s:%d: the text is not valid %s: set the model's encoding to the one the file was saved in",
		e.file, e.line, e.encoding)
}

// ftlEncoding finds the encoding in <#ftl encoding="GBK">, by which a
// FreeMarker file overrules the model.
var ftlEncoding = regexp.MustCompile(`^\s*[<\[]#ftl\s[^>\]]*?\bencoding\s*=\s*["']([^"']+)["']`)

// encodingOf returns the name of a file's encoding. An <#ftl> header is looked for in head, and raw is the
// file's bytes.
func (s *settings) encodingOf(name, head, raw string) string {
	// Java reads bundles as UTF-8 whatever the encoding of the templates.
	if IsMessages(name) && utf8.ValidString(raw) {
		return "UTF-8"
	}
	m := ftlEncoding.FindStringSubmatch(head)
	if m != nil {
		return m[1]
	}
	return s.encodingName
}

// decode returns a file's text as UTF-8. A byte order mark overrules any
// declared encoding, and is dropped.
func (s *settings) decode(name, raw string) (string, error) {
	encName := s.encodingOf(name, raw, raw)
	enc, err := charset.Lookup(encName)
	if err != nil {
		return "", err
	}
	text, _, err := transform.String(unicode.BOMOverride(enc.NewDecoder()), raw)
	if err != nil {
		return "", err
	}
	// Decoders mark what does not fit with U+FFFD, and UTF-16 read as anything
	// else is full of NULs. Only valid UTF-8 is trusted to mean its U+FFFD.
	misfits := "\x00\uFFFD"
	if text == strings.TrimPrefix(raw, bom) && utf8.ValidString(raw) {
		misfits = "\x00"
	}
	i := strings.IndexAny(text, misfits)
	if i >= 0 {
		return "", &encodingError{name, lineAt(text, i), encName}
	}
	if s.keepBOM && strings.HasPrefix(raw, bom) {
		text = bom + text
	}
	return text, nil
}

// namesItsEncoding reports whether a file is read in the same way whatever the model's encoding.
func namesItsEncoding(name, raw string) bool {
	return slices.ContainsFunc(byteOrderMarks, func(mark string) bool { return strings.HasPrefix(raw, mark) }) ||
		ftlEncoding.MatchString(raw) || hasExtension(name, bundleExtension) && utf8.ValidString(raw)
}

// looksLikeUTF8 reports whether a file was decoded as something else although
// it is valid UTF-8, which other encodings seldom are by chance.
func (src source) looksLikeUTF8() bool {
	const marksOfOtherEncodings = "\x00\x1b" // UTF-16 and ISO-2022
	return utf8.ValidString(src.raw) && src.text != strings.TrimPrefix(src.raw, bom) &&
		!strings.ContainsAny(src.raw, marksOfOtherEncodings)
}

func lineAt(text string, offset int) int { return 1 + strings.Count(text[:offset], "\n") }
