package content

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"
)

const historyPage = 50

// A Publication is a version as one caller sees it.
type Publication struct {
	Version int       `json:"version"`
	At      time.Time `json:"at"`
	By      string    `json:"by" doc:"The name of the token."`
	Note    string    `json:"note"`
	Reverts *int      `json:"reverts_to,omitempty" doc:"The version that it went back to."`
	Undoes  int       `json:"undoes,omitempty" doc:"The version that it undid."`
	Items   []string  `json:"items" nullable:"false" doc:"Those that it changed."`
}

// A Difference is one item before and after a version. An item that did not exist is empty.
type Difference struct {
	Name   string `json:"name"`
	Before string `json:"before"`
	After  string `json:"after"`
}

// changedIn returns the items of a version that the caller may read.
func (w *Workspace) changedIn(v version) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(v.Edits)), func(item string) bool {
		isFromEarlierVersion := v.Edits[item].Version != v.Number // a version lists the last edit of every item
		hasEveryModel := len(w.caller.Models) == 0
		return isFromEarlierVersion || !hasEveryModel && !w.mayRead(item)
	})
}

// History returns a page of the versions that touched the caller's items, newest first,
// and where the next page starts or 0. from is 0 for the latest.
func (w *Workspace) History(ctx context.Context, from int) (page []Publication, next int, _ error) {
	page = []Publication{}
	next = min(cmp.Or(from, w.version.Number), w.version.Number)
	for ; next > 0 && len(page) < historyPage; next-- {
		v, err := readVersion(ctx, w.content.docs, next)
		if err != nil {
			return nil, 0, err
		}
		items := w.changedIn(v)
		if len(items) > 0 {
			page = append(page, v.publication(items))
		}
	}
	return page, next, nil
}

// Differences returns what a version did to the caller's items.
func (w *Workspace) Differences(ctx context.Context, number int) (differences []Difference, _ error) {
	notFound := fmt.Errorf("%w: no version %d changed this token's items", ErrNotFound, number)
	if number < 1 || number > w.version.Number {
		return nil, notFound
	}
	ver, err := readVersion(ctx, w.content.docs, number)
	if err != nil {
		return nil, err
	}
	for _, item := range w.changedIn(ver) {
		change := ver.Edits[item]
		before, beforeErr := readText(ctx, w.content.docs, change.Before)
		after, afterErr := readText(ctx, w.content.docs, cmp.Or(change.Text, change.File))
		if err := cmp.Or(beforeErr, afterErr); err != nil {
			return nil, err
		}
		differences = append(differences, Difference{Name: item, Before: before, After: after})
	}
	if differences == nil {
		return nil, notFound
	}
	return differences, nil
}

// Rollback has the options of a revert or an undo.
type Rollback struct {
	Note string
	// Base, if it is not nil, makes the rollback fail if any of its items has changed after that version.
	Base *int
	// DryRun only says which items would change.
	DryRun bool
}

// Revert makes a version in which the caller's items are as they were in the version to. Uploads stay, unused.
func (w *Workspace) Revert(ctx context.Context, to int, opts Rollback) (Published, error) {
	changes := func(w *Workspace) (Changes, error) { return w.changesBackTo(ctx, to) }
	published, err := w.rollBack(ctx, version{Note: opts.Note, Reverts: &to}, changes, opts)
	if err != nil || !opts.DryRun {
		return published, err
	}
	for number := w.version.Number; number > to; number-- {
		v, err := readVersion(ctx, w.content.docs, number)
		if err != nil {
			return published, err
		}
		items := slices.DeleteFunc(w.changedIn(v),
			func(item string) bool { return !slices.Contains(published.Items, item) })
		if len(items) > 0 {
			published.TakesBack = append(published.TakesBack, v.publication(items))
		}
	}
	return published, nil
}

func (v version) publication(items []string) Publication {
	return Publication{
		Version: v.Number,
		At:      v.At,
		By:      v.By,
		Note:    v.Note,
		Reverts: v.Reverts,
		Undoes:  v.Undoes,
		Items:   items,
	}
}

// rollBack publishes a revert or an undo. The changes follow from the history, so they are worked out again if
// someone else publishes first.
func (w *Workspace) rollBack(
	ctx context.Context, v version, changesOf func(*Workspace) (Changes, error), opts Rollback,
) (Published, error) {
	prepare := func(w *Workspace) (*draft, error) {
		changes, err := changesOf(w)
		if err == nil && opts.Base != nil {
			err = w.checkBase(*opts.Base, changes)
		}
		if err != nil {
			return nil, err
		}
		return w.draft(changes)
	}
	if !opts.DryRun {
		return w.publish(ctx, v, prepare)
	}
	dr, err := prepare(w)
	if err != nil {
		return Published{}, err
	}
	return Published{Version: w.version.Number, Items: append([]string{}, dr.changed...)}, nil
}

// changesBackTo returns the changes that restore a version. Each item gets the text that its first later edit
// replaced.
//
// Often that text came from the item's file. The item then goes back to its file, so that it follows what developers
// have changed there since. The exception is a file that has taken over an edit, as "content export" makes it do:
// going back to that file would keep the edit.
func (w *Workspace) changesBackTo(ctx context.Context, to int) (Changes, error) {
	if to < 0 || to > w.version.Number {
		return nil, fmt.Errorf("%w: there is no version %d; the latest is %d", ErrInvalid, to, w.version.Number)
	}
	first := map[string]edit{}
	fileHasEdit := map[string]bool{}
	for number := w.version.Number; number > to; number-- {
		v, err := readVersion(ctx, w.content.docs, number)
		if err != nil {
			return nil, err
		}
		for _, item := range w.changedIn(v) {
			if !w.mayEdit(item) || isUpload(item) {
				continue
			}
			first[item] = v.Edits[item]
			if w.content.endings.hasEnded(item, v.Edits[item]) {
				fileHasEdit[item] = true
			}
		}
	}
	changes := Changes{}
	for item, change := range first {
		cameFromFile := change.Before == change.File && !fileHasEdit[item]
		if change.Before == "" || cameFromFile {
			changes[item] = nil // gives the item back to its file
			continue
		}
		text, err := readText(ctx, w.content.docs, change.Before)
		if err != nil {
			return nil, err
		}
		changes[item] = &text
	}
	return changes, nil
}
