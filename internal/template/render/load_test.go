package render

import (
	"slices"
	"strconv"
	"testing"
	"testing/fstest"

	"github.com/mailpool/mailpool/internal/config"
)

func TestModelsShareAScanOnlyWhileTheyLoad(t *testing.T) {
	files := fstest.MapFS{
		"a.ftl":     {Data: []byte(`old <#include "parts/${part}.ftl">`)},
		"a_de.ftl":  {Data: []byte("alt")},
		"ab_fr.ftl": {Data: []byte("another model's")},
	}
	options := Options{FS: files, Scan: NewScan(nil)}
	load := func() *Renderer {
		r, err := New(config.Model{Template: "a.ftl", Engine: config.EngineFreeMarker}, options)
		if err != nil {
			t.Fatal(err)
		}
		return r
	}
	first := load()
	files["a.ftl"] = &fstest.MapFile{Data: []byte("new")}
	second := load()
	for i, r := range []*Renderer{first, second} {
		text := strconv.Itoa(i) // a file that a send first reaches is read as it is then
		files["parts/x.ftl"] = &fstest.MapFile{Data: []byte(text)}
		out, err := r.Render(map[string]any{"part": "x"}, "")
		if out.Body != "old "+text || err != nil {
			t.Errorf("it rendered %q, %v", out.Body, err)
		}
	}
	locales := second.Locales()
	if !slices.Equal(locales, []string{"de"}) {
		t.Errorf("its locales are %q", locales)
	}
}

func TestAWidthIsNoSignOfThymeleaf(t *testing.T) {
	for text, want := range map[string]bool{
		`<p style="width:1px;max-width:2px">`:  false,
		`<p style="width:1px" th:text="${a}">`: true,
		`th:text=`:                             true,
		`<p data-th-text="a">`:                 true,
		`<html xmlns:th="a">`:                  true,
	} {
		if mayBeThymeleaf(text) != want {
			t.Errorf("%s may be Thymeleaf: %v", text, !want)
		}
	}
}
