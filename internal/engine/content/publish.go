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
func (d *Desk) Publish(ctx context.Context, base int, changes Changes, note string, overrule bool) (Published, error) {
	return d.publish(ctx, version{Note: note}, func(d *Desk) (*draft, error) {
		if err := d.checkBase(base, changes); err != nil {
			return nil, err
		}
		dr, err := d.draft(changes)
		for item := range changes {
			if err == nil && overrule && d.inConflict(item) && !slices.Contains(dr.changed, item) {
				dr.changed = append(dr.changed, item)
			}
		}
		return dr, err
	})
}

func (d *Desk) checkBase(base int, changes Changes) error {
	if base < 0 || base > d.version.Number { // as after a restore from a backup
		return fmt.Errorf("%w: base is %d, and the latest version is %d", ErrStale, base, d.version.Number)
	}
	for _, item := range slices.Sorted(maps.Keys(changes)) {
		if e := d.version.Edits[item]; e.Version > base && d.mayEdit(item) {
			return fmt.Errorf("%w: %s was changed in version %d", ErrStale, item, e.Version)
		}
	}
	return nil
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
		v.Scopes, err = d.prove(ctx, dr)
		if err != nil {
			return Published{}, err
		}
		if err := d.store(ctx, v, dr); !errors.Is(err, errRaced) {
			_, _ = d.content.sync(ctx) // so that the caller's next mail has it; failing that, Follow goes on
			return Published{d.version.Number + 1, dr.changed}, err
		}
		d, err = d.content.Desk(ctx, d.caller, d.samples)
		if err != nil {
			return Published{}, err
		}
	}
}

// store writes the texts first, so that whoever reads the version finds them.
func (d *Desk) store(ctx context.Context, v version, dr *draft) error {
	v.Format, v.Number, v.At, v.By, v.Edits = format, d.version.Number+1, time.Now().UTC(), d.caller.Name, map[string]edit{}
	maps.Copy(v.Edits, d.version.Edits)
	for _, item := range dr.changed {
		users := d.usersOf(item)
		text, before, file := dr.texts[item], d.text(item), users[0].fileText(item)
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
