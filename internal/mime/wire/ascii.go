package wire

import "strings"

// IsASCII reports whether every byte of text is below 128, so that it needs neither 8BITMIME nor SMTPUTF8.
func IsASCII[T string | []byte](text T) bool {
	const high = 0x8080808080808080
	var all uint64
	for ; len(text) >= 8 && all&high == 0; text = text[8:] {
		// This compiles to one load.
		all |= uint64(text[0]) | uint64(text[1])<<8 | uint64(text[2])<<16 | uint64(text[3])<<24 |
			uint64(text[4])<<32 | uint64(text[5])<<40 | uint64(text[6])<<48 | uint64(text[7])<<56
	}
	for i := 0; i < len(text) && all&high == 0; i++ {
		all |= uint64(text[i])
	}
	return all&high == 0
}

// IsPrintableASCII reports whether text holds nothing but ASCII's visible characters and spaces.
func IsPrintableASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' })
}

// AppendPercentEncoded adds text to dst, with %XX in place of each byte for which keep is false.
func AppendPercentEncoded(dst []byte, text string, keep func(byte) bool) []byte {
	const hex = "0123456789ABCDEF"
	for _, c := range []byte(text) {
		if keep(c) {
			dst = append(dst, c)
		} else {
			dst = append(dst, '%', hex[c>>4], hex[c&0xf])
		}
	}
	return dst
}
