// Package suppress decides who is not to be mailed, and records the reports that lead to that.
package suppress

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/mailpool/mailpool/internal/store"
)

// The reasons. Stores keep these values.
const (
	Bounced      = "bounced"
	Complained   = "complained"
	Unsubscribed = "unsubscribed"
	Manual       = "manual"
)

// keyName is the document with the key of a store's digests.
const keyName = "suppression/key"

// List is one store's suppressions. Addresses are in their envelope form, in any letter case.
type List struct {
	store store.Store
	key   atomic.Pointer[[]byte]
}

// New returns the suppressions in a store. It reads nothing yet.
func New(s store.Store) *List { return &List{store: s} }

// ownKey returns the key of the digests that this store makes.
func (l *List) ownKey(ctx context.Context) (string, error) {
	if l.key.Load() == nil {
		key, err := store.Constant(ctx, l.store, keyName, rand.Text())
		if err != nil {
			return "", err
		}
		l.key.Store(&key)
	}
	return string(*l.key.Load()), nil
}

// digester returns a keyed hash function, by which an address can be recognised without being kept.
func (l *List) digester(ctx context.Context) (func(text string) string, error) {
	key, err := l.ownKey(ctx)
	return func(text string) string { return digestUnder(key, text) }, err
}

func digestUnder(key, text string) string {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(store.Fold(text)))
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil)[:18])
}

// Check returns, for each address, why it may not be mailed, or "" if it may. list is the model's list, if it has one.
func (l *List) Check(ctx context.Context, addresses []string, list string) ([]string, error) {
	byAddress, err := l.covering(ctx, addresses...)
	why := make([]string, len(byAddress))
	for i, entries := range byAddress {
		at := slices.IndexFunc(entries, func(s store.Suppression) bool { return appliesTo(s, list) })
		if at >= 0 {
			why[i] = "the address is suppressed: " + describe(entries[at])
		}
	}
	return why, err
}

// appliesTo reports whether a suppression stops mail for a list or, if list is empty, mail that is for no list.
func appliesTo(s store.Suppression, list string) bool {
	if s.List != "" {
		return s.List == list
	}
	return list != "" || s.Reason == Bounced || s.Reason == Manual
}

func describe(s store.Suppression) string {
	what := map[string]string{
		Manual:       "added by an operator",
		Unsubscribed: "unsubscribed from " + cmp.Or(s.List, "every list"),
	}[s.Reason]
	text := cmp.Or(what, s.Reason) + " on " + s.Since.UTC().Format(time.DateOnly)
	if isPattern(s) {
		text += ", by the pattern " + s.Address
	}
	return text
}

// Has reports whether an address has a suppression with that reason and list.
func (l *List) Has(ctx context.Context, addr, reason, list string) (bool, error) {
	found, err := l.find(ctx, Query{Address: addr, Reason: reason, List: list})
	return len(withoutPatterns(found, addr)) > 0, err
}

// Erase replaces an address with its digest, so that someone who has been erased stays suppressed.
func (l *List) Erase(ctx context.Context, addr string) error {
	digest, err := l.digester(ctx)
	if err != nil {
		return err
	}
	return l.store.Anonymize(ctx, store.Fold(addr), store.DigestPrefix+digest(addr))
}

// storedAs returns the text under which to store an address that has these suppressions. Once an address has been
// erased, that is always its digest.
func storedAs(addr string, entries []store.Suppression) (_ string, erased bool) {
	for _, s := range entries {
		if !strings.Contains(s.Address, "@") {
			return s.Address, true
		}
	}
	return store.Fold(addr), false
}
