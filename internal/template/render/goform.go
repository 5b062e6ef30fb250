package render

import (
	"strconv"
	"strings"
	"text/template/parse"
)

// A form is a Go template that is nothing but text and blanks such as
// {{.user.name}}, which most mail is. It is filled without reflection, but only
// with values that need no escaping: all others are left to the template package.
type form []blank

// A blank is a value to fill in, after some text. The last blank of a form has only text.
type blank struct {
	before []byte
	path   []string
	checks []func(string) bool // all true of a value that the escapers would not change
}

// unchangedBy holds, for some of the escapers that html/template adds to an action, a test of whether the
// escaper would leave a value as it is. A template with any other escaper is not a form.
var unchangedBy = map[string]func(string) bool{
	"_html_template_htmlescaper":   isPlainHTML,
	"_html_template_attrescaper":   isPlainHTML,
	"_html_template_rcdataescaper": isPlainHTML,
	"_html_template_urlescaper":    isPlainURL,
	"_html_template_urlfilter":     passesURLFilter,
	"_html_template_urlnormalizer": isNormalURL,
}

// unreserved are the characters that mean nothing special in a URL (RFC 3986 section 2.3).
const unreserved = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._~"

var (
	isPlainHTML = everyByte(func(c rune) bool { return !strings.ContainsRune("\x00\"&'+<>", c) })
	isPlainURL  = everyByte(func(c rune) bool { return strings.ContainsRune(unreserved, c) })
	isNormalURL = everyByte(func(c rune) bool { return strings.ContainsRune(unreserved+"!#$&*+,/:;=?@[]", c) })
)

func passesURLFilter(s string) bool { return strings.HasPrefix(s, "https://") || isPlainURL(s) }

// everyByte returns a test of a text, which asks about each possible byte only once.
func everyByte(isAllowed func(rune) bool) func(string) bool {
	var allowed [256]bool
	for c := range allowed {
		allowed[c] = isAllowed(rune(c))
	}
	return func(s string) bool {
		for _, c := range []byte(s) {
			if !allowed[c] {
				return false
			}
		}
		return true
	}
}

// formOf takes a tree that is ready to run, and returns nil if it is no form.
func formOf(tree *parse.Tree) form {
	result := form{{}}
	for _, node := range tree.Root.Nodes {
		last := &result[len(result)-1]
		switch typed := node.(type) {
		case *parse.TextNode:
			last.before = append(last.before, typed.Text...)
		case *parse.ActionNode:
			last.path = requiredField(typed.Pipe.Cmds[0])
			if last.path == nil || len(typed.Pipe.Decl) > 0 {
				return nil
			}
			for _, escaper := range typed.Pipe.Cmds[1:] {
				check := unchangedBy[escaper.String()]
				if check == nil {
					return nil
				}
				last.checks = append(last.checks, check)
			}
			result = append(result, blank{})
		default:
			return nil
		}
	}
	return result
}

// requiredField returns the path in "required (.a.b)", which is how instrument leaves {{.a.b}}.
func requiredField(c *parse.CommandNode) []string {
	if len(c.Args) != 2 || c.Args[0].String() != requiredName {
		return nil
	}
	if pipe, ok := c.Args[1].(*parse.PipeNode); ok && len(pipe.Cmds) == 1 && len(pipe.Cmds[0].Args) == 1 {
		if field, ok := pipe.Cmds[0].Args[0].(*parse.FieldNode); ok {
			return field.Ident
		}
	}
	return nil
}

// fill appends the filled form to out. It reports false if the template package is needed, to escape a value or
// to say what is wrong.
func (f form) fill(out []byte, params any) (_ []byte, ok bool) {
	for _, b := range f {
		value, ok := b.value(params)
		if !ok || len(out)+len(b.before)+len(value) > maxOutput {
			return nil, false
		}
		out = append(out, b.before...)
		out = append(out, value...)
	}
	return out, f != nil
}

func (b blank) value(params any) (text string, ok bool) {
	if b.path == nil {
		return "", true
	}
	for _, name := range b.path {
		object, _ := params.(map[string]any)
		params = object[name]
	}
	switch typed := params.(type) {
	case string:
		text = typed
	case decimalText:
		text = string(typed)
	case int:
		text = strconv.Itoa(typed)
	default:
		return "", false
	}
	for _, unchanged := range b.checks {
		if !unchanged(text) {
			return "", false
		}
	}
	return text, true
}
