package markdown

import (
	"bytes"
	"fmt"
	"html"
	"net/url"
	"regexp"
	"strings"

	"github.com/yuin/goldmark/util"

	"github.com/mailpool/mailpool/internal/html/sanitize"
)

// A ParamError refuses a param for the place where it is printed. Its text does not quote the param.
type ParamError struct {
	// HTML is the param as it was given to [Enclose].
	HTML   string
	Reason string
}

func (e *ParamError) Error() string { return e.Reason }

var (
	lineBreaks = strings.NewReplacer("\r\n", "<br>", "\n", "<br>", "\r", "<br>")
	oneLine    = strings.NewReplacer("\r\n", " ", "\n", " ", "\r", " ", `"`, "&#34;", "'", "&#39;", "<", "&lt;")
	blockTag   = regexp.MustCompile(`(?i)<(p|div|ul|ol|dl|table|h[1-6]|blockquote|pre|hr|section|center)[\s/>]`)
)

func (f *form) fill(dst []byte, params []param) ([]byte, error) {
	out := bytes.NewBuffer(dst)
	for _, b := range f.blanks {
		out.WriteString(b.before)
		if err := b.write(out, params); err != nil {
			return dst, err
		}
		if out.Len() > maxHTML {
			return dst, errTooMuchHTML
		}
	}
	out.WriteString(f.rest)
	return out.Bytes(), nil
}

// paramOf returns nothing for a stand-in that the author happens to have written.
func (b blank) paramOf(params []param) param {
	if b.param >= len(params) {
		return param{}
	}
	return params[b.param]
}

func (b blank) write(out *bytes.Buffer, params []param) error {
	p := b.paramOf(params)
	switch b.place {
	case inParagraph:
		if p.trusted && blockTag.MatchString(p.html) {
			out.WriteString(p.html)
			return nil
		}
		out.WriteString(paragraphStart + p.asText() + "</p>")
	case inText:
		out.WriteString(p.asText())
	case inAttribute:
		out.WriteString(oneLine.Replace(p.html))
	case inURL:
		link, err := b.url.fillURL(params)
		out.WriteString(html.EscapeString(link))
		return err
	case inStyle:
		if !p.trusted && !sanitize.IsHarmlessCSS(html.UnescapeString(p.html)) {
			return &ParamError{p.html, "this is more than one plain CSS value"}
		}
		out.WriteString(p.html)
	case inComment:
	case inCode:
		return &ParamError{p.html, "a param cannot stand here: it may be text, or within an attribute's quotes"}
	}
	return nil
}

func (p param) asText() string {
	if p.trusted {
		return p.html
	}
	return lineBreaks.Replace(p.html)
}

// fillURL escapes as Go's templates do: a param may be a whole link, or some of its path, but only a value in its query.
func (f *form) fillURL(params []param) (string, error) {
	var link strings.Builder
	// suspect is the first param that may be part of the scheme.
	var suspect *param
	inQuery := false
	for _, b := range f.blanks {
		link.WriteString(b.before)
		// In ${link}&name=${name}, it is an earlier param that has started the query.
		addsValue := strings.HasSuffix(b.before, "=") && strings.Contains(link.String(), "?")
		inQuery = inQuery || addsValue || strings.ContainsAny(b.before, "?#")
		p := b.paramOf(params)
		// A trusted param answers for a scheme only if it holds all of it.
		vouched := p.trusted && strings.Contains(p.html, ":")
		if suspect == nil && !vouched && p.html != "" && !strings.ContainsAny(link.String(), ":/?#") {
			suspect = &p
		}
		value := html.UnescapeString(p.html)
		if inQuery && !p.trusted {
			link.WriteString(strings.ReplaceAll(url.QueryEscape(value), "+", "%20"))
		} else {
			link.Write(util.URLEscape([]byte(strings.TrimSpace(value)), false))
		}
	}
	link.WriteString(f.rest)
	if suspect != nil && !sanitize.IsHarmlessURL(link.String()) {
		scheme, _, _ := strings.Cut(link.String(), ":")
		return "", &ParamError{suspect.html, fmt.Sprintf("a link that starts with %.20q is not safe in mail", scheme+":")}
	}
	return link.String(), nil
}
