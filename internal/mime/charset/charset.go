// Package charset finds a text encoding by the names that people give it.
package charset

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// aliases are the names of Java, Windows and Python that no registry has.
var aliases = map[string]string{
	"cp936": "gbk", "ms936": "gbk", "euc-cn": "gbk", "gb-2312": "gbk",
	"cp950": "big5", "ms950": "big5", "big-5": "big5",
	"cp932": "shift_jis", "cp949": "euc-kr", "ms949": "euc-kr",
	"latin-1": "latin1", "utf-8-sig": "utf-8",
	"utf16": "utf-16", "utf16le": "utf-16le", "utf16be": "utf-16be",
}

// Lookup returns the encoding called name, in any letter case. The empty name
// is UTF-8.
func Lookup(name string) (encoding.Encoding, error) {
	lower := strings.ToLower(strings.TrimSpace(name))
	for _, label := range []string{lower, strings.ReplaceAll(lower, "_", "-")} {
		if alias, ok := aliases[label]; ok {
			label = alias
		}
		switch label {
		case "":
			return unicode.UTF8, nil
		case "utf-16":
			return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), nil
		}
		// The web's table comes first, since it knows what files really hold: it reads latin1 as windows-1252.
		enc, err := htmlindex.Get(label)
		if enc == simplifiedchinese.GBK {
			return simplifiedchinese.GB18030, nil // a superset, whose characters many "GBK" files have
		}
		isBannedOnTheWeb := enc == encoding.Replacement
		if err == nil && !isBannedOnTheWeb {
			return enc, nil
		}
		enc, _ = ianaindex.IANA.Encoding(label)
		if enc != nil {
			return enc, nil
		}
	}
	return nil, fmt.Errorf("unknown encoding %q: use a name such as UTF-8, GBK, Big5 or UTF-16", name)
}

// Reader decodes text in the named encoding, for a MIME reader. Unlike [Decoder], it does not look for a
// byte order mark.
func Reader(name string, text io.Reader) (io.Reader, error) {
	enc, err := Lookup(name)
	if err != nil {
		return nil, err
	}
	return enc.NewDecoder().Reader(text), nil
}

// Decoder returns a transformer from enc to UTF-8. A byte order mark overrules
// enc, and is dropped. Bytes that do not fit become U+FFFD.
func Decoder(enc encoding.Encoding) transform.Transformer {
	// After a UTF-8 mark, BOMOverride alone would let any bytes through.
	return transform.Chain(unicode.BOMOverride(enc.NewDecoder()), unicode.UTF8.NewDecoder())
}

// IsMislabelledUTF8 reports whether data, said to be in the named encoding, is
// plainly UTF-8. Read as GBK, such text often fits and comes out as nonsense.
func IsMislabelledUTF8(name string, data []byte) bool {
	enc, _ := Lookup(name) // an unknown name is wrong for UTF-8 too
	if enc == unicode.UTF8 || bytes.HasPrefix(data, []byte("\uFEFF")) {
		return false
	}
	// Only a character of three bytes or more is unlikely to be chance.
	return utf8.Valid(data) && bytes.ContainsFunc(data, func(r rune) bool { return r >= 0x800 })
}
