package freemarker_test

import (
	"encoding/json"
	"errors"
	"io"
	"testing"

	"github.com/mailpool/mailpool/freemarker"
)

func checkIsLocated(t *testing.T, err error) {
	t.Helper()
	if e, ok := errors.AsType[*freemarker.Error](err); err != nil && (!ok || e.File == "") {
		t.Errorf("%v is not an Error that names a file", err)
	}
}

func FuzzParse(f *testing.F) {
	for _, c := range recordedCases(f, "testdata/*.jsonl") {
		f.Add(c.Files[c.Main])
	}
	engine, err := freemarker.New(freemarker.Config{})
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, source string) {
		template, err := engine.Parse("t.ftl", source, "")
		if err == nil {
			_, err = template.Variables()
		}
		checkIsLocated(t, err)
	})
}

func FuzzExecute(f *testing.F) {
	for i, c := range recordedCases(f, "testdata/*.jsonl") {
		f.Add(c.Files[c.Main], c.Files["l.ftl"], []byte(c.Params), i%2 == 0)
	}
	f.Add(`${msg("k", 1, .now)}`, `k={0,choice,0#a|1<{0,number,#.0}} {1,date,short} '{'`, []byte(`{}`), true)
	f.Fuzz(func(t *testing.T, source, library string, data []byte, escape bool) {
		root := files{"t.ftl": source, "l.ftl": library, "messages.properties": library}
		config := freemarker.Config{FS: root.fs(), EscapeHTML: escape, MaxSteps: 20_000, MaxOutput: 20_000}
		engine, err := freemarker.New(config)
		if err != nil {
			t.Fatal(err)
		}
		template, err := engine.Template("t.ftl", "")
		if err == nil {
			err = template.Execute(io.Discard, json.RawMessage(data))
		}
		checkIsLocated(t, err)
	})
}
