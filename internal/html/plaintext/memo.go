package plaintext

import "hash/maphash"

// maxMemoEntries bounds a memo.
const maxMemoEntries = 512

// A memo caches what was worked out from pieces of earlier mails. Its keys are hashes, so it keeps nobody's text.
type memo[V any] map[uint64]V

// seed is random and never leaves the process, so that nobody can write two pieces with one key.
var seed = maphash.MakeSeed()

func keyOf(piece []byte) uint64 { return maphash.Bytes(seed, piece) }

// put adds an entry. If the memo is full, it is emptied first.
func (m *memo[V]) put(key uint64, value V) {
	if *m == nil || len(*m) == maxMemoEntries {
		*m = memo[V]{}
	}
	(*m)[key] = value
}
