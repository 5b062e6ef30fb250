package httpapi

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/text/encoding/simplifiedchinese"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/engine/content"
	"github.com/mailpool/mailpool/internal/testenv"
	"github.com/mailpool/mailpool/internal/testenv/pgtest"
)

const (
	newsEditor = "news-editor-0123456789" // has news, old and plain
	allEditor  = "all-editor-0123456789"

	editorTokens = allTokens + `
    - {name: ann, token: ` + newsEditor + `, editor: true, models: [news, old, plain], test_to: ["*@corp.example"]}
    - {name: chief, token: ` + allEditor + `, editor: true}`

	editedModels = `
  - {name: news, server: main, from: a@example.com, subject: "News for ${name}", template: news.ftlh,
     bcc: archive@example.com}
  - {name: bill, server: main, from: a@example.com, subject: Bill, template: bill.ftlh}
  - {name: old, server: main, from: a@example.com, subject: Old, template: old.ftl, encoding: GBK}
  - {name: plain, server: main, from: a@example.com, subject: Plain, template: plain.html, layout: frame.html}`
)

// editable starts a service whose models share a footer, and each have files of their own.
func editable(t *testing.T, store string) *service {
	return start(t, setup{store: store, tokens: editorTokens, models: editedModels, files: map[string]string{
		"news.ftlh": "<p>${msg('hello', name)}</p>\r\n" +
			"<#include 'parts/${kind}.ftlh'><#include 'footer.ftlh'>",
		"parts/tea.ftlh":         "Tea",
		"parts/cake.ftlh":        "Cake<#include '/sign.ftlh'>",
		"sign.ftlh":              "!",
		"footer.ftlh":            "<p>Bye</p><#macro box><#nested></#macro>",
		"frame.html":             `{{template "content" .}}`,
		"messages.properties":    "# words\nhello=Hello, {0}\nbye=Bye",
		"messages_zh.properties": "hello=你好，{0}",
		"bill.ftlh":              "SECRET bill <#include 'footer.ftlh'>",
		"notes.txt":              "SECRET notes",
		"old.ftl":                must(simplifiedchinese.GBK.NewEncoder().String("旧")),
		"plain.html":             "<p>{{.user.city}}</p>",
		"params/news.json":       `{"name": "Ada", "kind": "tea"}`,
	}})
}

func onDurableStores(t *testing.T, test func(*testing.T, *service)) {
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) { test(t, editable(t, "sqlite:mail.db")) })
	t.Run("postgres", func(t *testing.T) { test(t, editable(t, pgtest.URL(t))) })
}

// changes has the new text of each item, or nil to give the item back to its file.
type changes map[string]any

func asJSON(value any) string { return string(must(json.Marshal(value))) }

func (s *service) content(token string) contentList {
	s.t.Helper()
	return decode[contentList](s.do(token, "GET /v1/content", "").want(200))
}

func (s *service) item(name string) content.Item {
	s.t.Helper()
	items := append(s.content(adminToken).Items, content.Item{Name: name})
	return items[slices.IndexFunc(items, func(item content.Item) bool { return item.Name == name })]
}

func (s *service) publish(token string, c changes) answer {
	s.t.Helper()
	return s.do(token, "POST /v1/content",
		asJSON(map[string]any{"base": s.content(token).Version, "changes": c, "note": "a note"}))
}

func (s *service) preview(token, model, params string, c changes) content.Preview {
	s.t.Helper()
	body := fmt.Sprintf(`{"model": %q, "params": %s, "changes": %s}`, model, params, asJSON(c))
	return decode[content.Preview](s.do(token, "POST /dashboard/preview", body).want(200))
}

// rendered returns the subject and body of news, or the error.
func (s *service) rendered(kind, locale string) string {
	mail, err := s.mailer.Render(s.t.Context(),
		mailpool.Message{Model: "news", Locale: locale, Params: map[string]string{"name": "Bo", "kind": kind}})
	if err != nil {
		return err.Error()
	}
	return mail.Subject + " | " + mail.Body
}

func (s *service) wantNews(part string) {
	s.t.Helper()
	got := s.rendered("tea", "")
	if !strings.Contains(got, part) {
		s.t.Fatalf("news is %q, without %q", got, part)
	}
}

// until polls until a saved file has taken effect, since no event reports that.
func (s *service) until(what string, done func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatalf("waiting in vain until %s", what)
		}
	}
}

func TestPublishAndRevert(t *testing.T) {
	onDurableStores(t, func(t *testing.T, s *service) {
		original := s.item("news.ftlh").Text
		const params = `"params": {"name": "Ada", "kind": "tea"}`
		queued := s.send(`{"model": "news", "to": "ada@example.com", ` + params + ", " + later + "}")
		s.publish(newsEditor, changes{"news.ftlh": original, "model:news:subject": nil}).want(200)
		s.publish(newsEditor, changes{"news.ftlh": "\uFEFF" + strings.ReplaceAll(original, "\n", "\r\n")}).want(200)
		first := changes{"news.ftlh": "One ${name}", "model:news:subject": "Fresh", "news_de.ftlh": "Eins"}
		s.publish(newsEditor, first).want(201)
		s.publish(adminToken, changes{"bill.ftlh": "Pay", "model:code:content": "<p>5678</p>"}).want(201)
		s.publish(newsEditor, changes{"news.ftlh": "Two ${name}"}).want(201)
		s.wantNews("Fresh | Two Bo")
		translated := s.rendered("", "de-AT")
		if translated != "Fresh | Eins" {
			t.Errorf("the new translation gives %q", translated)
		}
		status := must(s.mailer.Status(t.Context(), queued))
		if status.Subject != "News for Ada" {
			t.Errorf("queued mail is now %q", status.Subject)
		}
		s.outcome(s.send(`{"model": "code", "to": "ada@example.com"}`))
		fixed := s.inbox.Messages()[0].HTML
		if !strings.Contains(fixed, "5678") {
			t.Errorf("the fixed content is %q", fixed)
		}

		s.do(newsEditor, "POST /v1/content", `{"base": 1, "changes": {"news.ftlh": "Late"}}`).
			wantProblem(409, "stale_base")
		s.do(newsEditor, "POST /v1/content", `{"base": 0, "changes": {"parts/tea.ftlh": "Green"}, "note": ""}`).
			want(201)
		history := decode[versionList](s.do(newsEditor, "GET /v1/content/versions", "").want(200)).Versions
		if len(history) != 3 || history[1].Version != 3 || history[1].By != "ann" || history[1].Note != "a note" ||
			history[1].At.IsZero() {
			t.Errorf("the history is %+v", history)
		}
		want := []content.Difference{{Name: "news.ftlh", Before: "One ${name}", After: "Two ${name}"}}
		got := decode[differenceList](s.do(newsEditor, "GET /v1/content/versions/3", "").want(200)).Items
		if !slices.Equal(got, want) {
			t.Errorf("version 3 did %+v", got)
		}
		s.do(newsEditor, "GET /v1/content/versions/2", "").wantProblem(404, "not_found")

		s.do(newsEditor, "POST /v1/content/revert", `{"to": 1}`).want(201)
		s.wantNews("Fresh | One Bo")
		s.do(newsEditor, "POST /v1/content/revert", `{"to": 0}`).want(201)
		s.do(newsEditor, "POST /v1/content/revert", `{"to": 0}`).want(200)
		s.wantNews("News for Bo | <p>Hello, Bo</p>\r\nTea")
		if s.item("news.ftlh").Edited || s.item("news_de.ftlh").Text != "" || s.item("bill.ftlh").Text != "Pay" {
			t.Errorf("after a revert: %+v", s.content(adminToken))
		}
	})
}

func TestEditsOutliveAReloadAndReachAnotherProcess(t *testing.T) {
	t.Parallel()
	store := pgtest.URL(t)
	a := editable(t, store)
	b := editable(t, store)
	a.publish(newsEditor, changes{"news.ftlh": "Fresh", "model:news:subject": "New"}).want(201)
	b.until("the other follows", func() bool { return b.rendered("", "") == "New | Fresh" })
	err := a.mailer.Reconfigure(t.Context(), a.mailer.Config())
	if err != nil || a.item("model:news:subject").File != "News for ${name}" {
		t.Errorf("after a reload: %v, %+v", err, a.item("model:news:subject"))
	}
	a.wantNews("New | Fresh")
	editable(t, store).wantNews("New | Fresh")

	nodes := []*service{a, b}
	items := []string{"news.ftlh", "bill.ftlh"}
	statuses := make([]int, 6)
	var publishers sync.WaitGroup
	for i := range statuses {
		publishers.Go(func() {
			body := asJSON(map[string]any{"base": 1, "changes": changes{items[i/3]: fmt.Sprint(i)}})
			statuses[i] = nodes[i%2].do(adminToken, "POST /v1/content", body).status
		})
	}
	publishers.Wait()
	slices.Sort(statuses)
	if !slices.Equal(statuses, []int{201, 201, 409, 409, 409, 409}) || b.content(adminToken).Version != 3 {
		t.Errorf("three each published two items at once: %v", statuses)
	}
}

func TestARefusedEditIsAProblemWithItsPlace(t *testing.T) {
	t.Parallel()
	s := editable(t, "sqlite:mail.db")
	p := s.publish(allEditor, changes{"news.ftlh": "Hi\n${name"}).wantProblem(422, "template_error")
	hasPlace := p.File == "news.ftlh" && p.Line == 2 && strings.HasPrefix(p.Detail, "news.ftlh:2: ")
	if !hasPlace || p.Fault.Kind != "unclosed" {
		t.Errorf("the problem is %+v", p)
	}
	for _, body := range []string{
		``,
		`{"changes": {}}`,
		`{"base": 0}`,
		`{"base": 0, "changes": {"news.ftlh": 1}}`,
		`{"base": 0, "changes": {}, "force": true}`,
	} {
		s.do(allEditor, "POST /v1/content", body).wantProblem(422, "invalid_request")
	}
	if version := s.content(adminToken).Version; version != 0 {
		t.Errorf("there is a version %d", version)
	}
}

func TestAnEditorReachesOnlyItsOwn(t *testing.T) {
	t.Parallel()
	s := editable(t, "sqlite:mail.db")
	var listed []string
	for _, item := range s.content(newsEditor).Items {
		listed = append(listed, item.Name)
		if item.Editable == (item.Name == "footer.ftlh") || slices.Contains(item.Models, "bill") {
			t.Errorf("%+v", item)
		}
	}
	want := strings.Fields(
		`footer.ftlh frame.html messages.properties messages_zh.properties
		model:news:subject model:old:subject model:plain:subject
		news.ftlh old.ftl parts/cake.ftlh parts/tea.ftlh plain.html sign.ftlh`,
	)
	if !slices.Equal(listed, want) {
		t.Errorf("the editor sees %v", listed)
	}

	others := []string{
		"bill.ftlh",
		"parts/../bill.ftlh",
		"/bill.ftlh",
		"*/bill.ftlh",
		"BILL.ftlh",
		"notes.txt",
		"mailpool.yaml",
		"mail.db",
		"params/news.json",
		"../x",
		"model:bill:subject",
	}
	hidden := []string{"footer.ftlh", "footer_de.ftlh", "bill_de.ftlh", "parts/new.ftlh", "model:news:subject_de", ""}
	for _, name := range append(others, hidden...) {
		s.publish(newsEditor, changes{name: "Mine"}).wantProblem(403, "forbidden")
		request := asJSON(map[string]any{"model": "news", "changes": changes{name: "Mine"}})
		s.do(newsEditor, "POST /dashboard/preview", request).want(403)
	}
	for _, name := range others {
		for model, c := range map[string][]changes{"plain": {{"plain.html": `{{template "` + name + `"}}`}}, "news": {
			{"news.ftlh": `<#include "` + name + `" parse=false>`},
			{"news.ftlh": `<#include "` + name[:2] + `" + "` + name[2:] + `" parse=false>`},
			{"news.ftlh": `<@.get_optional_template("` + name + `", {"parse": false}).include/>`},
			{"model:news:subject": `<#include "` + name + `" parse=false>`},
		}} {
			for _, c := range c {
				p := s.preview(newsEditor, model, "{\"name\": \"A\", \"kind\": \"tea\"}", c)
				if p.Fault == nil || strings.Contains(asJSON(p), "SECRET") {
					t.Errorf("%v previews as %s", c, asJSON(p))
				}
				s.publish(newsEditor, c).want(422)
			}
		}
	}
	p := s.preview(newsEditor, "news", `{"name": "A", "kind": "../bill"}`, changes{})
	if p.Fault == nil {
		t.Errorf("a param reaches %s", p.HTML)
	}

	// The sample does not take this branch, so only sends can try it.
	s.publish(newsEditor, changes{"news.ftlh": `<#if name == "Bo"><#include kind parse=false><#else>News</#if>`}).
		want(201)
	s.writeFile("parts/pie.ftlh", "Pie")
	s.until("a new part can be included",
		func() bool { return s.rendered("parts/pie.ftlh", "") == "News for Bo | Pie" })
	for _, name := range others {
		got := s.rendered(name, "")
		if !strings.HasPrefix(got, "template error") {
			t.Errorf("a send includes %s: %s", name, got)
		}
	}
	s.publish(allEditor, changes{"news.ftlh": `<#include "bill.ftlh">`}).want(201)
	s.wantNews("SECRET bill")

	id := s.send(welcome("ada@example.com"))
	for _, request := range []string{
		"POST /v1/messages", "POST /v1/messages/batch", "GET /v1/messages", "GET /v1/messages/" + id,
		"GET /v1/models", "GET /v1/stats", "GET /dashboard/overview",
	} {
		s.do(allEditor, request, welcome("ada@example.com")).want(403)
	}
	for _, token := range []string{senderToken, cancelToken} {
		s.do(token, "GET /v1/content", "").want(403)
	}
	page := s.do(newsEditor, "GET /dashboard/content?model=old", "").want(200).body
	if strings.Contains(page, `"bill"`) {
		t.Errorf("the editor learns of another model: %s", page)
	}
}

func TestTestMail(t *testing.T) {
	t.Parallel()
	s := editable(t, "sqlite:mail.db")
	test := func(token, model, to string) answer {
		return s.do(token, "POST /v1/content/test",
			fmt.Sprintf(`{"model": %q, "to": %s, "changes": {"news.ftlh": "Draft for ${name}"}}`, model, to))
	}
	for _, to := range []string{
		`"eve@example.com"`, `["ann@corp.example", "eve@example.com"]`, `"ann@corp.example, eve@example.com"`,
		`"\"ann@corp.example\" <eve@example.com>"`,
	} {
		test(newsEditor, "news", to).wantProblem(403, "forbidden")
	}
	test(allEditor, "news", `"ann@corp.example"`).want(403)
	test(newsEditor, "bill", `"ann@corp.example"`).want(403)
	test(newsEditor, "news", `"ann"`).wantProblem(422, "invalid_message")
	status := s.outcome(decode[accepted](test(newsEditor, "news", `"ann@corp.example"`).want(202)).ID)
	mails := s.inbox.Messages()
	if len(mails) != 1 || mails[0].Subject != "[Test] News for Ada" ||
		!strings.Contains(mails[0].HTML, "Draft for Ada") ||
		len(status.Recipients) != 1 ||
		!slices.Equal(status.Tags, []string{"test"}) ||
		s.item("news.ftlh").Edited {
		t.Errorf("the test is %+v", status)
	}
}

func TestAFileUnderAnEdit(t *testing.T) {
	testenv.SkipIfShort(t)
	t.Parallel()
	store := "sqlite:" + t.TempDir() + "/mail.db"
	s := editable(t, store)
	warnings := func() string { return strings.Join(s.mailer.Models()[4].Warnings, "\n") }
	s.publish(newsEditor, changes{"parts/tea.ftlh": "Green"}).want(201)
	s.writeFile("parts/tea.ftlh", "Black")
	s.until("the conflict shows", func() bool { return s.item("parts/tea.ftlh").Conflict && warnings() != "" })
	s.wantNews("Green")
	if !strings.Contains(warnings(), "parts/tea.ftlh has changed on disk") || s.item("parts/tea.ftlh").File != "Black" {
		t.Errorf("the warnings are %q", warnings())
	}
	s.do(newsEditor, "POST /v1/content", `{"base": 1, "changes": {"parts/tea.ftlh": "Green"}, "overrule": true}`).
		want(201)
	s.writeFile("footer.ftlh", "Farewell")
	s.until("other files are still followed",
		func() bool { return strings.HasSuffix(s.rendered("tea", ""), "GreenFarewell") })

	s.writeFile("parts/tea.ftlh", "Green")
	s.until("the edit ends", func() bool { return !s.item("parts/tea.ftlh").Edited })
	s.writeFile("parts/tea.ftlh", "Tea")
	s.until("the file counts again", func() bool { return strings.HasSuffix(s.rendered("tea", ""), "TeaFarewell") })
	if warnings() != "" {
		t.Errorf("the warnings are %q", warnings())
	}
	behind := editable(t, store) // a node that has yet to get the new file
	behind.writeFile("parts/tea.ftlh", "Black")
	behind.until("it keeps the edit", func() bool { return behind.item("parts/tea.ftlh").File == "Black" })
}

func TestWhoHasAFile(t *testing.T) {
	t.Parallel()
	s := start(t, setup{store: "sqlite:mail.db", tokens: editorTokens, models: editedModels + `
  - {name: hr, server: main, from: a@example.com, subject: HR, template: news_hr.ftlh}
  - {name: reset, server: main, from: a@example.com, subject: Reset,
     template: reset/main.ftlh}`, files: map[string]string{
		"news.ftlh": `<#macro m f><#include f></#macro><@m "legal.html"/>` +
			`<#include "parts/${kind}.ftlh"><#include "foot.ftlh">`,
		"params/news.json": `{"name": "A", "kind": "tea"}`,
		"legal.html":       "",
		"foot.ftlh":        "Foot",
		"parts/tea.ftlh":   "Tea",
		"parts/help.ftlh":  "Help",
		"bill.ftlh":        `<#include "parts/help.ftlh">`,
		"news_hr.ftlh":     "HR",
		"reset/main.ftlh":  `<#include "${kind}.ftlh">`,
		"reset/sms.ftlh":   "SMS",
		"old.ftl":          "Old",
		"plain.html":       "Plain",
		"frame.html":       `{{template "content" .}}`,
	}})
	wantUsers := func(name string, want ...string) {
		t.Helper()
		got := s.item(name).Models
		if !slices.Equal(got, want) {
			t.Errorf("%s is used by %v, want %v", name, got, want)
		}
	}
	wantUsers("news_hr.ftlh", "hr")
	wantUsers("reset/sms.ftlh", "reset")
	wantUsers("parts/help.ftlh", "news", "bill")
	s.publish(newsEditor, changes{"model:news:subject": "New"}).want(201)
	got := s.rendered("help", "")
	if got != "New | HelpFoot" {
		t.Errorf("a computed include now gives %q", got)
	}

	s.publish(adminToken, changes{"news.ftlh": `<#include "bill.ftlh">`}).want(201)
	wantUsers("bill.ftlh", "news", "bill")
	s.publish(adminToken, changes{"news.ftlh": "Bare"}).want(201)
	wantUsers("bill.ftlh", "bill")

	s.writeFile("news.ftlh", "Bare")
	s.until("the edit ends", func() bool { return !s.item("news.ftlh").Edited })
	s.do(newsEditor, "POST /v1/content/revert", `{"to": 0, "base": 2}`).wantProblem(409, "stale_base")
	s.publish(newsEditor, changes{"news.ftlh": `<#include "foot.ftlh">`}).want(201)
	s.wantNews("Foot")
}

func TestTheMemoryStoreIsReadOnly(t *testing.T) {
	t.Parallel()
	s := editable(t, "memory")
	p := s.publish(allEditor, changes{"news.ftlh": "New"}).wantProblem(501, "unsupported")
	if !strings.Contains(p.Detail, "durable store") {
		t.Error(p.Detail)
	}
	shown := s.preview(allEditor, "plain", `{"user": {"city": "Oslo"}}`, changes{})
	if shown.HTML != "<p>Oslo</p>" || shown.Text != "Oslo\n" && shown.Text != "Oslo" {
		t.Errorf("%+v", shown)
	}
}

func TestTheDashboardSaysWhatItDoesNotFollow(t *testing.T) {
	testenv.SkipIfShort(t)
	t.Parallel()
	s := editable(t, "memory")
	says := func(token, text string) {
		s.until("it says "+text,
			func() bool { return strings.Contains(s.do(token, "GET /dashboard/content?model=news", "").body, text) })
	}
	s.writeFile("params/news.json", `{"name": "Cy", "n": 12345678901234567890}`)
	says(newsEditor, `["n","12345678901234567890"]`)
	s.writeFile("params/news.json", `{"name"}`)
	says(newsEditor, "params/news.json:1: not JSON")
	for _, edit := range []struct{ old, new, token, want string }{
		{"${name}", "${name", newsEditor, "new subject is not in use"},
		{"a@example.com", "b@example.com", newsEditor, "mailpool reload"},
		{"encoding: GBK", "encodin: GBK", adminToken, "encodin"},
		{"News for", "Word for", newsEditor, `"Word for ${name}"`},
	} {
		s.setup.models = strings.Replace(editedModels, edit.old, edit.new, 1)
		s.writeConfig(editorTokens)
		says(edit.token, edit.want)
	}
	says(newsEditor, `"warnings":["params/news.json`)
}
