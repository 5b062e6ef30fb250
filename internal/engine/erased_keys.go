package engine

import (
	"context"
	"time"

	"github.com/mailpool/mailpool/internal/store"
)

// A key such as "welcome:ada@example.com" must go with an erasure, and yet a repeated send must mail nobody.
// So an erasure leaves a digest in its place, and a send with such a key looks for both.

func erasedKey(secret []byte, key string) string {
	return store.DigestPrefix + keyedDigest(secret, key)
}

// findRepeats returns the earlier message of each draft that repeats a key which may hold an address.
//
// The store's own search for the key is not enough, since an erasure may come just before it. An erasure
// turns the key into its digest in one write, so a search for the key and then for the digest cannot miss both.
func (e *Engine) findRepeats(ctx context.Context, drafts []*Draft) (map[*Draft]*store.Entry, error) {
	var repeats map[*Draft]*store.Entry
	var unmatched []*Draft
	for _, d := range drafts {
		if !store.MayHoldAddress(d.Entry.Key) {
			continue
		}
		if repeats == nil {
			repeats = map[*Draft]*store.Entry{}
		}
		earlier, err := e.holderOfKey(ctx, d.Entry.Model, d.Entry.Key)
		if err != nil {
			return nil, err
		}
		// Only the store knows the retention of mail from an older format.
		if earlier == nil || earlier.Retention == 0 {
			unmatched = append(unmatched, d)
		} else {
			repeats[d] = earlier
		}
	}
	if len(unmatched) == 0 {
		return repeats, nil
	}

	secret, err := e.store.Document(ctx, erasureSecret)
	if secret == nil || err != nil { // without it, nobody has ever been erased
		return repeats, err
	}
	for _, d := range unmatched {
		repeats[d], err = e.holderOfKey(ctx, d.Entry.Model, erasedKey(secret, d.Entry.Key))
		if err != nil {
			return nil, err
		}
	}
	return repeats, nil
}

// holderOfKey returns the model's message with that key, or nil if there is none within its retention.
func (e *Engine) holderOfKey(ctx context.Context, model, key string) (*store.Entry, error) {
	f := store.Filter{Models: store.Only(model), Key: key}
	found, _, err := store.List(ctx, e.store, f, pageSize, time.Time{})
	for _, m := range found {
		if !m.State.Final() || m.Retention == 0 || time.Since(m.FinishedAt) < m.Retention {
			return m, nil
		}
	}
	return nil, err
}
