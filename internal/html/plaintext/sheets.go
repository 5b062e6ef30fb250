package plaintext

import "bytes"

// sheets says what is known of a page's style sheets.
type sheets int8

const (
	noSheet sheets = iota
	someSheet
	hidingSheet // some rule hides text, or keeps its line breaks
	unflattened // that is so, but the page is past the limits of inlining
	flattened   // all that they say is in the style attributes
)

func (c *converter) judge(sheet []byte) sheets {
	key := keyOf(sheet)
	verdict, known := c.verdicts[key]
	if !known {
		verdict = judge(sheet)
		c.verdicts.put(key, verdict)
	}
	return verdict
}

// judge tries each rule's declarations by themselves. It may change sheet.
func judge(sheet []byte) sheets {
	someScreens := false // within a media query that has a feature, such as a width
	for piece := range bytes.SplitSeq(sheet, []byte("}")) {
		at := bytes.LastIndexByte(piece, '{')
		if at < 0 {
			someScreens = false
			continue
		}
		if _, query, ok := bytes.Cut(piece[:at], []byte("@media")); ok {
			query, _, _ = bytes.Cut(query, []byte("{"))
			someScreens = bytes.ContainsRune(query, '(')
		}
		l, _ := lookOf(unknown, &attributes{style: piece[at+1:]}, &look{})
		if !someScreens && (l.gone || l.unreadable() || l.keep != collapse) {
			return hidingSheet
		}
	}
	return someSheet
}
