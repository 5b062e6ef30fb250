package freemarker_test

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/mailpool/mailpool/freemarker"
)

// recordedCase is a template and what Apache FreeMarker made of it. See testdata/README.md.
type recordedCase struct {
	Name, Main string
	Files      files
	Params     json.RawMessage
	Settings   map[string]string
	Want       string
	Error      bool
}

func (c recordedCase) config() freemarker.Config {
	list := func(name string) []string {
		return strings.FieldsFunc(c.Settings[name], func(c rune) bool { return c == ',' })
	}
	return freemarker.Config{
		FS:                c.Files.fs(),
		KeepBOM:           true,
		AutoImport:        list("auto_import"),
		AutoInclude:       list("auto_include"),
		ClassicCompatible: c.Settings["classic_compatible"] == "true",
		BooleanFormat:     c.Settings["boolean_format"],
		TagSyntax:         c.Settings["tag_syntax"],
	}
}

type files map[string]string

func (f files) fs() fstest.MapFS {
	root := fstest.MapFS{}
	for name, text := range f {
		root[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return root
}

func recordedCases(t testing.TB, pattern string) (cases []recordedCase) {
	t.Helper()
	paths, _ := filepath.Glob(pattern)
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(string(data)) {
			var c recordedCase
			if err := json.Unmarshal([]byte(line), &c); err != nil {
				t.Fatalf("%s: %v", path, err)
			}
			cases = append(cases, c)
		}
	}
	if len(cases) == 0 {
		t.Fatalf("no cases in %s", pattern)
	}
	return cases
}

// renderFile renders a file of config.FS in a locale.
func renderFile(config freemarker.Config, name, locale string, data any) (string, error) {
	engine, err := freemarker.New(config)
	if err != nil {
		return "", err
	}
	template, err := engine.Template(name, locale)
	if err != nil {
		return "", err
	}
	var out strings.Builder
	err = template.Execute(&out, data)
	return out.String(), err
}

// render renders source as t.ftl.
func render(config freemarker.Config, source string, data any) (string, error) {
	config.FS = files{"t.ftl": source}.fs()
	return renderFile(config, "t.ftl", "", data)
}

func TestAgreesWithApacheFreeMarker(t *testing.T) {
	for _, c := range recordedCases(t, "testdata/*.jsonl") {
		t.Run(c.Name, func(t *testing.T) {
			got, err := renderFile(c.config(), c.Main, "", c.Params)
			if !c.Error {
				if err != nil || got != c.Want {
					t.Errorf("%q\n got %q, %v\nwant %q", c.Files[c.Main], got, err, c.Want)
				}
				return
			}
			if located, ok := errors.AsType[*freemarker.Error](err); !ok || located.Line == 0 {
				t.Errorf("%q\n got %q, %v\nwant an error with a position", c.Files[c.Main], got, err)
			}
		})
	}
}

// These are the differences that docs/reference/freemarker.md lists, each with Java's answer beside it.
func TestKnownDifferences(t *testing.T) {
	outputs{
		`${123456789012345678901.5?floor?c}`:                "123456789012345678901", // 123456789012345683968
		`${0.005?string("0;; roundingMode=up")}`:            "1",                     // 0
		`${("é" == "e\x0301")?c}`:                           "false",                 // true
		`${"0001-01-01"?date.iso?string("yyyy-MM-dd")}`:     "0001-01-01",            // 0001-01-03
		`${"😀a"[0..0]}`:                                     "😀",                     // half of it
		`${{"a": 1}?keys?is_collection?c}`:                  "false",                 // true
		`${1?cn} ${" a "?trim_to_null} ${"i"?c_upper_case}`: "1 a I",                 // unknown built-ins
	}.check(t, freemarker.Config{}, nil)
}
