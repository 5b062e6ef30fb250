package httpapi

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/engine"
	"github.com/mailpool/mailpool/internal/engine/content"
	"github.com/mailpool/mailpool/internal/inbox"
	"github.com/mailpool/mailpool/internal/testenv"
)

const (
	brandItem = "config:brand"
	newsText  = "---\nsubject: News for ${name}\n---\nYour code is ${code}.\n"
)

func picture(width int) string {
	var data bytes.Buffer
	must(0, png.Encode(&data, image.NewGray(image.Rect(0, 0, width, 10))))
	return data.String()
}

func asDataURL(data string) string {
	return "data:image/png;base64," + base64.StdEncoding.EncodeToString([]byte(data))
}

// branded starts a service with two Markdown models, of which newsEditor has one.
func branded(t *testing.T) *service {
	t.Parallel()
	return start(t, setup{store: "sqlite:mail.db", tokens: editorTokens, models: `
  - {name: news, server: main, from: a@example.com, subject: Unused, template: news.md, attachments: [terms.png]}
  - {name: bill, server: main, from: a@example.com, subject: Bill, template: bill.md, brand: {color: "#aa0000"}}
  - {name: old, server: main, from: a@example.com, subject: "${msg('title', name)}", template: old.ftlh}
  - {name: plain, server: main, from: a@example.com, subject: Plain, template: plain.html}
brand: {name: Tea, logo: logo.png, footer: footer.md}`, files: map[string]string{
		"news.md":             newsText,
		"bill.md":             "[Pay](https://example.com)\n\n![Seal](seal.png)",
		"footer.md":           "Tea Street",
		"logo.png":            picture(10),
		"terms.png":           picture(9),
		"seal.png":            picture(11),
		"old.ftlh":            "<p>${msg('hello', name)}</p><p>${code}</p><img src='cid:seal'>",
		"plain.html":          "<p>{{.code}}</p>",
		"messages.properties": "title=For {0}\nhello=Hello, {0}\nother=Not this mail's",
		"params/news.json":    `{"name": "Ada", "code": "1234"}`,
		"params/old.json":     `{"name": "Ada", "code": "1234"}`,
	}})
}

func (s *service) uploadImage(name, data string) answer {
	return s.do(newsEditor, "POST /dashboard/upload", asJSON(content.Upload{Name: name, Text: asDataURL(data)}))
}

func (s *service) delivered(model string) inbox.Message {
	s.t.Helper()
	s.outcome(s.send(`{"model": "` + model + `", "to": "ada@example.com", "params": {"name": "Bo", "code": "77"}}`))
	mails := s.inbox.Messages()
	return mails[len(mails)-1]
}

func carries(mail inbox.Message, data string) bool {
	isIt := func(file inbox.Attachment) bool { return string(file.Content) == data }
	return slices.ContainsFunc(mail.Attachments, isIt)
}

func (s *service) goBack(token, request string) answer {
	return s.do(token, "POST /v1/content/revert", request)
}

func TestAMarkdownModelsItems(t *testing.T) {
	s := branded(t)
	var items []string
	for _, item := range decode[modelPage](s.do(newsEditor, "GET /dashboard/content?model=news", "").want(200)).Items {
		items = append(items, fmt.Sprint(item.Role, " ", item.Name, " ", item.Editable))
	}
	want := []string{"body news.md true", "footer footer.md false", "image logo.png false", "brand config:brand false"}
	if !slices.Equal(items, want) {
		t.Errorf("the items are %q", items)
	}
	if s.item("model:bill:subject").Text != "Bill" || s.item("model:news:subject").Text != "" {
		t.Error("only a subject that has an effect is to be offered")
	}
	p := s.preview(newsEditor, "news", `{"name": "Ada", "code": 1}`, changes{})
	if len(p.Images) == 0 || p.Subject != "News for Ada" {
		t.Errorf("the preview is %+v", p)
	}
	s.publish(newsEditor, changes{brandItem: "name: Mine"}).wantProblem(403, "forbidden")
	s.publish(newsEditor, changes{"news.md": newsText + "![](seal.png)"}).wantProblem(422, "template_error")
	s.publish(newsEditor, changes{"news.md": "No front matter"}).want(201)
	if s.item("model:news:subject").Text != "Unused" || !carries(s.delivered("news"), picture(10)) {
		t.Error("the model's subject should count again, and the logo stay")
	}
	s.publish(allEditor, changes{"seal.png": asDataURL(picture(12))}).want(201)
	if !carries(s.delivered("bill"), picture(12)) {
		t.Error("the image was not replaced")
	}
}

func TestUploadsArePartOfAVersion(t *testing.T) {
	s := branded(t)
	for name, data := range map[string]string{
		"a.svg": "<svg/>", "fake.png": "%PDF", "big.png": picture(1) + strings.Repeat(" ", content.MaxImage),
		"cut.png": picture(20)[:50],
	} {
		p := s.uploadImage(name, data).wantProblem(422, "template_error")
		if !strings.HasPrefix(p.Detail, name+" is ") {
			t.Errorf("%s: %s", name, p.Detail)
		}
	}
	shown := decode[content.Upload](s.uploadImage("Green Tea.PNG", picture(20)).want(200))
	spare := decode[content.Upload](s.uploadImage("茶.png", picture(21)).want(200))
	text := newsText + "![Tea](/" + shown.Name + ")"
	s.publish(newsEditor, changes{"news.md": text, shown.Name: spare.Text}).wantProblem(422, "invalid_request")
	p := decode[content.Published](
		s.publish(newsEditor, changes{"news.md": text, shown.Name: shown.Text, spare.Name: spare.Text}).want(201))
	if !slices.Equal(p.Items, []string{"news.md", shown.Name}) || !carries(s.delivered("news"), picture(20)) {
		t.Errorf("the version has %q", p.Items)
	}
	s.goBack(newsEditor, `{"undo": 1}`).want(201)
	if carries(s.delivered("news"), picture(20)) {
		t.Error("the image outlived its version")
	}
	s.goBack(newsEditor, `{"to": 1}`).want(201)
	if !carries(s.delivered("news"), picture(20)) {
		t.Error("the image did not come back with its version")
	}
}

func TestTheBrandIsAnItem(t *testing.T) {
	s := branded(t)
	for text, kind := range map[string]string{
		"color: green": "bad_color", "url: www.example.com": "bad_link", "logo: gone.png": "missing_image",
		"logo: mailpool.yaml": "no_image", "footer: params/news.json": "missing_file", "size: 3": "",
	} {
		p := s.publish(allEditor, changes{brandItem: text}).wantProblem(422, "template_error")
		if p.Fault.Kind != kind {
			t.Errorf("%s: %+v", text, p.Fault)
		}
	}
	logo := decode[content.Upload](s.uploadImage("logo.png", picture(30)).want(200))
	s.publish(allEditor, changes{
		brandItem: "name: Cha\ncolor: #1a7f5a\nfooter: footer.md\nlogo: " + logo.Name, logo.Name: logo.Text,
		"footer.md": "Cha Street", "news.md": newsText + "\n[Go](https://example.com)",
	}).want(201)
	wantBrand := func() {
		t.Helper()
		for model, color := range map[string]string{"news": "#1a7f5a", "bill": "#aa0000"} {
			mail := s.delivered(model)
			if !carries(mail, picture(30)) || !strings.Contains(mail.Text, "Cha Street") ||
				!strings.Contains(mail.HTML, color) || !strings.Contains(mail.HTML, `alt="Cha"`) {
				t.Errorf("%s is %s", model, mail.HTML)
			}
		}
	}
	wantBrand()

	t.Log("a service that is running takes up an export")
	path := filepath.Join(s.dir, "mailpool.yaml")
	must(0, (*engine.Engine)(s.mailer).ExportEdits(t.Context(), path, false, func(string, string) {}))
	s.until("the config has the brand", func() bool {
		item := s.item(brandItem)
		return !item.Edited && strings.Contains(item.Text, logo.Name) && s.item("footer.md").Text == "Cha Street"
	})
	wantBrand()
	page := decode[modelPage](s.do(allEditor, "GET /dashboard/content?model=news", "").want(200))
	if len(page.Warnings) > 0 {
		t.Errorf("after the export, the page warns of %q", page.Warnings)
	}
}

func TestAModelKeepsABrandKeyThatEqualsTheSharedOne(t *testing.T) {
	t.Parallel()
	s := start(t, setup{store: "sqlite:mail.db", models: `
  - {name: news, server: main, from: a@example.com, subject: Hi, template: a.md}
  - {name: bill, server: main, from: a@example.com, subject: Hi, template: a.md, brand: {name: Oolong}}
brand: {name: Oolong}`, files: map[string]string{"a.md": "Hello"}})
	s.publish(adminToken, changes{brandItem: "name: Sencha"}).want(201)
	for model, name := range map[string]string{"news": "Sencha", "bill": "Oolong"} {
		mail := s.delivered(model)
		if !strings.Contains(mail.HTML, name) {
			t.Errorf("the mail of %s lacks the name %s", model, name)
		}
	}
}

func TestMarkdownContentOfAnHTMLModelHasTheBrand(t *testing.T) {
	s := branded(t)
	want := func(model, footer, logo string) {
		t.Helper()
		s.outcome(s.send(`{"model": "` + model + `", "to": "ada@example.com",
			"content": "**Hi**", "content_type": "text/markdown"}`))
		mails := s.inbox.Messages()
		mail := mails[len(mails)-1]
		if !carries(mail, logo) || !strings.Contains(mail.HTML, footer) {
			t.Errorf("the mail of %s is %s", model, mail.HTML)
		}
	}
	s.publish(newsEditor, changes{"plain.html": "<p>New {{.code}}</p>"}).want(201)
	want("plain", "Tea Street", picture(10))

	logo := decode[content.Upload](s.uploadImage("logo.png", picture(30)).want(200))
	s.publish(allEditor, changes{
		brandItem: "footer: footer.md\nlogo: " + logo.Name, logo.Name: logo.Text, "footer.md": "Cha Street",
	}).want(201)
	want("plain", "Cha Street", picture(30))
	want("alert", "Cha Street", picture(30))
	mail := s.delivered("plain")
	if !strings.Contains(mail.HTML, "New 77") {
		t.Errorf("the model's own mail is %s", mail.HTML)
	}
}

func TestAConflictEndsOnlyWhenSomeoneChooses(t *testing.T) {
	testenv.SkipIfShort(t)
	s := branded(t)
	s.writeFile("plain.html", "First")
	s.until("the file is noticed", func() bool { return s.item("plain.html").Text == "First" })
	s.do(newsEditor, "POST /v1/content",
		`{"base": 0, "changes": {"plain.html": "Mine"}, "files": {"plain.html": "<p>{{.code}}</p>"}}`,
	).wantProblem(409, "stale_base")

	s.publish(newsEditor, changes{"plain.html": "One"}).want(201)
	s.writeFile("plain.html", "Second")
	s.until("the conflict shows", func() bool { return s.item("plain.html").Conflict })
	s.publish(newsEditor, changes{"plain.html": "Two"}).want(201)
	s.goBack(newsEditor, `{"undo": 2}`).want(201)
	item := s.item("plain.html")
	if !item.Conflict || item.Text != "One" {
		t.Errorf("after a publication and an undo: %+v", item)
	}
	s.do(newsEditor, "POST /v1/content", `{"base": 3, "changes": {"plain.html": "Both"}, "overrule": true}`).want(201)
	if s.item("plain.html").Conflict {
		t.Error("the conflict outlived a choice")
	}
}

func TestAnUndoAndADryRunThroughTheAPI(t *testing.T) {
	s := branded(t)
	s.publish(newsEditor, changes{"plain.html": "Mine"}).want(201)
	dryRun := decode[content.Published](s.goBack(newsEditor, `{"to": 0, "dry_run": true}`).want(200))
	if len(dryRun.TakesBack) != 1 || !s.item("plain.html").Edited {
		t.Errorf("the dry run gave %+v", dryRun)
	}
	s.goBack(newsEditor, `{"undo": 9}`).want(404)
	s.goBack(newsEditor, `{"undo": 1, "to": 0}`).want(422)
	s.goBack(newsEditor, `{"undo": 1}`).want(201)
	if s.item("plain.html").Edited {
		t.Error("the edit outlived its undo")
	}
}

func TestTheReviewOfADraft(t *testing.T) {
	s := branded(t)
	request := asJSON(changes{"changes": changes{"plain.html": "<p>${code}</p>"}})
	review := decode[content.Review](s.do(newsEditor, "POST /dashboard/review", request).want(200))
	if len(review.Lost) != 1 || len(review.LookAlikes) != 1 {
		t.Errorf("the review is %s", asJSON(review))
	}
}

func TestAnEditorLearnsOnlyOfItsTests(t *testing.T) {
	s := branded(t)
	s.answer("RCPT", inbox.Action{Reply: "550 5.1.1 no such user"})
	queued := s.do(newsEditor, "POST /v1/content/test", `{"model": "news", "to": "a@corp.example"}`).want(202)
	id := decode[accepted](queued).ID
	s.outcome(id)
	got := decode[testOutcome](s.do(newsEditor, "GET /dashboard/tests/"+id, "").want(200))
	if got.State != mailpool.StateFailed || !strings.Contains(got.Reply, "no such user") {
		t.Errorf("the outcome is %+v", got)
	}
	for _, message := range []string{`"to": "a@corp.example"`, `"to": "ada@example.com", "tags": ["test"]`} {
		s.do(newsEditor, "GET /dashboard/tests/"+s.send(`{"model": "bill", `+message+`}`), "").want(404)
		other := s.send(`{"model": "plain", "params": {"code": 1}, ` + message + `}`)
		s.do(newsEditor, "GET /dashboard/tests/"+other, "").want(404)
	}
}

func TestTheInboxShowsAndFindsNames(t *testing.T) {
	t.Parallel()
	s := start(t, setup{inbox: true})
	s.outcome(s.send(welcome("张三 <zhang@example.com>")))
	found := decode[arrivalList](s.do(adminToken, "GET /dashboard/inbox?q=%E5%BC%A0", "").want(200)).Messages
	if len(found) != 1 || !slices.Equal(found[0].To, []string{"张三 <zhang@example.com>"}) {
		t.Errorf("found %+v", found)
	}
}

func TestMarkdownInGoWithAFooterInFreeMarker(t *testing.T) {
	t.Parallel()
	s := start(t, setup{store: "sqlite:mail.db", models: `
  - {name: news, server: main, from: a@example.com, template: news.md, engine: go}
brand: {name: Tea, footer: footer.md}`, files: map[string]string{
		"news.md":   "---\nsubject: For {{.name}}\n---\n{{.code}}",
		"footer.md": "${brand.name} Street",
	}})
	edit := changes{
		"news.md": "---\nsubject: For {{.name}}\n---\n[Open]({{ printf \"https://example.com/%s\" .code }})",
	}
	shown := s.preview(adminToken, "news", `{"name": "A", "code": "1"}`, edit)
	if shown.Fault != nil || len(shown.Hints) > 0 {
		t.Errorf("the fault is %v, and the hints are %s", shown.Fault, asJSON(shown.Hints))
	}
	s.publish(adminToken, edit).want(201)
	mail := s.delivered("news")
	if !strings.Contains(mail.HTML, `href="https://example.com/77"`) || !strings.Contains(mail.HTML, "Tea Street") {
		t.Errorf("the mail is %s", mail.HTML)
	}
	p := s.publish(adminToken, changes{"news.md": "{{.name}} {{.code}}"}).wantProblem(422, "template_error")
	if p.Fault.Kind != "no_body" {
		t.Errorf("without its only subject: %+v", p.Fault)
	}
}
