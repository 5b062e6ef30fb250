package freemarker

import (
	"io/fs"
	"time"
)

// Config holds the settings of an Engine. The zero value is usable with [Engine.Parse].
type Config struct {
	// FS is the template root. Templates, includes, imports and message bundles are read
	// from it as UTF-8, and nothing outside it can be reached. Nil is an empty root.
	FS fs.FS

	// Locale is the default locale, written "zh_CN" or "zh-CN". The default is "en_US".
	Locale string

	// TimeZone is the zone in which dates are printed and parsed. The default is UTC.
	TimeZone *time.Location

	// These are FreeMarker's number_format, date_format, time_format, datetime_format and
	// boolean_format settings, with FreeMarker's defaults.
	NumberFormat, DateFormat, TimeFormat, DateTimeFormat, BooleanFormat string

	// AutoImport and AutoInclude are files that each template imports, and then includes, before
	// it starts. Their paths start at the root, and an import is written "lib/ui.ftl as ui".
	AutoImport, AutoInclude []string

	// TagSyntax is "angle_bracket" (the default), "square_bracket" or "auto_detect". A file's
	// ftl header overrules it.
	TagSyntax string

	// ClassicCompatible makes a missing value an empty string, as in FreeMarker 1.
	ClassicCompatible bool

	// Messages is the path of the message files, without locale or extension. The default is "messages".
	Messages string

	// Lenient leaves Java's behaviour, for templates whose Java program is gone. ISO 8601 text
	// and epoch milliseconds serve where a date is needed, and Spring's message macros exist.
	// A message follows ICU's rule for apostrophes, and is looked for in the base file before
	// the default locale's. A translation is chosen by script too.
	Lenient bool

	// Warn, if set, hears of likely mistakes that [Template.Execute] and [Template.Variables] meet.
	Warn func(*Error)

	// EscapeHTML makes files with no output format of their own, such as .ftl and .html,
	// escape the data that they print. Their ?html, ?xhtml, ?xml and <#escape> keep working
	// and never escape twice, and markup in their string literals and messages stays markup.
	// When false they print values as they are.
	EscapeHTML bool

	// Enclose, if set with EscapeHTML, is given each value on its way into the output: data once it
	// has been escaped, and as trusted an html/template.HTML or the result of ?url. What it returns
	// is printed instead. A caller can so tell the data in the output from the template's own text.
	Enclose func(html string, trusted bool) (string, error)

	// Disclose must be set with Enclose, and removes from a text all that Enclose has added to it.
	// A template can so compare, measure and cut the output that it has captured.
	Disclose func(text string) string

	// NoEscape turns all automatic escaping off, even in .ftlh files: for a subject line or
	// plain text that shares its includes with HTML.
	NoEscape bool

	// KeepBOM prints a template's leading byte order mark, as Java does, instead of dropping it.
	KeepBOM bool

	// Funcs are Go functions that templates can call by name. Each may take any parameters
	// and return a value, an error or both. A panic in one becomes an error.
	Funcs map[string]any

	// MaxOutput limits the bytes of the output and of any one string. The default is 10 MB.
	MaxOutput int

	// MaxDepth limits nested macro calls, function calls and includes. The default is 200.
	MaxDepth int

	// MaxSteps limits the work of one execution, and with it time and memory. A step is a
	// directive, an expression, an item of a sequence or 32 bytes of text. The default is
	// 10 million.
	MaxSteps int
}
