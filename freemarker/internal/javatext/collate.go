package javatext

import (
	"encoding/binary"
	"strings"
	"unicode"

	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/unicode/norm"
)

const (
	// minor holds the spaces, accents and dashes. They only break ties between strings with the same letters.
	minor = " \u00a0\u3000\r\t\n\f\v" +
		"\u0301\u0300\u0306\u0302\u030c\u030a\u030d\u0308\u030b\u0303\u0307\u0304\u0327\u0328-\u2010\u2013\u2014"
	// major holds the characters that sort before all others, in their order.
	major = "_¯,;:!¡?¿/.´`^¨~·¸'\"«»()[]{}§¶©®@¤฿¢₡₢$₫€₣₤₥₦₧£₨₪₩¥*\\&#%+±÷×<=>¬|¦°µ" +
		"0123456789¼½¾abcdðefghijklmnopqrstuvwxyz"
)

var ligatures = strings.NewReplacer("ß", "sS", "æ", "aE", "Æ", "AE", "œ", "oE", "Œ", "OE")

// SortKey returns a key that orders s as Java's Collator does: by letters, then by accents,
// spaces and dashes, then by case. With pinyin, common Chinese characters go by their sound.
func SortKey(s string, pinyin bool) string {
	var letters, accents, cases []byte
	for _, c := range norm.NFD.String(ligatures.Replace(s)) {
		i := strings.IndexRune(minor, c)
		if i >= 0 {
			accents = append(accents, byte(2+i))
			continue
		}
		weight, isUpper := majorWeight(c, pinyin)
		letters = binary.BigEndian.AppendUint32(letters, weight)
		accents = append(accents, 1)
		cases = append(cases, 1)
		if isUpper {
			cases[len(cases)-1]++
		}
	}
	return string(letters) + "\x00\x00\x00\x00" + string(accents) + "\x00" + string(cases)
}

func majorWeight(char rune, pinyin bool) (weight uint32, isUpper bool) {
	i := strings.IndexRune(major, unicode.ToLower(char))
	if i >= 0 {
		return uint32(1 + i), unicode.IsUpper(char)
	}
	if pinyin && unicode.Is(unicode.Han, char) {
		// GB 2312, within GBK, is laid out by sound.
		code, err := simplifiedchinese.GBK.NewEncoder().String(string(char))
		if err == nil && code[0] >= 0xb0 && code[1] >= 0xa1 {
			return uint32(binary.BigEndian.Uint16([]byte(code))), false
		}
	}
	return 1<<16 + uint32(char), false
}
