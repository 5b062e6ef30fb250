// Package freemarker renders templates written in the language of Apache FreeMarker, with the
// output that FreeMarker 2.3.31 gives on Java 17. It needs no Java, and knows nothing of mail.
//
// This page is about using the package from Go. For the template language itself, see
// FreeMarker's own manual at https://freemarker.apache.org/docs/.
//
// # Getting started
//
// Make an [Engine] for a folder of templates, ask it for a [Template], and execute that with data:
//
//	engine, err := freemarker.New(freemarker.Config{FS: os.DirFS("templates")})
//	if err != nil {
//		return err
//	}
//	template, err := engine.Template("order.ftlh", "en-US")
//	if err != nil {
//		return err
//	}
//	return template.Execute(os.Stdout, map[string]any{"name": "Ada", "total": 1234.5})
//
// [Engine.Parse] makes a template of a string instead of a file. [Template.Variables] lists the
// data that a template reads, and finds a broken include without running anything.
//
// An Engine reads and parses each file once, so keep it for as long as the files do not change.
// Engines and templates are safe for concurrent use.
//
// # Data
//
// The data is a map, a struct, or a JSON object in a json.RawMessage. A template sees Go values
// as follows:
//
//   - A map is a hash, whose keys are listed in sorted order.
//   - A struct is a hash of its exported fields, named by their json tags or else by their names.
//   - A slice or an array is a sequence, except that a []byte is a string.
//   - Every kind of Go number, a json.Number and the types of math/big are exact decimals.
//   - A time.Time is a date-time, which is shown in the zone of [Config].TimeZone.
//   - A json.RawMessage is decoded when it is first read, and keeps its key order and every digit.
//   - Any other type that marshals itself as JSON or text is what it marshals to.
//   - An html/template.HTML is markup, which is not escaped.
//   - nil is a missing value. To print one is an error, unless the template allows for it, as
//     ${name!"friend"} does.
//
// A template cannot call Go methods. But x.getFoo() and x.isFoo() read x.foo, so templates that
// were written for Java beans work.
//
// JSON has no dates. A template converts text with paidAt?datetime.iso, and milliseconds with
// paidAt?number_to_datetime. With [Config].Lenient, both are accepted as dates without that.
//
// # Escaping
//
// As in Java, the extension of a file decides. A .ftlh file escapes the values that it prints as
// HTML, a .ftlx file escapes them as XML, and any other file prints them as they are.
//
// [Config].EscapeHTML makes those other files safe for HTML too. Data is then escaped exactly
// once, even if the template also uses ?html, and the author's own markup is left alone.
//
// Escaping does not know where in the page a value stands. Put attribute values in quotes, and
// use ?url for a value that is part of a link.
//
// # Locales and messages
//
// A template runs in a locale, which decides how numbers and dates are written, and which
// translation of a file is used. In zh-CN, order.ftlh is the first that exists of
// order_zh_CN.ftlh, order_zh.ftlh and order.ftlh. Includes and imports are chosen in the same way.
// A language for which the package has no data writes numbers and dates as English does.
//
// In a template, msg("key", args…) formats a message from the files messages_zh_CN.properties,
// messages_zh.properties and messages.properties in the template root. A message is a pattern of
// Java's MessageFormat, and may also use ICU's plural:
//
//	parcels = {0, plural, one {# parcel is} other {# parcels are}} on the way.
//
// A key that no file has is a missing value.
//
// # Functions
//
// [Config].Funcs makes Go functions available to templates by name. Two functions are there from
// the start, although FreeMarker has neither: msg, and money, as in money(total, "EUR"), which
// writes an amount of a currency in the template's locale. A function of the same name in Funcs or
// in a template replaces either.
//
// # Errors
//
// A fault in a template is an [*Error], which has the file, the line, the column and the
// expression:
//
//	welcome.ftl:2:3: user.nickname: is null or missing
//
// [Template.Execute] writes nothing if the template fails. Use [errors.Is] to tell three causes
// from the rest:
//
//   - [io/fs.ErrNotExist]: a template, or a file that it includes, does not exist.
//   - [ErrLimit]: the template went past a limit.
//   - [errors.ErrUnsupported]: the template uses a feature that needs Java objects or XML
//     documents, or that would run data as code, such as ?new, ?api and ?eval.
//
// The file docs/reference/freemarker.md in the repository lists what is supported, and the few results that
// differ from Java's.
//
// # Safety
//
// A template can reach nothing but its data, the registered functions and the files of
// [Config].FS. [Config].MaxOutput, MaxDepth and MaxSteps limit each execution, which bounds its
// time and memory as well. The limits count work and not seconds, so a template that passes on an
// idle machine also passes on a busy one.
package freemarker
