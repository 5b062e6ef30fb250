package css

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
)

// The property test of the cache is in package plaintext, where it covers the text part too.

func inlineWith(c *Cache, page string) string {
	document := c.Open(page)
	defer document.Close()
	return strings.Clone(document.Inline())
}

func TestMailsFromOneTemplateShareAnEntry(t *testing.T) {
	const template = `<title>§</title>
		<style>p{top:0} a[href^="tel"],a[x-apple-data-detectors],.w-\[1\]{top:1px}</style>
		<!-- § --><p title='§'>§ <a href="https://example.com/§"><img alt=§></a>
		<!--[if mso]><v:roundrect href="https://example.com/§"><center>§</center></v:roundrect><![endif]-->`
	var c Cache
	for _, param := range []string{"Ada", "张三", "R&amp;D"} {
		page := strings.ReplaceAll(template, "§", param)
		got, want := inlineWith(&c, page), Inline(page)
		if got != want {
			t.Errorf("got\n%s\nwant\n%s", got, want)
		}
	}
	if len(c.entries) != 1 {
		t.Errorf("%d entries", len(c.entries))
	}
}

func TestACacheHoldsNoParam(t *testing.T) {
	var c Cache
	inlineWith(&c, `<style>p{font-family:Lovelace}</style><p class=Lovelace style="top:Lovelace">Lovelace`)
	if len(c.entries) != 1 {
		t.Fatalf("%d entries", len(c.entries))
	}
	for id, sealed := range c.entries {
		openedByID := crypt(nil, sealed, id, id)
		if bytes.Contains(sealed, []byte("Lovelace")) || bytes.Contains(openedByID, []byte("Lovelace")) {
			t.Errorf("%q can be read", sealed)
		}
	}
}

func TestACacheIsBounded(t *testing.T) {
	var c Cache
	var workers sync.WaitGroup
	for range 4 {
		workers.Go(func() {
			for i := range 40 {
				page := fmt.Sprintf("<style>p{top:%d}</style><p>%s", i, strings.Repeat(" ", maxCacheBytes/32))
				if inlineWith(&c, page) != Inline(page) {
					t.Errorf("page %d differs", i)
				}
			}
		})
	}
	workers.Wait()
	held := 0
	for _, sealed := range c.entries {
		held += entryBytes + cap(sealed)
	}
	if held != c.bytes || held > maxCacheBytes || held < maxCacheBytes/2 {
		t.Errorf("%d bytes are held, and %d counted", held, c.bytes)
	}
	c.Clear()
	if len(c.entries) > 0 || c.bytes > 0 {
		t.Error("not cleared")
	}
}

func TestAPagePastTheLimitsIsTheSameWithACache(t *testing.T) {
	var c Cache
	pages := []string{hopeless["too deep"](100), hopeless["one long value"](200)}
	// This one is within the limits only by the size of its text.
	pages = append(pages, pages[1]+strings.Repeat("x", maxCachedPage-len(pages[1])))
	for i, page := range pages {
		for range 2 {
			if inlineWith(&c, page) != Inline(page) {
				t.Errorf("page %d differs", i)
			}
		}
	}
}

// BenchmarkCache shows what a known structure saves, and what a new one costs.
func BenchmarkCache(b *testing.B) {
	for _, name := range []string{"receipt", "newsletter"} {
		page, err := os.ReadFile("testdata/" + name + ".html")
		if err != nil {
			b.Fatal(err)
		}
		run := func(label string, c *Cache, format string) {
			b.Run(name+"/"+label, func(b *testing.B) {
				b.ReportAllocs()
				for i := 0; b.Loop(); i++ {
					inlineWith(c, fmt.Sprintf(format, page, i))
				}
			})
		}
		run("no cache", nil, "%s<p>%d")
		run("known", new(Cache), "%s<p>%d")
		run("new", new(Cache), "%s<p id=%d>")
	}
}
