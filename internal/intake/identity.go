package intake

import (
	"bytes"
	"crypto/sha256"
	"encoding/base32"
	"encoding/binary"
	"encoding/json"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/mailpool/mailpool/internal/setup"
	"github.com/mailpool/mailpool/queue"
)

// idAlphabet is Crockford's, which sorts as its bytes do and avoids look-alikes.
var idAlphabet = base32.NewEncoding("0123456789abcdefghjkmnpqrstvwxyz").WithPadding(base32.NoPadding)

// lastTick keeps ids in order where the clock is coarse or steps back.
var lastTick atomic.Int64

// newID returns an id that sorts by time, and the Message-ID built on it. The
// id is a slice of the other, so a queued message pays for one string.
func newID(now time.Time, domain string) (id, messageID string) {
	var tick int64
	for {
		last := lastTick.Load()
		if tick = max(now.UnixNano(), last+1); lastTick.CompareAndSwap(last, tick) {
			break
		}
	}
	var raw [16]byte
	binary.BigEndian.PutUint64(raw[:8], uint64(tick))
	binary.BigEndian.PutUint64(raw[8:], rand.Uint64())
	var text [26]byte
	idAlphabet.Encode(text[:], raw[:])
	messageID = "<" + string(text[:]) + "@" + domain + ">"
	return messageID[1 : 1+len(text)], messageID
}

// fingerprint sums up a request as it was before rendering, so that a repeat
// matches even after its template has been edited. Fingerprints are stored:
// what goes into one for an existing field must never change.
func fingerprint(req *Request, e *queue.Entry) int64 {
	hash := sha256.New()
	add := func(name string, value []byte) {
		if len(value) > 0 {
			hash.Write(binary.AppendUvarint([]byte(name+"\x00"), uint64(len(value))))
			hash.Write(value)
		}
	}
	add("to", []byte(e.To))
	add("cc", []byte(e.Cc))
	for _, recipient := range e.Recipients {
		add("recipient", []byte(recipient.Address))
	}
	add("reply_to", []byte(req.ReplyTo))
	add("content", []byte(req.Content))
	add("subject", []byte(req.Subject))
	add("locale", []byte(req.Locale))
	if req.Fixed {
		add("fixed", []byte{1})
	}
	if !req.SendAt.IsZero() {
		add("send_at", req.SendAt.UTC().AppendFormat(nil, time.RFC3339Nano))
	}
	for _, header := range setup.MergeHeaders(nil, req.Headers) {
		add("header", []byte(header.Name+":"+header.Value))
	}
	for _, a := range req.Attachments {
		add("attachment", []byte(a.Filename+"\x00"+a.ContentType+"\x00"+a.CID))
		add("file", a.Content)
	}
	if params, err := canonicalJSON(req.Params); err != nil {
		add("rendered", []byte(e.Subject+"\x00"+e.Mail.Body)) // params with no JSON form, such as functions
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
