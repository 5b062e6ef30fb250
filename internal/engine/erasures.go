package engine

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"time"

	"github.com/mailpool/mailpool/internal/store"
)

// A batch's file still has a person whom the store has erased, perhaps in a row that was never queued.
// So each erasure leaves a note of its time, under a keyed hash of the address. These name the documents.
const (
	erasureSecret = "erasure/key"    // of these hashes, and of the digests of erased keys
	erasureLatest = "erasure/latest" // changes with every erasure, so that a batch need watch nothing else
	erasurePrefix = "erasure/of/"
)

// erasureNoteLife is far longer than a batch is likely to lie unfinished.
const erasureNoteLife = 90 * 24 * time.Hour

func keyedDigest(secret []byte, text string) string {
	mac := hmac.New(sha256.New, secret)
	mac.Write([]byte(text))
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil)[:18])
}

func erasureDigest(secret []byte, address string) string {
	return keyedDigest(secret, store.Fold(address))
}

// erasureTime is zero for a note that is missing or damaged.
func erasureTime(note []byte) time.Time {
	at, _ := time.Parse(time.RFC3339Nano, string(note))
	return at
}

func (e *Engine) noteErasure(ctx context.Context, secret []byte, address string) error {
	previous, err := e.store.Document(ctx, erasureLatest)
	if err != nil {
		return err
	}
	now := time.Now().UTC()
	// To prune reads every note, so only a day's first erasure does it.
	if erasureTime(previous).Format(time.DateOnly) != now.Format(time.DateOnly) {
		if err := e.pruneErasures(ctx); err != nil {
			return err
		}
	}
	note := []byte(now.Format(time.RFC3339Nano))
	if err := e.store.PutDocument(ctx, erasurePrefix+erasureDigest(secret, address), note); err != nil {
		return err
	}
	return e.store.PutDocument(ctx, erasureLatest, note)
}

func (e *Engine) pruneErasures(ctx context.Context) error {
	notes, err := e.store.DocumentsUnder(ctx, erasurePrefix)
	if err != nil {
		return err
	}
	for digest, note := range notes {
		if time.Since(erasureTime(note)) < erasureNoteLife {
			continue
		}
		if err := e.store.PutDocument(ctx, erasurePrefix+digest, nil); err != nil {
			return err
		}
	}
	return nil
}

// Erasures are the addresses that have been erased since some time, as of the last Refresh.
// They are for one goroutine. A nil value has no address.
type Erasures struct {
	documents store.Documents
	since     time.Time
	latest    string
	secret    []byte
	digests   map[string]bool
}

// ErasuresSince asks nothing of the store yet.
func (e *Engine) ErasuresSince(since time.Time) *Erasures {
	return &Erasures{documents: e.store, since: since}
}

// Refresh costs one small read, unless someone has been erased since the last.
func (x *Erasures) Refresh(ctx context.Context) error {
	latest, err := x.documents.Document(ctx, erasureLatest)
	if err != nil || string(latest) == x.latest {
		return err
	}
	x.secret, err = x.documents.Document(ctx, erasureSecret)
	if err != nil {
		return err
	}
	notes, err := x.documents.DocumentsUnder(ctx, erasurePrefix)
	if err != nil {
		return err
	}
	x.latest = string(latest)
	x.digests = map[string]bool{}
	for digest, note := range notes {
		if !erasureTime(note).Before(x.since) {
			x.digests[digest] = true
		}
	}
	return nil
}

// IsEmpty reports whether nobody has been erased.
func (x *Erasures) IsEmpty() bool { return x == nil || len(x.digests) == 0 }

// Has takes an address in its envelope form, in any letter case.
func (x *Erasures) Has(address string) bool {
	return !x.IsEmpty() && x.digests[erasureDigest(x.secret, address)]
}
