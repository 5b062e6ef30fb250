package markdown

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tdewolff/parse/v2/html"

	"github.com/mailpool/mailpool/internal/html/markup"
)

// A form is a mail's HTML with a blank for each param.
type form struct {
	blanks []blank
	rest   string   // what follows the last blank
	images []string // their CIDs
	size   int      // of the HTML
}

// A blank is where a param goes, after some HTML.
type blank struct {
	before string
	place  place
	param  int
	// url is the whole value of an attribute, where place is inURL.
	url *form
}

// A place decides how a param is escaped.
type place int

const (
	inText      place = iota
	inParagraph       // the param is a whole paragraph, so trusted HTML may be blocks
	inAttribute       // an attribute, or an element such as title that can hold no other
	inURL
	inStyle
	inComment
	inCode // a script, or the name of a tag or attribute: no param may stand there
)

var urlAttributes = []string{"href", "src", "background", "action", "formaction", "poster", "cite", "xlink:href"}

// span is a stretch of the HTML in which all params have one place.
type span struct {
	from, to int
	place    place
}

// newForm finds the place of each stand-in by reading the HTML as a mail client will.
func newForm(page string, images []string) *form {
	f := &form{images: images, size: len(page)}
	done := 0
	for _, s := range spansOf(page, 0) {
		text := page[s.from:s.to]
		if s.place == inURL {
			f.blanks = append(f.blanks, blank{before: page[done:s.from], place: inURL, url: urlForm(text)})
			done = s.to
			continue
		}
		for _, at := range standInSyntax.FindAllStringSubmatchIndex(text, -1) {
			from, to := s.from+at[0], s.from+at[1]
			b := blank{before: page[done:from], place: s.place}
			b.param, _ = strconv.Atoi(text[at[2]:at[3]]) // the pattern allows only a small number
			done = to
			if s.place == inText && strings.HasSuffix(b.before, paragraphStart) && strings.HasPrefix(page[to:], "</p>") {
				b.before = strings.TrimSuffix(b.before, paragraphStart)
				b.place = inParagraph
				done += len("</p>")
			}
			f.blanks = append(f.blanks, b)
		}
	}
	f.rest = page[done:]
	return f
}

// urlForm has the text around the params as the URL has it, not as HTML spells it.
func urlForm(value string) *form {
	f := &form{}
	done := 0
	for _, at := range standInSyntax.FindAllStringSubmatchIndex(value, -1) {
		index, _ := strconv.Atoi(value[at[2]:at[3]]) // the pattern allows only a small number
		f.blanks = append(f.blanks, blank{before: attributeText(value[done:at[0]]), param: index})
		done = at[1]
	}
	f.rest = attributeText(value[done:])
	return f
}

func attributeText(written string) string { return string(markup.Value([]byte(`"` + written + `"`))) }

// conditionalComment captures what only Outlook reads, which to Outlook is HTML.
var conditionalComment = regexp.MustCompile(`(?is)^<!--\s*\[if[^\]]*\]>(.*)<!\[endif\]\s*-->$`)

// spansOf returns, in order, the spans of some HTML that have a stand-in. They count from offset.
func spansOf(page string, offset int) (spans []span) {
	add := func(from, to int, p place) {
		if strings.Contains(page[from:to], standInStart) {
			spans = append(spans, span{offset + from, offset + to, p})
		}
	}
	z := markup.NewTokenizer([]byte(page))
	textPlace := inText
	for {
		from := z.Offset()
		kind, name := z.Next()
		place := textPlace
		textPlace = inText
		switch kind {
		case html.ErrorToken:
			add(from, len(page), inCode)
			return spans
		case html.TextToken:
			add(from, z.Offset(), place)
		case html.CommentToken:
			if at := conditionalComment.FindStringSubmatchIndex(page[from:z.Offset()]); at != nil {
				spans = append(spans, spansOf(page[from+at[2]:from+at[3]], offset+from+at[2])...)
			} else {
				add(from, z.Offset(), inComment)
			}
		case html.StartTagToken:
			textPlace = placeWithin(string(name))
			z.Attributes(func(name, raw []byte) {
				end := z.Offset()
				if len(raw) >= 2 && bytes.ContainsAny(raw[:1], `"'`) {
					add(from, end-len(raw), inCode)
					add(end-len(raw)+1, end-1, placeOfAttribute(string(name)))
					from = end
				}
			})
			add(from, z.Offset(), inCode)
		default:
			add(from, z.Offset(), inCode)
		}
	}
}

// placeWithin returns the place of the text that directly follows a start tag.
func placeWithin(tag string) place {
	switch tag {
	case "style":
		return inStyle
	case "script":
		return inCode
	case "title", "textarea", "xmp", "iframe", "plaintext":
		return inAttribute
	}
	return inText
}

func placeOfAttribute(name string) place {
	switch {
	case slices.Contains(urlAttributes, name):
		return inURL
	case name == "style":
		return inStyle
	case strings.HasPrefix(name, "on"), name == "srcset", name == "srcdoc":
		return inCode
	}
	return inAttribute
}
