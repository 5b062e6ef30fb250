package store

import (
	"slices"
	"strings"

	"github.com/mailpool/mailpool/queue"
)

// Fold returns the one spelling under which an address is counted and found, which is lower case.
func Fold(address string) string { return strings.ToLower(address) }

// Addresses returns the recipients' addresses, folded and sorted, each once. An erased one is left out.
func Addresses(recipients []queue.Recipient) []string {
	addresses := make([]string, 0, len(recipients))
	for _, r := range recipients {
		if r.Address != "" {
			addresses = append(addresses, Fold(r.Address))
		}
	}
	slices.Sort(addresses)
	return slices.Compact(addresses)
}

// MayHoldAddress reports whether a key or a tag could have an address in it, in any spelling or as a URL has it.
func MayHoldAddress(label string) bool {
	return strings.Contains(label, "@") || strings.Contains(label, "%40")
}

// ErasedTags returns the tags that an erasure leaves.
func ErasedTags(tags []string) (left []string) {
	for _, tag := range tags {
		if !MayHoldAddress(tag) {
			left = append(left, tag)
		}
	}
	return left
}
