package css

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"slices"
	"sync"
)

const (
	// maxCacheBytes bounds the size of a cache. entryBytes is the overhead of an entry, beside its text.
	maxCacheBytes = 8 << 20
	entryBytes    = 128
)

// Cache remembers what is derived from a skeleton, so that the cascade is worked out once for all its mails.
// The zero Cache is ready, and safe for concurrent use. A nil Cache remembers nothing.
//
// A param can reach a skeleton through a class, a style attribute or a sheet. So each entry is encrypted with
// its skeleton's SHA-256, which is not kept: only a page with the same skeleton can find or read the entry.
type Cache struct {
	mu      sync.RWMutex // guards the fields below
	entries map[digest][]byte
	bytes   int
}

type digest = [sha256.Size]byte

// Clear forgets everything.
func (c *Cache) Clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries = nil
	c.bytes = 0
}

// load decrypts an entry into the buffer's memory.
func (c *Cache) load(buffer []byte, key digest, label byte) (text []byte, found bool) {
	id := idOf(key, label)
	c.mu.RLock()
	sealed, found := c.entries[id]
	c.mu.RUnlock()
	return crypt(buffer, sealed, key, id), found
}

// store adds an entry. It makes room by dropping entries at random, so that a hit has no record of use to update.
func (c *Cache) store(text []byte, key digest, label byte) {
	id := idOf(key, label)
	sealed := crypt(nil, text, key, id)
	size := entryBytes + cap(sealed)
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, found := c.entries[id]; found || size > maxCacheBytes {
		return
	}
	for other, dropped := range c.entries {
		if c.bytes+size <= maxCacheBytes {
			break
		}
		delete(c.entries, other)
		c.bytes -= entryBytes + cap(dropped)
	}
	if c.entries == nil {
		c.entries = map[digest][]byte{}
	}
	c.entries[id] = sealed
	c.bytes += size
}

// idOf returns the name under which an entry is filed. It is a hash, so it does not give the key away.
func idOf(key digest, label byte) digest {
	var both [sha256.Size + 1]byte
	copy(both[:], key[:])
	both[sha256.Size] = label
	return sha256.Sum256(both[:])
}

// crypt encrypts or decrypts into the buffer's memory. The id is safe as the nonce, because one id is only ever
// used with one text.
func crypt(buffer, text []byte, key, id digest) []byte {
	if len(text) == 0 {
		return buffer[:0]
	}
	block, _ := aes.NewCipher(key[:]) // the key's size is right
	buffer = slices.Grow(buffer[:0], len(text))[:len(text)]
	cipher.NewCTR(block, id[:aes.BlockSize]).XORKeyStream(buffer, text)
	return buffer
}
