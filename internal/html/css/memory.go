package css

import "golang.org/x/net/html"

// memory holds a page's elements, tags and attributes, of which there are thousands. Reusing it saves about
// the time that a skeleton takes to make, so that a mail with a new structure is no slower for the cache.
type memory struct {
	elements   slab[element]
	tags       slab[tag]
	attributes slab[html.Attribute]
}

// reset ends the use of all that was taken.
func (m *memory) reset() {
	m.elements.reset()
	m.tags.reset()
	m.attributes.reset()
}

const (
	chunkLength = 2 * maxAttributes
	// maxKeptChunks keeps one huge page from pinning its memory.
	maxKeptChunks = 64
)

// A slab hands out zero values, which it allocates a chunk at a time.
type slab[T any] struct {
	chunks [][]T
	used   int // of the chunks
	spare  []T // of the last that is used
}

// room returns the next n values, without taking them.
func (s *slab[T]) room(n int) []T {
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
	values := s.room(n)
	s.spare = s.spare[n:]
	return values
}

func (s *slab[T]) reset() {
	for _, chunk := range s.chunks[:s.used] {
		clear(chunk)
	}
	s.used, s.spare = 0, nil
	if len(s.chunks) > maxKeptChunks {
		s.chunks = nil
	}
}
