package main

import (
	"encoding/base64"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/simplifiedchinese"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/access"
	"github.com/mailpool/mailpool/internal/engine"
	"github.com/mailpool/mailpool/internal/engine/content"
	"github.com/mailpool/mailpool/internal/inbox"
	"github.com/mailpool/mailpool/internal/testenv/pgtest"
)

// inWorkspace acts as an admin in the dashboard would.
func (p *project) inWorkspace(act func(*content.Workspace) (content.Published, error)) {
	p.Helper()
	m, err := mailpool.Open(filepath.Join(p.dir, "mailpool.yaml"), mailpool.EnqueueOnly(),
		mailpool.WithLogger(slog.New(slog.DiscardHandler)))
	if err != nil {
		p.Fatal(err)
	}
	defer m.Close(p.Context())
	workspace, err := (*engine.Engine)(m).Workspace(p.Context(), access.Caller{Rights: access.All}, nil)
	if err == nil {
		_, err = act(workspace)
	}
	if err != nil {
		p.Fatal(err)
	}
}

func (p *project) wantFile(name, part string) {
	p.Helper()
	got, err := os.ReadFile(filepath.Join(p.dir, name))
	if !strings.Contains(string(got), part) {
		p.Errorf("%s holds %q, without %q: %v", name, got, part, err)
	}
}

func TestPublishedEditsInTheCommands(t *testing.T) {
	stores := map[string]func(testing.TB) string{
		"sqlite":   func(testing.TB) string { return "sqlite:mail.db" },
		"postgres": pgtest.URL,
	}
	for name, store := range stores {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, inbox.Options{})
			address := store(t)
			gbk := func(text string) string {
				encoded, _ := simplifiedchinese.GBK.NewEncoder().String(text)
				return encoded
			}
			if err := os.Mkdir(filepath.Join(p.dir, "mail"), 0o700); err != nil {
				t.Fatal(err)
			}
			const old = "{name: old, from: a@example.com, subject: Old, template: mail/old.ftl, " +
				"encoding: GBK, messages: words}"
			p.configure("", "  - "+old+"\ntemplate_root: mail\nstore: "+address+"\n")
			p.write("mail/old.ftl", gbk("旧\r\n${msg('a')}\r\n"))
			p.write("words.properties", "\uFEFFa=1\n")
			r := p.run(0, "check --strict")
			if r.stderr.Len() > 0 || len(p.glob("mail.db*")) > 0 {
				t.Errorf("check touched the store: %s", &r.stderr)
			}
			p.inWorkspace(func(w *content.Workspace) (content.Published, error) {
				return w.Publish(t.Context(), content.Proposal{Changes: content.Changes{
					"old.ftl":              new("新\n${msg('a')}\n"),
					"old_zh_TW.ftl":        new("繁\n"),
					"../words.properties":  new("a=二\n"),
					"../hello.txt":         new("Hey, {{.name}}."),
					"model:closed:subject": new("Shut: for good"),
					"model:closed:content": new("<p>So\nlong</p>"),
				}})
			})
			p.run(0, "render old").prints("新\n二")
			p.run(0, "send hello --to ada@example.com --param name=Ada")
			text := p.inbox.Messages()[0].Text
			if !strings.Contains(text, "Hey, Ada") {
				t.Errorf("send sent %q", text)
			}

			p.write("hello.txt", "Hi there.")
			p.run(1, "check --strict").prints("conflict: ../hello.txt has changed on disk")
			p.run(1, "content export").prints("exported 5 edits").logs("hello.txt has changed", "--force")
			p.wantFile("hello.txt", "Hi there.")
			p.wantFile("mail/old.ftl", gbk("新\r\n${msg('a')}\r\n"))
			p.wantFile("mail/old_zh_TW.ftl", gbk("繁\r\n"))
			p.wantFile("words.properties", "\uFEFFa=二\n")
			p.wantFile("mailpool.yaml",
				`{name: closed, from: shop@example.com, subject: "Shut: for good", content: "<p>So\nlong</p>"}`)
			p.run(0, "content export --force").prints("exported 1 edit")

			elsewhere := &project{t, t.TempDir(), p.inbox} // to which the export was never deployed
			elsewhere.configure("",
				"template_root: mail\nstore: "+strings.Replace(address, "sqlite:", "sqlite:"+p.dir+"/", 1)+"\n")
			elsewhere.write("hello.txt", "Another.")
			elsewhere.run(0, "render hello --param name=Ada").prints("Hey, Ada.")

			p.write("hello.txt", "Later.")
			p.run(0, "render hello --param name=Ada").prints("Later.")
			p.run(0, "check --strict")
			p.inWorkspace(func(w *content.Workspace) (content.Published, error) {
				return w.Revert(t.Context(), 0, content.Rollback{})
			})
			p.run(0, "render old").prints("旧\n1")
		})
	}
}

func TestExportWritesTheBrandAndItsLogo(t *testing.T) {
	const gif = "R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7"
	logo, err := content.NewUpload("Our Logo.gif", "data:image/gif;base64,"+gif)
	if err != nil {
		t.Fatal(err)
	}
	p := newProject(t, inbox.Options{})
	if err := os.Mkdir(filepath.Join(p.dir, "mail"), 0o700); err != nil {
		t.Fatal(err)
	}
	p.configure("", "  - {name: note, from: a@example.com, template: mail/note.md}\n"+
		"template_root: mail\nstore: sqlite:mail.db\nbrand:\n  name: Old # ours\n")
	p.write("mail/note.md", "---\nsubject: Note\n---\n[Hello](https://example.com)")
	p.inWorkspace(func(w *content.Workspace) (content.Published, error) {
		return w.Publish(t.Context(), content.Proposal{Changes: content.Changes{
			"config:brand":    new("name: Tea\ncolor: #1a7f5a\nfooter: brand-footer.md\nlogo: " + logo.Name),
			"brand-footer.md": new("Small print"),
			logo.Name:         &logo.Text,
		}})
	})
	p.run(0, "content export").prints("exported 3 edits")
	data, _ := base64.StdEncoding.DecodeString(gif)
	p.wantFile("mail/"+logo.Name, string(data))
	p.wantFile("mailpool.yaml", `name: "Tea" # ours`)
	p.wantFile("mailpool.yaml", `logo: "mail/`+logo.Name+`"`)
	p.run(0, "content export").prints("exported 0 edits")
	p.run(0, "render note").prints("Small print").prints("#1a7f5a").prints("cid:image-")
}

func TestCheckFindsDeadLinksOpenTagsAndLostParams(t *testing.T) {
	p := newProject(t, inbox.Options{})
	if err := os.Mkdir(filepath.Join(p.dir, "params"), 0o700); err != nil {
		t.Fatal(err)
	}
	p.configure("", "  - {name: note, from: a@example.com, subject: Note, template: note.md}\n")
	p.write("note.md", "[Shop](www.example.com)\n\n<p Your code is {code}</p>")
	p.write("params/note.json", `{"code": "1234"}`)
	p.run(1, "check --strict").
		prints(`note.md:1: the link "www.example.com" leads nowhere`).
		prints("note.md:3: the tag <p has").
		prints("note.md:3: {code} is sent as it is: to print the param, write ${code}").
		prints("params that no template uses: code")
}
