package main

import (
	"embed"
	htmltemplate "html/template"
	"strings"
	texttemplate "text/template"

	"github.com/mailpool/mailpool/internal/html/css"
)

//go:embed mail
var mailFiles embed.FS

const noticeFile = "mail/order.html"

// design is one mail's templates.
type design struct {
	// source is mailpool's template, as its author wrote it.
	source string
	// hasSheet says that mailpool must inline a style sheet.
	hasSheet bool
	// html and text are the peers' templates. The HTML's styles are already inlined, as a build step would leave them.
	html *htmltemplate.Template
	text *texttemplate.Template
}

var (
	// notice is 3 KB, and has its styles in attributes.
	notice = newDesign("order", 0)
	// shopMail is 9 KB with a style sheet, and catalogue is the same at 100 KB.
	shopMail  = newDesign("shop", 20)
	catalogue = newDesign("shop", 290)
)

func newDesign(name string, products int) *design {
	source := withProducts("mail/"+name+".html", products)
	return &design{
		source:   source,
		hasSheet: strings.Contains(source, "<style>"),
		html:     htmltemplate.Must(htmltemplate.New(name).Parse(css.Inline(source))),
		text:     texttemplate.Must(texttemplate.New(name).Parse(withProducts("mail/"+name+".txt", products))),
	}
}

// withProducts returns a mail's template with that many rows of products. The file generates them by the actions
// between double square brackets.
func withProducts(path string, products int) string {
	name := strings.TrimPrefix(path, "mail/")
	rows := texttemplate.Must(texttemplate.New(name).Delims("[[", "]]").ParseFS(mailFiles, path))
	var template strings.Builder
	if err := rows.Execute(&template, products); err != nil {
		panic(err)
	}
	return template.String()
}
