package content

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/mailpool/mailpool/freemarker"
	"github.com/mailpool/mailpool/internal/render"
	"github.com/mailpool/mailpool/internal/setup"
)

// errRaced means that another process took the version's number.
var errRaced = errors.New("raced")

// Published is the outcome of a publication or a revert.
type Published struct {
	Version int      `json:"version" doc:"The new version or, if nothing differed, the latest."`
	Items   []string `json:"items" nullable:"false" doc:"Those that differed."`
}

// Publish makes a version of changes that were made on the version base, unless nothing differs.
func (d *Desk) Publish(ctx context.Context, base int, changes Changes, note string) (Published, error) {
	return d.publish(ctx, version{Note: note}, func(d *Desk) (*draft, error) {
		if base < 0 || base > d.version.Number {
			return nil, fmt.Errorf("%w: there is no version %d; the latest is %d", ErrStale, base, d.version.Number)
		}
		for _, item := range slices.Sorted(maps.Keys(changes)) {
			if e := d.version.Edits[item]; e.Version > base && d.mayEdit(item) {
				return nil, fmt.Errorf("%w: %s was changed in version %d", ErrStale, item, e.Version)
			}
		}
		return d.draft(changes)
	})
}

// publish starts afresh for as long as others publish first.
func (d *Desk) publish(ctx context.Context, v version, prepare func(*Desk) (*draft, error)) (Published, error) {
	if d.content.store == nil {
		return Published{}, ErrReadOnly
	} else if len(v.Note) > maxNote {
		return Published{}, fmt.Errorf("%w: the note is over the limit of %d bytes", ErrInvalid, maxNote)
	}
	for {
		dr, err := prepare(d)
		if err != nil || len(dr.changed) == 0 {
			return Published{d.version.Number, []string{}}, err
		}
		if v.Scopes, err = d.prove(ctx, dr); err != nil {
			return Published{}, err
		}
		if err := d.store(ctx, v, dr); !errors.Is(err, errRaced) {
			_, _ = d.content.sync(ctx) // so that the caller's next mail has it; failing that, Follow goes on
			return Published{d.version.Number + 1, dr.changed}, err
		}
		if d, err = d.content.Desk(ctx, d.caller, d.samples); err != nil {
			return Published{}, err
		}
	}
}

// prove tries each model that a draft reaches, and returns the scopes of the version that it would make.
func (d *Desk) prove(ctx context.Context, dr *draft) (map[string]scope, error) {
	release, err := take(ctx, d.content.trying)
	if err != nil {
		return nil, err
	}
	defer release()
	scopes := map[string]scope{}
	maps.Copy(scopes, d.version.Scopes)
	for _, u := range d.users {
		if !slices.ContainsFunc(dr.changed, u.uses) {
			continue
		}
		model, err := d.try(u, dr)
		if err != nil {
			return nil, d.fault(u, dr, err)
		}
		reads, _ := d.probe(u, dr, model) // it has passed
		scopes[u.Name] = scope{Includes: slices.DeleteFunc(append(reads, model.Renderer.Reached()...), func(file string) bool { return u.own[file] }), Foreign: u.foreign}
	}
	return scopes, ctx.Err()
}

// compile refuses what can be seen to be wrong without params.
func (d *Desk) compile(u *user, dr *draft) (*setup.Model, error) {
	for _, item := range dr.changed {
		if text, ok := dr.texts[item]; ok && isFile(item) && u.uses(item) {
			if _, err := u.Renderer.Encode(item, text); err != nil {
				return nil, err
			}
		}
	}
	model, err := u.overlaid(dr.texts, d.reach(u))
	if err != nil {
		return nil, err
	}
	// The sample may never take the branch in which a message or function is missing.
	cause := func(warning string) string { return warning[strings.LastIndex(warning, ": ")+1:] }
	known := slices.Concat(u.Renderer.Unresolved(), d.layer.laid.Models[u.Name].Renderer.Unresolved())
	for _, warning := range model.Renderer.Unresolved() {
		if !slices.ContainsFunc(known, func(old string) bool { return cause(old) == cause(warning) }) {
			return nil, errors.New(warning)
		}
	}
	_, err = d.probe(u, dr, model)
	return model, err
}

// probe compiles the files that only params can lead to, and returns what they read.
// One that fails today too is passed over: it may be included as plain text.
func (d *Desk) probe(u *user, dr *draft, model *setup.Model) (reads []string, _ error) {
	loaded, inUse := model.Renderer.Files(), d.layer.laid.Models[u.Name].Renderer
	for _, item := range u.items(dr.texts) {
		if !isFile(item) || slices.Contains(loaded, item) {
			continue
		}
		more, err := model.Renderer.Probe(item)
		if reads = append(reads, more...); err != nil {
			if _, before := inUse.Probe(render.Original(item)); before == nil {
				return nil, err
			}
		}
	}
	return reads, nil
}

// try renders the model's sample. Without one it makes one up, which counts
// against the draft only if one made up for the text in use does render.
func (d *Desk) try(u *user, dr *draft) (*setup.Model, error) {
	model, err := d.compile(u, dr)
	if err != nil {
		return nil, err
	}
	inUse := d.layer.laid.Models[u.Name]
	if _, err := model.Renderer.Subject(nil, ""); err != nil && u.Content != "" {
		if _, before := inUse.Renderer.Subject(nil, ""); before == nil {
			return nil, fmt.Errorf("%w (the model's fixed content is sent without params)", err)
		}
	}
	if sample, err := d.sample(u); err != nil {
		return nil, err
	} else if sample != nil {
		return model, renderAll(model, sample)
	}
	err = renderAll(model, model.Renderer.MakeUp(u.Model.Model))
	if errors.Is(err, freemarker.ErrLimit) || err != nil && renderAll(inUse, inUse.Renderer.MakeUp(u.Model.Model)) == nil {
		return nil, fmt.Errorf("%w (with made-up params, since there is no %s)", err, samplePath(u.Name))
	}
	return model, nil
}

func renderAll(m *setup.Model, params json.RawMessage) error {
	for _, locale := range append([]string{""}, m.Renderer.Locales()...) {
		if _, err := m.Renderer.Render(params, locale); err != nil {
			return &localeError{locale, err}
		}
	}
	return nil
}

// store writes the texts first, so that whoever reads the version finds them.
func (d *Desk) store(ctx context.Context, v version, dr *draft) error {
	v.Format, v.Number, v.At, v.By, v.Edits = format, d.version.Number+1, time.Now().UTC(), d.caller.Name, map[string]edit{}
	maps.Copy(v.Edits, d.version.Edits)
	for _, item := range dr.changed {
		users := d.usersOf(item)
		text, before, file := dr.texts[item], d.text(item), users[0].file(item)
		v.Edits[item] = edit{Version: v.Number, Text: hashOf(text), Before: hashOf(before), File: hashOf(file), Models: names(users)}
		for _, text := range slices.DeleteFunc(slices.Compact([]string{text, before, file}), func(text string) bool { return text == "" }) {
			if _, err := d.content.store.AddDocument(ctx, textPrefix+string(hashOf(text)), []byte(text)); err != nil {
				return err
			}
		}
	}
	doc, _ := json.Marshal(v) // strings, numbers and today's date cannot fail
	added, err := d.content.store.AddDocument(ctx, versionName(v.Number), doc)
	if err == nil && !added {
		return errRaced
	}
	return err
}
