package css

import "strings"

// element is a node of the page's tree, with what selectors need to know of it.
type element struct {
	name                   string
	tag                    *tag     // nil if the source leaves it out, as it may tbody
	parent, previous, last *element // last is the last child
	bits                   uint64   // the bits of its type, classes and id; see nameEntry
	classes                []string
	hasText                bool
	amongAll, amongType    position // see [element.findPositions]

	matches *matchList
	style   *style
}

// position is an element's place among its siblings, counted from 1 at each end.
type position struct{ fromStart, fromEnd int32 }

// addElement adds an element as the last child of parent, which is nil for the root.
func (p *page) addElement(parent *element, name string, startTag *tag) *element {
	elem := &p.arena.elements.take(1)[0]
	elem.name = name
	elem.parent = parent
	if parent != nil {
		elem.previous = parent.last
		parent.last = elem
	}
	elem.tag = startTag
	if startTag != nil && startTag.element == nil {
		startTag.element = elem
	}
	p.elements = append(p.elements, elem)
	return elem
}

// findPositions works out the positions of e and its siblings, unless that has been done.
func (e *element) findPositions() {
	if e.amongAll.fromEnd > 0 {
		return
	}
	last := e
	count := int32(0)
	ofType := map[string]int32{}
	if e.parent != nil {
		last = e.parent.last
	}
	for s := last; s != nil; s = s.previous {
		count++
		ofType[s.name]++
		s.amongAll.fromEnd = count
		s.amongType.fromEnd = ofType[s.name]
	}
	for s := last; s != nil; s = s.previous {
		s.amongAll.fromStart = count + 1 - s.amongAll.fromEnd
		s.amongType.fromStart = ofType[s.name] + 1 - s.amongType.fromEnd
	}
}

// nameEntry lists the elements that have one type, .class or #id.
type nameEntry struct {
	elements []*element
	bit      uint64 // stands for the name in a bit set; beyond 64 names, some share a bit
}

// classList is a class attribute, which is read once for all the elements that have it.
type classList struct {
	classes []string
	named   []*nameEntry // nil for a class that no selector has
}

func newClassList(attribute string, byName map[string]*nameEntry) classList {
	classes := strings.Fields(attribute)
	list := classList{classes, make([]*nameEntry, len(classes))}
	for i, class := range classes {
		list.named[i] = byName["."+class]
	}
	return list
}

// index finds the elements for each type, class and id that a selector names. It also sets the bits of those
// names in the elements and in the selectors.
func (p *page) index(selectors []*selector) map[string]*nameEntry {
	byName := map[string]*nameEntry{}
	for _, s := range selectors {
		for c := s.subject; c != nil; c = c.before {
			for _, name := range c.names {
				if byName[name] == nil {
					byName[name] = &nameEntry{bit: 1 << (len(byName) % 64)}
				}
				c.bits |= byName[name].bit
			}
		}
	}
	byList := map[string]classList{}
	for _, elem := range p.elements {
		add := func(n *nameEntry) {
			if !p.budget.spend(1) || n == nil {
				return
			}
			if len(n.elements) == 0 || n.elements[len(n.elements)-1] != elem { // a class may be given twice
				n.elements = append(n.elements, elem)
				elem.bits = elem.bits | n.bit
			}
		}
		add(byName[elem.name])
		if elem.tag == nil {
			continue
		}
		if id, ok := elem.tag.attribute("id"); ok {
			add(byName["#"+id])
		}
		if list, ok := elem.tag.attribute("class"); ok {
			known, ok := byList[list]
			if !ok {
				known = newClassList(list, byName)
				byList[list] = known
			}
			for _, n := range known.named {
				add(n)
			}
			elem.classes = known.classes
		}
	}
	return byName
}
