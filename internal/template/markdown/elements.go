package markdown

import (
	"bufio"
	"html"
	"strconv"
	"strings"
	"sync"

	"github.com/yuin/goldmark/ast"
	table "github.com/yuin/goldmark/extension/ast"
	goldhtml "github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

var sharedParser = sync.OnceValue(newParser)

// elementWriter writes one piece of Markdown in the theme.
type elementWriter struct {
	*page
	source []byte
	// inFooter is set for the footer, which is in small print and has no buttons.
	inFooter bool
	depth    int
}

func (p *page) writeMarkdown(source string, inFooter bool) error {
	if err := checkLimits(source); err != nil {
		return err
	}
	e := elementWriter{page: p, source: []byte(source), inFooter: inFooter}
	return e.writeChildren(sharedParser().Parse(text.NewReader(e.source)))
}

func (e *elementWriter) writeChildren(parent ast.Node) error {
	e.depth++
	defer func() { e.depth-- }()
	if e.depth > maxNesting {
		return errTooDeep
	}
	for n := parent.FirstChild(); n != nil; n = n.NextSibling() {
		if err := e.write(n); err != nil {
			return err
		}
		if e.out.Len() > maxHTML {
			return errTooMuchHTML
		}
	}
	return nil
}

func (e *elementWriter) write(node ast.Node) error {
	switch n := node.(type) {
	case *ast.Text:
		e.print(textOf(n.Value(e.source)), pick(n.SoftLineBreak() || n.HardLineBreak(), "<br>\n", ""))
	case *ast.RawHTML:
		e.print(string(n.Segments.Value(e.source)))
	case *ast.HTMLBlock:
		e.print(string(n.Lines().Value(e.source)))
		if n.HasClosure() {
			e.print(string(n.ClosureLine.Value(e.source)))
		}
	case *ast.FencedCodeBlock:
		e.print(codeBlockStart, html.EscapeString(string(n.Lines().Value(e.source))), "</pre>", cellEnd)
	case *ast.CodeSpan:
		e.writeCode(n)
	case *ast.AutoLink:
		e.writeAutoLink(n)
	case *ast.Image:
		e.writeImage(n)
	case *ast.ThematicBreak:
		e.print(rule)
	default:
		start, end := e.tagsOf(node)
		e.print(start)
		if err := e.writeChildren(node); err != nil {
			return err
		}
		e.print(end)
	}
	return nil
}

// tagsOf returns what stands before and after a node's children.
func (e *elementWriter) tagsOf(node ast.Node) (start, end string) {
	switch n := node.(type) {
	case *ast.Paragraph:
		if e.standsAlone(n.FirstChild()) {
			return "", ""
		}
		return pick(e.inFooter, footerParagraphStart, paragraphStart), "</p>\n"
	case *ast.Heading:
		return e.headingTags(n)
	case *ast.Blockquote:
		return panelStart, cellEnd
	case *ast.List:
		return e.listTags(n)
	case *ast.ListItem:
		return `<li style="margin:0 0 6px">`, "</li>\n"
	case *ast.Emphasis:
		return pick(n.Level == 2, "<strong>", "<em>"), pick(n.Level == 2, "</strong>", "</em>")
	case *ast.Link:
		link := `<a href="` + hrefOf(n.Destination) + `"` + titleOf(n.Title)
		if e.standsAlone(n) {
			return buttonStart + link + buttonStyle + ">", "</a>" + cellEnd
		}
		return link + e.linkStyle() + ">", "</a>"
	case *table.Strikethrough:
		return "<del>", "</del>"
	case *table.Table:
		return tableStart + ` data-columns="` + columnSides(n) + "\">\n", "</table></div>\n"
	case *table.TableHeader, *table.TableRow:
		return "<tr>", "</tr>\n"
	case *table.TableCell:
		return e.cellTags(n)
	}
	return "", ""
}

// standsAlone is true of a link or a code span that is all of its paragraph, and so is a button or a one-time code.
func (e *elementWriter) standsAlone(node ast.Node) bool {
	if e.inFooter || node == nil || !ast.IsParagraph(node.Parent()) || node.Parent().ChildCount() > 1 {
		return false
	}
	if node.Parent().Parent().Kind() == ast.KindListItem {
		return false
	}
	isPicture := node.HasChildren() && node.FirstChild().Kind() == ast.KindImage
	return node.Kind() == ast.KindCodeSpan || node.Kind() == ast.KindLink && !isPicture
}

func (e *elementWriter) linkStyle() string { return pick(e.inFooter, footerLinkStyle, linkStyle) }

func (e *elementWriter) headingTags(n *ast.Heading) (start, end string) {
	tag := "h" + strconv.Itoa(n.Level)
	margin := pick(n.PreviousSibling() == nil, "0", "28px") + pick(n.Level == 1, " 0 16px", " 0 10px")
	size := headingStyles[min(n.Level, len(headingStyles)-1)]
	return "<" + tag + ` class="title" style="margin:` + margin + ";color:" + titleColor + ";" + size +
		`;font-weight:700">`, "</" + tag + ">\n"
}

func (e *elementWriter) listTags(list *ast.List) (start, end string) {
	tag := pick(list.IsOrdered(), "ol", "ul")
	start = "<" + tag
	if list.IsOrdered() && list.Start != 1 {
		start += ` start="` + strconv.Itoa(list.Start) + `"`
	}
	margin := pick(list.Parent().Kind() == ast.KindListItem, "6px 0 0", "0 0 16px")
	start += ` style="margin:` + margin + ";padding:0;padding-" + e.startSide() + `:24px">` + "\n"
	return start, "</" + tag + ">\n"
}

// columnSides tells the text part how to line up the columns of a table.
func columnSides(n *table.Table) (sides string) {
	for header := n.FirstChild().FirstChild(); header != nil; header = header.NextSibling() {
		sides += pick(header.(*table.TableCell).Alignment == table.AlignRight, "r", "l")
	}
	return sides
}

// cellTags returns the tags of a table cell. It mirrors the column's alignment in right-to-left text, where
// amounts stand at the left.
func (e *elementWriter) cellTags(cell *table.TableCell) (start, end string) {
	side := e.startSide()
	padding := "10px 8px"
	// The outer cells line up with the text around the table.
	first, last := cell.PreviousSibling() == nil, cell.NextSibling() == nil
	if first || last {
		startPadding, endPadding := pick(first, "0", "8px"), pick(last, "0", "8px")
		padding = "10px " + pick(e.rightToLeft, startPadding, endPadding) + " 10px " +
			pick(e.rightToLeft, endPadding, startPadding)
	}
	style := "padding:" + padding + ";border-bottom:1px solid " + ruleColor
	switch cell.Alignment {
	case table.AlignRight:
		side = pick(e.rightToLeft, "left", "right")
	case table.AlignCenter:
		side = "center"
	}
	isHeader := cell.Parent().Kind() == table.KindTableHeader
	if isHeader || side != e.startSide() { // on a phone, the column of descriptions gives way to amounts and headings
		style += ";word-break:normal"
	}
	if isHeader {
		style += ";color:" + faintColor + ";font-size:13px;font-weight:600"
		return `<th align="` + side + `" style="` + style + `">`, "</th>"
	}
	if side == e.startSide() {
		return `<td valign="top" style="` + style + `">`, "</td>"
	}
	return `<td align="` + side + `" valign="top" style="` + style + `">`, "</td>"
}

func (e *elementWriter) writeCode(node *ast.CodeSpan) {
	var code strings.Builder
	for part := node.FirstChild(); part != nil; part = part.NextSibling() {
		code.Write(part.(*ast.Text).Value(e.source))
	}
	escaped := html.EscapeString(strings.ReplaceAll(code.String(), "\n", " "))
	if e.standsAlone(node) {
		e.print(oneTimeCodeStart, escaped, cellEnd)
	} else {
		e.print("<code", codeSpanStyle, ">", escaped, "</code>")
	}
}

func (e *elementWriter) writeAutoLink(node *ast.AutoLink) {
	link := string(util.URLEscape(node.URL(e.source), false))
	if node.AutoLinkType == ast.AutoLinkEmail && !strings.HasPrefix(strings.ToLower(link), "mailto:") {
		link = "mailto:" + link
	}
	e.print(`<a href="`, html.EscapeString(link), `"`, e.linkStyle(), ">",
		html.EscapeString(string(node.Label(e.source))), "</a>")
}

func (e *elementWriter) writeImage(node *ast.Image) {
	source := hrefOf(node.Destination)
	width := ""
	if file, ok := e.available[string(node.Destination)]; ok {
		e.noteImage(file)
		source = "cid:" + file.CID
		width = ` width="` + strconv.Itoa(min(file.Width, textWidth)) + `"`
	}
	var alt strings.Builder
	_ = ast.Walk(node, func(child ast.Node, entering bool) (ast.WalkStatus, error) { // it never fails
		if words, ok := child.(*ast.Text); ok && entering {
			alt.WriteString(textOf(words.Value(e.source)))
		}
		return ast.WalkContinue, nil
	})
	e.print(`<img src="`, source, `" alt="`, alt.String(), `"`, titleOf(node.Title), width,
		` style="max-width:100%;height:auto;border:0;vertical-align:middle">`)
}

func hrefOf(destination []byte) string {
	return html.EscapeString(string(util.URLEscape(destination, true)))
}

func titleOf(title []byte) string {
	if len(title) == 0 {
		return ""
	}
	return ` title="` + textOf(title) + `"`
}

// textOf resolves Markdown's backslashes and entities, and escapes for HTML.
func textOf(written []byte) string {
	var out strings.Builder
	w := bufio.NewWriterSize(&out, 64)
	goldhtml.DefaultWriter.Write(w, written)
	_ = w.Flush() // a Builder never fails
	return out.String()
}
