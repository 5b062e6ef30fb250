// Package header checks and writes header fields. It also takes apart a message that someone
// else wrote, and edits its header, where a field that is not touched keeps its bytes.
package header

import (
	"regexp"
	"slices"
	"strings"
)

// A Field is one field, as it is written: with its name, its folds and CRLF.
type Field struct{ Name, Text string }

// Value returns the field's text after the colon, unfolded.
func (f Field) Value() string {
	return strings.Trim(strings.ReplaceAll(f.Text[len(f.Name)+1:], "\r\n", ""), " \t")
}

// Is reports whether the field has one of the names.
func (f Field) Is(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(f.Name, name) })
}

// A Header is the fields of a message or a part, in their order.
type Header struct {
	Fields  []Field
	changed []string // the names of the fields that were added, rewritten or removed
}

// Cut splits an entity into its header and its body. Each line may end in LF or CRLF.
// A line that is not a field begins the body, as it does in Postfix.
func Cut(entity string) (h *Header, body string) {
	h = &Header{}
	for body = entity; body != ""; {
		line, rest, _ := strings.Cut(body, "\n")
		line = strings.TrimRight(line, "\r")
		if line == "" {
			return h, rest
		}
		name, value, ok := strings.Cut(line, ":")
		name = strings.TrimRight(name, " \t")
		if !ok || name == "" || strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r > '~' }) {
			break
		}
		var text strings.Builder
		text.WriteString(name + ":" + value + "\r\n")
		for body = rest; body != "" && (body[0] == ' ' || body[0] == '\t'); {
			line, body, _ = strings.Cut(body, "\n")
			text.WriteString(strings.TrimRight(line, "\r") + "\r\n")
		}
		h.Fields = append(h.Fields, Field{name, text.String()})
	}
	return h, body
}

var (
	mboxLine = regexp.MustCompile(`^From \S+ +\w{3},? +(\w{3} +\d|\d+ \w{3}).*\n`)
	// looseMboxLine matches the sender alone, or with a time and a year. It counts only if a header follows.
	looseMboxLine = regexp.MustCompile(`^From \S+\s*($|.*(\d:\d\d.*\d{4}|\d{4}.*\d:\d\d))`)
	usualName     = regexp.MustCompile(`(?i)^(from|to|b?cc|subject|date|sender|reply-to|message-id|mime-version|` +
		`received|return-path|in-reply-to|references|auto-submitted|precedence|(content|list|resent|x)-.*)$`)
)

// CutMessage is like Cut, for a message that a program hands over. That may start as a mailbox
// file does, or be plain text whose first line only looks like a field.
func CutMessage(message string) (h *Header, body string) {
	message = strings.TrimPrefix(message, "\uFEFF")
	first, rest, _ := strings.Cut(message, "\n")
	if strings.HasPrefix(first, "From ") && !strings.HasPrefix(first, "From :") {
		next, _ := Cut(rest)
		looksLikeMbox := looseMboxLine.MatchString(first) && slices.ContainsFunc(next.Fields, isUsual)
		if looksLikeMbox || mboxLine.MatchString(message) {
			message = rest
		}
	}
	h, body = Cut(message)
	switch {
	case len(h.Fields) > 0 && !slices.ContainsFunc(h.Fields, isUsual):
		return &Header{}, message
	case body == "" && !strings.HasSuffix(strings.ReplaceAll(message, "\r", ""), "\n\n"):
		// There is no empty line, as in a script's report. Lines that only look like fields become the body.
		var text strings.Builder
		for _, f := range slices.DeleteFunc(slices.Clone(h.Fields), isUsual) {
			text.WriteString(f.Text)
		}
		h.Fields = slices.DeleteFunc(h.Fields, func(f Field) bool { return !isUsual(f) })
		body = text.String()
	}
	return h, body
}

func isUsual(f Field) bool { return usualName.MatchString(f.Name) }

// Values returns the values of all the fields that have one of the names.
func (h *Header) Values(names ...string) (values []string) {
	for _, f := range h.Fields {
		if f.Is(names...) {
			values = append(values, f.Value())
		}
	}
	return values
}

// Get returns the value of the first field by that name, or "".
func (h *Header) Get(name string) string {
	at := h.index(name)
	if at >= 0 {
		return h.Fields[at].Value()
	}
	return ""
}

func (h *Header) index(name string) int {
	return slices.IndexFunc(h.Fields, func(f Field) bool { return f.Is(name) })
}

// Set makes text, a whole field, the only one by its name.
func (h *Header) Set(text string) {
	name, _, _ := strings.Cut(text, ":")
	at := h.index(name)
	h.Delete(name)
	if at < 0 {
		at = len(h.Fields)
	}
	h.Fields = slices.Insert(h.Fields, at, Field{name, text})
	h.Changed(name)
}

// Delete removes the fields that have one of the names.
func (h *Header) Delete(names ...string) {
	h.Fields = slices.DeleteFunc(h.Fields, func(f Field) bool {
		if f.Is(names...) {
			h.Changed(f.Name)
			return true
		}
		return false
	})
}

// Changed notes that a field was, or will be, changed by other means, so that DropBrokenSignatures knows of it.
func (h *Header) Changed(name string) { h.changed = append(h.changed, name) }

var signedNames = regexp.MustCompile(`(?:^|;)\s*h\s*=([^;]*)`)

// DropBrokenSignatures removes each DKIM signature that the changes so far break.
func (h *Header) DropBrokenSignatures(bodyChanged bool) {
	h.Fields = slices.DeleteFunc(h.Fields, func(f Field) bool {
		if !f.Is("DKIM-Signature") {
			return false
		}
		signed := signedNames.FindStringSubmatch(f.Value())
		if bodyChanged || signed == nil {
			return true
		}
		hasChanged := func(name string) bool { return Field{Name: strings.TrimSpace(name)}.Is(h.changed...) }
		return slices.ContainsFunc(append(strings.Split(signed[1], ":"), f.Name), hasChanged)
	})
}

// String returns the header, with the empty line that ends it.
func (h *Header) String() string {
	var text strings.Builder
	for _, f := range h.Fields {
		text.WriteString(f.Text)
	}
	return text.String() + "\r\n"
}
