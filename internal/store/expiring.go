package store

import "time"

// Most keys of reports are kept for ever. Keys that come with every mail would fill a store, so they start with the
// minute at which they expire, and all the expired ones form one range. The prefix and the time have only letters and
// digits, which every collation sorts alike.
const (
	expiringPrefix = "expiring"
	expiringLayout = "200601021504"
)

// KeySweepInterval is how often a store that takes reports drops the keys that have expired.
const KeySweepInterval = time.Minute

// ExpiringKey returns a key for a [Report], which the store may forget after a time. That time is part of the key.
func ExpiringKey(key string, expires time.Time) string {
	return expiringPrefix + expires.Add(time.Minute).UTC().Format(expiringLayout) + key
}

// ExpiredKeys returns the bounds between which all keys have expired.
func ExpiredKeys(now time.Time) (after, before string) {
	return expiringPrefix + "2000", expiringPrefix + now.UTC().Format(expiringLayout)
}
