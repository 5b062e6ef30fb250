package plaintext

import (
	"bytes"
	"unicode"
	"unicode/utf8"
)

// gap is the space owed before the next visible character. The widest one
// asked for wins, so nested layout never piles up blank lines.
type gap int8

const (
	noGap     gap = iota
	numberGap     // a space, but only between numbers
	wordGap
	cellGap
	lineGap
	paragraphGap
)

var gapText = [...]string{"", " ", " ", "  ", "\n", "\n\n"}

// whiteSpace is what a text keeps of its own layout.
type whiteSpace int8

const (
	collapse whiteSpace = iota
	keepLines
	keepAll
)

// writer lays text out.
type writer struct {
	buf []byte
	// lineFrom is where the gap before the present line starts.
	lineFrom int

	// These are owed before the next visible character.
	gap      gap
	fixedGap gap // in place of gap and newlines, if set
	newlines int // of text that keeps its lines
	marker   string

	strikes int  // how many open elements strike their text out
	struck  bool // whether the mark that starts that text has been written
}

// strikeMark stands around text that is struck out, or an old price would read as a second one.
// It is Markdown's, which needs no translation.
const strikeMark = "~~"

func (w *writer) startStrike() { w.strikes++ }

func (w *writer) endStrike() {
	w.strikes--
	if w.strikes == 0 && w.struck {
		w.buf = append(w.buf, strikeMark...)
		w.struck = false
	}
}

// widenGap asks for at least this gap before the next visible character.
func (w *writer) widenGap(g gap) { w.gap = max(w.gap, g) }

func (w *writer) lineBreak() {
	if w.gap >= lineGap || w.newlines > 0 {
		w.widenGap(paragraphGap)
	}
	w.widenGap(lineGap)
}

// writeVisible writes text, after the gap and the markers that are owed before it.
func (w *writer) writeVisible(text []byte) {
	if w.fixedGap != noGap {
		w.gap = w.fixedGap
		w.newlines = 0
	}
	if w.gap >= lineGap || w.newlines > 0 {
		w.lineFrom = len(w.buf)
	}
	switch {
	case len(w.buf) == 0, w.gap == numberGap && w.newlines == 0 && !w.joinsDigits(text):
	case w.newlines > 0 && w.gap < lineGap || w.newlines > 1:
		w.buf = append(w.buf, bytes.Repeat([]byte("\n"), w.newlines)...)
	default:
		w.buf = append(w.buf, gapText[w.gap]...)
	}
	w.buf = append(w.buf, w.marker...)
	if w.strikes > 0 && !w.struck {
		w.buf = append(w.buf, strikeMark...)
		w.struck = true
	}
	w.buf = append(w.buf, text...)
	w.gap = noGap
	w.fixedGap = noGap
	w.newlines = 0
	w.marker = ""
}

// joinsDigits reports whether text, if written with no gap, would run a number into another number or a price.
func (w *writer) joinsDigits(text []byte) bool {
	last, _ := utf8.DecodeLastRune(bytes.TrimSuffix(w.buf, []byte(strikeMark)))
	first, _ := utf8.DecodeRune(text)
	return unicode.IsNumber(last) && (unicode.IsNumber(first) || unicode.Is(unicode.Sc, first))
}

func (w *writer) writeText(text []byte, keep whiteSpace) {
	if keep == collapse {
		w.writeWords(text)
		return
	}
	for line := range bytes.Lines(text) {
		line, ended := bytes.CutSuffix(line, []byte("\n"))
		line = bytes.TrimSuffix(line, []byte("\r"))
		switch {
		case keep == keepLines || len(bytes.TrimSpace(line)) == 0 && (ended || w.gap > wordGap):
			w.writeWords(line)
		case len(line) > 0:
			w.writeVisible(line)
		}
		if ended {
			w.newlines++
		}
	}
}

// writeWords writes text with its white space collapsed.
func (w *writer) writeWords(text []byte) {
	for len(text) > 0 {
		end, shows := nextRun(text)
		if shows {
			w.writeVisible(text[:end])
		}
		r, size := utf8.DecodeRune(text[end:])
		if unicode.IsSpace(r) {
			w.widenGap(wordGap)
		}
		text = text[end+size:]
	}
}

// nextRun finds the first blank in text that may have to go, and whether anything shows before it.
func nextRun(text []byte) (end int, shows bool) {
	for end < len(text) {
		start := end
		end += plainLength(text[end:])
		shows = shows || end > start
		r, size := utf8.DecodeRune(text[end:])
		switch {
		case size == 0, unicode.IsSpace(r), r == 0, r == '\u200b', r == '\ufeff':
			return end, shows
		case r == '\u200c', r == '\u200d', r == '\u2060', r == '\u034f', r == '\u00ad', r == '\u2800':
			// Alone, these pad a preview line. Within a word they are part of the spelling.
		default:
			shows = true
		}
		end += size
	}
	return end, shows
}

// plainLength returns the length of the start of text that is sure to stay as it is: bytes of visible
// characters, with single spaces between them.
func plainLength(text []byte) (length int) {
	if len(text) == 0 || byteClasses[text[0]] != visibleByte {
		return 0
	}
	// The sum tests for an unsure byte and for two spaces at once. A branch at each word's end would be mispredicted.
	for last := visibleByte; length < len(text) && last+byteClasses[text[length]] <= spaceByte; length++ {
		last = byteClasses[text[length]]
	}
	if text[length-1] == ' ' {
		length--
	}
	return length
}

const (
	visibleByte uint8 = iota // is part of a visible character
	spaceByte                // U+0020
	unsureByte               // may start a blank or invisible character
)

// byteClasses holds the class of each byte: visibleByte, spaceByte or unsureByte.
var byteClasses = func() (table [256]uint8) {
	for c := range table {
		if c == ' ' {
			table[c] = spaceByte
		} else if c < ' ' || bytes.IndexByte([]byte{0xc2, 0xcd, 0xe1, 0xe2, 0xe3, 0xef}, byte(c)) >= 0 {
			table[c] = unsureByte
		}
	}
	return table
}()
