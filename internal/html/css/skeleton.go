package css

import (
	"bytes"
	"math"
	"regexp"
	"strings"

	lexer "github.com/tdewolff/parse/v2/html"

	"github.com/mailpool/mailpool/internal/html/markup"
)

// Placeholder stands in a skeleton for each blank. No character reference and no edit can produce it.
const Placeholder = 0

// A skeleton is a page without what styles cannot depend on: its text, most of its comments, and the values of
// attributes such as href. Mails from one template mostly have the same skeleton.
//
// It is still HTML, with the same elements. Inlining makes the same edits to it as to the page, and leaves every
// placeholder in its order. So to inline the skeleton and fill in the blanks is to inline the page.
type skeleton struct {
	source string
	text   []byte
	blanks []blank // in the source's order

	// hasSheet is set if the page has a style element.
	hasSheet bool
	// selected has, by an attribute's name, how many bytes of its value a selector reads.
	selected map[string]int
	// selectsAny is set if a selector may read any attribute.
	selectsAny bool

	scratch []byte // for the lexer, which changes what it reads
}

// blank is a part of the source that a skeleton leaves out.
type blank struct {
	span
	attribute []byte // the name of the attribute whose value this is, or nil
}

// read makes the skeleton of a source that has no placeholder in it.
func (s *skeleton) read(source string) {
	*s = skeleton{source: source, text: s.text[:0], blanks: s.blanks[:0], scratch: s.scratch[:0]}
	s.findBlanks(span{0, len(source)}, false)
	kept := s.blanks[:0]
	copied := 0
	for _, b := range s.blanks {
		b.from += s.selectedBytes(b)
		if b.from < b.to {
			s.text = append(s.text, source[copied:b.from]...)
			s.text = append(s.text, Placeholder)
			kept = append(kept, b)
			copied = b.to
		}
	}
	s.text = append(s.text, source[copied:]...)
	s.blanks = kept
}

// findBlanks reads a part of the source as [page.scan] does, and notes its blanks. Inside a comment, it leaves
// in the skeleton whatever may end that comment.
func (s *skeleton) findBlanks(part span, inComment bool) {
	used := len(s.scratch)
	s.scratch = append(append(s.scratch, s.source[part.from:part.to]...), 0) // the lexer wants room for a NUL
	tokenizer := markup.NewTokenizer(s.scratch[used : len(s.scratch)-1])
	add := func(b blank) {
		if b.from < b.to && (!inComment || b.to <= part.to-len("--!>") && !s.hasBracket(b.span)) {
			s.blanks = append(s.blanks, b)
		}
	}
	inSheet := false
	attribute := func(name, raw []byte) {
		if inSheet || len(raw) == 0 || affectsStyle(name) {
			return
		}
		end := part.from + tokenizer.Offset()
		value := span{end - len(raw), end}
		if raw[0] == '"' || raw[0] == '\'' {
			value = span{value.from + 1, value.to - 1}
		}
		add(blank{value, name})
	}
	for {
		from := part.from + tokenizer.Offset()
		kind, text := tokenizer.Next()
		token := span{from, part.from + tokenizer.Offset()}
		afterStyleTag := inSheet
		inSheet = false
		switch kind {
		case lexer.ErrorToken:
			return
		case lexer.StartTagToken:
			inSheet = string(text) == "style"
			s.hasSheet = s.hasSheet || inSheet
			tokenizer.Attributes(attribute)
		case lexer.TextToken:
			raw := s.source[token.from:token.to]
			if afterStyleTag {
				s.noteSelectors(raw)
			} else if !isWhiteSpace(raw) {
				add(blank{span: token})
			}
		case lexer.CommentToken:
			if !inComment {
				s.findBlanksInComment(token)
			}
		}
	}
}

// affectsStyle is true of the attributes whose values matter even if no attribute selector names them.
func affectsStyle(attribute []byte) bool {
	switch string(attribute) {
	case "class", "id", "lang", "style", "width", "height", "color", "bgcolor", "size":
		return true
	}
	return false
}

// findBlanksInComment looks inside a conditional comment, where a button for Outlook has its own link.
func (s *skeleton) findBlanksInComment(comment span) {
	raw := s.source[comment.from:comment.to]
	start := conditionStart(raw)
	if start != "" {
		s.findBlanks(span{comment.from + len(start), comment.to}, true)
		return
	}
	text := span{comment.from + len("<!--"), comment.to - len("-->")}
	if strings.HasPrefix(raw, "<!--") && strings.HasSuffix(raw, "-->") && text.from < text.to && !s.hasBracket(text) {
		s.blanks = append(s.blanks, blank{span: text})
	}
}

// hasBracket reports whether a part of a comment has a [, and so may hold the comment's "[endif]".
func (s *skeleton) hasBracket(part span) bool {
	return strings.Contains(s.source[part.from:part.to], "[")
}

// attributeSelector captures the name, and then the end of [name], the text of [name^=text], or another operator.
var attributeSelector = regexp.MustCompile(
	`^\[\s*([\w-]+)\s*(?:(\])|\^=\s*("[\w:/.-]+"|'[\w:/.-]+'|[\w-]+)\s*\]|[~|^$*]?=)`)

// noteSelectors notes which attributes a sheet's selectors read. It takes every [ for an attribute selector; a
// mistake only keeps more text in the skeleton.
func (s *skeleton) noteSelectors(sheet string) {
	for {
		at := strings.IndexByte(sheet, '[')
		if at < 0 || s.selectsAny {
			return
		}
		backslashes := at - len(strings.TrimRight(sheet[:at], `\`))
		if backslashes%2 == 0 {
			s.noteSelector(sheet[at:])
		}
		sheet = sheet[at+1:]
	}
}

func (s *skeleton) noteSelector(text string) {
	m := attributeSelector.FindStringSubmatch(text[:min(len(text), maxSelector)])
	if m == nil {
		s.selectsAny = true
		return
	}
	name := strings.ToLower(m[1])
	presenceOnly := m[2] != ""
	prefix := m[3]
	if presenceOnly {
		return
	}
	length := math.MaxInt
	if prefix != "" {
		length = len(strings.Trim(prefix, `"'`))
	}
	if s.selected == nil {
		s.selected = map[string]int{}
	}
	s.selected[name] = max(s.selected[name], length)
}

// selectedBytes returns how much of a blank's start must stay, for the selectors to see.
func (s *skeleton) selectedBytes(b blank) int {
	if b.attribute == nil {
		return 0
	}
	value := s.source[b.from:b.to]
	length := min(s.selected[string(b.attribute)], len(value))
	if s.selectsAny || strings.Contains(value[:length], "&") { // a reference is longer than what it says
		return len(value)
	}
	return length
}

// fill appends text to out, with a blank in place of each placeholder. first is the index of the first such blank.
func (s *skeleton) fill(out, text []byte, first int) []byte {
	for _, b := range s.blanks[first:] {
		at := bytes.IndexByte(text, Placeholder)
		if at < 0 {
			break
		}
		out = append(out, text[:at]...)
		out = append(out, s.source[b.from:b.to]...)
		text = text[at+1:]
	}
	return append(out, text...)
}
