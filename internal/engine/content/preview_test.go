package content_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/mailpool/mailpool/internal/engine/content"
	"github.com/mailpool/mailpool/internal/template/render"
)

func (ed editor) review(changed texts) content.Review {
	ed.t.Helper()
	review, err := ed.workspace().Review(ed.t.Context(), changed.asChanges())
	ed.check(err)
	return review
}

func (ed editor) preview(model, locale string, changed texts) content.Preview {
	ed.t.Helper()
	request := content.PreviewRequest{Model: model, Locale: locale, Changes: changed.asChanges()}
	preview, err := ed.workspace().Preview(ed.t.Context(), request)
	ed.check(err)
	return preview
}

func TestAMistypedParamIsLostAndALookAlike(t *testing.T) {
	ed := newBrandedEditor(t)
	for _, test := range []struct{ model, item, right, wrong string }{
		{"news", "news.md", "${code}", "{code}"},
		{"news", "news.md", "${code}", "$code"},
		{"news", "news.md", "${code}", "{{code}}"},
		{"news", "news.md", "${code}", "$ {code}"},
		{"old", "old.ftlh", "${code}", "＄｛code｝"},
		{"plain", "plain.html", "{{.code}}", "${code}"},
	} {
		mistyped := strings.Replace(ed.text(test.item), test.right, test.wrong, 1)
		review := ed.review(texts{test.item: mistyped})
		if !slices.Equal(review.Lost, []content.LostParam{{Model: test.model, Name: "code"}}) {
			t.Errorf("%s: lost are %+v", test.wrong, review.Lost)
		}
		if len(review.LookAlikes) != 1 || review.LookAlikes[0].About != test.wrong {
			t.Errorf("%s: the look-alikes are %v", test.wrong, review.LookAlikes)
		}
	}
}

func TestATranslationCanLoseAParam(t *testing.T) {
	review := newBrandedEditor(t).review(texts{"news_de.md": "Hallo ${name}, 5 $"})
	want := []content.LostParam{{Model: "news", Locale: "de", Name: "code"}}
	if !slices.Equal(review.Lost, want) || len(review.LookAlikes) > 0 {
		t.Errorf("the review is %+v", review)
	}
}

func TestAPreviewSaysWhatIsUntranslated(t *testing.T) {
	ed := newBrandedEditor(t)
	for _, test := range []struct {
		model   string
		changed texts
		want    render.Untranslated
	}{
		{
			model:   "news",
			changed: texts{"news_de.md": "Hallo"},
			want:    render.Untranslated{Subject: true, Files: []string{"footer.md"}},
		},
		{
			model:   "old",
			changed: texts{"messages_de.properties": "#title=For {0}\nhello=Hallo"},
			want:    render.Untranslated{Keys: []string{"title"}},
		},
	} {
		got := ed.preview(test.model, "de", test.changed).Untranslated
		if !reflect.DeepEqual(got, test.want) {
			t.Errorf("of %s, untranslated are %+v, want %+v", test.model, got, test.want)
		}
	}
}

func TestAPreviewHintsAtMistakesInATranslation(t *testing.T) {
	const french = `hello=Bonjour, \
  {0}
et merci
helo=Salut
title=Colis d'{0}`
	preview := newBrandedEditor(t).preview("old", "fr", texts{"messages_fr.properties": french})
	var hints []string
	for _, hint := range preview.Hints {
		hints = append(hints, fmt.Sprintf("%s:%d %s", hint.File, hint.Line, hint.Kind))
	}
	want := []string{
		"messages_fr.properties:3 stray_line",
		"messages_fr.properties:4 unknown_key",
		"messages_fr.properties:5 apostrophe",
	}
	if !slices.Equal(hints, want) || len(preview.Warnings) > 0 {
		t.Errorf("the hints are %q, the warnings %q, and the fault %v", hints, preview.Warnings, preview.Fault)
	}
}
