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
	// kept are the elements that stay, each with its attributes. Any other loses its tags.
	kept = func() map[string][]string {
		elements := map[string][]string{
			"a":   {"href"},
			"img": {"src", "alt", "width", "height"},
			"ol":  {"start"},
			"td":  {"colspan", "rowspan"},
			"th":  {"colspan", "rowspan"},
		}
		for name := range strings.FieldsSeq(`abbr b blockquote br caption cite code dd del div dl dt em figcaption figure h1 h2 h3 h4 h5 h6
			hr i ins kbd li mark p pre q s small span strike strong sub sup table tbody tfoot thead tr u ul`) {
			elements[name] = nil
		}
		return elements
	}()
	everywhere = []string{"title", "dir", "lang", "align"}
	void       = []string{"br", "hr", "img"}
	tableParts = []string{"caption", "tbody", "tfoot", "thead", "tr", "td", "th"}
	// unseen are those whose content goes too.
	unseen = []string{"script", "style", "title", "iframe", "template", "svg", "math", "textarea", "xmp"}
)

// HTML keeps text, formatting, lists, tables, links and images. It writes each tag
// anew and closes it, so that the result cannot reach into the page around it.
func HTML(source string) string {
	var w writer
	z := markup.NewTokenizer(append(make([]byte, 0, len(source)+1), source...))
	for hiding := ""; ; {
		switch kind, text := z.Next(); {
		case kind == lexer.ErrorToken:
			w.closeFrom(0)
			return w.String()
		case kind == lexer.StartTagToken:
			name := string(text)
			attributes, selfClosed, ok := readAttributes(z, name)
			if hiding == "" && slices.Contains(unseen, name) && !selfClosed {
				hiding = name
			} else if hiding == "" && ok {
				w.start(name, attributes)
			}
		case kind == lexer.EndTagToken && hiding == string(text):
			hiding = ""
		case hiding != "":
		case kind == lexer.EndTagToken:
			w.end(string(text))
		case kind == lexer.TextToken:
			w.WriteString(html.EscapeString(string(markup.Text(text))))
		}
	}
}

func readAttributes(z markup.Tokenizer, element string) (text string, selfClosed, ok bool) {
	var seen []string
	selfClosed, ok = z.Attributes(func(key, raw []byte) {
		name := string(key)
		if !slices.Contains(kept[element], name) && !slices.Contains(everywhere, name) || slices.Contains(seen, name) {
			return
		}
		seen = append(seen, name)
		if value := strings.TrimSpace(string(markup.Value(raw))); name != "href" && name != "src" || isUsualURL(value) {
			text += " " + name + `="` + html.EscapeString(value) + `"`
		}
	})
	return text, selfClosed, ok
}

type writer struct {
	strings.Builder
	open []string
}

func (w *writer) start(name, attributes string) {
	// Outside a table of its own, a cell would end the cell that the page put it in.
	_, ok := kept[name]
	if !ok || len(w.open) == maxDepth || slices.Contains(tableParts, name) && !slices.Contains(w.open, "table") {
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
