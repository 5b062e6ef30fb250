package engine

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"time"

	"github.com/mailpool/mailpool/internal/store"
)

// A batch's file may still list a person whom the store has erased, perhaps in a row that was never queued.
// So each erasure stores a note of its time, under a keyed hash of the address. These are the documents' names.
const (
	erasureSecret = "erasure/key"    // the HMAC key for these hashes, and for the digests of erased keys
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

// erasureTime returns the time in a note, or zero if the note is missing or damaged.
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
	// Pruning reads every note, so only the first erasure of a day does it.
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

// Erasures is the set of addresses that have been erased since some time, as of the last Refresh.
// It is not safe for concurrent use. A nil *Erasures is empty.
type Erasures struct {
	documents store.Documents
	since     time.Time
	latest    string
	secret    []byte
	digests   map[string]bool
}

// ErasuresSince returns a set that is empty until its first Refresh.
func (e *Engine) ErasuresSince(since time.Time) *Erasures {
	return &Erasures{documents: e.store, since: since}
}

// Refresh brings the set up to date. That costs one small read, unless someone has been erased since the last call.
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

// Has reports whether an address has been erased. The address is in its envelope form, in any letter case.
func (x *Erasures) Has(address string) bool {
	return !x.IsEmpty() && x.digests[erasureDigest(x.secret, address)]
}
