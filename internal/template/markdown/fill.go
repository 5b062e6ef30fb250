package markdown

import (
	"bytes"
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

// fill appends the form to dst, with each param escaped for its place.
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

// paramOf returns the blank's param. That is empty if the author happens to have written a stand-in that has none.
func (b blank) paramOf(params []param) param {
	if b.param >= len(params) {
		return param{}
	}
	return params[b.param]
}

func (b blank) write(out *bytes.Buffer, params []param) error {
	value := b.paramOf(params)
	switch b.place {
	case inParagraph:
		if value.trusted && blockTag.MatchString(value.html) {
			out.WriteString(value.html)
			return nil
		}
		out.WriteString(paragraphStart + value.asText() + "</p>")
	case inText:
		out.WriteString(value.asText())
	case inAttribute:
		out.WriteString(oneLine.Replace(value.html))
	case inURL:
		link, err := b.url.fillURL(params)
		out.WriteString(html.EscapeString(link))
		return err
	case inStyle:
		if !value.trusted && !sanitize.IsHarmlessCSS(html.UnescapeString(value.html)) {
			return &ParamError{value.html, "this is more than one plain CSS value"}
		}
		out.WriteString(value.html)
	case inComment:
	case inCode:
		return &ParamError{value.html, "a param cannot stand here: it may be text, or within an attribute's quotes"}
	}
	return nil
}

func (p param) asText() string {
	if p.trusted {
		return p.html
	}
	return lineBreaks.Replace(p.html)
}

// fillURL fills in the form of a URL. It escapes as Go's templates do: a param may be a whole link or a part of
// its path, but in the query it is only a value.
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
		given := b.paramOf(params)
		// A trusted param makes a scheme trusted only if it holds all of that scheme.
		hasTrustedScheme := given.trusted && strings.Contains(given.html, ":")
		if suspect == nil && !hasTrustedScheme && given.html != "" && !strings.ContainsAny(link.String(), ":/?#") {
			suspect = &given
		}
		value := html.UnescapeString(given.html)
		if inQuery && !given.trusted {
			link.WriteString(strings.ReplaceAll(url.QueryEscape(value), "+", "%20"))
		} else {
			link.Write(util.URLEscape([]byte(strings.TrimSpace(value)), false))
		}
	}
	link.WriteString(f.rest)
	if suspect != nil {
		if err := sanitize.CheckURL(link.String()); err != nil {
			return "", &ParamError{suspect.html, err.Error()}
		}
	}
	return link.String(), nil
}
