package render

import (
	"errors"
	"fmt"
	"html"
	htmltemplate "html/template"
	"strings"
	"sync"
	"text/template/parse"

	"github.com/mailpool/mailpool/internal/html/sanitize"
)

// refusal is what html/template prints in place of a value that it distrusts.
const refusal = "ZgotmplZ"

// goFilters replace those of html/template's escapers that can print the refusal. They let through what is
// harmless in mail, and return an error for the rest.
var goFilters = map[string]any{
	"_html_template_urlfilter":      filterURL,
	"_html_template_cssvaluefilter": filter("<style>a{b:", "}</style>", filterCSS),
	"_html_template_htmlnamefilter": filter("<a ", ">", func(string) (string, error) {
		return "", errors.New("a param cannot be this name of a tag or attribute")
	}),
	"_html_template_nospaceescaper": filter("<a b=", ">", func(string) (string, error) { return `""`, nil }),
	"_html_template_srcsetescaper": func(value any) (string, error) {
		text, err := filterSrcset(value)
		return html.UnescapeString(text), err // it is escaped again
	},
}

func filterURL(value any) (string, error) {
	if trusted, ok := value.(htmltemplate.URL); ok {
		return string(trusted), nil
	}
	url := strings.TrimLeft(fmt.Sprint(value), " ")
	if err := sanitize.CheckURL(url); err != nil {
		return "", fmt.Errorf("%w: if you trust it, pass it through safeURL", err)
	}
	return url, nil
}

func filterCSS(value string) (string, error) {
	if !sanitize.IsHarmlessCSS(value) {
		return "", errors.New("this is more than one plain CSS value: if you trust it, pass it through safeCSS")
	}
	return value, nil
}

var filterSrcset = filter(`<a srcset="`, `">`, func(list string) (string, error) {
	for word := range strings.FieldsSeq(strings.ReplaceAll(list, ",", " ")) {
		if sanitize.CheckURL(word) != nil {
			return "", errors.New("this is not a list of images that are safe in mail")
		}
	}
	return html.EscapeString(list), nil
})

// filter runs the escaper that html/template uses between two texts, and asks onRefusal if that refuses.
func filter(before, after string, onRefusal func(string) (string, error)) func(any) (string, error) {
	original := sync.OnceValue(func() *htmltemplate.Template {
		return htmltemplate.Must(htmltemplate.New("").Parse(before + "{{.}}" + after))
	})
	return func(value any) (string, error) {
		var out strings.Builder
		if err := original().Execute(&out, value); err != nil {
			return "", err
		}
		text := strings.TrimSuffix(strings.TrimPrefix(out.String(), before), after)
		given := fmt.Sprint(value)
		if strings.Count(text, refusal) > strings.Count(given, refusal) {
			return onRefusal(given)
		}
		return text, nil
	}
}

// locateEscapers gives each escaper the place of its action, so that its error has a line.
func locateEscapers(tree *parse.Tree) {
	for node := range statements(tree.Root) {
		if action, ok := node.(*parse.ActionNode); ok {
			for _, command := range action.Pipe.Cmds {
				if name, ok := command.Args[0].(*parse.IdentifierNode); ok && goFilters[name.Ident] != nil {
					command.Pos, name.Pos = action.Pos, action.Pos
				}
			}
		}
	}
}
