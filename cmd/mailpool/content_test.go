package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mailpool/mailpool/internal/inbox"
)

// withFolder gives a project a copy of a folder in testdata, and nothing else.
func withFolder(t *testing.T, name string) *project {
	t.Helper()
	p := newProject(t, inbox.Options{})
	p.dir = t.TempDir()
	if err := os.CopyFS(p.dir, os.DirFS(filepath.Join(sourceDir, "testdata", name))); err != nil {
		t.Fatal(err)
	}
	return p
}

// Each folder is what a release's init wrote, with what its render printed.
func TestEarlierStartersRenderAsTheyDid(t *testing.T) {
	for _, folder := range []string{"starter1", "starter2"} {
		t.Run(folder, func(t *testing.T) {
			p := withFolder(t, folder)
			rendered := p.glob("rendered/*.html")
			for _, path := range rendered {
				want, _ := os.ReadFile(path)
				name := strings.Split(filepath.Base(path), ".")
				got := p.run(exitOK,
					"render "+name[0]+" --params params/"+name[0]+".json --locale "+name[1]).stdout.String()
				if got != string(want) {
					t.Errorf("%s is now\n%s", path, got)
				}
			}
			if len(rendered) != 6 {
				t.Errorf("compared %v", rendered)
			}
		})
	}
}

func TestCheckFindsTheFaultsOfTheFirstStarter(t *testing.T) {
	withFolder(t, "starter1").run(exitFailure, "check --strict").
		prints("layout.ftlh is read as GBK here, and as UTF-8 by the model welcome", "zh has no known currency")
}

func TestTheStarterSurvivesAnEdit(t *testing.T) {
	p := newProject(t, inbox.Options{})
	p.dir = t.TempDir()
	p.run(exitOK, "init")
	for _, path := range p.glob("templates/*") {
		if filepath.Ext(path) == ".png" {
			continue
		}
		text, _ := os.ReadFile(path)
		edited := strings.NewReplacer("\n", "\r\n", "</body>", "© — Tea</body>").Replace(string(text))
		p.write(filepath.Join("templates", filepath.Base(path)), "\uFEFF"+edited)
	}
	p.run(exitOK, "check --strict")
	p.run(exitOK, "render order --params params/order.json --locale zh").prints("© — Tea", "¥491.80")
}

func TestCheckRendersTheSamples(t *testing.T) {
	p := newProject(t, inbox.Options{})
	p.run(exitOK, "check --strict").prints("not rendered: put sample params in params/hello.json")
	if err := os.Mkdir(filepath.Join(p.dir, "params"), 0o700); err != nil {
		t.Fatal(err)
	}
	p.write("params/hello.json", "[]")
	p.run(exitOK, "check").prints(`hello.txt:1:9`, `"name"`)
	p.run(exitFailure, "check --strict").logs("warning")
	p.write("params/hello.json", "{\n\"name\": }")
	p.run(exitFailure, "check --strict").prints("hello.json:2")
	p.write("params/hello.json", `{"name": "Ada"}`)
	p.run(exitOK, "check --strict").prints("0 warnings")

	p.write("hello.txt", "${topic}")
	p.run(exitOK, "send hello --to a@example.com --param name=A").logs("hello.txt:1: ${topic} is FreeMarker syntax")
}

// testdata/spring is the project in docs/guides/move-from-spring.md.
func TestASpringFolderSendsUnchanged(t *testing.T) {
	p := withFolder(t, "spring")
	p.run(exitOK, "check --strict").prints("locales:    zh-CN")
	p.run(exitOK, "render shipped --params params/shipped.json").
		prints("We're glad you came, Ada &amp; Bo", "1042", "5 Mar 2027 22:07", "<b>Fragile</b>", "Example Tea")
	p.run(exitOK, "render shipped --params params/shipped.json --locale zh-CN").prints("Ada &amp; Bo，欢迎")
	p.run(exitOK, "send shipped --to ada@example.com --params params/shipped.json --inbox out").prints("sent")
}

func TestADryRunWarnsOfMangledCells(t *testing.T) {
	p := newProject(t, inbox.Options{})
	p.write("a.csv", `to,name
a@example.com,1.10101E+17
A@example.com,#N/A
c@gmial,C
d@gmial.com,D
e@mail.com,110101199003071234
`)
	p.run(exitOK, "send hello --batch a.csv --dry-run").prints("5 good", "5 warnings").logs(
		"a.csv:2: warning: name is 1.10101E+17", "a.csv:3: warning: name is #N/A", "also on line 2",
		"a.csv:4: warning: c@gmial may be mistyped", "nearly gmail.com")
}

func TestAnImageIsFoundByItsFileName(t *testing.T) {
	p := newProject(t, inbox.Options{})
	for _, name := range []string{"logo.png", "标志.png", "other.png"} {
		p.write(name, "image")
	}
	const content = `<img/src="cid:logo.png"><img/src='cid:%e6%a0%87%e5%bf%97.png'>`
	p.run(exitOK, "render closed --eml --attach logo.png --attach 标志.png --attach other.png --content "+content).prints(
		"multipart/related", "Content-ID: <logo.png>", "'cid:attachment-2'", "Content-ID: <attachment-2>",
		"attachment;\r\n filename=\"other.png\"")
}
