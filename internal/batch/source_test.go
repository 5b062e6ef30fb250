package batch

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/mime/charset"
)

func save(tb testing.TB, path, text string) string {
	tb.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		tb.Fatal(err)
	}
	return path
}

func encode(t *testing.T, name, text string) string {
	t.Helper()
	enc, err := charset.Lookup(name)
	if err == nil {
		text, err = enc.NewEncoder().String(text)
	}
	if err != nil {
		t.Fatal(err)
	}
	return text
}

// readRows shows a good row as its recipient and params, and a bad one as its line.
func readRows(t *testing.T, s Source, text string) (rows []string, _ error) {
	t.Helper()
	s.Path, s.Common.Model, s.Variables = save(t, filepath.Join(t.TempDir(), s.Path), text), "m", []string{
		"name",
		"orderNo",
	}
	err := s.each(func(r row) bool {
		if r.err != nil {
			rows = append(rows, fmt.Sprint("bad line ", r.line))
		} else {
			rows = append(rows, fmt.Sprintf("%s %s", r.message.To[0], r.message.Params))
		}
		return true
	})
	return rows, err
}

func TestTablesAsPeopleSaveThem(t *testing.T) {
	const clean = "to,name,orderNo\na@example.com,Ada,007\nw@example.com,王小明,8\n"
	want := []string{`a@example.com {"name":"Ada","orderNo":"007"}`, `w@example.com {"name":"王小明","orderNo":"8"}`}
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	for name, c := range map[string]struct{ text, encoding, toColumn string }{
		"clean":                 {text: clean},
		"BOM and CRLF":          {text: "\uFEFF" + with("\n", "\r\n")},
		"CR":                    {text: with("\n", "\r")},
		"no last line end":      {text: strings.TrimSpace(clean)},
		"semicolons":            {text: with(",", ";")},
		"sep line":              {text: "sep=;\n" + with(",", ";")},
		"UTF-16 with tabs":      {text: encode(t, "UTF-16", with(",", "\t"))},
		"GBK":                   {text: encode(t, "GBK", with("to,", "邮箱,")), encoding: "gbk", toColumn: "邮箱"},
		"BOM overrules GBK":     {text: "\uFEFF" + clean, encoding: "GBK"},
		"title":                 {text: "Customers, December,\n,,\n" + clean},
		"empty rows":            {text: with("\n", "\n\n,,\n  \n")},
		"case and spaces":       {text: with("to,name,orderNo", " TO ,Name\u00a0, Order No", "Ada", " Ada ")},
		"unnamed columns":       {text: with("\n", ",,\n")},
		"quoted":                {text: with("to,", `"to",`, "Ada", `"Ada"`)},
		"last heading wrapped":  {text: with("orderNo", "\"Order\nNo\"")},
		"first heading wrapped": {text: with("to,", "\"E-mail\naddress\","), toColumn: "email address"},
	} {
		got, err := readRows(t, Source{Path: "a.CSV", Encoding: c.encoding, ToColumn: c.toColumn}, c.text)
		diff := cmp.Diff(want, got)
		if diff != "" || err != nil {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestABadRowSpoilsOnlyItself(t *testing.T) {
	for _, c := range []struct {
		path, text string
		want       []string
	}{
		{"a.csv", "to,name\na,\"two\r\nlines\"\nb,Smith, John\nc,\"open\nd,plain\n",
			[]string{`a {"name":"two\nlines"}`, "bad line 4", "bad line 5", `d {"name":"plain"}`}},
		{"a.csv", "to,name\na,5\" disk\nb,\"x\"y\nc,\"say \"\"hi\"\"\"\n",
			[]string{`a {"name":"5\" disk"}`, "bad line 3", `c {"name":"say \"hi\""}`}},
		{"a.csv", "to,attach\na,absent.pdf\nb,\n", []string{"bad line 2", "b {}"}},
		{"a.jsonl", "\uFEFF[1]\r\n\r\n{\"to\":\r\n{\"too\":\"a\"}\r\n{\"to\":\"\xff\"}\r\n" +
			`{"to":"b","params":{"n":1234567890123456789}}`,
			[]string{"bad line 1", "bad line 3", "bad line 4", "bad line 5", `b {"n":1234567890123456789}`}},
	} {
		got, err := readRows(t, Source{Path: c.path}, c.text)
		diff := cmp.Diff(c.want, got)
		if diff != "" || err != nil {
			t.Errorf("%q: %v\n%s", c.text, err, diff)
		}
	}
}

func TestAFileThatCannotBeRightGivesNoRows(t *testing.T) {
	const chinese = "to,name\na@example.com,Ada\nw@example.com,王小明\n"
	for _, c := range []struct{ path, text, encoding, want string }{
		{"a.csv", encode(t, "GBK", chinese), "", "a.csv:3: the line is not UTF-8"},
		{"a.csv", chinese, "GBK", "is UTF-8, not GBK"},
		{"a.csv", "\n", "", "empty"},
		{"a.csv", "Email;Name\na@example.com;Ada\n", "", `among ["Email" "Name"]`},
		{"a.csv", "to,Name,name\n", "", "columns 2 and 3"},
		{"a.json", "[\n{\"to\":\"a\"},\n{\"to\":\"b\"}\n]\n", "", "JSON Lines"},
		{"a.jsonl", "\n[ {\"to\":\"a\"}, {\"to\":\"b\"} ]", "", "JSON Lines"},
		{"a.pdf", "", "", ".csv or .xlsx"},
	} {
		rows, err := readRows(t, Source{Path: c.path, Encoding: c.encoding}, c.text)
		if err == nil || !strings.Contains(err.Error(), c.want) || len(rows) > 0 {
			t.Errorf("%q gave %q and %v, want %q", c.text, rows, err, c.want)
		}
	}
}

func TestLineOverTheLimitIsOneBadRow(t *testing.T) {
	got, err := readRows(t, Source{Path: "a.jsonl"},
		strings.Repeat("x", maxLine+headBytes)+"\n"+`{"to":"b","params":{}}`)
	diff := cmp.Diff([]string{"bad line 1", "b {}"}, got)
	if diff != "" || err != nil {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestColumnsFillTheMessageAndShareAnAttachment(t *testing.T) {
	dir := t.TempDir()
	save(t, filepath.Join(dir, "terms.pdf"), "%PDF")
	s := Source{
		Path: save(t, filepath.Join(dir, "a.csv"),
			"To,CC,Bcc,Key,Locale,Attach,name\n"+strings.Repeat("a,b,c,k,zh,terms.pdf,Ada\n", 2)),
		Common: mailpool.Message{
			Model:  "m",
			Locale: "en",
			Bcc:    []string{"d"},
			Params: json.RawMessage(`{"shop":"Tea"}`),
		},
	}
	var got []mailpool.Message
	if err := s.each(func(r row) bool { got = append(got, r.message); return true }); err != nil {
		t.Fatal(err)
	}
	want := mailpool.Message{
		Model:       "m",
		To:          []string{"a"},
		Cc:          []string{"b"},
		Bcc:         []string{"c", "d"},
		Key:         "k",
		Locale:      "zh",
		Params:      json.RawMessage(`{"shop":"Tea","name":"Ada"}`),
		Attachments: []mailpool.Attachment{{Filename: "terms.pdf", Content: []byte("%PDF")}},
	}
	diff := cmp.Diff([]mailpool.Message{want, want}, got)
	if diff != "" {
		t.Fatal(diff)
	}
	if &got[0].Attachments[0].Content[0] != &got[1].Attachments[0].Content[0] {
		t.Error("the attachment was read twice")
	}
}
