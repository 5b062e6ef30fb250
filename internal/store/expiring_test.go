package store

import (
	"testing"
	"time"
)

func TestOnlyAKeyWhoseTimeHasPassedIsExpired(t *testing.T) {
	now := time.Date(2027, 1, 31, 9, 0, 30, 0, time.UTC)
	after, before := ExpiredKeys(now)
	for key, want := range map[string]bool{
		ExpiringKey("k", now.Add(-2*time.Minute)): true,
		ExpiringKey("k", now.Add(time.Second)):    false,
		"expiringAndYetADigest":                   false,
	} {
		expired := key > after && key < before
		if expired != want {
			t.Errorf("%s has expired: %t, want %t", key, expired, want)
		}
	}
}
