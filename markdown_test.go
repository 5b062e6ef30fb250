package mailpool_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/examples/shop"
	"github.com/mailpool/mailpool/mailpooltest"
)

func TestMarkdownArrivesInTheBrand(t *testing.T) {
	logo, err := shop.Files.ReadFile("templates/logo.png")
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	err = os.CopyFS(dir, fstest.MapFS{
		"logo.png": {Data: logo},
		"news.md":  {Data: []byte("---\nsubject: News from ${brand.name}\n---\n**Tea** for ${name}")},
		"mailpool.yaml": {Data: []byte(`
servers: [{name: main, host: smtp.example.com}]
brand: {name: Example Tea, logo: logo.png}
unsubscribe: {url: "https://example.com/u", secret: "a secret that is long enough to be taken"}
models:
  - {name: news, from: shop@example.com, template: news.md, list: news}
  - {name: fixed, from: shop@example.com, subject: Fixed, content: "**Tea** is here", content_type: text/markdown}
  - {name: html, from: shop@example.com, subject: Own}
`)},
	})
	if err != nil {
		t.Fatal(err)
	}
	m, inbox := mailpooltest.Open(t, filepath.Join(dir, "mailpool.yaml"))
	for i, c := range []struct {
		message       mailpool.Message
		subject, text string
	}{
		{
			mailpool.Message{Model: "news", Params: map[string]any{"name": "*Ada*"}},
			"News from Example Tea",
			"for *Ada*",
		},
		{
			mailpool.Message{Model: "news", Content: "**Tea**"},
			"News from Example Tea",
			"Unsubscribe <https://example.com/u/",
		},
		{mailpool.Message{Model: "fixed", Fixed: true}, "Fixed", "Tea is here"},
		{mailpool.Message{Model: "html", Content: "**Tea** ${a}", ContentType: "text/markdown"}, "Own", "Tea ${a}"},
		{mailpool.Message{Model: "news", Content: "---\rsubject: ${a}\r---\r**Tea**"}, "${a}", "Example Tea\n\nTea\n"},
		{mailpool.Message{Model: "news", Subject: "Own", Content: "---\nsubject: a\n---\n**Tea**"}, "Own", "Tea"},
		{
			mailpool.Message{Model: "news", Content: "a|b\n-|-:\n**Tea**|9.50"},
			"News from Example Tea",
			"a       b\nTea  9.50",
		},
	} {
		c.message.To = []string{"ada@example.com"}
		if _, err := m.Send(t.Context(), c.message); err != nil {
			t.Fatal(err)
		}
		got := inbox.Wait(i + 1)[i]
		if got.Subject != c.subject || !strings.Contains(got.Text, c.text) ||
			!strings.Contains(got.HTML, "<strong>Tea</strong>") {
			t.Errorf("%+v arrived as %q:\n%s", c.message, got.Subject, got.Text)
		}
		if len(got.Attachments) != 1 || !strings.Contains(got.HTML, "cid:"+got.Attachments[0].CID) {
			t.Errorf("%+v carries %d files, and not just its logo", c.message, len(got.Attachments))
		}
	}
}

func TestImagesSurviveTheStoreAndARetry(t *testing.T) {
	logo, err := shop.Files.ReadFile("templates/logo.png")
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	err = os.CopyFS(dir, fstest.MapFS{
		"tea.png": {Data: logo},
		"news.md": {Data: []byte("---\nsubject: News\n---\n![Tea](tea.png)")},
		"mailpool.yaml": {Data: []byte(`
servers: [{name: main, host: 127.0.0.1}]
models: [{name: news, from: shop@example.com, template: news.md, retry: {backoff: 10ms}}]
`)},
	})
	if err != nil {
		t.Fatal(err)
	}
	config := filepath.Join(dir, "mailpool.yaml")
	store := mailpool.WithStore("sqlite:" + filepath.Join(dir, "mail.db"))
	inbox := mailpooltest.NewInbox(t, mailpooltest.Options{})
	deferred := false
	inbox.Intercept(func(step mailpooltest.Step) mailpooltest.Fault {
		if step.Command != mailpooltest.Dot || deferred {
			return mailpooltest.Fault{}
		}
		deferred = true
		return mailpooltest.Fault{Reply: "451 4.3.0 try again"}
	})

	producer := inbox.Open(config, store, mailpool.EnqueueOnly())
	if _, err := producer.SendTemplate(t.Context(), "news", "ada@example.com", nil); err != nil {
		t.Fatal(err)
	}
	if err := producer.Close(t.Context()); err != nil {
		t.Fatal(err)
	}
	inbox.Open(config, store)
	got := inbox.Wait(1)[0]
	if len(got.Attachments) != 1 || !strings.Contains(got.HTML, "cid:"+got.Attachments[0].CID) {
		t.Errorf("the mail carries %d files, and not just its image", len(got.Attachments))
	}
}
