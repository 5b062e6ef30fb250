package content_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/mailpool/mailpool/internal/engine/content"
)

// withFourVersions returns ann, who has published version 1. Her chief has published the other three.
func withFourVersions(t *testing.T) (ann editor) {
	t.Helper()
	ann = newBrandedEditor(t)
	chief := ann
	chief.name = "chief"
	reworded := strings.Replace(newsText, "News", "Word", 1)
	ann.check(ann.publish(texts{"news.md": reworded}))
	chief.check(chief.publish(texts{"plain.html": "Theirs"}))
	chief.check(chief.publish(texts{"news.md": reworded + "\nBye"}))
	chief.check(chief.publish(texts{"plain.html": "Again"}))
	return ann
}

func (ed editor) undo(version int) error {
	ed.t.Helper()
	_, err := ed.workspace().Undo(ed.t.Context(), version, content.Rollback{})
	return err
}

func TestADryRunOfARevertNamesWhoseWorkWouldGo(t *testing.T) {
	ed := withFourVersions(t)
	published, err := ed.workspace().Revert(t.Context(), 0, content.Rollback{DryRun: true})
	ed.check(err)
	var authors []string
	for _, version := range published.TakesBack {
		authors = append(authors, version.By)
	}
	if !slices.Equal(authors, []string{"chief", "chief", "chief", "ann"}) {
		t.Errorf("going back takes the work of %q", authors)
	}
}

func TestAnUndoLeavesWhatLaterVersionsDid(t *testing.T) {
	ed := withFourVersions(t)
	ed.check(ed.undo(1))
	news := ed.text("news.md")
	plain := ed.text("plain.html")
	if news != newsText+"\nBye" || plain != "Again" {
		t.Errorf("news is now %q, and plain is %q", news, plain)
	}
}

func TestLinesThatHaveChangedSinceCannotBeUndone(t *testing.T) {
	err := withFourVersions(t).undo(2)
	fault, isFault := errors.AsType[*content.Fault](err)
	if !isFault || fault.Kind != "changed_since" {
		t.Errorf("the error is %v", err)
	}
}
