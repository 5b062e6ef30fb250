package freemarker

import (
	"encoding/json"
	"strings"

	"github.com/mailpool/mailpool/freemarker/internal/syntax"
)

const maxJSONDepth = 1000

// rawKey identifies a json.RawMessage by its memory.
type rawKey struct {
	first  *byte
	length int
}

// decode parses JSON when a template first reads it, and remembers the result for the rest of the run.
func (r *run) decode(raw json.RawMessage, at syntax.Place) value {
	if len(raw) == 0 {
		return nil
	}
	if r.data == nil {
		return r.parseJSON(raw, at) // the data model itself, which is reached once
	}
	key := rawKey{&raw[0], len(raw)}
	val, ok := r.decoded[key]
	if !ok {
		if r.decoded == nil {
			r.decoded = map[rawKey]value{}
		}
		val = r.parseJSON(raw, at)
		r.decoded[key] = val
	}
	return val
}

func (r *run) parseJSON(raw []byte, at syntax.Place) value {
	r.spend(len(raw) / bytesPerStep)
	decoder := jsonDecoder{rest: strings.TrimPrefix(string(raw), byteOrderMark)}
	v := decoder.value(0)
	decoder.skipSpace()
	switch {
	case decoder.tooDeep:
		r.failLimit("JSON is nested more than %d deep", maxJSONDepth)
	case decoder.failed || decoder.rest != "":
		r.fail(at, "the data is not valid JSON: see byte %d", len(raw)-len(decoder.rest)+1)
	}
	return r.wrap(v, at)
}

// jsonDecoder makes one pass, in which objects keep their order and numbers their digits.
// Strings without escapes share the memory of the text.
type jsonDecoder struct {
	rest            string
	failed, tooDeep bool
}

func (d *jsonDecoder) skipSpace() {
	for d.rest != "" && (d.rest[0] == ' ' || d.rest[0] == '\n' || d.rest[0] == '\t' || d.rest[0] == '\r') {
		d.rest = d.rest[1:]
	}
}

func (d *jsonDecoder) accept(token string) (ok bool) {
	d.skipSpace()
	d.rest, ok = strings.CutPrefix(d.rest, token)
	return ok
}

func (d *jsonDecoder) expect(token string) {
	if !d.failed && !d.accept(token) {
		d.failed = true
	}
}

// more reports whether another member follows. It consumes the comma before that member, or the closing bracket.
func (d *jsonDecoder) more(isFirst bool, closing string) bool {
	if d.failed || d.accept(closing) {
		return false
	}
	if !isFirst {
		d.expect(",")
	}
	return !d.failed
}

func (d *jsonDecoder) value(depth int) any {
	switch {
	case d.failed:
		return nil
	case depth > maxJSONDepth:
		d.failed, d.tooDeep = true, true
		return nil
	case d.accept(`"`):
		return d.string()
	case d.accept("{"):
		members := &object{entries: make([]entry, 0, 4)}
		for d.more(members.size() == 0, "}") {
			d.expect(`"`)
			key := d.string()
			d.expect(":")
			members.set(key, d.value(depth+1))
		}
		return members
	case d.accept("["):
		var l list
		for d.more(len(l) == 0, "]") {
			l = append(l, d.value(depth+1))
		}
		return l
	case d.accept("true"):
		return true
	case d.accept("false"):
		return false
	case d.accept("null"):
		return nil
	}
	return d.number()
}

// string reads what follows an opening quote.
func (d *jsonDecoder) string() string {
	hasEscapes := false
	for i := 0; i < len(d.rest) && d.rest[i] >= ' ' && !d.failed; i++ {
		switch d.rest[i] {
		case '\\':
			hasEscapes = true
			i++
		case '"':
			s := d.rest[:i]
			if hasEscapes {
				s = d.unescape(s)
			}
			d.rest = d.rest[i+1:]
			return s
		}
	}
	d.failed = true
	return ""
}

func (d *jsonDecoder) unescape(quoted string) (s string) {
	d.failed = json.Unmarshal([]byte(`"`+quoted+`"`), &s) != nil
	return s
}

// number leaves the digits as text, so that a number that is too long is an error only if the template uses it.
func (d *jsonDecoder) number() json.Number {
	text := d.rest
	d.skipOneOf("-")
	if !d.skipOneOf("0") {
		d.digits()
	}
	if d.skipOneOf(".") {
		d.digits()
	}
	if d.skipOneOf("eE") {
		d.skipOneOf("+-")
		d.digits()
	}
	return json.Number(text[:len(text)-len(d.rest)])
}

func (d *jsonDecoder) skipOneOf(chars string) bool {
	found := d.rest != "" && strings.IndexByte(chars, d.rest[0]) >= 0
	if found {
		d.rest = d.rest[1:]
	}
	return found
}

func (d *jsonDecoder) digits() {
	n := 0
	for n < len(d.rest) && '0' <= d.rest[n] && d.rest[n] <= '9' {
		n++
	}
	d.rest = d.rest[n:]
	d.failed = d.failed || n == 0
}
