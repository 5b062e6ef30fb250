package freemarker

import "github.com/mailpool/mailpool/freemarker/internal/syntax"

// operand is a value that may be joined to others, and where it came from.
type operand struct {
	value value
	at    syntax.Place
}

func (r *run) operand(expr syntax.Expr) operand { return operand{r.evalRequired(expr), expr} }

// add is the + operator.
func (r *run) add(at syntax.Place, left, right operand) value {
	switch {
	case is[number](left.value) && is[number](right.value):
		return r.calculate(at, syntax.Plus, left.value.(number), right.value.(number))
	case is[emptyValue](left.value) && is[emptyValue](right.value):
		return left.value
	case is[sequence](left.value) && is[sequence](right.value):
		return r.concatSequences(left.value.(sequence), right.value.(sequence))
	case is[hash](left.value) && is[hash](right.value):
		merged := new(object)
		r.merge(merged, left.value.(hash))
		r.merge(merged, right.value.(hash))
		return merged
	}
	return r.concat(left, right)
}

// concat joins two values as text. The result is markup, or escaped, if either of them is.
func (r *run) concat(left, right operand) value {
	switch {
	case is[markupText](left.value) || is[markupText](right.value):
		return r.concatMarkup(left, right)
	case is[escaped](left.value) || is[escaped](right.value):
		return escaped(r.join(r.html(left), r.html(right)))
	case is[authored](left.value) || is[authored](right.value):
		sum := textBuilder{run: r}
		sum.add(sum.piece(left))
		sum.add(sum.piece(right))
		return sum.value()
	}
	return r.join(r.toText(left.value, left.at), r.toText(right.value, right.at))
}

func (r *run) join(a, b string) string {
	r.reserve(len(a) + len(b))
	return a + b
}

func (r *run) concatMarkup(left, right operand) markupText {
	// The format is that of the left side, unless only the right cannot be converted.
	leader, ok := left.value.(markupText)
	other, isMarkup := right.value.(markupText)
	if !ok || isMarkup && other.unescaped == nil {
		leader = other
	}
	x := r.operandAsMarkup(left, leader.format)
	y := r.operandAsMarkup(right, leader.format)
	sum := markupText{format: leader.format, text: r.join(x.text, y.text)}
	if x.unescaped != nil && y.unescaped != nil {
		sum.unescaped = new(r.join(*x.unescaped, *y.unescaped))
	}
	return sum
}

// growingList is the result of adding sequences. Several of them may share one array, and the longest of those
// is extended in place. That keeps xs += [x] in a loop linear.
type growingList struct {
	list
	longest *int // the size of the longest list that shares the array
}

func (r *run) concatSequences(left, right sequence) sequence {
	sum, ok := left.(growingList)
	if !ok || *sum.longest != sum.size() {
		sum = growingList{appendItems(r.newList(left.size()), left, 0, left.size(), 1), new(int)}
	}
	r.spendEach(right.size(), 4)
	sum.list = appendItems(sum.list, right, 0, right.size(), 1)
	*sum.longest = sum.size()
	return sum
}

func (r *run) merge(into *object, from hash) {
	for _, key := range r.keys(from) {
		r.spend(len(key) / bytesPerStep)
		into.set(key, from.get(key))
	}
}
