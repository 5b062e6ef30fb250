package freemarker

import (
	"io/fs"
	"time"
)

// Config holds the settings of an [Engine]. Every field is optional, and the zero value is enough for [Engine.Parse].
type Config struct {
	// FS is the template root. Templates, includes, imports and message bundles are read
	// from it as UTF-8, and nothing outside it can be reached. Nil is an empty root.
	FS fs.FS

	// Locale is the default locale, written "zh_CN" or "zh-CN". The default is "en_US".
	Locale string

	// TimeZone is the zone in which dates are printed and parsed. The default is UTC.
	TimeZone *time.Location

	// These are FreeMarker's number_format, date_format, time_format, datetime_format and boolean_format
	// settings, such as "0.00", "dd/MM/yyyy" and "yes,no". The defaults are FreeMarker's: numbers and dates
	// follow the locale, and to print a boolean is an error.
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

	// Lenient departs from Java's behaviour, for templates that no longer have a Java program around them. ISO
	// 8601 text and epoch milliseconds are accepted where a date is needed, and Spring's message macros exist.
	// Messages follow ICU's rule for apostrophes, and are looked for in the base file before the default
	// locale's files. Translations are also chosen by script, as in zh_Hant.
	Lenient bool

	// Warn, if set, is called with each likely mistake that [Template.Execute] or [Template.Variables] meets,
	// such as a message that does not exist. A warning does not stop the template. Warn must be safe for
	// concurrent use if templates are executed concurrently.
	Warn func(*Error)

	// EscapeHTML makes files with no output format of their own, such as .ftl and .html,
	// escape the data that they print. Their ?html, ?xhtml, ?xml and <#escape> keep working
	// and never escape twice, and markup in their string literals and messages stays markup.
	// When false they print values as they are.
	EscapeHTML bool

	// Enclose lets a caller tell the data in the output from the template's own text. If it is set together
	// with EscapeHTML, it is called with each value that is about to be printed, and what it returns is printed
	// instead. Data has been escaped by then. trusted is true for an html/template.HTML and for the result of
	// ?url.
	Enclose func(html string, trusted bool) (string, error)

	// Disclose must be set with Enclose. It removes from a text all that Enclose has added, so that a template
	// can compare, measure and cut the output that it has captured.
	Disclose func(text string) string

	// NoEscape turns all automatic escaping off, even in .ftlh files. It is for a subject line or a plain text
	// that shares its includes with HTML.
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
