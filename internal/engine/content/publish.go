package content

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"
)

// errRaced means that another process took the version's number.
var errRaced = errors.New("raced")

// Published is the outcome of a publication or a revert.
type Published struct {
	Version int      `json:"version" doc:"The new version or, if nothing differed, the latest."`
	Items   []string `json:"items" nullable:"false" doc:"Those that differed."`
}

// Publish makes a version of changes that were made on the version base, unless nothing differs.
// With overrule, an item in conflict counts as changed though its text stays, which ends the conflict.
func (w *Workspace) Publish(
	ctx context.Context, base int, changes Changes, note string, overrule bool,
) (Published, error) {
	return w.publish(ctx, version{Note: note}, func(w *Workspace) (*draft, error) {
		if err := w.checkBase(base, changes); err != nil {
			return nil, err
		}
		dr, err := w.draft(changes)
		for item := range changes {
			if err == nil && overrule && w.inConflict(item) && !slices.Contains(dr.changed, item) {
				dr.changed = append(dr.changed, item)
			}
		}
		return dr, err
	})
}

func (w *Workspace) checkBase(base int, changes Changes) error {
	if base < 0 || base > w.version.Number { // as after a restore from a backup
		return fmt.Errorf("%w: base is %d, and the latest version is %d", ErrStale, base, w.version.Number)
	}
	for _, item := range slices.Sorted(maps.Keys(changes)) {
		if e := w.version.Edits[item]; e.Version > base && w.mayEdit(item) {
			return fmt.Errorf("%w: %s was changed in version %d", ErrStale, item, e.Version)
		}
	}
	return nil
}

// publish starts afresh for as long as others publish first.
func (w *Workspace) publish(
	ctx context.Context, v version, prepare func(*Workspace) (*draft, error),
) (Published, error) {
	if w.content.store == nil {
		return Published{}, ErrReadOnly
	} else if len(v.Note) > maxNote {
		return Published{}, fmt.Errorf("%w: the note is over the limit of %d bytes", ErrInvalid, maxNote)
	}
	for {
		dr, err := prepare(w)
		if err != nil || len(dr.changed) == 0 {
			return Published{w.version.Number, []string{}}, err
		}
		v.Scopes, err = w.validate(ctx, dr)
		if err != nil {
			return Published{}, err
		}
		if err := w.store(ctx, v, dr); !errors.Is(err, errRaced) {
			_, _ = w.content.sync(ctx) // so that the caller's next mail has it; failing that, Follow goes on
			return Published{w.version.Number + 1, dr.changed}, err
		}
		w, err = w.content.Workspace(ctx, w.caller, w.samples)
		if err != nil {
			return Published{}, err
		}
	}
}

// store writes the texts first, so that whoever reads the version finds them.
func (w *Workspace) store(ctx context.Context, v version, dr *draft) error {
	v.Format = format
	v.Number = w.version.Number + 1
	v.At = time.Now().UTC()
	v.By = w.caller.Name
	v.Edits = map[string]edit{}
	maps.Copy(v.Edits, w.version.Edits)
	for _, item := range dr.changed {
		users := w.usersOf(item)
		text, before, file := dr.texts[item], w.text(item), users[0].fileText(item)
		v.Edits[item] = edit{
			Version: v.Number,
			Text:    hashOf(text),
			Before:  hashOf(before),
			File:    hashOf(file),
			Models:  names(users),
		}
		isEmpty := func(text string) bool { return text == "" }
		for _, text := range slices.DeleteFunc(slices.Compact([]string{text, before, file}), isEmpty) {
			if _, err := w.content.store.AddDocument(ctx, textPrefix+string(hashOf(text)), []byte(text)); err != nil {
				return err
			}
		}
	}
	doc, _ := json.Marshal(v) // strings, numbers and today's date cannot fail
	added, err := w.content.store.AddDocument(ctx, versionName(v.Number), doc)
	if err == nil && !added {
		return errRaced
	}
	return err
}
