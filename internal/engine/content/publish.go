package content

import (
	"cmp"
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
	Version   int           `json:"version" doc:"The new version or, if nothing differed, the latest."`
	Items     []string      `json:"items" nullable:"false" doc:"Those that differed."`
	TakesBack []Publication `json:"takes_back,omitempty" doc:"In a dry run, the versions whose work would go."`
}

// A Proposal is changes to publish.
type Proposal struct {
	Changes Changes
	Note    string
	// Base is the version on which the changes were made, and Files is what their author saw in the items' files.
	Base  int
	Files map[string]string
	// Overrule ends the conflicts of the items, which count as changed even if their texts stay.
	Overrule bool
}

// Publish makes a version of a proposal, unless nothing differs.
func (w *Workspace) Publish(ctx context.Context, p Proposal) (Published, error) {
	return w.publish(ctx, version{Note: p.Note}, func(w *Workspace) (*draft, error) {
		if err := cmp.Or(w.checkBase(p.Base, p.Changes), w.checkFiles(p.Files)); err != nil {
			return nil, err
		}
		dr, err := w.draft(p.Changes)
		if err != nil {
			return nil, err
		}
		dr.overrules = p.Overrule
		for item := range p.Changes {
			if p.Overrule && w.mayEdit(item) && w.inConflict(item) && !slices.Contains(dr.changed, item) {
				dr.changed = append(dr.changed, item)
			}
		}
		return dr, nil
	})
}

func (w *Workspace) checkFiles(seen map[string]string) error {
	for _, item := range slices.Sorted(maps.Keys(seen)) {
		if w.mayEdit(item) && w.usersOf(item)[0].fileText(item) != plain(seen[item]) {
			return fmt.Errorf("%w: the file of %s has changed", ErrStale, item)
		}
	}
	return nil
}

func (w *Workspace) checkBase(base int, changes Changes) error {
	if base < 0 || base > w.version.Number { // as after a restore from a backup
		return fmt.Errorf("%w: base is %d, and the latest version is %d", ErrStale, base, w.version.Number)
	}
	for _, item := range slices.Sorted(maps.Keys(changes)) {
		if e := w.version.Edits[item]; e.Version > base && w.mayEdit(item) && !isUpload(item) {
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
			return Published{Version: w.version.Number, Items: []string{}}, err
		}
		v.Scopes, err = w.validate(ctx, dr)
		if err != nil {
			return Published{}, err
		}
		dr.keepShownUploads(v.Scopes)
		if err := w.store(ctx, v, dr); !errors.Is(err, errRaced) {
			_, _ = w.content.sync(ctx) // so that the caller's next mail has it; failing that, Follow goes on
			return Published{Version: w.version.Number + 1, Items: dr.changed}, err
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
		text, before, file := dr.texts[item], w.text(item), ""
		models := modelsIncluding(item, v.Scopes) // a new upload has no users yet
		if users := w.usersOf(item); len(users) > 0 {
			file, models = users[0].fileText(item), names(users)
		}
		e := edit{Version: v.Number, Text: hashOf(text), Before: hashOf(before), File: hashOf(file), Models: models}
		if text != "" && w.inConflict(item) && !dr.overrules { // nobody has chosen a side
			e.File = w.version.Edits[item].File
		}
		v.Edits[item] = e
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
