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

	"github.com/mailpool/mailpool/freemarker"
	"github.com/mailpool/mailpool/internal/engine/setup"
	"github.com/mailpool/mailpool/internal/template/render"
)

// validate tries each model that a draft reaches, and returns the scopes of the version that it would make.
func (w *Workspace) validate(ctx context.Context, dr *draft) (map[string]scope, error) {
	release, err := take(ctx, w.content.trying)
	if err != nil {
		return nil, err
	}
	defer release()
	scopes := map[string]scope{}
	maps.Copy(scopes, w.version.Scopes)
	for _, u := range w.users {
		if !slices.ContainsFunc(dr.changed, u.uses) {
			continue
		}
		model, probed, err := w.compile(u, dr)
		if err == nil {
			err = w.try(u, dr, model)
		}
		if err != nil {
			return nil, w.fault(u, dr, err)
		}
		was := scopes[u.Name]
		scopes[u.Name] = scope{
			Includes: slices.DeleteFunc(append(probed, model.Renderer.Reached()...), u.owns),
			Foreign:  u.foreign,
			Trusted:  len(w.caller.Models) == 0 && (was.Trusted || !u.usesAny(w.live)),
			Had:      slices.Compact(slices.Sorted(slices.Values(slices.Concat(was.Had, u.Renderer.Files())))),
		}
	}
	return scopes, ctx.Err()
}

// compile refuses what can be seen to be wrong without params. It returns what [Workspace.probe] does too.
func (w *Workspace) compile(u *usage, dr *draft) (_ *setup.Model, probed []string, _ error) {
	for _, item := range dr.changed {
		if text, ok := dr.texts[item]; ok && isFile(item) && u.uses(item) {
			if _, err := u.Renderer.Encode(item, text); err != nil {
				return nil, nil, err
			} else if err := keepsNested(item, w.text(item), text); err != nil {
				return nil, nil, err
			}
		}
	}
	model, err := u.overlaid(dr.texts, w.reach(u))
	if err != nil {
		return nil, nil, err
	}
	// The sample may never take the branch in which a message or function is missing.
	cause := func(warning string) string { return warning[strings.LastIndex(warning, ": ")+1:] }
	known := slices.Concat(u.Renderer.Unresolved(), w.inUse(u).Renderer.Unresolved())
	for _, warning := range model.Renderer.Unresolved() {
		if !slices.ContainsFunc(known, func(old string) bool { return cause(old) == cause(warning) }) {
			return nil, nil, errors.New(warning)
		}
	}
	if err := w.checkMarkup(u, model); err != nil {
		return nil, nil, err
	}
	probed, err = w.probe(u, dr, model)
	return model, probed, err
}

func (w *Workspace) inUse(u *usage) *setup.Model { return w.layer.laid.Models[u.Name] }

var macro = regexp.MustCompile(`(?s)[<\[]#macro\s+([\pL\pN_]+).*?[<\[]/#macro`)

// keepsNested refuses a macro that has stopped printing what is put inside it, such as the whole mail.
func keepsNested(item, before, after string) error {
	for _, at := range macro.FindAllStringSubmatchIndex(after, -1) {
		name := after[at[2]:at[3]]
		if !strings.Contains(after[at[0]:at[1]], "#nested") &&
			slices.ContainsFunc(macro.FindAllStringSubmatch(before, -1), func(old []string) bool {
				return old[1] == name && strings.Contains(old[0], "#nested")
			}) {
			return fmt.Errorf("%s:%d: %s never prints the body that it is given: put <#nested> back in it",
				render.Name(item), lineAt(after, at[0]), name)
		}
	}
	return nil
}

func lineAt(text string, offset int) int { return 1 + strings.Count(text[:offset], "\n") }

// probe compiles the model's files that only params can lead to, and returns what they read.
// One that fails today too is passed over: it may be included as plain text.
func (w *Workspace) probe(u *usage, dr *draft, model *setup.Model) (reads []string, _ error) {
	loaded := model.Renderer.Files()
	for _, item := range u.items(dr.texts) {
		if !isFile(item) || render.IsImage(item) || render.Original(item) == spareFooter {
			continue
		}
		if !u.owns(item) || slices.Contains(loaded, item) {
			continue
		}
		more, err := model.Renderer.Probe(item)
		reads = append(reads, more...)
		if err != nil {
			if _, before := w.inUse(u).Renderer.Probe(render.Original(item)); before == nil {
				return nil, err
			}
		}
	}
	return reads, nil
}

// try renders the model's sample. Without one it makes one up, which counts
// against the draft only if one made up for the text in use does render.
func (w *Workspace) try(u *usage, dr *draft, model *setup.Model) error {
	inUse := w.inUse(u)
	if _, err := model.Renderer.Subject(nil, ""); err != nil && u.Content != "" {
		if _, before := inUse.Renderer.Subject(nil, ""); before == nil {
			return fmt.Errorf("%w (the model's fixed content is sent without params)", err)
		}
	}
	if sample, err := w.sample(u); err != nil {
		return err
	} else if sample != nil {
		if err := renderAll(model, inUse, sample); err != nil {
			return err
		}
		return w.checkParams(u, dr, model, sample)
	}
	err := renderAll(model, inUse, model.Renderer.MakeUp(u.Model.Model))
	if errors.Is(err, freemarker.ErrLimit) ||
		err != nil && renderAll(inUse, inUse, inUse.Renderer.MakeUp(u.Model.Model)) == nil {
		return fmt.Errorf("%w (with made-up params, since there is no %s)", err, samplePath(u.Name))
	}
	return nil
}

// renderAll also refuses a mail that has lost its subject or body.
func renderAll(m, inUse *setup.Model, params json.RawMessage) error {
	isBlank := func(text string) bool { return strings.TrimSpace(text) == "" }
	hasSubject := m.Subject+m.SubjectTemplate != "" || inUse.Renderer.OverrulesSubject()
	for _, locale := range append([]string{""}, m.Renderer.Locales()...) {
		out, err := m.Renderer.Render(params, locale)
		if err == nil &&
			(isBlank(out.Subject) && hasSubject || out.LacksBody() && m.Template != "") {
			old, failed := inUse.Renderer.Render(params, locale)
			if failed != nil || isBlank(old.Subject) != isBlank(out.Subject) || old.LacksBody() != out.LacksBody() {
				err = errors.New("the mail's subject or body would be empty")
			}
		}
		if err != nil {
			return &localeError{locale, err}
		}
	}
	if dropped := m.Renderer.DroppedBody(params); dropped != nil && inUse.Renderer.DroppedBody(params) == nil {
		return dropped
	}
	return nil
}

// checkParams refuses a new param that the sample lacks, unless the text asks whether it is there.
// The sample may never take the branch that would have shown it.
func (w *Workspace) checkParams(u *usage, dr *draft, model *setup.Model, sample json.RawMessage) error {
	known := slices.Concat(w.inUse(u).Renderer.Inspect().Variables, u.Renderer.Inspect().Variables,
		slices.Collect(maps.Keys(u.Params)))
	known = slices.AppendSeq(known, maps.Keys(gjson.ParseBytes(sample).Map()))
	for _, name := range model.Variables() {
		if slices.Contains(known, name) || u.ClassicCompatible {
			continue
		}
		word := `(?:^|[^\pL\pN_])` + regexp.QuoteMeta(name)
		optional := regexp.MustCompile(word +
			`(?:"|[\pL\pN_.]*\)?\s*(?:![^=]|\?(?:\?|has_?[cC]ontent|exists|if_?[eE]xists|default)))`)
		for _, item := range dr.changed {
			text := dr.texts[item]
			at := regexp.MustCompile(word + `(?:$|[^\pL\pN_])`).FindStringIndex(text)
			if at != nil && u.uses(item) && !optional.MatchString(text) {
				return &Fault{
					File:    item,
					Line:    lineAt(text, at[0]+1),
					Message: name + ": is null or missing in " + samplePath(u.Name),
				}
			}
		}
	}
	return nil
}
