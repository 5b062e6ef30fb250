package config

import (
	"maps"
	"slices"
	"strings"

	"github.com/mailpool/mailpool/internal/config/notes"
	"github.com/mailpool/mailpool/queue"
)

// reader copies nodes into a Config. It reports each node that does not fit, and carries on.
// It is passed by value: each level of the file has its own.
type reader struct {
	*section
	cfg          *Config // the config that is being read
	xml          bool
	key          string              // dotted, within the section
	unset        *notes.Placeholders // where credentials with unset variables are noted
	isCredential bool                // key is a credential, so an unset variable in it is not yet a fault
}

// keys are the fields that an object may have, by their names in YAML. They are
// bound to one value of its type.
type keys map[string]field

// field reads one key, and says what it holds.
type field struct {
	read func(reader, *node)
	// element is set for a list: the name that XML repeats for each item.
	element string
	list    bool

	// These are set for a key that holds objects.
	objects func() []keys // the keys of each object that it holds now
	schema  func() keys   // the keys of a blank object

	// These are set by the functions in secrets.go.
	credentials func() []string       // its values, if it is a credential
	secret      bool                  // whether no part of it may be shown
	files       func(Config) []string // the secret files that it names
}

// walk visits every field of k, and of the objects below it.
func (k keys) walk(visit func(field)) {
	for _, f := range k {
		visit(f)
		if f.objects != nil {
			for _, object := range f.objects() {
				object.walk(visit)
			}
		}
	}
}

func (r reader) config(n *node, c *Config) {
	r.cfg = c
	r.unset = &notes.Of(c).Unset
	r.line = n.line
	r.object(n, configKeys(c))
}

func (r reader) server(n *node) (s Server) {
	r.unset = &notes.Of(&s).Unset
	r.object(n, serverKeys(&s))
	return s
}

func (r reader) webhook(n *node) (w Webhook) {
	r.unset = &notes.Of(&w).Unset
	r.object(n, webhookKeys(&w))
	return w
}

func (r reader) mailbox(n *node) (m Mailbox) {
	r.unset = &notes.Of(&m).Unset
	r.object(n, mailboxKeys(&m))
	return m
}

func (r reader) model(n *node) (m Model) {
	r.object(n, modelKeys(&m))
	notes.Of(&m).Emptied = r.emptiedKeys(&m)
	return m
}

func (r reader) token(n *node) (t Token) {
	var unset notes.Placeholders
	r.unset = &unset
	r.object(n, tokenKeys(&t))
	if len(unset) > 0 {
		// "${NAME}" must never be a token that lets anyone in.
		t.Token = ""
		notes.Of(&t).Fault = unset[0].Fault
	}
	return t
}

// enter returns the reader for one item of a list of sections.
func (r reader) enter(kind string, index int, n *node) reader {
	s := r.report.section(kind, index, n.field("name"))
	s.line = n.line
	return reader{section: s, cfg: r.cfg, xml: r.xml}
}

// at returns the reader for a key within the current one.
func (r reader) at(name string) reader {
	r.key = strings.TrimPrefix(r.key+"."+name, ".")
	return r
}

// reject reports a fault in the current key, at n's line.
func (r reader) reject(n *node, format string, args ...any) {
	r.failAt(n.line, r.key, format, args...)
}

// object reads each of n's fields with the known key of that name.
func (r reader) object(n *node, known keys) {
	if n.fault != "" {
		r.reject(n, "%s", n.fault)
	} else if n.text != "" || len(n.items) > 0 {
		r.reject(n, "expected keys here, such as %s", strings.Join(slices.Sorted(maps.Keys(known))[:2], " and "))
	}

	namesByKey := map[string]string{} // from a key as this format writes it to its name in known
	for name, f := range known {
		if r.xml && f.element != "" {
			namesByKey[f.element] = name
		} else {
			namesByKey[name] = name
		}
	}
	seen := map[string]int{}
	for _, child := range n.fields {
		name, ok := namesByKey[child.key]
		if !ok {
			r.unknown(child, namesByKey)
			continue
		}
		f := known[name]
		r := r.at(name)
		firstLine, isRepeated := seen[name]
		mayRepeat := r.xml && f.list
		if isRepeated && !mayRepeat {
			r.reject(child, "is given twice; it is also on line %d", firstLine)
			continue
		}
		if !isRepeated {
			seen[name] = child.line
			r.lines[r.key] = child.line
		}
		r.isCredential = f.credentials != nil
		f.read(r, child)
	}
}

func (r reader) unknown(n *node, namesByKey map[string]string) {
	near := nearest(n.key, slices.Sorted(maps.Keys(namesByKey)))
	if near == "" {
		r.at(n.key).reject(n, "unknown key")
		return
	}
	r.at(n.key).reject(n, "unknown key; did you mean %q?", near)
	r.faulty[r.at(namesByKey[near]).key] = true // so that it is not reported missing too
}

// written returns a single value as the file has it.
func (r reader) written(n *node) (string, bool) {
	switch {
	case n.fault != "":
		r.reject(n, "%s", n.fault)
	case len(n.fields) > 0 && r.xml:
		r.reject(n, "takes only text; wrap markup in <![CDATA[ ]]>")
	case len(n.fields) > 0 || n.items != nil:
		r.reject(n, "takes a single value; if it starts with { or [, %s", yamlQuotes)
	default:
		return n.text, true
	}
	return "", false
}

// value returns a single value with its variables filled in. If a variable
// is unset, it returns the value as written, and false.
func (r reader) value(n *node) (string, bool) {
	written, ok := r.written(n)
	if !ok {
		return "", false
	}
	value, missing, err := expand(r.cfg, written)
	switch {
	case err != nil:
		r.reject(n, "%v", err)
	case missing == "":
		return value, true
	case r.isCredential:
		fault := r.errorAt(n.line, r.key, "%s", missing)
		*r.unset = append(*r.unset, notes.Placeholder{Written: written, Fault: fault})
	default:
		r.reject(n, "%s", missing)
	}
	return written, false
}

// text reads a string, with its variables filled in.
func text(dst *string) field {
	return field{read: func(r reader, n *node) { *dst, _ = r.value(n) }}
}

// literal reads a string without filling in variables, since ${…} in it
// belongs to a template or to the mail.
func literal(dst *string) field {
	return field{read: func(r reader, n *node) { *dst, _ = r.written(n) }}
}

// scalar reads a value through parse. An empty one leaves the default.
func scalar[T any](dst *T, parse func(string) (T, error)) field {
	return field{read: func(r reader, n *node) {
		value, ok := r.value(n)
		value = strings.TrimSpace(value)
		if !ok || value == "" {
			return
		}
		parsed, err := parse(value)
		if err != nil {
			r.reject(n, "%q %v", value, err)
		} else {
			*dst = parsed
		}
	}}
}

// object reads a nested object with the given keys.
func object(known keys) field {
	return field{
		read:    func(r reader, n *node) { r.object(n, known) },
		objects: func() []keys { return []keys{known} },
		schema:  func() keys { return known },
	}
}

// optionalObject reads a nested object into a pointer, which stays nil if the key is absent.
func optionalObject[T any](dst **T, known func(*T) keys) field {
	return field{
		read: func(r reader, n *node) {
			*dst = new(T)
			r.object(n, known(*dst))
		},
		objects: func() []keys {
			if *dst == nil {
				return nil
			}
			return []keys{known(*dst)}
		},
		schema: func() keys { return known(new(T)) },
	}
}

// sections reads a list of objects that errors refer to by their kind and name.
func sections[T any](kind string, dst *[]T, known func(*T) keys, read func(reader, *node) T) field {
	f := list(kind, func(r reader, n *node) {
		item := read(r.enter(kind, len(*dst), n), n)
		*dst = append(*dst, item)
	})
	f.objects = func() (objects []keys) {
		for i := range *dst {
			objects = append(objects, known(&(*dst)[i]))
		}
		return objects
	}
	f.schema = func() keys { return known(new(T)) }
	return f
}

// list reads each item of a list. A lone value is a list of one.
func list(element string, read func(reader, *node)) field {
	return field{list: true, element: element, read: func(r reader, n *node) {
		isLoneValue := n.items == nil && (r.xml || n.text != "" || n.fault != "" || len(n.fields) > 0)
		if isLoneValue {
			read(r, n)
		}
		for _, item := range n.items {
			read(r, item)
		}
	}}
}

// texts reads a list of strings.
func texts(element string, dst *[]string) field {
	return list(element, func(r reader, n *node) {
		value, _ := r.value(n)
		*dst = append(*dst, value)
	})
}

// paths reads a list of strings and drops the empty ones, since an empty element is XML's only way to write an
// empty list.
func paths(element string, dst *[]string) field {
	return list(element, func(r reader, n *node) {
		value, _ := r.value(n)
		if value != "" {
			*dst = append(*dst, value)
		}
	})
}

// rates reads a list of rates. For "none" and for [] the list is empty but not nil,
// which is how a config lifts its provider's rate.
func rates(dst *[]queue.Rate) field {
	item := list("", func(r reader, n *node) {
		rate := queue.Rate{Count: -1}
		scalar(&rate, parseRate).read(r, n)
		if rate.Count > 0 {
			*dst = append(*dst, rate)
		} else if rate.Count == 0 && *dst == nil {
			*dst = []queue.Rate{}
		}
	})
	return field{list: true, read: func(r reader, n *node) {
		if n.items != nil {
			*dst = []queue.Rate{}
		}
		item.read(r, n)
	}}
}

// mayBeEmpty is like commaList, for a key where an empty list differs from an absent one. The result is never nil.
func mayBeEmpty(dst *[]string) field {
	items := commaList(dst)
	return field{list: true, read: func(r reader, n *node) {
		*dst = append([]string{}, *dst...)
		items.read(r, n)
	}}
}

// mapping reads a YAML mapping, or one <element name="…"> of XML. name and value are the example for an error message.
func mapping(element, name, value string, dst *map[string]string) field {
	return field{list: true, element: element, read: func(r reader, n *node) {
		fields := n.fields
		switch {
		case r.xml && len(n.fields) == 1 && n.field("name") != "":
			fields = []*node{{key: n.field("name"), line: n.line, text: n.text}}
		case r.xml:
			r.reject(n, `write each as <%s name=%q>%s</%[1]s>`, element, name, value)
			return
		case n.text != "" || n.fault != "" || len(n.items) > 0:
			r.reject(n, "write them as a mapping, such as {%s: %s}", name, value)
		}
		for _, pair := range fields {
			r := r.at(pair.key)
			if first, again := r.lines[r.key]; again {
				r.reject(pair, "is given twice; it is also on line %d", first)
				continue
			}
			r.lines[r.key] = pair.line
			if *dst == nil {
				*dst = map[string]string{}
			}
			(*dst)[pair.key], _ = r.value(pair)
		}
	}}
}
