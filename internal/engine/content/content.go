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

// followEvery is how often a process asks the store for a newer version.
const followEvery = 500 * time.Millisecond

// ErrReadOnly is returned for an attempt to publish without a durable store.
var ErrReadOnly = fmt.Errorf("%w: published edits need a durable store: "+
	"set store to sqlite:PATH or postgres://…, and do not rehearse", errors.ErrUnsupported)

// Content is one mailer's published edits.
type Content struct {
	setup   *setup.Live
	store   store.Documents // nil if nothing can be published
	log     *slog.Logger
	endings *endings
	current atomic.Pointer[layer]

	// renderLock and syncLock are locks. They are channels so that a context can end the wait.
	renderLock chan struct{} // one draft is rendered at a time, so that endless templates take only one core
	syncLock   chan struct{} // guards the fields below
	docs       documents
	lastSynced *layer // the last layer whose endings have been saved and whose warnings have been logged
}

// A layer is a version, applied to one state of the files.
type layer struct {
	revision  int
	version   version
	texts     map[hash]string
	base      *setup.Setup    // as the files have it
	withEdits *setup.Setup    // base, with the version's edits applied
	catalog   func() *catalog // built at first use, so that without edits only an editor pays for it
}

// Open puts the latest version in force. docs is nil for a store that keeps none.
// serves is true for a service, and false for a command, which may be running in someone's checkout.
func Open(
	ctx context.Context, live *setup.Live, docs store.Documents, serves bool, log *slog.Logger,
) (*Content, error) {
	c := &Content{
		setup:      live,
		store:      docs,
		docs:       docs,
		log:        log,
		endings:    newEndings(live.Load().Config.Dir, serves),
		renderLock: make(chan struct{}, 1),
		syncLock:   make(chan struct{}, 1),
	}
	if docs == nil {
		c.docs = documentsCopy{}
	}
	c.current.Store(&layer{})
	c.use(version{}, nil)
	_, err := c.sync(ctx)
	return c, err
}

// ReadEditsFrom makes a rehearsal use the edits that are published in the store at address. It only reads that store.
func (c *Content) ReadEditsFrom(ctx context.Context, address string) error {
	docs, err := store.Peek(ctx, address, prefix)
	if err != nil {
		return err
	}
	c.syncLock <- struct{}{}
	c.docs = documentsCopy(docs)
	<-c.syncLock
	_, err = c.sync(ctx)
	return err
}

// Follow applies each version that any process publishes, until ctx ends.
func (c *Content) Follow(ctx context.Context) {
	if c.store == nil {
		return
	}
	failing := false
	for {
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

// acquire takes a lock, unless ctx ends first.
func acquire(ctx context.Context, lock chan struct{}) (release func(), _ error) {
	select {
	case lock <- struct{}{}:
		return func() { <-lock }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// sync puts the store's latest version in force, and returns its layer.
func (c *Content) sync(ctx context.Context) (*layer, error) {
	release, err := acquire(ctx, c.syncLock)
	if err != nil {
		return nil, err
	}
	defer release()
	current := c.current.Load()
	number, err := latest(ctx, c.docs, current.version.Number)
	isUpToDate := number == current.version.Number && current == c.lastSynced
	if err != nil || number == 0 || isUpToDate {
		return current, err
	}
	ver, texts, err := c.load(ctx, number, current.texts)
	if err != nil {
		return nil, err
	}
	c.use(ver, texts)
	next := c.current.Load()
	if c.store != nil {
		if err := c.endings.save(ctx, c.store); err != nil {
			return nil, err
		}
	}
	c.report(next)
	c.lastSynced = next
	return next, nil
}

// load reads a version and its texts, except for those that are known already.
func (c *Content) load(ctx context.Context, number int, known map[hash]string) (version, map[hash]string, error) {
	ver, err := readVersion(ctx, c.docs, number)
	texts := map[hash]string{}
	for _, change := range ver.Edits {
		texts[change.Text] = known[change.Text]
		if texts[change.Text] == "" && err == nil {
			texts[change.Text], err = readText(ctx, c.docs, change.Text)
		}
	}
	if err == nil {
		err = c.endings.read(ctx, c.docs)
	}
	return ver, texts, err
}

// report logs a new version, and the warnings that the last layer did not have.
func (c *Content) report(next *layer) {
	var known map[string][]string
	if c.lastSynced != nil {
		known = c.lastSynced.withEdits.Warnings
	}
	if c.lastSynced == nil || c.lastSynced.version.Number != next.version.Number {
		c.log.Info("published edits are in use", "version", next.version.Number, "items", len(next.catalog().live))
	}
	for model, warnings := range next.withEdits.Warnings {
		for _, warning := range warnings {
			if !slices.Contains(known[model], warning) {
				c.log.Warn("conflict between a published edit and the files", "model", model, "warning", warning)
			}
		}
	}
}

// use applies a version to the files, now and whenever they change.
func (c *Content) use(ver version, texts map[hash]string) {
	c.setup.Overlay(func(base *setup.Setup) *setup.Setup {
		last := c.current.Load()
		next := &layer{revision: last.revision + 1, version: ver, texts: texts, base: base, withEdits: base}
		next.catalog = sync.OnceValue(func() *catalog { return newCatalog(base, ver, texts, c.endings) })
		if len(ver.Edits) > 0 {
			next.withEdits = c.applyEdits(next, last)
		}
		c.current.Store(next)
		return next.withEdits
	})
}

// applyEdits returns the layer's setup, in which each model that has live edits is compiled with them.
// They compiled when they were published, but the files may have changed since.
func (c *Content) applyEdits(next, last *layer) *setup.Setup {
	catalog := next.catalog()
	edited := *next.base
	edited.Models = maps.Clone(edited.Models)
	edited.Warnings = map[string][]string{}
	for _, usage := range catalog.users {
		if !usage.usesAny(catalog.live) {
			continue
		}
		for _, item := range slices.Sorted(maps.Keys(catalog.live)) {
			if usage.uses(item) && catalog.inConflict(item) {
				edited.Warnings[usage.Name] = append(edited.Warnings[usage.Name], fmt.Sprintf(
					"conflict: %s has changed on disk since it was edited in version %d, "+
						"and the edit hides that change", item, next.version.Edits[item].Version))
			}
		}
		if len(usage.foreign) > 0 && !usage.published.Trusted {
			warning := "a computed include could name other models' files, " +
				"and cannot while an editor who lacks those models has edits here"
			edited.Warnings[usage.Name] = append(edited.Warnings[usage.Name], warning)
		}
		mayRead := func(file string) bool { return usage.mayRead(file, usage.published.Trusted) }
		model, err := usage.overlaid(catalog.live,
			render.Overlay{MayRead: mayRead, Logger: c.log.With("model", usage.Name)})
		if err != nil {
			instead := "the files alone are"
			model = usage.Model
			if last.base.Models[usage.Name] != nil && last.base.Models[usage.Name].Renderer == usage.Renderer {
				model = last.withEdits.Models[usage.Name]
				instead = "the last good text is"
			}
			warning := fmt.Sprintf("version %d does not compile with today's files, so %s in use: %v",
				next.version.Number, instead, err)
			edited.Warnings[usage.Name] = append(edited.Warnings[usage.Name], warning)
		}
		edited.Models[usage.Name] = model
	}
	for _, usage := range catalog.users {
		edited.Models[usage.Name] = catalog.withBrand(usage, edited.Models[usage.Name])
	}
	return &edited
}
