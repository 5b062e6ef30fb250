// Package content lets people change a model's templates without touching its files.
//
// What they change is an item: a template, a message file or an image, or a subject, a content or the brand in
// the config. Each publication is a numbered version in the durable store. Every process
// follows the latest, and lays its edits over the files by swapping in a whole
// [setup.Setup], so that no mail mixes two versions.
package content

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mailpool/mailpool/internal/engine/setup"
	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/internal/template/render"
)

const followEvery = 500 * time.Millisecond

// ErrReadOnly is why nothing can be published.
var ErrReadOnly = fmt.Errorf("%w: published edits need a durable store: "+
	"set store to sqlite:PATH or postgres://…, and do not rehearse", errors.ErrUnsupported)

// Content is one mailer's published edits.
type Content struct {
	setup   *setup.Live
	store   store.Documents // nil if nothing can be published
	log     *slog.Logger
	endings *endings
	current atomic.Pointer[layer]

	// Each holds a value while it is taken, so that a context can end the wait.
	trying  chan struct{} // one draft runs at a time, so that an endless one takes one core
	syncing chan struct{} // guards the fields below
	docs    documents
	settled *layer // the last for which the store and the log are up to date
}

// A layer is a version, laid over one state of the files.
type layer struct {
	revision int
	version  version
	texts    map[hash]string
	base     *setup.Setup
	laid     *setup.Setup
	catalog  func() *catalog // without edits, nobody but an editor pays for it
}

// Open puts the latest version in force. docs is nil for a store that keeps none.
// serves says that the process delivers mail, and is no command in someone's checkout.
func Open(
	ctx context.Context, live *setup.Live, docs store.Documents, serves bool, log *slog.Logger,
) (*Content, error) {
	c := &Content{
		setup: live, store: docs, docs: docs, log: log, endings: newEndings(live.Load().Config.Dir, serves),
		trying: make(chan struct{}, 1), syncing: make(chan struct{}, 1),
	}
	if docs == nil {
		c.docs = copied{}
	}
	c.current.Store(&layer{})
	c.use(version{}, nil)
	_, err := c.sync(ctx)
	return c, err
}

// Borrow has a rehearsal use what is published in the store at address, which it only reads.
func (c *Content) Borrow(ctx context.Context, address string) error {
	docs, err := store.Peek(ctx, address, prefix)
	if err != nil {
		return err
	}
	c.syncing <- struct{}{}
	c.docs = copied(docs)
	<-c.syncing
	_, err = c.sync(ctx)
	return err
}

// Follow takes up what any process publishes, until ctx ends.
func (c *Content) Follow(ctx context.Context) {
	for failing := false; c.store != nil; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(followEvery):
		}
		_, err := c.sync(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			c.log.Warn("cannot follow the published edits; the last that were read stay in use", "error", err)
		}
		failing = err != nil
	}
}

func take(ctx context.Context, turn chan struct{}) (release func(), _ error) {
	select {
	case turn <- struct{}{}:
		return func() { <-turn }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// sync returns the latest version as it lies on the files.
func (c *Content) sync(ctx context.Context) (*layer, error) {
	release, err := take(ctx, c.syncing)
	if err != nil {
		return nil, err
	}
	defer release()
	now := c.current.Load()
	number, err := latest(ctx, c.docs, now.version.Number)
	if err != nil || number == 0 || number == now.version.Number && now == c.settled {
		return now, err
	}
	v, texts, err := c.load(ctx, number, now.texts)
	if err != nil {
		return nil, err
	}
	c.use(v, texts)
	next := c.current.Load()
	if c.store != nil {
		if err := c.endings.save(ctx, c.store); err != nil {
			return nil, err
		}
	}
	c.report(next)
	c.settled = next
	return next, nil
}

func (c *Content) load(ctx context.Context, number int, known map[hash]string) (version, map[hash]string, error) {
	v, err := readVersion(ctx, c.docs, number)
	texts := map[hash]string{}
	for _, e := range v.Edits {
		texts[e.Text] = known[e.Text]
		if texts[e.Text] == "" && err == nil {
			texts[e.Text], err = readText(ctx, c.docs, e.Text)
		}
	}
	if err == nil {
		err = c.endings.read(ctx, c.docs)
	}
	return v, texts, err
}

func (c *Content) report(next *layer) {
	var known map[string][]string
	if c.settled != nil {
		known = c.settled.laid.Warnings
	}
	if c.settled == nil || c.settled.version.Number != next.version.Number {
		c.log.Info("published edits are in use", "version", next.version.Number, "items", len(next.catalog().live))
	}
	for model, warnings := range next.laid.Warnings {
		for _, warning := range warnings {
			if !slices.Contains(known[model], warning) {
				c.log.Warn("conflict between a published edit and the files", "model", model, "warning", warning)
			}
		}
	}
}

// use lays a version over the files, now and whenever they change.
func (c *Content) use(v version, texts map[hash]string) {
	c.setup.Overlay(func(base *setup.Setup) *setup.Setup {
		last := c.current.Load()
		l := &layer{revision: last.revision + 1, version: v, texts: texts, base: base, laid: base}
		l.catalog = sync.OnceValue(func() *catalog { return newCatalog(base, v, texts, c.endings) })
		if len(v.Edits) > 0 {
			l.laid = c.lay(l, last)
		}
		c.current.Store(l)
		return l.laid
	})
}

// lay compiles each model that has live edits. They compiled when they were
// published, but the files may have changed since.
func (c *Content) lay(l, last *layer) *setup.Setup {
	cat, s := l.catalog(), *l.base
	s.Models, s.Warnings = maps.Clone(s.Models), map[string][]string{}
	for _, u := range cat.users {
		if !u.usesAny(cat.live) {
			continue
		}
		for _, item := range slices.Sorted(maps.Keys(cat.live)) {
			if u.uses(item) && cat.inConflict(item) {
				s.Warnings[u.Name] = append(s.Warnings[u.Name], fmt.Sprintf(
					"conflict: %s has changed on disk since it was edited in version %d, "+
						"and the edit hides that change", item, l.version.Edits[item].Version))
			}
		}
		if len(u.foreign) > 0 && !u.published.Trusted {
			warning := "a computed include could name other models' files, " +
				"and cannot while an editor who lacks those models has edits here"
			s.Warnings[u.Name] = append(s.Warnings[u.Name], warning)
		}
		mayRead := func(file string) bool { return u.mayRead(file, u.published.Trusted) }
		model, err := u.overlaid(cat.live, render.Overlay{MayRead: mayRead, Logger: c.log.With("model", u.Name)})
		if err != nil {
			instead := "the files alone are"
			model = u.Model
			if last.base.Models[u.Name] != nil && last.base.Models[u.Name].Renderer == u.Renderer {
				model, instead = last.laid.Models[u.Name], "the last good text is"
			}
			warning := fmt.Sprintf("version %d does not compile with today's files, so %s in use: %v",
				l.version.Number, instead, err)
			s.Warnings[u.Name] = append(s.Warnings[u.Name], warning)
		}
		s.Models[u.Name] = model
	}
	for _, u := range cat.users {
		s.Models[u.Name] = cat.framed(u, s.Models[u.Name])
	}
	return &s
}
