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
	result := &form{images: images, size: len(page)}
	done := 0
	for _, stretch := range spansOf(page, 0) {
		text := page[stretch.from:stretch.to]
		if stretch.place == inURL {
			link := blank{before: page[done:stretch.from], place: inURL, url: urlForm(text)}
			result.blanks = append(result.blanks, link)
			done = stretch.to
			continue
		}
		for _, at := range standInSyntax.FindAllStringSubmatchIndex(text, -1) {
			from, to := stretch.from+at[0], stretch.from+at[1]
			next := blank{before: page[done:from], place: stretch.place}
			next.param, _ = strconv.Atoi(text[at[2]:at[3]]) // the pattern allows only a small number
			done = to
			isWholeParagraph := strings.HasSuffix(next.before, paragraphStart) && strings.HasPrefix(page[to:], "</p>")
			if stretch.place == inText && isWholeParagraph {
				next.before = strings.TrimSuffix(next.before, paragraphStart)
				next.place = inParagraph
				done += len("</p>")
			}
			result.blanks = append(result.blanks, next)
		}
	}
	result.rest = page[done:]
	return result
}

// urlForm returns the form of an attribute that holds a URL. The text around the params is decoded from HTML.
func urlForm(value string) *form {
	result := &form{}
	done := 0
	for _, at := range standInSyntax.FindAllStringSubmatchIndex(value, -1) {
		index, _ := strconv.Atoi(value[at[2]:at[3]]) // the pattern allows only a small number
		result.blanks = append(result.blanks, blank{before: attributeText(value[done:at[0]]), param: index})
		done = at[1]
	}
	result.rest = attributeText(value[done:])
	return result
}

func attributeText(written string) string { return string(markup.Value([]byte(`"` + written + `"`))) }

// conditionalComment captures what only Outlook reads, which to Outlook is HTML.
var conditionalComment = regexp.MustCompile(`(?is)^<!--\s*\[if[^\]]*\]>(.*)<!\[endif\]\s*-->$`)

// spansOf returns, in order, the spans of some HTML that have a stand-in. offset is added to their positions.
func spansOf(page string, offset int) (spans []span) {
	add := func(from, to int, p place) {
		if strings.Contains(page[from:to], standInStart) {
			spans = append(spans, span{offset + from, offset + to, p})
		}
	}
	tokenizer := markup.NewTokenizer([]byte(page))
	textPlace := inText
	for {
		from := tokenizer.Offset()
		kind, name := tokenizer.Next()
		place := textPlace
		textPlace = inText
		switch kind {
		case html.ErrorToken:
			add(from, len(page), inCode)
			return spans
		case html.TextToken:
			add(from, tokenizer.Offset(), place)
		case html.CommentToken:
			at := conditionalComment.FindStringSubmatchIndex(page[from:tokenizer.Offset()])
			if at != nil {
				spans = append(spans, spansOf(page[from+at[2]:from+at[3]], offset+from+at[2])...)
			} else {
				add(from, tokenizer.Offset(), inComment)
			}
		case html.StartTagToken:
			textPlace = placeWithin(string(name))
			tokenizer.Attributes(func(name, raw []byte) {
				end := tokenizer.Offset()
				if len(raw) >= 2 && bytes.ContainsAny(raw[:1], `"'`) {
					add(from, end-len(raw), inCode)
					add(end-len(raw)+1, end-1, placeOfAttribute(string(name)))
					from = end
				}
			})
			add(from, tokenizer.Offset(), inCode)
		default:
			add(from, tokenizer.Offset(), inCode)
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
