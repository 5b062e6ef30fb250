package css

import "strings"

type element struct {
	name                   string
	tag                    *tag // nil if the source leaves it out, as it may tbody
	parent, previous, last *element
	bits                   uint64 // of its names
	classes                []string
	hasText                bool
	amongAll, amongType    position // see [element.place]

	matches *matches
	style   *style
}

// position is an element's among its siblings, from 1.
type position struct{ fromStart, fromEnd int32 }

// addElement makes the last child of parent, which is nil for the root.
func (p *page) addElement(parent *element, name string, t *tag) *element {
	e := &p.memory.elements.take(1)[0]
	e.name, e.parent = name, parent
	if parent != nil {
		e.previous, parent.last = parent.last, e
	}
	e.tag = t
	if t != nil && t.element == nil {
		t.element = e
	}
	p.elements = append(p.elements, e)
	return e
}

// place works out the positions of e and its siblings, when first asked.
func (e *element) place() {
	if e.amongAll.fromEnd > 0 {
		return
	}
	last, count, ofType := e, int32(0), map[string]int32{}
	if e.parent != nil {
		last = e.parent.last
	}
	for s := last; s != nil; s = s.previous {
		count++
		ofType[s.name]++
		s.amongAll.fromEnd, s.amongType.fromEnd = count, ofType[s.name]
	}
	for s := last; s != nil; s = s.previous {
		s.amongAll.fromStart, s.amongType.fromStart = count+1-s.amongAll.fromEnd, ofType[s.name]+1-s.amongType.fromEnd
	}
}

// named is the elements of one type, .class or #id.
type named struct {
	elements []*element
	bit      uint64 // other names share it if there are many
}

// classList is a class attribute, which is read once for all the elements that have it.
type classList struct {
	classes []string
	named   []*named // nil for a class that no selector has
}

func newClassList(attribute string, byName map[string]*named) classList {
	classes := strings.Fields(attribute)
	list := classList{classes, make([]*named, len(classes))}
	for i, class := range classes {
		list.named[i] = byName["."+class]
	}
	return list
}

// index finds the elements for each name that a selector has, and gives both their bits.
func (p *page) index(selectors []*selector) map[string]*named {
	byName := map[string]*named{}
	for _, s := range selectors {
		for c := s.subject; c != nil; c = c.before {
			for _, name := range c.names {
				if byName[name] == nil {
					byName[name] = &named{bit: 1 << (len(byName) % 64)}
				}
				c.bits |= byName[name].bit
			}
		}
	}
	byList := map[string]classList{}
	for _, e := range p.elements {
		add := func(n *named) {
			if p.budget.spend(1) && n != nil && (len(n.elements) == 0 || n.elements[len(n.elements)-1] != e) {
				n.elements, e.bits = append(n.elements, e), e.bits|n.bit
			}
		}
		add(byName[e.name])
		if e.tag == nil {
			continue
		}
		if id, ok := e.tag.attribute("id"); ok {
			add(byName["#"+id])
		}
		if list, ok := e.tag.attribute("class"); ok {
			known, ok := byList[list]
			if !ok {
				known = newClassList(list, byName)
				byList[list] = known
			}
			for _, n := range known.named {
				add(n)
			}
			e.classes = known.classes
		}
	}
	return byName
}
