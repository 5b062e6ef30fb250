// Package storetest is the conformance suite, which every store passes. One that
// is [store.Shared] is also closed and reopened, and opened several times at
// once. Times need only be kept to the microsecond.
package storetest

import (
	"slices"
	"testing"
	"time"
)

// Config says how to reach a store, and what to allow it. With no allowances
// a store must be prompt and exact.
type Config struct {
	// Address returns the address of a new, empty store, for [store.Open].
	Address func(t *testing.T) string

	// Shared says that the store must be a [store.Shared].
	Shared bool
	// Lag allows Claim to return nil for an entry that is due, provided that
	// Ready follows. It is how long that usually takes, and so how long the
	// suite watches before it believes that there is nothing to claim.
	Lag time.Duration
	// RoughOrder allows entries that are due to be claimed in any order.
	RoughOrder bool
	// ApproximateBounds allows Limits.Entries and Limits.Bytes to be overshot,
	// and freed room to be noticed late. Add must still refuse in the end.
	ApproximateBounds bool
}

type check struct {
	name string
	run  func(*subject)
}

// Run checks a store, in parallel subtests that each have a store of their own.
func Run(t *testing.T, config Config) {
	checks := []check{
		{"KeepsEveryField", keepsEveryField},
		{"SharesNoMemory", sharesNoMemory},
		{"Keys", keys},
		{"RivalKeys", rivalKeys},
		{"EntryBound", entryBound},
		{"RivalsForRoom", rivalsForRoom},
		{"ByteBound", byteBound},
		{"SharedAttachment", sharedAttachment},
		{"PerRecipient", perRecipient},
		{"PerRecipientSlides", perRecipientSlides},
		{"ClaimOrder", claimOrder},
		{"ReadyOnAdd", readyOnAdd},
		{"ClaimIsExclusive", claimIsExclusive},
		{"Schedule", schedule},
		{"Retry", retry},
		{"Cancel", cancel},
		{"UpdateBatch", updateBatch},
		{"RivalUpdates", rivalUpdates},
		{"Erasure", erasure},
		{"Workers", workers},
		{"Find", find},
		{"Count", count},
		{"Expiry", expiry},
		{"ExpiryInBatches", expiryInBatches},
		{"Retention", retention},
		{"KeyEndsWithItsRetention", keyEndsWithItsRetention},
	}
	checks = slices.Concat(checks, manyChecks, progressChecks, retriesChecks, documentsChecks, searchChecks,
		editorChecks, counterChecks, eventsChecks, suppressionsChecks, keepChecks, replaceChecks)
	if config.Shared {
		checks = slices.Concat(checks, sharedChecks, memberChecks)
	}
	for _, c := range checks {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			c.run(open(t, config, config.Address(t)))
		})
	}
}
