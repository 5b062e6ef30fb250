package content

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/mailpool/mailpool/internal/engine/setup"
	"github.com/mailpool/mailpool/internal/lazyregexp"
	"github.com/mailpool/mailpool/internal/template/render"
)

// Mistakes returns the parts of a model's templates that render, but not as their author meant. sample may be nil.
func Mistakes(model *setup.Model, sample json.RawMessage) []render.Mistake {
	return model.Renderer.Mistakes(model.Content, paramNames(sample))
}

// WithoutRepeats removes each warning that one of the mistakes describes better. For example, for an apostrophe in a
// message file, the warning blames the template, while the mistake gives the message's own line.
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

// UnusedParams returns the params in a sample that no template reads.
func UnusedParams(model *setup.Model, sample json.RawMessage) []string {
	used := append(model.Renderer.Inspect().Variables, "brand")
	return slices.DeleteFunc(paramNames(sample), func(name string) bool { return slices.Contains(used, name) })
}

func paramNames(sample json.RawMessage) []string {
	return slices.Sorted(maps.Keys(gjson.ParseBytes(sample).Map()))
}

// mistakes returns a model's mistakes. The params of the text in use count as known too, since a draft may have
// lost one.
func (w *Workspace) mistakes(usage *modelUsage, model *setup.Model) []render.Mistake {
	sample, _ := w.sample(usage) // ModelPage reports a broken sample
	return model.Renderer.Mistakes(model.Content, append(paramNames(sample), w.inUse(usage).Variables()...))
}

// newMistakes returns the mistakes that a draft brings. Those that the files or the text in use already have must
// not hold up another change.
func (w *Workspace) newMistakes(usage *modelUsage, model *setup.Model) []render.Mistake {
	found := w.mistakes(usage, model)
	if len(found) == 0 {
		return nil
	}
	beyondFiles := withoutKnown(found, w.mistakes(usage, usage.Model))
	beyondInUse := withoutKnown(found, w.mistakes(usage, w.inUse(usage)))
	return slices.DeleteFunc(beyondFiles, func(m render.Mistake) bool { return !slices.Contains(beyondInUse, m) })
}

// withoutKnown returns the found mistakes that are not known. Each known mistake excuses one like it in its file,
// and one in each translation of that file.
func withoutKnown(found, known []render.Mistake) (rest []render.Mistake) {
	type identity struct{ file, kind, about string }
	count := map[identity]int{}
	allowed := map[identity]int{} // by original file
	for _, mistake := range known {
		own := identity{mistake.File, mistake.Kind, mistake.About}
		original := identity{render.Original(mistake.File), mistake.Kind, mistake.About}
		count[own]++
		allowed[original] = max(allowed[original], count[own])
	}
	clear(count)
	for _, mistake := range found {
		own := identity{mistake.File, mistake.Kind, mistake.About}
		original := identity{render.Original(mistake.File), mistake.Kind, mistake.About}
		count[own]++
		if count[own] > allowed[original] {
			rest = append(rest, mistake)
		}
	}
	return rest
}

func (u *modelUsage) faultOf(m render.Mistake) *Fault {
	f := &Fault{Model: u.Name, File: m.File, Line: m.Line, Kind: m.Kind, About: m.About, Message: m.Message}
	switch m.File {
	case render.ContentFile:
		f.File = contentItem(u.Name)
	case "subject":
		f.File = subjectItem(u.Name)
	}
	return f
}

var unattached = lazyregexp.New(`nothing in the model attaches (cid:[^,]+)`)

// checkMarkup refuses a draft that would lose text, or have a dead link or image.
func (w *Workspace) checkMarkup(usage *modelUsage, model *setup.Model) error {
	for _, m := range w.newMistakes(usage, model) {
		if m.Breaks() {
			return usage.faultOf(m)
		}
	}
	// An image that is unattached already is taken to be attached by the program, at each send.
	inUse := w.inUse(usage)
	known := slices.Concat(usage.Renderer.UnattachedImages(usage.Content),
		inUse.Renderer.UnattachedImages(inUse.Content))
	for _, warning := range model.Renderer.UnattachedImages(model.Content) {
		isSame := func(old string) bool { return unattached().FindString(old) == unattached().FindString(warning) }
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

// Review returns what an author should confirm. It compiles each model that the changes reach, since an edit to a
// shared file may remove a param from another model's mail.
func (w *Workspace) Review(ctx context.Context, changes Changes) (Review, error) {
	review := Review{Lost: []LostParam{}, LookAlikes: []*Fault{}}
	dr, err := w.draft(changes)
	if err != nil {
		return review, err
	}
	release, err := acquire(ctx, w.content.renderLock)
	if err != nil {
		return review, err
	}
	defer release()
	for _, usage := range w.users {
		if !slices.ContainsFunc(dr.changed, usage.uses) {
			continue
		}
		model, _, err := w.compile(usage, dr)
		if err != nil {
			return review, w.fault(usage, dr, err)
		}
		review.Lost = append(review.Lost, lostParams(w.inUse(usage), model)...)
		for _, m := range w.newMistakes(usage, model) {
			if m.Kind == render.KindLookAlike {
				review.LookAlikes = append(review.LookAlikes, usage.faultOf(m))
			}
		}
	}
	return review, nil
}

func lostParams(inUse, next *setup.Model) (lost []LostParam) {
	for _, locale := range append([]string{""}, next.Renderer.Locales()...) {
		kept := next.Renderer.VariablesIn(locale)
		for _, name := range inUse.Renderer.VariablesIn(locale) {
			param := LostParam{Model: next.Name, Locale: locale, Name: name}
			isListed := slices.Contains(lost, param) || slices.Contains(lost, LostParam{Model: next.Name, Name: name})
			if !isListed && !slices.Contains(kept, name) {
				lost = append(lost, param)
			}
		}
	}
	return lost
}
