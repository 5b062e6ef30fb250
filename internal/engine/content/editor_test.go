package content_test

import (
	"bytes"
	"errors"
	"image"
	"image/png"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"go.uber.org/goleak"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/access"
	"github.com/mailpool/mailpool/internal/engine"
	"github.com/mailpool/mailpool/internal/engine/content"
	"github.com/mailpool/mailpool/mailpooltest"
	_ "github.com/mailpool/mailpool/queue/sqlite"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// texts holds the text of each of some files or items, by name.
type texts map[string]string

func (texts texts) asChanges() content.Changes {
	changes := content.Changes{}
	for item, text := range texts {
		changes[item] = &text
	}
	return changes
}

// An editor changes the content of every model of one mailer.
type editor struct {
	t      *testing.T
	name   string
	dir    string // of the config and its templates
	engine *engine.Engine
}

// newEditor opens a mailer with a durable store. models is the config's list of them, and may go on with other keys.
func newEditor(t *testing.T, models string, files texts) editor {
	t.Helper()
	ed := editor{t: t, name: "ann", dir: t.TempDir()}
	for name, text := range files {
		ed.writeFile(name, text)
	}
	ed.writeFile("mailpool.yaml", `
servers: [{name: main, host: smtp.example.com}]
defaults: {from: shop@example.com}
models:`+models)
	mailer, _ := mailpooltest.Open(t, filepath.Join(ed.dir, "mailpool.yaml"),
		mailpool.WithStore("sqlite:"+filepath.Join(t.TempDir(), "mail.db")),
		mailpool.WithLogger(slog.New(slog.DiscardHandler)),
	)
	ed.engine = (*engine.Engine)(mailer)
	return ed
}

const newsText = "---\nsubject: News for ${name}\n---\nYour code is ${code}.\n"

// newBrandedEditor has a model in each language: news in Markdown, old in FreeMarker, and plain in Go.
func newBrandedEditor(t *testing.T) editor {
	t.Helper()
	var picture bytes.Buffer
	if err := png.Encode(&picture, image.NewGray(image.Rect(0, 0, 10, 10))); err != nil {
		t.Fatal(err)
	}
	const models = `
  - {name: news, subject: Unused, template: news.md}
  - {name: old, subject: "${msg('title', name)}", template: old.ftlh}
  - {name: plain, subject: Plain, template: plain.html}
brand: {name: Tea, logo: logo.png, footer: footer.md}`
	return newEditor(t, models, texts{
		"news.md":             newsText,
		"footer.md":           "Tea Street",
		"logo.png":            picture.String(),
		"old.ftlh":            "<p>${msg('hello', name)}</p><p>${code}</p><img src='cid:seal'>",
		"plain.html":          "<p>{{.code}}</p>",
		"messages.properties": "title=For {0}\nhello=Hello, {0}\nother=Not this mail's",
		"params/news.json":    `{"name": "Ada", "code": "1234"}`,
		"params/old.json":     `{"name": "Ada", "code": "1234"}`,
	})
}

func (ed editor) check(err error) {
	ed.t.Helper()
	if err != nil {
		ed.t.Fatal(err)
	}
}

func (ed editor) writeFile(name, text string) {
	ed.t.Helper()
	path := filepath.Join(ed.dir, name)
	ed.check(os.MkdirAll(filepath.Dir(path), 0o700))
	ed.check(os.WriteFile(path, []byte(text), 0o600))
}

// workspace returns the latest version.
func (ed editor) workspace() *content.Workspace {
	ed.t.Helper()
	caller := access.Caller{Name: ed.name, Rights: access.Known | access.Edit | access.EveryModel}
	workspace, err := ed.engine.Workspace(ed.t.Context(), caller, nil)
	ed.check(err)
	return workspace
}

// text returns the text of an item that is in use.
func (ed editor) text(name string) string {
	ed.t.Helper()
	for _, item := range ed.workspace().Items() {
		if item.Name == name {
			return item.Text
		}
	}
	ed.t.Fatalf("there is no item %s", name)
	return ""
}

func (ed editor) publish(changed texts) error {
	ed.t.Helper()
	workspace := ed.workspace()
	proposal := content.Proposal{Base: workspace.Version(), Changes: changed.asChanges()}
	_, err := workspace.Publish(ed.t.Context(), proposal)
	return err
}

// faultIn returns the fault for which a publication is refused.
func (ed editor) faultIn(changed texts) *content.Fault {
	ed.t.Helper()
	err := ed.publish(changed)
	fault, isFault := errors.AsType[*content.Fault](err)
	if !isFault {
		ed.t.Fatalf("publishing %q got the error %v, want a fault", changed, err)
	}
	return fault
}
