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

// RootedBrand returns a brand from the config with its files named as an overlay names them: by paths from the root.
func (r *Renderer) RootedBrand(result config.Brand) config.Brand {
	t := r.cache.tree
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
	result.Logo, result.Footer = rooted(result.Logo), rooted(result.Footer)
	return result
}

// brandFromRooted prepares a brand whose files are named by paths from the root. It adds no file to the tree,
// so one outside the root is found only if the config named it at the start.
func brandFromRooted(configured config.Brand) (result brand, err error) {
	result.Name = configured.Name
	result.URL = configured.URL
	result.footer = Name(configured.Footer)
	if config.LogoIsLink(configured.Logo) {
		result.LogoURL = configured.Logo
	} else {
		result.logoFile = Name(configured.Logo)
	}
	result.Palette, err = markdown.NewPalette(cmp.Or(configured.Color, markdown.DefaultColor))
	if err != nil {
		return result, fmt.Errorf("brand.color: %w", err)
	}
	return result, nil
}

// SetBrand replaces the model's brand with one of the config's. On error the old one stays.
func (r *Renderer) SetBrand(c config.Brand) (err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	old := r.current.Load()
	changed := *old.settings
	changed.brand, err = brandFromRooted(r.RootedBrand(c))
	if err != nil {
		return err
	}
	next, err := newVersion(&changed, old.subject, r.cache, nil)
	if err != nil {
		return err
	}
	r.current.Store(next)
	return nil
}

// WithContentOverlay returns a renderer that renders as r does, but makes mail of Markdown content
// under an overlay of its own.
// It is for a model that is not Markdown, whose templates an edit of the brand must neither reach nor confine.
func (r *Renderer) WithContentOverlay(overlay Overlay) *Renderer {
	base := cmp.Or(r.base, r)
	framed := &Renderer{cache: r.cache, base: base}
	framed.current.Store(r.current.Load())
	framed.framing = sync.OnceValues(func() (*Renderer, error) {
		s := *base.current.Load().settings
		s.body, s.text, s.subjectFile, s.layout = "", "", "", ""
		return base.overlaid(s, overlay)
	})
	return framed
}
