package charset

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// byMark maps each byte order mark to its encoding.
var byMark = map[string]encoding.Encoding{
	"\uFEFF":   unicode.UTF8BOM,
	"\xff\xfe": unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
	"\xfe\xff": unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
}

// MisfitError is a character that an encoding cannot hold.
type MisfitError struct {
	Line     int
	Char     rune
	Encoding string
}

func (e *MisfitError) Error() string {
	return fmt.Sprintf("the file's encoding, %s, cannot hold the character %q", e.Encoding, e.Char)
}

// EncodeLike returns text, whose lines end in LF, as the file old would hold it:
// with its line ends, and with its byte order mark or else in the named encoding.
func EncodeLike(old []byte, name, text string) ([]byte, error) {
	enc, err := Lookup(name)
	if err != nil {
		return nil, err
	}
	// Lookup reads GBK as its superset, but other programs may read the file too.
	narrow, _ := simplifiedchinese.GBK.NewDecoder().Bytes(old)
	if enc == simplifiedchinese.GB18030 &&
		!strings.Contains(name, "18030") && !bytes.ContainsRune(narrow, utf8.RuneError) {
		enc = simplifiedchinese.GBK
	}
	for mark, marked := range byMark {
		if bytes.HasPrefix(old, []byte(mark)) {
			enc = marked
		}
	}
	oldText, _ := enc.NewDecoder().Bytes(old)
	if 2*bytes.Count(oldText, []byte("\r\n")) > bytes.Count(oldText, []byte("\n")) {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	data, n, err := transform.Bytes(enc.NewEncoder(), []byte(text))
	if err != nil {
		char, _ := utf8.DecodeRuneInString(text[n:])
		return nil, &MisfitError{Line: 1 + strings.Count(text[:n], "\n"), Char: char, Encoding: name}
	}
	return data, nil
}
