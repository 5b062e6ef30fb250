package render

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
)

const refused = "no template may read"

// newPrivateSite has a private file, whose text is good in every kind of template file.
func newPrivateSite(t *testing.T, f files) (s *site, secret string) {
	s = newSite(t, f)
	s.save(files{"secret.txt": "password=hunter2"})
	secret = filepath.Join(s.Dir, "secret.txt")
	s.Private = []string{filepath.Join(s.Dir, "missing"), secret}
	return s, secret
}

var links = map[string]func(target, name string) error{
	"hard link": os.Link,
	"symbolic link": func(target, name string) error {
		return os.Symlink(filepath.Base(target), name) // an absolute one counts as leaving the root
	},
}

func TestNoWayOfReadingReachesAPrivateFile(t *testing.T) {
	for way, tt := range map[string]struct {
		example
		link string
	}{
		"include":          {example{files: files{"a.ftl": `<#include "b.ftl">`}}, "b.ftl"},
		"include unparsed": {example{files: files{"a.ftl": `<#include "b.txt" parse=false>`}}, "b.txt"},
		"include by param": {
			example{files: files{"a.ftl": `<#include name>`}, params: raw(`{"name": "b.txt"}`)},
			"b.txt",
		},
		"import":           {example{files: files{"a.ftl": `<#import "b.ftl" as b>`}}, "b.ftl"},
		"messages":         {example{files: files{"a.ftl": `${msg("password")}`}}, "messages.properties"},
		"Go include":       {example{files: files{"a.html": `{{template "b.html"}}`}}, "b.html"},
		"translation":      {example{files: files{"a.html": "a"}, locale: "de"}, "a_de.html"},
		"layout":           {example{files: files{"a.ftl": "a"}, keys: "layout: b.ftl"}, "b.ftl"},
		"Go layout":        {example{files: files{"a.html": "a"}, keys: "layout: b.html"}, "b.html"},
		"template":         {example{keys: "template: b.html"}, "b.html"},
		"text_template":    {example{files: files{"a.html": "a"}, keys: "text_template: b.txt"}, "b.txt"},
		"subject_template": {example{files: files{"a.html": "a"}, keys: "subject_template: b.txt"}, "b.txt"},
	} {
		for kind, link := range links {
			t.Run(way+", "+kind, func(t *testing.T) {
				s, secret := newPrivateSite(t, tt.files)
				if err := link(secret, filepath.Join(s.Dir, tt.link)); err != nil {
					t.Skip(err)
				}
				_, err := tt.render(s)
				wantFault(t, err, tt.link, refused)
			})
		}
	}
}

func TestNoSpellingReachesAPrivateFile(t *testing.T) {
	s, _ := newPrivateSite(t, files{"sub/a.ftl": "<#include name parse=false>"})
	r := s.open("template: sub/a.ftl")
	for _, name := range []string{"/secret.txt", "../secret.txt", "*/secret.txt", "/sub/.././/secret.txt"} {
		_, err := r.Render(map[string]any{"name": name}, "")
		wantFault(t, err, "a.ftl:1", refused)
	}
	// Whether these name the file at all is for the file system to say.
	for _, name := range []string{"/SECRET.txt", "/secret.TXT", "/secret.txt.", "/secret.txt/", `..\secret.txt`} {
		out, err := r.Render(map[string]any{"name": name}, "")
		if err == nil {
			t.Errorf("%s gave %q", name, out.Body)
		}
	}
}

func TestARefreshTakesUpNoPrivateFile(t *testing.T) {
	for kind, link := range links {
		t.Run(kind, func(t *testing.T) {
			s, secret := newPrivateSite(t, files{"a.ftl": `a<#include "b.txt">`, "b.txt": "b"})
			r := s.open("template: a.ftl")
			included := filepath.Join(s.Dir, "b.txt")
			if err := os.Remove(included); err != nil {
				t.Fatal(err)
			}
			if err := link(secret, included); err != nil {
				t.Skip(err)
			}
			s.save(files{"a.ftl": `<#include "secret.txt">`})
			for range settleCalls {
				r.Refresh(NewScan(nil))
			}
			wantBody(t, r, nil, "", "ab")
			log := s.log.String()
			if strings.Count(log, refused) != 2 || strings.Contains(log, "hunter2") {
				t.Errorf("want both edits refused; the log reads:\n%s", log)
			}
		})
	}
}

func TestAnFSGivesNoPrivateFile(t *testing.T) {
	const include = `<#include name parse=false>`
	s, _ := newPrivateSite(t, files{"a.ftl": include, "sub/secret.txt": "public"})
	embedded := fstest.MapFS{
		"a.ftl":          {Data: []byte(include)},
		"secret.txt":     {},
		"sub/secret.txt": {Data: []byte("public")},
	}
	for _, options := range []Options{{FS: os.DirFS(s.Dir)}, {FS: embedded}} {
		s.FS = options.FS
		r := s.open("template: a.ftl")
		_, err := r.Render(raw(`{"name": "secret.txt"}`), "")
		wantFault(t, err, refused)
		wantBody(t, r, raw(`{"name": "sub/secret.txt"}`), "", "public")
	}
}
