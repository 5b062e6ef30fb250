package freemarker

import (
	"math/bits"
	"slices"

	"github.com/mailpool/mailpool/freemarker/internal/javatext"
)

var sequenceBuiltins = map[string]builtin{
	"size": plain(func(c *call) value {
		return integer(to[collection](c.run, c.target, c.targetAt, "a sequence or a hash").size())
	}),
	"keys":   plain(func(c *call) value { return c.mapKeys(func(_ hash, key string) any { return key }) }),
	"values": plain(func(c *call) value { return c.mapKeys(hash.get) }),

	"sequence": plain(func(c *call) value { return c.sequence() }),
	"first":    streaming(plain(func(c *call) value { return c.index(c.sequence(), integer(0), c.targetAt, c.at) })),
	"last": plain(func(c *call) value {
		return c.index(c.target, integer(c.sequence().size()-1), c.targetAt, c.at)
	}),
	"min": plain(func(c *call) value { return extreme(c, -1) }),
	"max": plain(func(c *call) value { return extreme(c, 1) }),
	"reverse": plain(func(c *call) value {
		s := c.sequence()
		return appendItems(c.newList(s.size()), s, s.size()-1, s.size(), -1)
	}),
	"join":    taking(1, 3, joinItems),
	"chunk":   taking(1, 2, chunk),
	"sort":    plain(func(c *call) value { return sorted(c, nil) }),
	"sort_by": taking(1, 1, sortBy),

	"seq_contains":      streaming(taking(1, 1, func(c *call) value { return findItem(c, 1) >= 0 })),
	"seq_index_of":      streaming(taking(1, 2, func(c *call) value { return integer(findItem(c, 1)) })),
	"seq_last_index_of": taking(1, 2, func(c *call) value { return integer(findItem(c, -1)) }),
}

func (c *call) mapKeys(item func(h hash, key string) any) list {
	h := c.hash()
	l := c.newList(h.size())
	for _, key := range c.keys(h) {
		l = append(l, item(h, key))
	}
	return l
}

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
	s, separator, out := c.sequence(), c.insertedArg(0), splice{run: c.run}
	if c.engine.config.EscapeHTML && !is[numberRange](s) {
		for _, item := range c.items(s, c.at) {
			out.isHTML = out.isHTML || is[escaped](item)
		}
	}
	isEmpty := true
	for _, item := range c.items(s, c.at) {
		if item == nil {
			continue
		}
		if !isEmpty {
			out.add(out.piece(separator))
		}
		out.add(out.piece(operand{item, c.at}))
		isEmpty = false
	}
	if last := pick(isEmpty, 1, 2); c.has(last) {
		out.add(out.piece(c.insertedArg(last)))
	}
	return out.value()
}

func chunk(c *call) value {
	s, size := c.sequence(), c.intArg(0)
	if size < 1 {
		c.fail(c.args[0], "the size of a chunk must be at least 1")
	}
	var filler value
	if c.has(1) {
		filler = c.eval(c.args[1])
	}
	chunks := c.newList(s.size() / size)
	for from := 0; from < s.size(); from += size {
		count := min(size, s.size()-from)
		row := appendItems(c.newList(pick(filler != nil, size, count)), s, from, count, 1)
		for filler != nil && len(row) < size {
			row = append(row, filler)
		}
		chunks = append(chunks, row)
	}
	return chunks
}

func findItem(c *call, step int) int {
	s, wanted := c.sequence(), c.eval(c.args[0])
	from := 0
	if step < 0 {
		from = s.size() - 1
	}
	if c.has(1) {
		from = pick(step > 0, max(c.intArg(1), from), min(c.intArg(1), from))
	}
	for i := from; reaches(s, i); i += step {
		c.spend(1)
		if order, ok := c.compare(c.at, c.wrap(s.at(i), c.at), wanted); ok && order == 0 {
			return i
		}
	}
	return -1
}

func sortBy(c *call) value {
	path := c.arg(0)
	if isString(path) {
		path = list{path}
	}
	var keys []string
	for _, key := range c.items(to[sequence](c.run, path, c.args[0], "a string or a sequence of them"), c.args[0]) {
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
