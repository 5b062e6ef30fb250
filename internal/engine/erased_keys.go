package engine

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"slices"
	"time"

	"github.com/mailpool/mailpool/internal/store"
)

// A key such as "welcome:ada@example.com" must go with an erasure, and yet a repeated send must mail nobody.
// So an erasure leaves a digest in its place, and a send with such a key looks for that digest first.

// keySecretName is the document with the secret of those digests. It exists once a key has been erased.
const keySecretName = "erasure/key"

func erasedKey(secret []byte, key string) string {
	mac := hmac.New(sha256.New, secret)
	mac.Write([]byte(key))
	return store.DigestPrefix + base64.RawURLEncoding.EncodeToString(mac.Sum(nil)[:18])
}

// hideKey replaces an entry's key by its digest, if it may hold an address.
func (x *erasure) hideKey(ctx context.Context, m *store.Entry) (err error) {
	if !store.MayHoldAddress(m.Key) {
		return nil
	}
	if x.secret == nil {
		x.secret, err = store.Constant(ctx, x.engine.store, keySecretName, rand.Text())
		if err != nil {
			return err
		}
	}
	m.Key = erasedKey(x.secret, m.Key)
	return nil
}

// matchErasedKeys gives each draft that repeats an erased message the key under which the store now has that.
func (e *Engine) matchErasedKeys(ctx context.Context, drafts []*Draft) error {
	mayBeErased := func(d *Draft) bool { return store.MayHoldAddress(d.Entry.Key) }
	if !slices.ContainsFunc(drafts, mayBeErased) {
		return nil
	}
	secret, err := e.store.Document(ctx, keySecretName)
	if secret == nil || err != nil {
		return err
	}
	holdsItsKey := func(m *store.Entry) bool { return m.Retention == 0 || time.Since(m.FinishedAt) < m.Retention }
	for _, d := range drafts {
		if !mayBeErased(d) {
			continue
		}
		f := store.Filter{Models: []string{d.Entry.Model}, Key: erasedKey(secret, d.Entry.Key)}
		for stretch, err := range store.Walk(ctx, e.store, f, pageSize) {
			if err != nil {
				return err
			}
			if len(stretch.IDs) == 0 {
				continue
			}
			earlier, err := e.store.Entries(ctx, stretch.IDs)
			if err != nil {
				return err
			}
			if slices.ContainsFunc(earlier, holdsItsKey) {
				d.Entry.Key = f.Key
			}
		}
	}
	return nil
}
