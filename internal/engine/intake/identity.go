package intake

import (
	"bytes"
	"crypto/sha256"
	"encoding/base32"
	"encoding/binary"
	"encoding/json"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/mailpool/mailpool/internal/engine/setup"
	"github.com/mailpool/mailpool/internal/store"
)

// idAlphabet is Crockford's base 32, which sorts as its bytes do and avoids look-alike characters.
var idAlphabet = base32.NewEncoding("0123456789abcdefghjkmnpqrstvwxyz").WithPadding(base32.NoPadding)

// lastTick keeps ids in order where the clock is coarse or steps back.
var lastTick atomic.Int64

// newID returns a new id, the Message-ID that is built on it, and the current time, by which ids sort.
// The id is a slice of the Message-ID, so that a queued message holds only one string.
func newID(domain string) (id, messageID string, now time.Time) {
	var tick int64
	for {
		last := lastTick.Load()
		now = time.Now()
		tick = max(now.UnixNano(), last+1)
		if lastTick.CompareAndSwap(last, tick) {
			break
		}
	}
	text := encodeID(tick, rand.Uint64())
	messageID = "<" + string(text[:]) + "@" + domain + ">"
	return messageID[1 : 1+len(text)], messageID, now
}

func encodeID(tick int64, random uint64) (text [26]byte) {
	var raw [16]byte
	binary.BigEndian.PutUint64(raw[:8], uint64(tick))
	binary.BigEndian.PutUint64(raw[8:], random)
	idAlphabet.Encode(text[:], raw[:])
	return text
}

// FirstID returns the least id of a message that is queued at t or later.
func FirstID(t time.Time) string {
	text := encodeID(max(0, int64(t.Sub(time.Unix(0, 0)))), 0) // Sub stops at the largest duration
	return string(text[:])
}

// NextID returns an id that sorts after all that have been given out, and before all to come.
func NextID() string {
	id, _, _ := newID("")
	return id
}

// fingerprint sums up a request as it was before rendering, so that a repeat
// matches even after its template has been edited. Fingerprints are stored:
// what goes into one for an existing field must never change.
func fingerprint(req *Request, entry *store.Entry) int64 {
	hash := sha256.New()
	add := func(name string, value []byte) {
		if len(value) > 0 {
			hash.Write(binary.AppendUvarint([]byte(name+"\x00"), uint64(len(value))))
			hash.Write(value)
		}
	}
	add("to", []byte(entry.To))
	add("cc", []byte(entry.Cc))
	for _, recipient := range store.Named(&entry.Status) {
		add("recipient", []byte(recipient.Address))
	}
	add("reply_to", []byte(req.ReplyTo))
	add("content", []byte(req.Content))
	add("subject", []byte(req.Subject))
	add("locale", []byte(req.Locale))
	add("time_zone", []byte(req.TimeZone))
	if req.Fixed {
		add("fixed", []byte{1})
	}
	if !req.SendAt.IsZero() {
		add("send_at", req.SendAt.UTC().AppendFormat(nil, time.RFC3339Nano))
	}
	if !req.ExpiresAt.IsZero() {
		add("expires_at", req.ExpiresAt.UTC().AppendFormat(nil, time.RFC3339Nano))
	}
	add("resend_of", []byte(entry.ResendOf))
	add("raw", req.Raw)
	add("text", []byte(req.Text))
	add("content_type", []byte(req.ContentType))
	add("from", []byte(req.From))
	add("from_name", []byte(req.FromName))
	add("message_id", []byte(req.MessageID))
	for _, tag := range slices.Sorted(slices.Values(entry.Tags)) {
		add("tag", []byte(tag))
	}
	for _, name := range slices.Sorted(maps.Keys(req.Metadata)) {
		add("metadata", []byte(name+"\x00"+req.Metadata[name]))
	}
	for _, header := range setup.MergeHeaders(nil, req.Headers) {
		add("header", []byte(header.Name+":"+header.Value))
	}
	for _, attachment := range req.Attachments {
		add("attachment", []byte(attachment.Filename+"\x00"+attachment.ContentType+"\x00"+attachment.CID))
		add("file", attachment.Content)
	}
	params, err := canonicalJSON(req.Params)
	if err != nil {
		rendered := strings.ReplaceAll(entry.Subject+"\x00"+entry.Mail.Body, entry.Mail.Unsubscribe, "")
		add("rendered", []byte(rendered)) // params with no JSON form, such as functions
	} else if string(params) != "null" && string(params) != "{}" {
		add("params", params)
	}
	return int64(binary.BigEndian.Uint64(hash.Sum(nil)))
}

// canonicalJSON gives equal params equal bytes, whatever their Go type, key order or spacing.
func canonicalJSON(params any) ([]byte, error) {
	text, err := json.Marshal(params)
	if err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	var value any
	if err := decoder.Decode(&value); err != nil {
		return nil, err
	}
	return json.Marshal(value)
}
