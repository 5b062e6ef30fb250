// Package markup knows FreeMarker's output formats and how each escapes text.
package markup

import (
	"path"
	"strings"
)

// Format is an output format.
type Format uint8

// The output formats. Those from HTML on are markup: they have characters to escape.
const (
	Undefined Format = iota
	PlainText
	CSS
	JavaScript
	JSON
	HTML
	XHTML
	XML
	RTF
	// LegacyHTML is automatic HTML escaping in a file that was written without it, and so may escape by hand too.
	LegacyHTML
)

var names = [...]string{"undefined", "plainText", "CSS", "JavaScript", "JSON", "HTML", "XHTML", "XML", "RTF", "HTML"}

// Named returns the format that templates call by that name.
func Named(name string) (Format, bool) {
	for f, n := range names {
		if n == name {
			return Format(f), true
		}
	}
	return Undefined, false
}

// OfFile returns the format that a file's extension stands for, or fallback.
func OfFile(name string, fallback Format) Format {
	switch strings.ToLower(path.Ext(name)) {
	case ".ftlh":
		return HTML
	case ".ftlx":
		return XML
	}
	return fallback
}

func (f Format) String() string { return names[f] }

// IsMarkup reports whether the format has characters to escape.
func (f Format) IsMarkup() bool { return f >= HTML }

// Standard returns HTML for LegacyHTML, and any other format as it is.
func (f Format) Standard() Format {
	if f == LegacyHTML {
		return HTML
	}
	return f
}

// escapes holds the replacement, if any, for each byte.
type escapes [256]string

var (
	html = escapes{'<': "&lt;", '>': "&gt;", '&': "&amp;", '"': "&quot;", '\'': "&#39;"}
	xml  = escapes{'<': "&lt;", '>': "&gt;", '&': "&amp;", '"': "&quot;", '\'': "&apos;"}
	rtf  = escapes{'\\': `\\`, '{': `\{`, '}': `\}`}

	tables = [len(names)]*escapes{HTML: &html, XHTML: &html, LegacyHTML: &html, XML: &xml, RTF: &rtf}
)

// Append appends the escaped form of text to dst.
func (f Format) Append(dst []byte, text string) []byte {
	done := 0
	table := tables[f]
	if table != nil {
		for i := range len(text) {
			escape := table[text[i]]
			if escape != "" {
				dst = append(dst, text[done:i]...)
				dst = append(dst, escape...)
				done = i + 1
			}
		}
	}
	return append(dst, text[done:]...)
}

// Escape returns the escaped form of text.
func (f Format) Escape(text string) string {
	return string(f.Append(make([]byte, 0, len(text)), text))
}
