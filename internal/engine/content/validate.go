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
	"github.com/mailpool/mailpool/internal/lazyregexp"
	"github.com/mailpool/mailpool/internal/template/render"
)

// validate tries each model that a draft reaches, and returns the scopes of the version that it would make.
func (w *Workspace) validate(ctx context.Context, dr *draft) (map[string]scope, error) {
	release, err := acquire(ctx, w.content.renderLock)
	if err != nil {
		return nil, err
	}
	defer release()
	scopes := map[string]scope{}
	maps.Copy(scopes, w.version.Scopes)
	for _, usage := range w.users {
		if !slices.ContainsFunc(dr.changed, usage.uses) {
			continue
		}
		model, probed, err := w.compile(usage, dr)
		if err == nil {
			err = w.renderSample(usage, dr, model)
		}
		if err != nil {
			return nil, w.fault(usage, dr, err)
		}
		previous := scopes[usage.Name]
		allFiles := slices.Concat(previous.Had, usage.Renderer.Files())
		scopes[usage.Name] = scope{
			Includes: slices.DeleteFunc(append(probed, model.Renderer.FilesRead()...), usage.owns),
			Foreign:  usage.foreign,
			Trusted:  len(w.caller.Models) == 0 && (previous.Trusted || !usage.usesAny(w.live)),
			Had:      slices.Compact(slices.Sorted(slices.Values(allFiles))),
		}
	}
	return scopes, ctx.Err()
}

// compile compiles a model with a draft, and refuses what can be seen to be wrong without params. It also returns
// the result of [Workspace.probe].
func (w *Workspace) compile(usage *modelUsage, dr *draft) (_ *setup.Model, probed []string, _ error) {
	for _, item := range dr.changed {
		if text, ok := dr.texts[item]; ok && isFile(item) && usage.uses(item) {
			if _, err := usage.Renderer.Encode(item, text); err != nil {
				return nil, nil, err
			}
			if err := keepsNested(item, w.text(item), text); err != nil {
				return nil, nil, err
			}
		}
	}
	model, err := usage.overlaid(dr.texts, w.readLimits(usage))
	if err != nil {
		return nil, nil, err
	}
	// The sample may never take the branch in which a message or function is missing.
	cause := func(warning string) string { return warning[strings.LastIndex(warning, ": ")+1:] }
	known := slices.Concat(usage.Renderer.Unresolved(), w.inUse(usage).Renderer.Unresolved())
	for _, warning := range model.Renderer.Unresolved() {
		if !slices.ContainsFunc(known, func(old string) bool { return cause(old) == cause(warning) }) {
			return nil, nil, errors.New(warning)
		}
	}
	if err := w.checkMarkup(usage, model); err != nil {
		return nil, nil, err
	}
	probed, err = w.probe(usage, dr, model)
	return model, probed, err
}

// inUse returns a model as mail is sent with it now, with its published edits.
func (w *Workspace) inUse(usage *modelUsage) *setup.Model {
	return w.layer.withEdits.Models[usage.Name]
}

var macro = lazyregexp.New(`(?s)[<\[]#macro\s+([\pL\pN_]+).*?[<\[]/#macro`)

// keepsNested refuses a macro that has stopped printing what is put inside it, such as the whole mail.
func keepsNested(item, before, after string) error {
	for _, at := range macro().FindAllStringSubmatchIndex(after, -1) {
		name := after[at[2]:at[3]]
		if strings.Contains(after[at[0]:at[1]], "#nested") {
			continue
		}
		hadNested := func(old []string) bool { return old[1] == name && strings.Contains(old[0], "#nested") }
		if slices.ContainsFunc(macro().FindAllStringSubmatch(before, -1), hadNested) {
			return fmt.Errorf("%s:%d: %s never prints the body that it is given: put <#nested> back in it",
				render.Name(item), lineAt(after, at[0]), name)
		}
	}
	return nil
}

func lineAt(text string, offset int) int { return 1 + strings.Count(text[:offset], "\n") }

// probe compiles the model's files that only params can lead to, and returns what they read.
// A file that also fails without the draft is skipped, since it may be included as plain text.
func (w *Workspace) probe(usage *modelUsage, dr *draft, model *setup.Model) (reads []string, _ error) {
	loaded := model.Renderer.Files()
	for _, item := range usage.items(dr.texts) {
		if !isFile(item) || render.IsImage(item) || render.Original(item) == spareFooter {
			continue
		}
		if !usage.owns(item) || slices.Contains(loaded, item) {
			continue
		}
		more, err := model.Renderer.CompileFile(item)
		reads = append(reads, more...)
		if err != nil {
			_, errInUse := w.inUse(usage).Renderer.CompileFile(render.Original(item))
			if errInUse == nil {
				return nil, err
			}
		}
	}
	return reads, nil
}

// renderSample renders the model with its sample params. If it has none, params are made up. A failure with
// those counts against the draft only if the text in use does render with params made up for it.
func (w *Workspace) renderSample(usage *modelUsage, dr *draft, model *setup.Model) error {
	inUse := w.inUse(usage)
	_, err := model.Renderer.Subject(nil, "")
	if err != nil && usage.Content != "" {
		_, errInUse := inUse.Renderer.Subject(nil, "")
		if errInUse == nil {
			return fmt.Errorf("%w (the model's fixed content is sent without params)", err)
		}
	}
	sample, err := w.sample(usage)
	if err != nil {
		return err
	}
	if sample != nil {
		if err := renderAll(model, inUse, sample); err != nil {
			return err
		}
		return w.checkParams(usage, dr, model, sample)
	}
	err = renderAll(model, inUse, model.Renderer.SampleParams(usage.Model.Model))
	if err == nil {
		return nil
	}
	draftIsAtFault := errors.Is(err, freemarker.ErrLimit) ||
		renderAll(inUse, inUse, inUse.Renderer.SampleParams(usage.Model.Model)) == nil
	if draftIsAtFault {
		return fmt.Errorf("%w (with made-up params, since there is no %s)", err, samplePath(usage.Name))
	}
	return nil
}

// renderAll renders a model in each of its locales. It also refuses a mail that has lost its subject or body.
func renderAll(model, inUse *setup.Model, params json.RawMessage) error {
	isBlank := func(text string) bool { return strings.TrimSpace(text) == "" }
	hasSubject := model.Subject+model.SubjectTemplate != "" || inUse.Renderer.OverrulesSubject()
	for _, locale := range append([]string{""}, model.Renderer.Locales()...) {
		out, err := model.Renderer.Render(params, locale)
		if err == nil &&
			(isBlank(out.Subject) && hasSubject || out.LacksBody() && model.Template != "") {
			old, errInUse := inUse.Renderer.Render(params, locale)
			if errInUse != nil || isBlank(old.Subject) != isBlank(out.Subject) || old.LacksBody() != out.LacksBody() {
				err = errors.New("the mail's subject or body would be empty")
			}
		}
		if err != nil {
			return &localeError{locale, err}
		}
	}
	dropped := model.Renderer.DroppedBody(params)
	if dropped != nil && inUse.Renderer.DroppedBody(params) == nil {
		return dropped
	}
	return nil
}

// checkParams refuses a new param that the sample lacks, unless the text asks whether it is there.
// The sample may never take the branch that would have shown it.
func (w *Workspace) checkParams(usage *modelUsage, dr *draft, model *setup.Model, sample json.RawMessage) error {
	known := slices.Concat(w.inUse(usage).Renderer.Inspect().Variables, usage.Renderer.Inspect().Variables,
		slices.Collect(maps.Keys(usage.Params)))
	known = slices.AppendSeq(known, maps.Keys(gjson.ParseBytes(sample).Map()))
	for _, name := range model.Variables() {
		if slices.Contains(known, name) || usage.ClassicCompatible {
			continue
		}
		word := `(?:^|[^\pL\pN_])` + regexp.QuoteMeta(name)
		optional := regexp.MustCompile(word +
			`(?:"|[\pL\pN_.]*\)?\s*(?:![^=]|\?(?:\?|has_?[cC]ontent|exists|if_?[eE]xists|default)))`)
		for _, item := range dr.changed {
			text := dr.texts[item]
			at := regexp.MustCompile(word + `(?:$|[^\pL\pN_])`).FindStringIndex(text)
			if at != nil && usage.uses(item) && !optional.MatchString(text) {
				return &Fault{
					File:    item,
					Line:    lineAt(text, at[0]+1),
					Message: name + ": is null or missing in " + samplePath(usage.Name),
				}
			}
		}
	}
	return nil
}
