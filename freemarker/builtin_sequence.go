package freemarker

import (
	"math/bits"
	"slices"

	"github.com/mailpool/mailpool/freemarker/internal/javatext"
)

var sequenceBuiltins = map[string]builtin{
	"size": noArgs(func(c *call) value {
		return integer(mustBe[collection](c.run, c.target, c.targetAt, "a sequence or a hash").size())
	}),
	"keys":   noArgs(func(c *call) value { return c.mapKeys(func(_ hash, key string) any { return key }) }),
	"values": noArgs(func(c *call) value { return c.mapKeys(hash.get) }),

	"sequence": noArgs(func(c *call) value { return c.sequence() }),
	"first": allowingLazy(noArgs(func(c *call) value {
		return c.index(c.sequence(), integer(0), c.targetAt, c.at)
	})),
	"last": noArgs(func(c *call) value {
		return c.index(c.target, integer(c.sequence().size()-1), c.targetAt, c.at)
	}),
	"min": noArgs(func(c *call) value { return extreme(c, -1) }),
	"max": noArgs(func(c *call) value { return extreme(c, 1) }),
	"reverse": noArgs(func(c *call) value {
		s := c.sequence()
		return appendItems(c.newList(s.size()), s, s.size()-1, s.size(), -1)
	}),
	"join":    takingArgs(1, 3, joinItems),
	"chunk":   takingArgs(1, 2, chunk),
	"sort":    noArgs(func(c *call) value { return sorted(c, nil) }),
	"sort_by": takingArgs(1, 1, sortBy),

	"seq_contains":      allowingLazy(takingArgs(1, 1, func(c *call) value { return findItem(c, 1) >= 0 })),
	"seq_index_of":      allowingLazy(takingArgs(1, 2, func(c *call) value { return integer(findItem(c, 1)) })),
	"seq_last_index_of": takingArgs(1, 2, func(c *call) value { return integer(findItem(c, -1)) }),
}

// mapKeys returns a list with one item for each key of the target, which is a hash.
func (c *call) mapKeys(item func(h hash, key string) any) list {
	h := c.hash()
	l := c.newList(h.size())
	for _, key := range c.keys(h) {
		l = append(l, item(h, key))
	}
	return l
}

// extreme is ?min if direction is -1, and ?max if it is 1. It skips null items.
func extreme(c *call, direction int) (best value) {
	for _, item := range c.items(c.sequence(), c.at) {
		if item != nil && (best == nil || c.order(c.at, item, best) == direction) {
			best = item
		}
	}
	return best
}

// joinItems is ?join(separator, ifEmpty, afterLast). It skips null items.
func joinItems(c *call) value {
	items := c.sequence()
	separator := c.insertedArg(0)
	out := textBuilder{run: c.run}
	if c.engine.config.EscapeHTML && !is[numberRange](items) {
		for _, item := range c.items(items, c.at) {
			out.isHTML = out.isHTML || is[escaped](item)
		}
	}
	isEmpty := true
	for _, item := range c.items(items, c.at) {
		if item == nil {
			continue
		}
		if !isEmpty {
			out.add(out.piece(separator))
		}
		out.add(out.piece(operand{item, c.at}))
		isEmpty = false
	}
	last := pick(isEmpty, 1, 2)
	if c.hasArg(last) {
		out.add(out.piece(c.insertedArg(last)))
	}
	return out.value()
}

// chunk is ?chunk(size, filler).
func chunk(c *call) value {
	items := c.sequence()
	size := c.intArg(0)
	if size < 1 {
		c.fail(c.args[0], "the size of a chunk must be at least 1")
	}
	var filler value
	if c.hasArg(1) {
		filler = c.eval(c.args[1])
	}
	chunks := c.newList(items.size() / size)
	for from := 0; from < items.size(); from += size {
		count := min(size, items.size()-from)
		row := appendItems(c.newList(pick(filler != nil, size, count)), items, from, count, 1)
		for filler != nil && len(row) < size {
			row = append(row, filler)
		}
		chunks = append(chunks, row)
	}
	return chunks
}

// findItem returns the index of the first argument in the target, or -1. It searches backwards if step is -1.
func findItem(c *call, step int) int {
	items := c.sequence()
	wanted := c.eval(c.args[0])
	from := 0
	if step < 0 {
		from = items.size() - 1
	}
	if c.hasArg(1) {
		from = pick(step > 0, max(c.intArg(1), from), min(c.intArg(1), from))
	}
	for i := from; hasIndex(items, i); i += step {
		c.spend(1)
		order, ok := c.compare(c.at, c.wrap(items.at(i), c.at), wanted)
		if ok && order == 0 {
			return i
		}
	}
	return -1
}

// sortBy is ?sort_by, whose argument is a key or a sequence of nested keys.
func sortBy(c *call) value {
	path := c.arg(0)
	if isString(path) {
		path = list{path}
	}
	var keys []string
	for _, key := range c.items(mustBe[sequence](c.run, path, c.args[0], "a string or a sequence of them"), c.args[0]) {
		keys = append(keys, c.toString(key, c.args[0]))
	}
	return sorted(c, keys)
}

// sorted orders the target's items by what is at a path in each.
func sorted(c *call, path []string) value {
	type keyed struct{ key, item value }
	s := c.sequence()
	c.spendEach(s.size(), 2+bits.Len(uint(s.size()))/2)
	rows := make([]keyed, s.size())
	for i, item := range c.items(s, c.at) {
		rows[i] = keyed{c.sortKey(item, path), item}
		if describe(rows[i].key) != describe(rows[0].key) {
			c.check(c.at, incomparable(rows[0].key, rows[i].key))
		}
	}
	slices.SortStableFunc(rows, func(a, b keyed) int {
		order, _ := c.compare(c.at, a.key, b.key)
		if order != 0 && a.key == false {
			return -1
		}
		return order
	})
	result := c.newList(len(rows))
	for _, row := range rows {
		result = append(result, row.item)
	}
	return result
}

// sortKey returns the value by which an item is sorted.
func (c *call) sortKey(item value, path []string) value {
	for _, name := range path {
		h, ok := item.(hash)
		if !ok {
			c.fail(c.at, "cannot sort by %.60q, as an item is %s and not a hash", name, describe(item))
		}
		c.spend(1 + len(name)/bytesPerStep)
		item = c.wrap(h.get(name), c.at)
	}
	if s, ok := asString(item); ok {
		c.spend(4 + 2*len(s))
		return javatext.SortKey(s, c.locale.Language == "zh")
	}
	if !is[number](item) && !is[date](item) && !is[bool](item) {
		c.fail(c.at, "only strings, numbers, dates and booleans can be sorted, and one value is %s", describe(item))
	}
	return item
}
