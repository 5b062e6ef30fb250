package render

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"
	"sync"

	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/template/markdown"
)

// RootedBrand returns a brand of the config's with its files known as an overlay knows them: by paths from the root.
func (r *Renderer) RootedBrand(b config.Brand) config.Brand {
	t := r.library.tree
	rooted := func(configured string) string {
		if configured == "" || config.LogoIsLink(configured) {
			return configured
		}
		rel, err := filepath.Rel(t.rootPath, t.locate(strings.ReplaceAll(configured, `\`, "/")))
		if err != nil { // on another drive
			return filepath.Base(configured)
		}
		return filepath.ToSlash(rel)
	}
	b.Logo, b.Footer = rooted(b.Logo), rooted(b.Footer)
	return b
}

// brandFromRooted admits no file, so that one outside the root is found only if the config named it at the start.
func brandFromRooted(c config.Brand) (b brand, err error) {
	b.Name, b.URL, b.footer = c.Name, c.URL, Name(c.Footer)
	if config.LogoIsLink(c.Logo) {
		b.LogoURL = c.Logo
	} else {
		b.logoFile = Name(c.Logo)
	}
	b.Palette, err = markdown.NewPalette(cmp.Or(c.Color, markdown.DefaultColor))
	if err != nil {
		return b, fmt.Errorf("brand.color: %w", err)
	}
	return b, nil
}

// SetBrand replaces the model's brand with one of the config's. On error the old one stays.
func (r *Renderer) SetBrand(c config.Brand) (err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	old := r.current.Load()
	s := *old.settings
	s.brand, err = brandFromRooted(r.RootedBrand(c))
	if err != nil {
		return err
	}
	e, err := newVersion(&s, old.subject, r.library, nil)
	if err != nil {
		return err
	}
	r.current.Store(e)
	return nil
}

// Framed returns a renderer that renders as r does, but makes mail of Markdown content under an overlay of its own.
// It is for a model that is not Markdown, whose templates an edit of the brand must neither reach nor confine.
func (r *Renderer) Framed(o Overlay) *Renderer {
	base := cmp.Or(r.under, r)
	framed := &Renderer{library: r.library, under: base}
	framed.current.Store(r.current.Load())
	framed.framing = sync.OnceValues(func() (*Renderer, error) {
		s := *base.current.Load().settings
		s.body, s.text, s.subjectFile, s.layout = "", "", "", ""
		return base.overlaid(s, o)
	})
	return framed
}
