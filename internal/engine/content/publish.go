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
	// Overrule resolves the items' conflicts in favour of the edits. They count as changed even if their texts stay.
	Overrule bool
}

// Publish makes a version of a proposal, unless nothing differs.
func (w *Workspace) Publish(ctx context.Context, proposal Proposal) (Published, error) {
	return w.publish(ctx, version{Note: proposal.Note}, func(w *Workspace) (*draft, error) {
		if err := cmp.Or(w.checkBase(proposal.Base, proposal.Changes), w.checkFiles(proposal.Files)); err != nil {
			return nil, err
		}
		dr, err := w.draft(proposal.Changes)
		if err != nil {
			return nil, err
		}
		dr.overrules = proposal.Overrule
		for item := range proposal.Changes {
			if proposal.Overrule && w.mayEdit(item) && w.inConflict(item) && !slices.Contains(dr.changed, item) {
				dr.changed = append(dr.changed, item)
			}
		}
		return dr, nil
	})
}

// checkFiles fails if an item's file no longer holds what the author saw.
func (w *Workspace) checkFiles(seen map[string]string) error {
	for _, item := range slices.Sorted(maps.Keys(seen)) {
		if w.mayEdit(item) && w.usersOf(item)[0].fileText(item) != normalizeText(seen[item]) {
			return fmt.Errorf("%w: the file of %s has changed", ErrStale, item)
		}
	}
	return nil
}

// checkBase fails if one of the changed items has been published since the version base.
func (w *Workspace) checkBase(base int, changes Changes) error {
	if base < 0 || base > w.version.Number { // as after a restore from a backup
		return fmt.Errorf("%w: base is %d, and the latest version is %d", ErrStale, base, w.version.Number)
	}
	for _, item := range slices.Sorted(maps.Keys(changes)) {
		e := w.version.Edits[item]
		if e.Version > base && w.mayEdit(item) && !isUpload(item) {
			return fmt.Errorf("%w: %s was changed in version %d", ErrStale, item, e.Version)
		}
	}
	return nil
}

// publish prepares, validates and stores a version. It starts again each time that someone else publishes first.
func (w *Workspace) publish(
	ctx context.Context, next version, prepare func(*Workspace) (*draft, error),
) (Published, error) {
	if w.content.store == nil {
		return Published{}, ErrReadOnly
	}
	if len(next.Note) > maxNote {
		return Published{}, fmt.Errorf("%w: the note is over the limit of %d bytes", ErrInvalid, maxNote)
	}
	for {
		dr, err := prepare(w)
		if err != nil || len(dr.changed) == 0 {
			return Published{Version: w.version.Number, Items: []string{}}, err
		}
		next.Scopes, err = w.validate(ctx, dr)
		if err != nil {
			return Published{}, err
		}
		dr.keepShownUploads(next.Scopes)
		err = w.store(ctx, next, dr)
		if !errors.Is(err, errRaced) {
			// Apply the version now, so that the caller's next mail has it. If this fails, Follow tries again.
			_, _ = w.content.sync(ctx)
			return Published{Version: w.version.Number + 1, Items: dr.changed}, err
		}
		w, err = w.content.Workspace(ctx, w.caller, w.samples)
		if err != nil {
			return Published{}, err
		}
	}
}

// store writes a version. It writes the texts first, so that whoever reads the version finds them.
func (w *Workspace) store(ctx context.Context, next version, dr *draft) error {
	next.Format = format
	next.Number = w.version.Number + 1
	next.At = time.Now().UTC()
	next.By = w.caller.Name
	next.Edits = map[string]edit{}
	maps.Copy(next.Edits, w.version.Edits)
	for _, item := range dr.changed {
		text := dr.texts[item]
		before := w.text(item)
		file := ""
		models := modelsIncluding(item, next.Scopes) // a new upload has no users yet
		users := w.usersOf(item)
		if len(users) > 0 {
			file = users[0].fileText(item)
			models = modelNames(users)
		}
		change := edit{
			Version: next.Number,
			Text:    hashOf(text),
			Before:  hashOf(before),
			File:    hashOf(file),
			Models:  models,
		}
		if text != "" && w.inConflict(item) && !dr.overrules { // the conflict stays until someone resolves it
			change.File = w.version.Edits[item].File
		}
		next.Edits[item] = change
		isEmpty := func(text string) bool { return text == "" }
		for _, text := range slices.DeleteFunc(slices.Compact([]string{text, before, file}), isEmpty) {
			if _, err := w.content.store.AddDocument(ctx, textPrefix+string(hashOf(text)), []byte(text)); err != nil {
				return err
			}
		}
	}
	doc, _ := json.Marshal(next) // strings, numbers and today's date cannot fail
	added, err := w.content.store.AddDocument(ctx, versionName(next.Number), doc)
	if err == nil && !added {
		return errRaced
	}
	return err
}
