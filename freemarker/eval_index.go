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
	isInclusive        bool // it was written a..b, with its end included
	adapts             bool // as a slice, it stops at the end of what it slices
}

func (n numberRange) size() int        { return n.count }
func (n numberRange) at(index int) any { return integer(n.first + index*n.step) }

func (r *run) evalRange(expr *syntax.Range) value {
	first := r.toInt(r.evalRequired(expr.From), expr.From)
	if expr.To == nil {
		return numberRange{first: first, count: math.MaxInt32, step: 1, adapts: true}
	}
	span := numberRange{first: first, isInclusive: expr.Op == syntax.Through, adapts: expr.Op == syntax.Count}
	distance := r.toInt(r.evalRequired(expr.To), expr.To)
	if expr.Op != syntax.Count {
		distance -= first
	}
	span.step = pick(distance < 0, -1, 1)
	span.count = distance*span.step + pick(span.isInclusive, 1, 0)
	return span
}

// index is target[key].
func (r *run) index(target, key value, targetAt, at syntax.Place) value {
	target = r.asData(target)
	if isString(key) {
		return r.wrap(mustBe[hash](r, target, targetAt, "a hash").get(r.toString(key, at)), at)
	}
	switch key := key.(type) {
	case number:
		i := r.toInt(key, at)
		if s, ok := target.(sequence); ok {
			if !hasIndex(s, i) {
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
	r.failType(at, "a number, a range or a string in the brackets", key)
	return nil
}

// slice is target[range], of a sequence or a string.
func (r *run) slice(target value, span numberRange, at syntax.Place) value {
	if l, ok := target.(*lazySequence); ok {
		target = l.prefix(max(0, span.first+1, span.first+span.count*span.step))
	}
	if s, ok := target.(sequence); ok {
		span = r.fitRange(span, s.size(), at)
		if numbers, ok := s.(numberRange); ok {
			return numberRange{
				first: numbers.first + span.first*numbers.step,
				count: span.count,
				step:  numbers.step * span.step,
			}
		}
		return appendItems(r.newList(span.count), s, span.first, span.count, span.step)
	}
	span = r.fitRange(span, r.length(r.toText(target, at)), at)
	switch {
	case span.count == 0, span.step < 0 && span.count == 2 && span.isInclusive: // Java allows s[1..0]
		return ""
	case span.step < 0 && span.count > 1:
		r.fail(at, "a string cannot be sliced backwards")
	}
	return r.substring(target, span.first, span.first+span.count, at)
}

// fitRange checks that a range lies within a length, or shortens one that adapts.
func (r *run) fitRange(span numberRange, length int, at syntax.Place) numberRange {
	if span.count == 0 {
		return span
	}
	mayStartAtEnd := span.adapts && span.step >= 0
	if span.first < 0 || span.first > length || span.first == length && !mayStartAtEnd {
		r.fail(at, "the range starts at %d, but the length is %d", span.first, length)
	}
	room := pick(span.step > 0, length-span.first, span.first+1)
	if span.count > room && !span.adapts {
		r.fail(at, "the range ends at %d, but the length is %d", span.first+(span.count-1)*span.step, length)
	}
	span.count = min(span.count, room)
	return span
}

// length returns the length of a string as Java counts it, in UTF-16 units.
func (r *run) length(s string) int {
	r.spend(len(s) / bytesPerStep)
	return javatext.Len(s)
}

func (r *run) substring(target value, from, to int, at syntax.Place) value {
	s := r.toText(target, at)
	length := r.length(s)
	if from < 0 || from > to || to > length {
		r.fail(at, "cannot take the characters from %d to %d of a string of %d", from, to, length)
	}
	return r.escapedLike(target, javatext.Slice(s, from, to))
}

// escapedLike returns text that was derived from source. If source counts as escaped, so does the result.
func (r *run) escapedLike(source value, text string) value {
	whole, isEscaped := source.(escaped)
	if !isEscaped {
		return text
	}
	// A piece may be data that has lost what Config.Enclose put around it, so it must count as data again.
	if r.engine.config.Enclose != nil &&
		!strings.EqualFold(strings.TrimSpace(string(whole)), strings.TrimSpace(text)) {
		return escaped(text).unescape()
	}
	return escaped(text)
}
