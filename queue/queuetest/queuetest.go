// Package queuetest is the conformance suite for a [queue.Store].
//
//	func TestConformance(t *testing.T) {
//		queuetest.Run(t, queuetest.Config{
//			Address: func(t *testing.T) string { return "mystore:" + t.TempDir() },
//		})
//	}
//
// A store that is a [queue.Durable] is also closed and reopened, and opened
// twice at once. Times need only be kept to the microsecond.
package queuetest

import (
	"testing"
	"time"
)

// Config says how to reach a store, and what to allow it. With no allowances
// a store must be prompt and exact.
type Config struct {
	// Address returns the address of a new, empty store, for [queue.Open].
	Address func(t *testing.T) string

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
	}
	checks = append(checks, optionalChecks(t, config)...)
	for _, c := range checks {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			c.run(open(t, config, config.Address(t)))
		})
	}
}

// optionalChecks returns the checks of the further interfaces that the store has.
func optionalChecks(t *testing.T, config Config) (checks []check) {
	s := open(t, config, config.Address(t))
	defer s.close()
	for _, part := range []struct {
		has    bool
		checks []check
	}{
		{s.store.Durable != nil, durableChecks},
		{s.store.Bulk != nil, bulkChecks},
		{s.store.Retries != nil, retriesChecks},
		{s.store.Documents != nil, documentsChecks},
		{s.store.Shared != nil, sharedChecks},
		{s.store.Search != nil, searchChecks},
		{s.store.Editor != nil, editorChecks},
		{s.store.Counter != nil, counterChecks},
		{s.store.Events != nil, eventsChecks},
		{s.store.Suppressions != nil, suppressionsChecks},
	} {
		if part.has {
			checks = append(checks, part.checks...)
		}
	}
	return checks
}
