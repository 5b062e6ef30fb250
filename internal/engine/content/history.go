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
		isHidden := len(w.caller.Models) > 0 && !w.mayRead(item)
		return v.Edits[item].Version != v.Number || isHidden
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
func (w *Workspace) Differences(ctx context.Context, number int) (differences []Difference, err error) {
	var ver version
	if 0 < number && number <= w.version.Number {
		ver, err = readVersion(ctx, w.content.docs, number)
		if err != nil {
			return nil, err
		}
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
		return nil, fmt.Errorf("%w: no version %d changed this token's items", ErrNotFound, number)
	}
	return differences, nil
}

// Revert makes a version in which the caller's items are as they were in the version to.
// If base is not nil, it fails if one of them has changed since that version. A dry run only says which would change.
func (w *Workspace) Revert(ctx context.Context, to int, base *int, note string, dryRun bool) (Published, error) {
	changes := func(w *Workspace) (Changes, error) { return w.changesBackTo(ctx, to) }
	published, err := w.rollBack(ctx, version{Note: note, Reverts: &to}, changes, base, dryRun)
	if err != nil || !dryRun {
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
	ctx context.Context, v version, changesOf func(*Workspace) (Changes, error), base *int, dryRun bool,
) (Published, error) {
	prepare := func(w *Workspace) (*draft, error) {
		changes, err := changesOf(w)
		if err == nil && base != nil {
			err = w.checkBase(*base, changes)
		}
		if err != nil {
			return nil, err
		}
		return w.draft(changes)
	}
	if !dryRun {
		return w.publish(ctx, v, prepare)
	}
	dr, err := prepare(w)
	if err != nil {
		return Published{}, err
	}
	return Published{Version: w.version.Number, Items: append([]string{}, dr.changed...)}, nil
}

// changesBackTo returns the changes that restore a version. Each item gets the text that its first later edit
// replaced. If that was its file's text, the item goes back to the file as it is now, unless an edit has since been
// exported to that file.
func (w *Workspace) changesBackTo(ctx context.Context, to int) (Changes, error) {
	if to < 0 || to > w.version.Number {
		return nil, fmt.Errorf("%w: there is no version %d; the latest is %d", ErrInvalid, to, w.version.Number)
	}
	first := map[string]edit{}
	exported := map[string]bool{}
	for number := w.version.Number; number > to; number-- {
		v, err := readVersion(ctx, w.content.docs, number)
		if err != nil {
			return nil, err
		}
		stays := func(item string) bool { return !w.mayEdit(item) || isUpload(item) }
		for _, item := range slices.DeleteFunc(w.changedIn(v), stays) {
			first[item] = v.Edits[item]
			exported[item] = exported[item] || w.content.endings.hasEnded(item, v.Edits[item])
		}
	}
	changes := Changes{}
	for item, change := range first {
		changes[item] = nil
		if change.Before != "" && (change.Before != change.File || exported[item]) {
			text, err := readText(ctx, w.content.docs, change.Before)
			if err != nil {
				return nil, err
			}
			changes[item] = &text
		}
	}
	return changes, nil
}
