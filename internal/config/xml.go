package config

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/mailpool/mailpool/internal/mime/charset"
)

const (
	xmlSpace    = " \t\n"
	xmlMaxDepth = 100
	xmlEscapes  = "in a value, write < as &lt; and & as &amp;, or wrap it in <![CDATA[ ]]>"
)

var xmlEncoding = regexp.MustCompile(`^\s*<\?xml[^>]*\sencoding\s*=\s*["']([^"']*)`)

// xmlParser turns elements and attributes alike into fields.
type xmlParser struct {
	source  []byte
	decoder *xml.Decoder
}

func declaredEncoding(data []byte) string {
	// A declaration that could be read as ASCII is not in UTF-16, whatever it says.
	m := xmlEncoding.FindSubmatch(data)
	if m != nil && !bytes.HasPrefix(bytes.ToUpper(m[1]), []byte("UTF-16")) {
		return string(m[1])
	}
	return ""
}

func parseXML(data []byte) (*node, *Error) {
	encoding := declaredEncoding(data)
	if charset.IsMislabelledUTF8(encoding, data) {
		return nil, &Error{Line: 1, Message: "the file declares " + encoding + ", but is saved as UTF-8"}
	}
	source, fault := decode(data, encoding)
	if fault != nil {
		return nil, fault
	}
	p := xmlParser{source: source, decoder: xml.NewDecoder(bytes.NewReader(source))}
	p.decoder.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }

	var document node
	if fault := p.fill(&document, 0); fault != nil {
		return nil, fault
	}
	if len(document.fields) != 1 || document.fields[0].key != "mailpool" || document.text != "" {
		return nil, &Error{
			Line:    1,
			Message: "the file must hold one <mailpool> element, with everything else inside it",
		}
	}
	return document.fields[0], nil
}

// fill reads the text and the children of n's element, up to its end tag.
func (p xmlParser) fill(n *node, depth int) *Error {
	var text xmlText
	for {
		line, _ := p.decoder.InputPos()
		rest := p.source[p.decoder.InputOffset():]
		token, err := p.decoder.Token()
		if errors.Is(err, io.EOF) {
			token = xml.EndElement{}
			err = nil
		}
		if err != nil {
			return p.syntaxError(n, err)
		}
		switch token := token.(type) {
		case xml.CharData:
			text.add(string(token), bytes.HasPrefix(rest, []byte("<![CDATA[")))
		case xml.EndElement:
			n.text = text.String()
			return nil
		case xml.StartElement:
			// An element within a secret is refused without being named, since its name is part of the
			// secret. Just below <http>, a <token> is not the secret but the entry that holds it.
			inSecret := isSecret(n.key) && (n.key != "token" || depth > 3)
			if inSecret || depth == xmlMaxDepth {
				return &Error{Line: line, Key: n.key, Message: "cannot hold an element; " + xmlEscapes}
			}
			child := &node{key: token.Name.Local, line: line}
			for _, attr := range token.Attr {
				if attr.Name.Space == "" && attr.Name.Local != "xmlns" {
					child.fields = append(child.fields, &node{key: attr.Name.Local, line: line, text: attr.Value})
				}
			}
			n.fields = append(n.fields, child)
			if fault := p.fill(child, depth+1); fault != nil {
				return fault
			}
		}
	}
}

func (p xmlParser) syntaxError(in *node, err error) *Error {
	line, _ := p.decoder.InputPos()
	reason := err.Error()
	if syntax, ok := errors.AsType[*xml.SyntaxError](err); ok {
		line = syntax.Line
		reason = syntax.Msg
	}
	// The decoder quotes an entity that it does not know, and that may be the
	// tail of a password.
	reason, _, _ = strings.Cut(reason, " &")
	if isSecret(in.key) {
		reason = "the value breaks off"
	}
	return &Error{Line: line, Key: in.key, Message: fmt.Sprintf("bad XML: %s (%s)", reason, xmlEscapes)}
}

// xmlText gathers an element's text, without the space that lays it out. What
// stands in a CDATA section is kept whole.
type xmlText struct {
	text string
	kept int // the length of text up to the end of the last CDATA section
}

func (t *xmlText) add(s string, cdata bool) {
	if t.text == "" && !cdata {
		s = strings.TrimLeft(s, xmlSpace)
	}
	t.text += s
	if cdata {
		t.kept = len(t.text)
	}
}

func (t *xmlText) String() string {
	return t.text[:t.kept] + strings.TrimRight(t.text[t.kept:], xmlSpace)
}
