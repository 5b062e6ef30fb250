package batch

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/engine/setup"
)

// A digest stands for an address or a row's content in the journal. Digests
// are stored: what goes into one changes only with the journal's version.
type digest uint64

// digestOf need not resist forgery: contents are compared only within one address.
func digestOf(text []byte) digest { return digest(xxhash.Sum64(text)) }

func addressDigest(address string) digest {
	sum := sha256.Sum256([]byte(strings.ToLower(address)))
	return digest(binary.BigEndian.Uint64(sum[:]))
}

// contentDigest covers what a row's mail says, and when. It does not depend on
// the row's place, nor on how the file was saved.
func contentDigest(m *mailpool.Message) digest {
	var text bytes.Buffer
	text.Grow(256)
	add := func(values ...string) {
		for _, value := range values {
			text.WriteString(value)
			text.WriteByte(0)
		}
	}
	add(m.Model, m.Subject, m.Content, m.Locale, m.ReplyTo, m.Key, strconv.FormatBool(m.Fixed))
	if !m.SendAt.IsZero() {
		add(strconv.FormatInt(m.SendAt.Unix(), 10))
	}
	if len(m.Headers) > 0 {
		for _, name := range slices.Sorted(maps.Keys(m.Headers)) {
			add(name, m.Headers[name])
		}
	}
	if own := m.Text + m.ContentType + m.FromName + m.MessageID; own != "" { // version 1 knew none of these
		add(m.Text, m.ContentType, m.FromName, m.MessageID)
	}
	if m.TimeZone != "" { // a row without one keeps the digest that older journals hold
		add("time_zone", m.TimeZone)
	}
	if m.From != "" {
		add("from", m.From)
	}
	if len(m.Raw) > 0 {
		add(string(m.Raw))
	}
	for _, a := range m.Attachments {
		add(a.Filename)
	}
	if params, ok := m.Params.(json.RawMessage); ok {
		value, _ := jsonDigest(params)
		add(strconv.FormatUint(uint64(value), 16))
	}
	return digestOf(text.Bytes())
}

// mailDigest covers what every row of a model gets: its templates, subject, content
// and params, and the files that the model and the command attach.
func (b *Batch) mailDigest(m *setup.Model) digest {
	text := bytes.ReplaceAll(fmt.Append(nil, m.Renderer.Sources(), m.Subject, m.Content, m.Params), []byte("\r"), nil)
	for _, a := range m.Renderer.Attachments() {
		text = fmt.Append(text, " ", xxhash.Sum64String(a.Content.Data()))
	}
	for _, a := range b.Source.Common.Attachments {
		text = fmt.Append(text, " ", digestOf(a.Content))
	}
	return digestOf(text)
}

// jsonDigest sums up the value that valid JSON starts with, whatever its
// spacing, escapes and order of keys: a script that corrects one row changes those
// in all. Decoding and encoding again would cost as much as rendering the row.
func jsonDigest(text []byte) (_ digest, rest []byte) {
	const between = " \t\r\n,:"
	end := 1
	text = bytes.TrimLeft(text, between)
	switch text[0] {
	case '"':
		for ; text[end] != '"'; end++ {
			if text[end] == '\\' {
				end++
			}
		}
		if bytes.IndexByte(text[:end], '\\') < 0 {
			return digestOf(text[:end]), text[end+1:]
		}
		var plain string
		_ = json.Unmarshal(text[:end+1], &plain) // it is valid
		return digestOf([]byte(`"` + plain)), text[end+1:]
	case '{', '[':
		// A sum over members ignores their order. A list's are keyed by position.
		sum, key := digest(text[0]), digest(0)
		for rest = text[1:]; ; key++ {
			rest = bytes.TrimLeft(rest, between)
			if rest[0] == '}' || rest[0] == ']' {
				return sum, rest[1:]
			}
			if text[0] == '{' {
				key, rest = jsonDigest(rest)
			}
			var value digest
			value, rest = jsonDigest(rest)
			var member [16]byte
			binary.BigEndian.PutUint64(member[:], uint64(key))
			binary.BigEndian.PutUint64(member[8:], uint64(value))
			sum += digestOf(member[:])
		}
	}
	end = bytes.IndexAny(text, between+"]}") // params are an object, so one follows
	return digestOf(text[:end]), text[end:]
}
