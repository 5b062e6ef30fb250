package freemarker

import (
	"math"
	"strings"

	"github.com/mailpool/mailpool/freemarker/internal/javatext"
	"github.com/mailpool/mailpool/freemarker/internal/syntax"
)

// numberRange is a sequence of consecutive integers.
type numberRange struct {
	first, count, step int
	isInclusive        bool
	adapts             bool // as a slice, it stops at the end of what it slices
}

func (n numberRange) size() int        { return n.count }
func (n numberRange) at(index int) any { return integer(n.first + index*n.step) }

func (r *run) evalRange(e *syntax.Range) value {
	first := r.toInt(r.need(e.From), e.From)
	if e.To == nil {
		return numberRange{first: first, count: math.MaxInt32, step: 1, adapts: true}
	}
	n := numberRange{first: first, isInclusive: e.Op == syntax.Through, adapts: e.Op == syntax.Count}
	distance := r.toInt(r.need(e.To), e.To)
	if e.Op != syntax.Count {
		distance -= first
	}
	n.step = pick(distance < 0, -1, 1)
	n.count = distance*n.step + pick(n.isInclusive, 1, 0)
	return n
}

// index is target[key].
func (r *run) index(target, key value, targetAt, at syntax.Place) value {
	target = r.asData(target)
	if isString(key) {
		return r.wrap(to[hash](r, target, targetAt, "a hash").get(r.toString(key, at)), at)
	}
	switch key := key.(type) {
	case number:
		i := r.toInt(key, at)
		if s, ok := target.(sequence); ok {
			if !reaches(s, i) {
				return nil
			}
			return r.wrap(s.at(i), at)
		}
		if is[hash](target) {
			r.fail(at, "the keys of a hash are strings: add ?c to the number")
		}
		return r.substring(target, i, i+1, at)
	case numberRange:
		return r.slice(target, key, at)
	}
	r.mismatch(at, "a number, a range or a string in the brackets", key)
	return nil
}

func (r *run) slice(target value, n numberRange, at syntax.Place) value {
	if l, ok := target.(*lazy); ok {
		target = l.prefix(max(0, n.first+1, n.first+n.count*n.step))
	}
	if s, ok := target.(sequence); ok {
		n = r.fitRange(n, s.size(), at)
		if numbers, ok := s.(numberRange); ok {
			return numberRange{first: numbers.first + n.first*numbers.step, count: n.count, step: numbers.step * n.step}
		}
		return appendItems(r.newList(n.count), s, n.first, n.count, n.step)
	}
	n = r.fitRange(n, r.length(r.toText(target, at)), at)
	switch {
	case n.count == 0, n.step < 0 && n.count == 2 && n.isInclusive: // Java forgives s[1..0]
		return ""
	case n.step < 0 && n.count > 1:
		r.fail(at, "a string cannot be sliced backwards")
	}
	return r.substring(target, n.first, n.first+n.count, at)
}

// fitRange checks that a range lies within a length, or shortens one that adapts.
func (r *run) fitRange(n numberRange, length int, at syntax.Place) numberRange {
	if n.count == 0 {
		return n
	}
	if n.first < 0 || n.first > length || n.first == length && (!n.adapts || n.step < 0) {
		r.fail(at, "the range starts at %d, but the length is %d", n.first, length)
	}
	room := pick(n.step > 0, length-n.first, n.first+1)
	if n.count > room && !n.adapts {
		r.fail(at, "the range ends at %d, but the length is %d", n.first+(n.count-1)*n.step, length)
	}
	n.count = min(n.count, room)
	return n
}

func (r *run) length(s string) int {
	r.spend(len(s) / bytesPerStep)
	return javatext.Len(s)
}

func (r *run) substring(target value, from, to int, at syntax.Place) value {
	s := r.toText(target, at)
	if length := r.length(s); from < 0 || from > to || to > length {
		r.fail(at, "cannot take the characters from %d to %d of a string of %d", from, to, length)
	}
	return r.like(target, javatext.Slice(s, from, to))
}

// like returns text that was made from source, as escaped text if source is.
func (r *run) like(source value, text string) value {
	whole, isEscaped := source.(escaped)
	if !isEscaped {
		return text
	}
	// A piece may be data that has lost what Config.Enclose put around it, so it must count as data again.
	if r.engine.config.Enclose != nil && !strings.EqualFold(strings.TrimSpace(string(whole)), strings.TrimSpace(text)) {
		return escaped(text).unescape()
	}
	return escaped(text)
}
