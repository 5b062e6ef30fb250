package plaintext

import "hash/maphash"

// maxMemoEntries bounds a memo.
const maxMemoEntries = 512

// A memo has what was worked out from pieces of earlier mails. It knows them by a hash, and so keeps nobody's text.
type memo[V any] map[uint64]V

// seed is random and never leaves the process, so that nobody can write two pieces with one key.
var seed = maphash.MakeSeed()

func keyOf(piece []byte) uint64 { return maphash.Bytes(seed, piece) }

// put starts afresh when the memo is full.
func (m *memo[V]) put(key uint64, value V) {
	if *m == nil || len(*m) == maxMemoEntries {
		*m = memo[V]{}
	}
	(*m)[key] = value
}
