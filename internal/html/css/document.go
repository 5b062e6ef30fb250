package css

import (
	"crypto/sha256"
	"strings"
	"sync"
)

// maxCachedPage keeps one huge mail from emptying the cache, or from pinning its buffers.
const maxCachedPage = 512 << 10

// Document is a page whose skeleton is made once, however its styles are then inlined. It is for one goroutine.
type Document struct {
	source string
	cache  *Cache
	work   *work // nil until it is needed
}

// work is what a document needs to use the cache.
type work struct {
	skeleton
	key             digest
	inlined, filled []byte
	memory          memory
}

var spareWork = sync.Pool{New: func() any { return new(work) }}

// Open returns a page as a document. To close it saves the next one some memory.
func (c *Cache) Open(source string) *Document { return &Document{source: source, cache: c} }

// Close gives up the document's buffers.
func (d *Document) Close() {
	if d.work != nil && cap(d.work.filled) <= 2*maxCachedPage {
		d.work.source, d.work.key = "", digest{}
		spareWork.Put(d.work)
	}
	d.work = nil
}

// Source returns the page as it was given.
func (d *Document) Source() string { return d.source }

// Inline returns what the function [Inline] would.
func (d *Document) Inline() string {
	if d.findSkeleton() && !d.work.hasSheet {
		return d.source
	}
	inlined, ok := d.bySkeleton('i', forClients)
	if !ok {
		return Inline(d.source)
	}
	return string(inlined)
}

// Flatten inlines all that a desktop browser would apply, for a reader of style attributes alone.
// It reports whether it could. The bytes are good until the document is used again or closed.
func (d *Document) Flatten() (_ []byte, ok bool) {
	filled, ok := d.bySkeleton('f', forDesktop)
	if ok {
		return filled, true
	}
	flat, ok := inline(d.source, forDesktop)
	return []byte(flat), ok
}

// findSkeleton reports false for a page that does not use the cache.
func (d *Document) findSkeleton() bool {
	if d.work != nil {
		return true
	}
	if d.cache == nil || len(d.source) > maxCachedPage || strings.IndexByte(d.source, placeholder) >= 0 {
		return false
	}
	d.work = spareWork.Get().(*work)
	d.work.read(d.source)
	d.work.key = sha256.Sum256(d.work.text)
	return true
}

// bySkeleton fills in the inlined skeleton, which the cache has under a label for each adjust.
// It fails for a skeleton that is past the limits. The page may be within them, since they grow with its size.
func (d *Document) bySkeleton(label byte, adjust func(*sheet)) (_ []byte, ok bool) {
	if !d.findSkeleton() {
		return nil, false
	}
	w := d.work
	var found bool
	w.inlined, found = d.cache.load(w.inlined, w.key, label)
	if !found {
		inlined, ok := w.memory.inline(string(w.text), adjust)
		w.memory.reset()
		if ok {
			w.inlined = append(w.inlined, inlined...)
		}
		d.cache.store(w.inlined, w.key, label)
	}
	if len(w.inlined) == 0 {
		return nil, false
	}
	w.filled = w.fill(w.filled[:0], w.inlined)
	return w.filled, true
}
