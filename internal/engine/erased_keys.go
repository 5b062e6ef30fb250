package engine

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/mailpool/mailpool/internal/store"
)

// A key such as "welcome:ada@example.com" must go with an erasure, and yet a repeated send must mail nobody.
// So an erasure leaves a digest in its place, and a send with such a key looks for both.

// erasedKey returns the digest that replaces an erased key.
func erasedKey(secret []byte, key string) string {
	return store.DigestPrefix + keyedDigest(secret, key)
}

// findRepeats returns the earlier message of each draft that repeats a key which may hold an address.
//
// The store's own search for the key is not enough, since an erasure may come just before it. An erasure
// turns the key into its digest in one write, so a search for the key and then for the digest cannot miss both.
func (e *Engine) findRepeats(ctx context.Context, drafts []*Draft) (map[*Draft]*store.Entry, error) {
	var keyed []*Draft
	for _, draft := range drafts {
		if store.MayHoldAddress(draft.Entry.Key) {
			keyed = append(keyed, draft)
		}
	}
	if len(keyed) == 0 {
		return nil, nil
	}
	repeats, err := e.keyHolders(ctx, keyed, func(key string) string { return key })
	if err != nil {
		return nil, err
	}
	// Mail from an older format has no Retention. Only the store knows whether its key still holds.
	maps.DeleteFunc(repeats, func(_ *Draft, earlier *store.Entry) bool { return earlier.Retention == 0 })
	unmatched := slices.DeleteFunc(keyed, func(draft *Draft) bool { return repeats[draft] != nil })
	if len(unmatched) == 0 {
		return repeats, nil
	}

	secret, err := e.store.Document(ctx, erasureSecret)
	if secret == nil || err != nil { // without the secret, nobody has ever been erased
		return repeats, err
	}
	erased, err := e.keyHolders(ctx, unmatched, func(key string) string { return erasedKey(secret, key) })
	maps.Copy(repeats, erased)
	return repeats, err
}

// keyHolders returns, for each draft that has one, the message within its retention that is filed under its key.
func (e *Engine) keyHolders(
	ctx context.Context, drafts []*Draft, filedAs func(key string) string,
) (map[*Draft]*store.Entry, error) {
	byModelAndKey := map[string]map[string][]*Draft{}
	for _, draft := range drafts {
		model := draft.Entry.Model
		key := filedAs(draft.Entry.Key)
		if byModelAndKey[model] == nil {
			byModelAndKey[model] = map[string][]*Draft{}
		}
		byModelAndKey[model][key] = append(byModelAndKey[model][key], draft)
	}
	holders := map[*Draft]*store.Entry{}
	for model, byKey := range byModelAndKey {
		found, err := e.store.WithKeys(ctx, model, slices.Collect(maps.Keys(byKey)))
		if err != nil {
			return nil, err
		}
		for _, entry := range found {
			if entry.State.Final() && entry.Retention != 0 && time.Since(entry.FinishedAt) >= entry.Retention {
				continue
			}
			for _, draft := range byKey[entry.Key] {
				holders[draft] = entry
			}
		}
	}
	return holders, nil
}
