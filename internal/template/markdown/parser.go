package markdown

import (
	"bytes"
	"unicode"
	"unicode/utf8"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// newParser reads CommonMark with GitHub's tables, strikethrough and bare links. The priorities are goldmark's own.
func newParser() parser.Parser {
	return parser.NewParser(
		parser.WithBlockParsers(
			util.Prioritized(parser.NewSetextHeadingParser(), 100),
			util.Prioritized(parser.NewThematicBreakParser(), 200),
			util.Prioritized(parser.NewListParser(), 300),
			util.Prioritized(parser.NewListItemParser(), 400),
			util.Prioritized(indentParser{}, 500),
			util.Prioritized(parser.NewATXHeadingParser(), 600),
			util.Prioritized(parser.NewFencedCodeBlockParser(), 700),
			util.Prioritized(parser.NewBlockquoteParser(), 800),
			util.Prioritized(parser.NewHTMLBlockParser(), 900),
			util.Prioritized(parser.NewParagraphParser(), 1000),
		),
		parser.WithInlineParsers(
			util.Prioritized(parser.NewCodeSpanParser(), 100),
			util.Prioritized(parser.NewLinkParser(), 200),
			util.Prioritized(parser.NewAutoLinkParser(), 300),
			util.Prioritized(parser.NewRawHTMLParser(), 400),
			util.Prioritized(besideCJK{parser.NewEmphasisParser()}, 500),
			util.Prioritized(besideCJK{extension.NewStrikethroughParser()}, 500),
			util.Prioritized(extension.NewLinkifyParser(), 999),
		),
		parser.WithParagraphTransformers(
			util.Prioritized(parser.LinkReferenceParagraphTransformer, 100),
			util.Prioritized(narrowTables{extension.NewTableParagraphTransformer()}, 200),
		),
		parser.WithASTTransformers(util.Prioritized(extension.NewTableASTTransformer(), 0)),
	)
}

// indented is what CommonMark takes for a code block. Authors indent within loops
// and conditions, so here it is read as it would be without its indentation.
type indented struct {
	ast.BaseBlock
	width int
}

var kindIndented = ast.NewNodeKind("Indented")

func (n *indented) Kind() ast.NodeKind { return kindIndented }

func (n *indented) Dump(source []byte, level int) { ast.DumpHelper(n, source, level, nil, nil) }

type indentParser struct{}

func (indentParser) Trigger() []byte             { return nil }
func (indentParser) CanInterruptParagraph() bool { return false }
func (indentParser) CanAcceptIndentedLine() bool { return true }

func (indentParser) Close(ast.Node, text.Reader, parser.Context) {}

func (indentParser) Open(_ ast.Node, reader text.Reader, _ parser.Context) (ast.Node, parser.State) {
	const codeIndent = 4
	line, _ := reader.PeekLine()
	width, bytes := util.IndentWidth(line, reader.LineOffset())
	if width < codeIndent || util.IsBlank(line) {
		return nil, parser.NoChildren
	}
	reader.Advance(bytes)
	return &indented{width: width}, parser.HasChildren
}

func (indentParser) Continue(node ast.Node, reader text.Reader, _ parser.Context) parser.State {
	line, _ := reader.PeekLine()
	if util.IsBlank(line) {
		return parser.Continue | parser.HasChildren
	}
	position, padding := util.IndentPosition(line, reader.LineOffset(), node.(*indented).width)
	if position < 0 {
		return parser.Close
	}
	reader.AdvanceAndSetPadding(position, padding)
	return parser.Continue | parser.HasChildren
}

// besideCJK lets emphasis open and close next to Chinese, Japanese and Korean punctuation.
// CommonMark wants a space on the punctuation's other side, and those scripts have none.
type besideCJK struct{ parser.InlineParser }

func (p besideCJK) Parse(parent ast.Node, block text.Reader, pc parser.Context) ast.Node {
	before := block.PrecendingCharacter()
	line, _ := block.PeekLine()
	node := p.InlineParser.Parse(parent, block, pc)
	delimiter, ok := node.(*parser.Delimiter)
	if !ok || delimiter.Char == '_' {
		return node
	}
	after := ' '
	rest := line[delimiter.OriginalLength:]
	if len(rest) > 0 {
		after, _ = utf8.DecodeRune(rest)
	}
	if isCJK(before) || isCJK(after) {
		delimiter.CanOpen = delimiter.CanOpen || !util.IsSpaceRune(after)
		delimiter.CanClose = delimiter.CanClose || !util.IsSpaceRune(before)
	}
	return node
}

func isCJK(r rune) bool {
	isPunctuation := r >= 0x3001 && r <= 0x303F || r >= 0xFF01 && r <= 0xFF65
	return isPunctuation || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul)
}

// maxColumns is far more than a mail has room for.
const maxColumns = 32

// narrowTables leaves a wider table as text. Short rows are filled up with empty cells,
// so a few kilobytes could otherwise make millions of them.
type narrowTables struct{ parser.ParagraphTransformer }

func (t narrowTables) Transform(node *ast.Paragraph, reader text.Reader, pc parser.Context) {
	for _, line := range node.Lines().Sliced(0, node.Lines().Len()) {
		if bytes.Count(line.Value(reader.Source()), []byte("|")) > maxColumns+1 {
			return
		}
	}
	t.ParagraphTransformer.Transform(node, reader, pc)
}
