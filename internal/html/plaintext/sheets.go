package plaintext

import "bytes"

// sheets says what is known of a page's style sheets.
type sheets int8

const (
	noSheet     sheets = iota
	someSheet          // there is a sheet, but no rule of it hides text
	hidingSheet        // some rule hides text, or keeps its line breaks
	unflattened        // as hidingSheet, but the page is past the limits of inlining
	flattened          // all that the sheets say is in the style attributes
)

// classifyCached is classifySheet, with a memo of its answers.
func (c *converter) classifyCached(sheet []byte) sheets {
	key := keyOf(sheet)
	verdict, known := c.verdicts[key]
	if !known {
		verdict = classifySheet(sheet)
		c.verdicts.put(key, verdict)
	}
	return verdict
}

// classifySheet returns hidingSheet or someSheet. It tries each rule's declarations by themselves, whatever the
// selector. It may change sheet in place.
func classifySheet(sheet []byte) sheets {
	someScreens := false // within a media query that has a feature, such as a width
	for piece := range bytes.SplitSeq(sheet, []byte("}")) {
		at := bytes.LastIndexByte(piece, '{')
		if at < 0 {
			someScreens = false
			continue
		}
		_, query, ok := bytes.Cut(piece[:at], []byte("@media"))
		if ok {
			query, _, _ = bytes.Cut(query, []byte("{"))
			someScreens = bytes.ContainsRune(query, '(')
		}
		l, _ := appearanceOf(unknown, &attributes{style: piece[at+1:]}, &appearance{})
		if !someScreens && (l.gone || l.unreadable() || l.keep != collapse) {
			return hidingSheet
		}
	}
	return someSheet
}
