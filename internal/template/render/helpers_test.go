package render

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/mime/charset"
)

// files maps a path to the file's bytes.
type files map[string]string

// A site is a folder of templates, and the log of what reads them.
type site struct {
	testing.TB
	Options
	log bytes.Buffer
}

func newSite(tb testing.TB, f files) *site {
	s := &site{TB: tb}
	s.Dir, s.Logger = tb.TempDir(), slog.New(slog.NewTextHandler(&s.log, nil))
	s.save(f)
	return s
}

func (s *site) save(f files) {
	s.Helper()
	for name, text := range f {
		path := filepath.Join(s.Dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			s.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			s.Fatal(err)
		}
	}
}

// load takes a model's keys as YAML, such as "template: a.html, encoding: GBK".
func (s *site) load(keys string) (*Renderer, error) {
	s.Helper()
	if !strings.Contains(keys, "subject") {
		keys += ", subject: Hello"
	}
	const servers = "servers: [{name: main, host: smtp.example.com}]\n"
	models := "models: [{name: mail, from: shop@example.com, " + keys + "}]"
	c, err := config.Parse("mailpool.yaml", []byte(servers+models))
	if err == nil {
		c, err = config.Resolve(c)
	}
	if err != nil {
		s.Fatal(err)
	}
	return New(c.Models[0], s.Options)
}

func (s *site) open(keys string) *Renderer {
	s.Helper()
	r, err := s.load(keys)
	if err != nil {
		s.Fatal(err)
	}
	return r
}

// An example is one mail, and either its body or the pieces of its error.
type example struct {
	name   string
	files  files
	keys   string // by default, the template is the file named a.*
	params any
	locale string
	want   string
	fault  []string
}

func (e example) render(s *site) (Output, error) {
	keys := e.keys
	for name := range e.files {
		if strings.HasPrefix(name, "a.") && !strings.HasPrefix(e.keys, "template:") {
			keys = strings.TrimSuffix("template: "+name+", "+e.keys, ", ")
		}
	}
	r, err := s.load(keys)
	if err != nil {
		return Output{}, err
	}
	return r.Render(e.params, e.locale)
}

func try(t *testing.T, examples []example) {
	for _, e := range examples {
		t.Run(e.name, func(t *testing.T) {
			out, err := e.render(newSite(t, e.files))
			if e.fault != nil {
				wantFault(t, err, e.fault...)
			} else if err != nil || out.Body != e.want {
				t.Errorf("got %q, %v\nwant %q", out.Body, err, e.want)
			}
		})
	}
}

func wantFault(tb testing.TB, err error, pieces ...string) {
	tb.Helper()
	for _, piece := range pieces {
		if err == nil || !strings.Contains(err.Error(), piece) {
			tb.Errorf("the error is %v, want one with %q", err, piece)
		}
	}
}

func wantBody(tb testing.TB, r *Renderer, params any, locale, want string) {
	tb.Helper()
	out, err := r.Render(params, locale)
	if err != nil || out.Body != want {
		tb.Errorf("got %q, %v\nwant %q", out.Body, err, want)
	}
}

func raw(text string) json.RawMessage { return json.RawMessage(text) }

func encode(tb testing.TB, name, text string) string {
	tb.Helper()
	enc, err := charset.Lookup(name)
	if err == nil {
		text, err = enc.NewEncoder().String(text)
	}
	if err != nil {
		tb.Fatal(err)
	}
	return text
}
