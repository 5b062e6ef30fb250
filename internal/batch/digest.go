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

// A digest stands for an address or a row's content in the journal. Journals store
// digests, so what goes into one may change only with the journal's version.
type digest uint64

// digestOf hashes text. It need not resist forgery, since contents are compared only within one address.
func digestOf(text []byte) digest { return digest(xxhash.Sum64(text)) }

func addressDigest(address string) digest {
	sum := sha256.Sum256([]byte(strings.ToLower(address)))
	return digest(binary.BigEndian.Uint64(sum[:]))
}

// contentDigest covers what a row's mail says, and when. It does not depend on
// the row's place, nor on how the file was saved.
func contentDigest(msg *mailpool.Message) digest {
	var text bytes.Buffer
	text.Grow(256)
	add := func(values ...string) {
		for _, value := range values {
			text.WriteString(value)
			text.WriteByte(0)
		}
	}
	add(msg.Model, msg.Subject, msg.Content, msg.Locale, msg.ReplyTo, msg.Key, strconv.FormatBool(msg.Fixed))
	if !msg.SendAt.IsZero() {
		add(strconv.FormatInt(msg.SendAt.Unix(), 10))
	}
	if len(msg.Headers) > 0 {
		for _, name := range slices.Sorted(maps.Keys(msg.Headers)) {
			add(name, msg.Headers[name])
		}
	}
	newerFields := msg.Text + msg.ContentType + msg.FromName + msg.MessageID
	if newerFields != "" { // version 1 of the journal knew none of these
		add(msg.Text, msg.ContentType, msg.FromName, msg.MessageID)
	}
	if msg.TimeZone != "" { // a row without one keeps the digest that older journals hold
		add("time_zone", msg.TimeZone)
	}
	if msg.From != "" {
		add("from", msg.From)
	}
	if len(msg.Raw) > 0 {
		add(string(msg.Raw))
	}
	for _, a := range msg.Attachments {
		add(a.Filename)
	}
	if params, ok := msg.Params.(json.RawMessage); ok {
		value, _ := jsonDigest(params)
		add(strconv.FormatUint(uint64(value), 16))
	}
	return digestOf(text.Bytes())
}

// mailDigest covers what every row of a model gets: its templates, subject, content
// and params, and the files that the model and the command attach.
func (b *Batch) mailDigest(model *setup.Model) digest {
	text := fmt.Append(nil, model.Renderer.Sources(), model.Subject, model.Content, model.Params)
	text = bytes.ReplaceAll(text, []byte("\r"), nil)
	for _, a := range model.Renderer.Attachments() {
		text = fmt.Append(text, " ", xxhash.Sum64String(a.Content.Data()))
	}
	for _, a := range b.Source.Common.Attachments {
		text = fmt.Append(text, " ", digestOf(a.Content))
	}
	return digestOf(text)
}

// jsonDigest hashes the value that valid JSON starts with, and returns the text after it. The digest ignores spacing,
// escapes and the order of keys, since a script that corrects one row may change those in every row.
// It scans the text itself, because to decode and encode it again would cost as much as rendering the row.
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
		// Adding up the members' digests ignores their order. A list's items have their position as their key.
		sum := digest(text[0])
		key := digest(0)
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
	end = bytes.IndexAny(text, between+"]}") // params are an object, so a delimiter follows
	return digestOf(text[:end]), text[end:]
}
