// Package sanitize tells the markup, links and styles that are harmless in mail from the rest.
package sanitize

import (
	"html"
	"slices"
	"strings"

	lexer "github.com/tdewolff/parse/v2/html"

	"github.com/mailpool/mailpool/internal/html/markup"
)

const maxDepth = 100

var (
	// allowedElements are the elements that stay, each with the attributes that it may have. Any other element
	// loses its tags, but keeps its content.
	allowedElements = func() map[string][]string {
		elements := map[string][]string{
			"a":   {"href"},
			"img": {"src", "alt", "width", "height"},
			"ol":  {"start"},
			"td":  {"colspan", "rowspan"},
			"th":  {"colspan", "rowspan"},
		}
		const withoutAttributes = `abbr b blockquote br caption cite code dd del div dl dt em figcaption figure
			h1 h2 h3 h4 h5 h6 hr i ins kbd li mark p pre q s small span strike strong sub sup
			table tbody tfoot thead tr u ul`
		for name := range strings.FieldsSeq(withoutAttributes) {
			elements[name] = nil
		}
		return elements
	}()
	globalAttributes = []string{"title", "dir", "lang", "align"}
	void             = []string{"br", "hr", "img"}
	tableParts       = []string{"caption", "tbody", "tfoot", "thead", "tr", "td", "th"}
	// droppedWithContent are the elements that are removed with all that they hold.
	droppedWithContent = []string{"script", "style", "title", "iframe", "template", "svg", "math", "textarea", "xmp"}
)

// HTML keeps text, formatting, lists, tables, links and images. It writes each tag
// anew and closes it, so that the result cannot reach into the page around it.
func HTML(source string) string {
	var out writer
	tokenizer := markup.NewTokenizer(append(make([]byte, 0, len(source)+1), source...))
	hiding := "" // the name of the open element whose content is being dropped
	for {
		kind, text := tokenizer.Next()
		switch {
		case kind == lexer.ErrorToken:
			out.closeFrom(0)
			return out.String()
		case kind == lexer.StartTagToken:
			name := string(text)
			attributes, selfClosed, ok := readAttributes(tokenizer, name)
			if hiding == "" && slices.Contains(droppedWithContent, name) && !selfClosed {
				hiding = name
			} else if hiding == "" && ok {
				out.start(name, attributes)
			}
		case kind == lexer.EndTagToken && hiding == string(text):
			hiding = ""
		case hiding != "":
		case kind == lexer.EndTagToken:
			out.end(string(text))
		case kind == lexer.TextToken:
			out.WriteString(html.EscapeString(string(markup.Text(text))))
		}
	}
}

// readAttributes reads the rest of a start tag, and returns the allowed attributes, written anew.
func readAttributes(tokenizer markup.Tokenizer, element string) (text string, selfClosed, ok bool) {
	var seen []string
	selfClosed, ok = tokenizer.Attributes(func(key, raw []byte) {
		name := string(key)
		allowed := slices.Contains(allowedElements[element], name) || slices.Contains(globalAttributes, name)
		if !allowed || slices.Contains(seen, name) {
			return
		}
		seen = append(seen, name)
		value := strings.TrimSpace(string(markup.Value(raw)))
		isURL := name == "href" || name == "src"
		if !isURL || hasWellKnownScheme(value) {
			text += " " + name + `="` + html.EscapeString(value) + `"`
		}
	})
	return text, selfClosed, ok
}

// writer writes the sanitised HTML, and tracks the open elements so that it can close each.
type writer struct {
	strings.Builder
	open []string
}

func (w *writer) start(name, attributes string) {
	_, allowed := allowedElements[name]
	// Outside a table of its own, a cell would end the cell that the page put it in.
	isStrayTablePart := slices.Contains(tableParts, name) && !slices.Contains(w.open, "table")
	if !allowed || len(w.open) == maxDepth || isStrayTablePart {
		return
	}
	last := len(w.open) - 1
	if last >= 0 && w.open[last] == name && slices.Contains([]string{"p", "li", "td", "th", "a"}, name) {
		w.closeFrom(last)
	}
	w.WriteString("<" + name + attributes + ">")
	if !slices.Contains(void, name) {
		w.open = append(w.open, name)
	}
}

func (w *writer) end(name string) {
	for i, open := range slices.Backward(w.open) {
		if open == name {
			w.closeFrom(i)
			return
		}
	}
}

func (w *writer) closeFrom(depth int) {
	for _, name := range slices.Backward(w.open[depth:]) {
		w.WriteString("</" + name + ">")
	}
	w.open = w.open[:depth]
}
