package content

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/mailpool/mailpool/internal/engine/setup"
	"github.com/mailpool/mailpool/internal/template/render"
)

// Mistakes returns what renders, but not as its author meant. sample may be nil.
func Mistakes(model *setup.Model, sample json.RawMessage) []render.Mistake {
	return model.Renderer.Mistakes(model.Content, paramNames(sample))
}

// WithoutRepeats removes the warnings that one of the mistakes tells better. For an apostrophe in a message, the
// warning blames the template, and the mistake has the message's own line.
func WithoutRepeats(warnings []string, mistakes []render.Mistake) []string {
	return slices.DeleteFunc(warnings, func(warning string) bool {
		return slices.ContainsFunc(mistakes, func(m render.Mistake) bool {
			switch m.Kind {
			case render.KindApostrophe:
				return strings.Contains(warning, "an apostrophe before {")
			case render.KindLookAlike:
				return strings.HasPrefix(warning, fmt.Sprintf("%s:%d: %s is ", m.File, m.Line, m.About))
			}
			return false
		})
	})
}

// UnusedParams returns those of a sample that no template reads.
func UnusedParams(model *setup.Model, sample json.RawMessage) []string {
	used := append(model.Renderer.Inspect().Variables, "brand")
	return slices.DeleteFunc(paramNames(sample), func(name string) bool { return slices.Contains(used, name) })
}

func paramNames(sample json.RawMessage) []string {
	return slices.Sorted(maps.Keys(gjson.ParseBytes(sample).Map()))
}

// mistakes knows the params of the text in use too, since a draft may have lost one.
func (w *Workspace) mistakes(u *usage, model *setup.Model) []render.Mistake {
	sample, _ := w.sample(u) // the sheet tells of a broken one
	return model.Renderer.Mistakes(model.Content, append(paramNames(sample), w.inUse(u).Variables()...))
}

// newMistakes leaves out those that the files or the text in use have too, which must not hold up another change.
func (w *Workspace) newMistakes(u *usage, model *setup.Model) []render.Mistake {
	found := w.mistakes(u, model)
	if len(found) == 0 {
		return nil
	}
	beyondFiles := withoutKnown(found, w.mistakes(u, u.Model))
	beyondInUse := withoutKnown(found, w.mistakes(u, w.inUse(u)))
	return slices.DeleteFunc(beyondFiles, func(m render.Mistake) bool { return !slices.Contains(beyondInUse, m) })
}

// withoutKnown lets each known mistake excuse one like it in a file, and one in each translation of that file.
func withoutKnown(found, known []render.Mistake) (rest []render.Mistake) {
	type likeness struct{ file, kind, about string }
	count := map[likeness]int{}
	allowed := map[likeness]int{} // by original file
	for _, m := range known {
		own, original := likeness{m.File, m.Kind, m.About}, likeness{render.Original(m.File), m.Kind, m.About}
		count[own]++
		allowed[original] = max(allowed[original], count[own])
	}
	clear(count)
	for _, m := range found {
		own, original := likeness{m.File, m.Kind, m.About}, likeness{render.Original(m.File), m.Kind, m.About}
		count[own]++
		if count[own] > allowed[original] {
			rest = append(rest, m)
		}
	}
	return rest
}

func (u *usage) faultOf(m render.Mistake) *Fault {
	f := &Fault{Model: u.Name, File: m.File, Line: m.Line, Kind: m.Kind, About: m.About, Message: m.Message}
	switch m.File {
	case render.ContentFile:
		f.File = contentItem(u.Name)
	case "subject":
		f.File = subjectItem(u.Name)
	}
	return f
}

var unattached = regexp.MustCompile(`nothing in the model attaches (cid:[^,]+)`)

// checkMarkup refuses a draft that would lose text, or have a dead link or image.
func (w *Workspace) checkMarkup(u *usage, model *setup.Model) error {
	for _, m := range w.newMistakes(u, model) {
		if m.Breaks() {
			return u.faultOf(m)
		}
	}
	// The program attaches those that the mail has already.
	inUse := w.inUse(u)
	known := slices.Concat(u.Renderer.UnattachedImages(u.Content), inUse.Renderer.UnattachedImages(inUse.Content))
	for _, warning := range model.Renderer.UnattachedImages(model.Content) {
		isSame := func(old string) bool { return unattached.FindString(old) == unattached.FindString(warning) }
		if !slices.ContainsFunc(known, isSame) {
			return errors.New(warning)
		}
	}
	return nil
}

// A Review is what an author should confirm before publishing a draft.
type Review struct {
	Lost       []LostParam `json:"lost"`
	LookAlikes []*Fault    `json:"look_alikes"`
}

// A LostParam is one that a model's mail would no longer use: in any locale, or only in the one given.
type LostParam struct {
	Model  string `json:"model"`
	Locale string `json:"locale,omitempty"`
	Name   string `json:"name"`
}

// Review compiles each model that changes reach, since a shared file may cost another mail its param.
func (w *Workspace) Review(ctx context.Context, changes Changes) (Review, error) {
	review := Review{Lost: []LostParam{}, LookAlikes: []*Fault{}}
	dr, err := w.draft(changes)
	if err != nil {
		return review, err
	}
	release, err := take(ctx, w.content.trying)
	if err != nil {
		return review, err
	}
	defer release()
	for _, u := range w.users {
		if !slices.ContainsFunc(dr.changed, u.uses) {
			continue
		}
		model, _, err := w.compile(u, dr)
		if err != nil {
			return review, w.fault(u, dr, err)
		}
		review.Lost = append(review.Lost, lostParams(w.inUse(u), model)...)
		for _, m := range w.newMistakes(u, model) {
			if m.Kind == render.KindLookAlike {
				review.LookAlikes = append(review.LookAlikes, u.faultOf(m))
			}
		}
	}
	return review, nil
}

func lostParams(inUse, next *setup.Model) (lost []LostParam) {
	for _, locale := range append([]string{""}, next.Renderer.Locales()...) {
		kept := next.Renderer.VariablesIn(locale)
		for _, name := range inUse.Renderer.VariablesIn(locale) {
			param := LostParam{next.Name, locale, name}
			isTold := slices.Contains(lost, param) || slices.Contains(lost, LostParam{next.Name, "", name})
			if !isTold && !slices.Contains(kept, name) {
				lost = append(lost, param)
			}
		}
	}
	return lost
}
