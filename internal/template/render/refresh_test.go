package render

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

func settle(r *Renderer) {
	for range settleCalls {
		r.Refresh(NewScan(nil))
	}
}

// A dialect is the same mail, a layout round a body with an include, in one engine.
type dialect struct{ ext, include, layout, broken string }

func inBothLanguages(t *testing.T, test func(*testing.T, dialect, *site, *Renderer)) {
	for _, l := range []dialect{
		{".html", `{{template "%s.html"}}`, `[{{template "content" .}}]`, "{{if .x}}"},
		{".ftlh", `<#include "%s.ftlh">`, "[${content}]", "<#if x>"},
	} {
		t.Run(l.ext, func(t *testing.T) {
			s := newSite(t, files{
				"a" + l.ext: "a" + fmt.Sprintf(l.include, "b"),
				"b" + l.ext: "b",
				"l" + l.ext: l.layout,
			})
			test(t, l, s, s.open("encoding: GBK, template: a"+l.ext+", layout: l"+l.ext))
		})
	}
}

func TestEditsReachEveryFile(t *testing.T) {
	inBothLanguages(t, func(t *testing.T, l dialect, s *site, r *Renderer) {
		wantBody(t, r, nil, "zh", "[ab]")
		for _, step := range []struct {
			save files
			want string
		}{
			{files{"b" + l.ext: encode(t, "GBK", "乙")}, "[a乙]"},
			{files{"l" + l.ext: l.layout + "!"}, "[a乙]!"},
			{files{"b_zh" + l.ext: "zh"}, "[azh]!"},
			{files{"a" + l.ext: fmt.Sprintf(l.include, "new/c"), "new/c" + l.ext: "c"}, "[c]!"},
		} {
			s.save(step.save)
			settle(r)
			wantBody(t, r, nil, "zh", step.want)
		}
	})
}

func TestABadSaveKeepsTheLastGoodOne(t *testing.T) {
	inBothLanguages(t, func(t *testing.T, l dialect, s *site, r *Renderer) {
		for i, text := range []string{l.broken, "", "\x81", fmt.Sprintf(l.include, "absent")} {
			s.save(files{"b" + l.ext: text})
			for range 3 {
				settle(r)
			}
			wantBody(t, r, nil, "", "[ab]")
			wantBody(t, r, nil, fmt.Sprintf("de-%03d", i), "[ab]")
			n := strings.Count(s.log.String(), "level=ERROR")
			if n != i+1 {
				t.Fatalf("%d errors after %d bad saves:\n%s", n, i+1, &s.log)
			}
		}
		s.save(files{"b" + l.ext: "fixed"})
		settle(r)
		wantBody(t, r, nil, "", "[afixed]")
	})
}

func TestAFileStillBeingWrittenIsNotUsed(t *testing.T) {
	inBothLanguages(t, func(t *testing.T, l dialect, s *site, r *Renderer) {
		for n := range 5 {
			s.save(files{"b" + l.ext: "whole"[:n+1]})
			r.Refresh(NewScan(nil))
			r.Refresh(NewScan(nil))
			wantBody(t, r, nil, "", "[ab]")
		}
		r.Refresh(NewScan(nil))
		wantBody(t, r, nil, "", "[awhole]")
	})
}

func TestAnIncludeMayArriveAfterTheEditThatNeedsIt(t *testing.T) {
	inBothLanguages(t, func(t *testing.T, l dialect, s *site, r *Renderer) {
		s.save(files{"a" + l.ext: fmt.Sprintf(l.include, "new/c")})
		settle(r)
		wantBody(t, r, nil, "", "[ab]")
		s.save(files{"new/c" + l.ext: "c"})
		settle(r)
		wantBody(t, r, nil, "", "[c]")
	})
}

func TestARemovedFileStaysInUse(t *testing.T) {
	inBothLanguages(t, func(t *testing.T, l dialect, s *site, r *Renderer) {
		if err := os.Remove(filepath.Join(s.Dir, "b"+l.ext)); err != nil {
			t.Fatal(err)
		}
		settle(r)
		settle(r)
		wantBody(t, r, nil, "", "[ab]")
		n := strings.Count(s.log.String(), "level=ERROR")
		if n != 1 {
			t.Errorf("logged %d errors:\n%s", n, &s.log)
		}
	})
}

func TestEditsReachBundlesAndIncludesNamedByParams(t *testing.T) {
	s := newSite(t, files{"a.ftl": `${msg("k")}<#include x>`, "messages.properties": "k=1", "b.ftl": "1"})
	r, params := s.open("template: a.ftl"), raw(`{"x": "b.ftl"}`)
	wantBody(t, r, params, "", "11")
	s.save(files{"messages.properties": "k=2", "b.ftl": "<#if>"})
	settle(r)
	wantBody(t, r, params, "", "21")
	s.save(files{"b.ftl": "2"})
	settle(r)
	wantBody(t, r, params, "", "22")
}

func TestSetSubjectKeepsTheOldOneOnError(t *testing.T) {
	r := newSite(t, files{"a.ftl": "a"}).open("template: a.ftl")
	if err := r.SetSubject("Hi ${x}"); err != nil {
		t.Fatal(err)
	}
	wantFault(t, r.SetSubject("Hi ${x"), "subject")
	got, err := r.Subject(rAndD, "")
	if got != "Hi R&D" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestRenderingDuringEdits(t *testing.T) {
	inBothLanguages(t, func(t *testing.T, l dialect, s *site, r *Renderer) {
		var senders sync.WaitGroup
		for _, tag := range []string{"", "zh", "de"} {
			senders.Go(func() {
				for range 300 {
					out, err := r.Render(nil, tag)
					if out.Body != "[ab]" && out.Body != "[aB]" {
						t.Errorf("got %q, %v", out.Body, err)
					}
				}
			})
		}
		for _, text := range []string{"B", l.broken, "b", "B"} {
			s.save(files{"b" + l.ext: text})
			settle(r)
		}
		senders.Wait()
	})
}
