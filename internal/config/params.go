package config

import (
	"encoding/json"
	"slices"
	"strings"
)

// maxParamDepth stops a map that holds itself.
const maxParamDepth = 100

// params reads a model's default params, whatever their names.
func params(dst *map[string]any) field {
	return field{read: func(r reader, n *node) {
		if n.text != "" || n.fault != "" || len(n.items) > 0 {
			r.reject(n, "write them as a mapping, such as {shop: Example}")
		} else if len(n.fields) > 0 {
			*dst = r.paramMap(n)
		}
	}}
}

// paramMap reads a mapping of params. An XML element that is repeated becomes a list.
func (r reader) paramMap(n *node) map[string]any {
	values := map[string]any{}
	lines := map[string]int{}
	for _, child := range n.fields {
		r := r.at(child.key)
		value := r.param(child)
		first, again := lines[child.key]
		switch {
		case !again:
			values[child.key] = value
			lines[child.key] = child.line
		case !r.xml:
			r.reject(child, "is given twice; it is also on line %d", first)
		default:
			list, ok := values[child.key].([]any)
			if !ok {
				list = []any{values[child.key]}
			}
			values[child.key] = append(list, value)
		}
	}
	return values
}

func (r reader) param(n *node) any {
	switch {
	case n.fault == "" && n.text == "" && len(n.fields) > 0:
		return r.paramMap(n)
	case n.items != nil:
		list := make([]any, len(n.items))
		for i, item := range n.items {
			list[i] = r.param(item)
		}
		return list
	case n.typed && n.text == "":
		return nil
	case n.typed && (strings.EqualFold(n.text, "true") || strings.EqualFold(n.text, "false")):
		return strings.EqualFold(n.text, "true")
	case n.typed && json.Valid([]byte(n.text)): // a postcode such as 01234 is not valid JSON, and so stays text
		return json.Number(n.text)
	}
	value, _ := r.value(n)
	return value
}

func cloneParam(value any, depth int) any {
	switch v := value.(type) {
	case map[string]any:
		if v != nil && depth < maxParamDepth {
			members := make(map[string]any, len(v))
			for name, member := range v {
				members[name] = cloneParam(member, depth+1)
			}
			return members
		}
	case []any:
		if depth < maxParamDepth {
			return mapSlice(v, func(item any) any { return cloneParam(item, depth+1) })
		}
	}
	return value
}

// commaList reads a list whose items may also stand in one value, with commas between them.
func commaList(dst *[]string) field {
	return list("", func(r reader, n *node) {
		value, _ := r.value(n)
		for item := range strings.SplitSeq(value, ",") {
			item = strings.TrimSpace(item)
			if item != "" {
				*dst = append(*dst, item)
			}
		}
	})
}

// imports reads FreeMarker's "path as name", or a mapping from names to paths.
func imports(dst *[]string) field {
	return list("", func(r reader, n *node) {
		if len(n.fields) == 0 {
			commaList(dst).read(r, n)
		}
		for _, library := range n.fields {
			path, _ := r.at(library.key).value(library)
			*dst = append(*dst, path+" as "+library.key)
		}
	})
}

func (s *section) checkParams(m Model) {
	for _, given := range []struct {
		key   string
		paths []string
	}{{"date_params", m.DateParams}, {"html_params", m.HTMLParams}} {
		for _, path := range given.paths {
			if slices.Contains(strings.Split(path, "."), "") || strings.ContainsAny(path, "[]${}") {
				s.fail(given.key, "%q is not a path such as order.paid or items.*.at", path)
			}
		}
	}
	for _, path := range m.HTMLParams {
		if slices.Contains(m.DateParams, path) {
			s.fail("html_params", "%q is in date_params too", path)
		}
	}
	if _, err := json.Marshal(m.Params); err != nil {
		s.fail("params", "must be plain data: %v", err)
	}
}
