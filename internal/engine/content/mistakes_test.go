package content

import (
	"slices"
	"testing"

	"github.com/mailpool/mailpool/internal/template/render"
)

func TestAKnownMistakeExcusesOnlyOneLikeIt(t *testing.T) {
	at := func(file string, line int) render.Mistake {
		return render.Mistake{File: file, Line: line, Kind: "open_tag", About: "<p"}
	}
	found := []render.Mistake{at("a.md", 2), at("a.md", 9), at("a_de.md", 2), at("b.md", 1)}
	got := withoutKnown(found, []render.Mistake{at("a.md", 1), at("a_fr.md", 1)})
	want := []render.Mistake{at("a.md", 9), at("b.md", 1)}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
