package css

import "golang.org/x/net/html"

// arena holds a page's elements, tags and attributes, of which there are thousands. Reusing it saves about as
// much time as it takes to make a skeleton, so the cache does not slow down a mail that misses it.
type arena struct {
	elements   slab[element]
	tags       slab[tag]
	attributes slab[html.Attribute]
}

// reset frees all values for reuse. Nothing that was taken from the arena may be used afterwards.
func (a *arena) reset() {
	a.elements.reset()
	a.tags.reset()
	a.attributes.reset()
}

const (
	chunkLength = 2 * maxAttributes
	// maxKeptChunks keeps one huge page from pinning its memory.
	maxKeptChunks = 64
)

// A slab hands out zero values, which it allocates a chunk at a time.
type slab[T any] struct {
	chunks [][]T
	used   int // how many of the chunks are in use
	spare  []T // what is left of the last chunk in use
}

// peek returns the next n values, without taking them.
func (s *slab[T]) peek(n int) []T {
	if len(s.spare) < n {
		if s.used == len(s.chunks) {
			s.chunks = append(s.chunks, make([]T, chunkLength))
		}
		s.spare = s.chunks[s.used]
		s.used++
	}
	return s.spare[:n]
}

func (s *slab[T]) take(n int) []T {
	values := s.peek(n)
	s.spare = s.spare[n:]
	return values
}

func (s *slab[T]) reset() {
	for _, chunk := range s.chunks[:s.used] {
		clear(chunk)
	}
	s.used = 0
	s.spare = nil
	if len(s.chunks) > maxKeptChunks {
		s.chunks = nil
	}
}
