package css

import (
	"crypto/sha256"
	"strings"
	"sync"
	"unsafe"
)

// maxCachedPage keeps one huge mail from emptying the cache, or from pinning its buffers.
const maxCachedPage = 512 << 10

// Document is a page whose skeleton is made once, however its styles are then inlined. It is for one goroutine.
type Document struct {
	source string
	cache  *Cache
	work   *workspace // nil until it is needed
}

// These labels tell a skeleton's two entries in the cache apart.
const (
	labelInlined = 'i'
	labelPlan    = 'p'
)

// workspace holds a document's skeleton, its key in the cache, and buffers that the next document can reuse.
type workspace struct {
	skeleton
	key           digest
	entry, filled []byte
	arena         arena
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

// Open returns a page as a document. Close the document after use, so that the next one can reuse its memory.
func (c *Cache) Open(source string) *Document { return &Document{source: source, cache: c} }

// Close gives up the document's buffers.
func (d *Document) Close() {
	if d.work != nil && max(cap(d.work.entry), cap(d.work.filled)) <= 2*maxCachedPage {
		d.work.source = ""
		d.work.key = digest{}
		workspaces.Put(d.work)
	}
	d.work = nil
}

// Source returns the page as it was given.
func (d *Document) Source() string { return d.source }

// SetSource replaces the document's page. If the source is the same as before, the skeleton is kept.
func (d *Document) SetSource(source string) {
	if source != d.source {
		d.Close()
		d.source = source
	}
}

// Inline returns what the function [Inline] would. To spare a copy, the string may lie in the document's
// own memory: it is good only until the document is inlined again or closed.
func (d *Document) Inline() string {
	usesCache := d.findSkeleton()
	if usesCache && !d.work.hasSheet {
		return d.source
	}
	asBytes := func(inlined string) []byte { return append(d.work.entry[:0], inlined...) }
	inlined, ok := d.cachedEntry(labelInlined, forClients, asBytes)
	if !ok {
		return Inline(d.source)
	}
	d.work.filled = d.Fill(d.work.filled[:0], inlined, 0)
	return unsafe.String(unsafe.SliceData(d.work.filled), len(d.work.filled))
}

// Plan returns what derive makes of the document's skeleton, once [Flatten] has been applied to that. The cache
// remembers the plan, so derive must be the same for all of its documents. The bytes are good until the document
// is inlined or closed. It fails if the document does not use the cache, or the plan is empty.
func (d *Document) Plan(derive func(flatSkeleton string) []byte) (plan []byte, ok bool) {
	return d.cachedEntry(labelPlan, forDesktop, derive)
}

// Fill appends a part of a skeleton to out, with the page's own text in place of each [Placeholder]. before is
// the number of placeholders that precede the part in the skeleton.
func (d *Document) Fill(out, part []byte, before int) []byte { return d.work.fill(out, part, before) }

// findSkeleton makes the skeleton at its first call. It reports false for a page that does not use the cache.
func (d *Document) findSkeleton() bool {
	if d.work != nil {
		return true
	}
	if d.cache == nil || len(d.source) > maxCachedPage || strings.IndexByte(d.source, Placeholder) >= 0 {
		return false
	}
	d.work = workspaces.Get().(*workspace)
	d.work.read(d.source)
	d.work.key = sha256.Sum256(d.work.text)
	return true
}

// cachedEntry returns the skeleton's entry with a label. On a miss, it inlines the skeleton and derives the
// entry from the result.
//
// It fails for a skeleton that is past the limits. The page itself may still be within them, since they grow
// with its size.
func (d *Document) cachedEntry(label byte, adjust func(*sheet), derive func(string) []byte) (_ []byte, ok bool) {
	usesCache := d.findSkeleton()
	if !usesCache {
		return nil, false
	}
	work := d.work
	work.entry, ok = d.cache.load(work.entry, work.key, label)
	if !ok {
		inlined, withinLimits := work.arena.inline(string(work.text), adjust)
		work.arena.reset()
		if withinLimits {
			work.entry = derive(inlined)
		}
		d.cache.store(work.entry, work.key, label)
	}
	return work.entry, len(work.entry) > 0
}
