package css

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// treeOf writes the page's elements, each with the tag that started it, or "" if the builder gives up.
func treeOf(source string, newBuilder func(*page) builder) string {
	p := newPage(source)
	b := newBuilder(p)
	if !p.scan(span{0, len(source)}, b) || !b.finish() {
		return ""
	}
	var write func(e *element) string
	write = func(e *element) string {
		if e == nil {
			return ""
		}
		hasText := e.hasText && e.name != "head" && e.parent != nil
		return fmt.Sprint(write(e.previous), e.name, slices.Index(p.tags, e.tag), hasText, "(", write(e.last), ")")
	}
	return write(p.elements[0])
}

func TestNestingAgreesWithTheParser(t *testing.T) {
	const tags = "html head body title meta p p a b span div center h1 h2 ul li table tbody thead tr td br hr o:p"
	names := strings.Fields(tags)
	random, built := rand.New(rand.NewPCG(1, 1)), 0
	var write func(name string, depth int) string
	write = func(name string, depth int) string {
		text := "<" + name + ">"
		for range random.IntN(depth + 1) {
			child := map[string]string{"table": "tr", "tr": "td", "ul": "li"}[name]
			if child == "" || random.IntN(8) == 0 {
				child = names[random.IntN(len(names))]
			}
			text += []string{"", "", "", " ", " ", "x"}[random.IntN(6)] + write(child, depth-1)
		}
		if kinds[name]&void != 0 || random.IntN(8) == 0 {
			return text
		}
		return text + "</" + name + ">"
	}
	for range 20_000 {
		doctype := []string{"", "<!doctype html>"}[random.IntN(2)]
		deep := write(names[random.IntN(len(names))], 3)
		shallow := write(names[random.IntN(len(names))], 1)
		source := doctype + deep + shallow
		got := treeOf(source, func(p *page) builder { return newSimpleBuilder(p) })
		if got == "" {
			continue
		}
		built++
		want := treeOf(source, func(p *page) builder { return newOutlineBuilder(p) })
		if got != want {
			t.Fatalf("%s\n got %s\nwant %s", source, got, want)
		}
	}
	if built < 2000 {
		t.Errorf("only %d pages nested", built)
	}
}
