package memory

import (
	"iter"
	"slices"
	"sort"
)

// chunkSize bounds how much of an index one change moves.
const chunkSize = 256

// index keeps records in order, in eight bytes each. It is a list of sorted
// chunks and not a tree because mail nearly always joins at the end, which
// here takes one comparison.
type index struct {
	compare func(a, b *record) int // no two records compare equal
	chunks  [][]*record            // none is empty
	len     int
}

// first returns the least record, or nil.
func (x *index) first() *record {
	if x.len == 0 {
		return nil
	}
	return x.chunks[0][0]
}

// seek returns the chunk and the offset of the first record for which reached is true, or (len(x.chunks), 0). reached
// must be true of all later records too.
func (x *index) seek(reached func(*record) bool) (c, i int) {
	c = sort.Search(len(x.chunks), func(c int) bool { return reached(x.chunks[c][len(x.chunks[c])-1]) })
	if c < len(x.chunks) {
		i = sort.Search(len(x.chunks[c]), func(i int) bool { return reached(x.chunks[c][i]) })
	}
	return c, i
}

func (x *index) position(rec *record) (c, i int) {
	// Mail mostly leaves from the front, where a scan is quicker than following pointers.
	offset := slices.Index(x.chunks[0], rec)
	if offset >= 0 {
		return 0, offset
	}
	return x.seek(func(other *record) bool { return x.compare(other, rec) >= 0 })
}

func (x *index) insert(rec *record) {
	x.len++
	if len(x.chunks) == 0 {
		x.chunks = append(x.chunks, []*record{rec})
		return
	}
	last := &x.chunks[len(x.chunks)-1]
	if x.compare((*last)[len(*last)-1], rec) <= 0 {
		if len(*last) < chunkSize {
			*last = append(*last, rec)
		} else {
			x.chunks = append(x.chunks, newChunk(rec))
		}
		return
	}
	c, i := x.position(rec)
	chunk := x.chunks[c]
	if len(chunk) == chunkSize {
		const half = chunkSize / 2
		x.chunks = slices.Insert(x.chunks, c+1, newChunk(chunk[half:]...))
		x.chunks[c] = slices.Delete(chunk, half, chunkSize)
		if i > half {
			c, i = c+1, i-half
		}
	}
	x.chunks[c] = slices.Insert(x.chunks[c], i, rec)
}

func newChunk(records ...*record) []*record {
	return append(make([]*record, 0, chunkSize), records...)
}

// remove takes out a record that is in the index, and still sorts as it did.
func (x *index) remove(r *record) {
	x.len--
	c, i := x.position(r)
	chunk := x.chunks[c]
	if c == 0 && i < len(chunk)/2 { // close the gap from the nearer end
		copy(chunk[1:], chunk[:i])
		chunk[0] = nil
		x.chunks[c] = chunk[1:]
	} else {
		x.chunks[c] = slices.Delete(chunk, i, i+1)
	}
	if len(x.chunks[c]) == 0 {
		x.chunks = slices.Delete(x.chunks, c, c+1)
		return
	}
	x.mergeIfSparse(c, c+1)
	x.mergeIfSparse(c-1, c)
}

// mergeIfSparse keeps a few long-lived records from holding a chunk each.
func (x *index) mergeIfSparse(left, right int) {
	if left >= 0 && right < len(x.chunks) && len(x.chunks[left])+len(x.chunks[right]) <= chunkSize/2 {
		x.chunks[left] = append(x.chunks[left], x.chunks[right]...)
		x.chunks = slices.Delete(x.chunks, right, right+1)
	}
}

// ascend yields every record, least first.
func (x *index) ascend() iter.Seq[*record] {
	return func(yield func(*record) bool) {
		for _, chunk := range x.chunks {
			for _, r := range chunk {
				if !yield(r) {
					return
				}
			}
		}
	}
}

// descend yields the records before a position, greatest first.
func (x *index) descend(c, i int) iter.Seq[*record] {
	return func(yield func(*record) bool) {
		for c > 0 || i > 0 {
			if i == 0 {
				c--
				i = len(x.chunks[c])
			}
			i--
			if !yield(x.chunks[c][i]) {
				return
			}
		}
	}
}
