package main

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/mailpool/mailpool/internal/inbox"
)

func TestSuppressionsComeBackWholeInAnotherStore(t *testing.T) {
	p := newProject(t, inbox.Options{})
	p.configure("", listKeys)
	p.write("old.csv", "address,reason,list,since,detail\n"+
		"ada@example.com,unsubscribed,letter,2020-02-03,\n"+
		"+bo@example.com,bounced,,2021-02-03T04:05:06Z,\"=1, \"\"twice\"\"\"\n"+
		"'cy@example.com,complained,,,'tis so\n"+
		"qa*@example.net,,,,\n")
	p.run(0, "suppress import old.csv").prints("added 4")
	p.run(0, "erase ada@example.com -y")
	export := func() []string {
		return slices.Sorted(strings.Lines(p.run(0, "suppress export").stdout.String()))
	}
	want := export()
	p.write("saved.csv", p.run(0, "suppress export").prints("2020-02-03").stdout.String())
	p.write("saved.out", p.run(0, "suppress list --json --limit 0").stdout.String())
	p.run(0, "suppress import saved.csv").prints("added 0, already there 4")

	for _, file := range []string{"saved.csv", "saved.out"} {
		p.configure("", "store: sqlite:"+file+".db\n") // a restore does not depend on today's lists
		p.run(0, "suppress import "+file).prints("added 4, already there 0, bad 0").logs(`list "letter"`)
		got := export()
		if !slices.Equal(got, want) {
			t.Errorf("%s came back as %q, want %q", file, got, want)
		}
		p.configure("", strings.Replace(listKeys, "mail.db", file+".db", 1))
		p.run(0, "send news --to ada@example.com").prints("suppressed")
		p.run(0, "send news --to qa7@example.net").prints("suppressed")
		p.run(0, "suppress remove ada@example.com").prints("removed 1")
	}
}

func TestSortingAnImportKeepsErasuresAndFirstRows(t *testing.T) {
	p := newProject(t, inbox.Options{})
	p.configure("", listKeys)
	p.run(0, "suppress add ada@example.com")
	p.run(0, "erase ada@example.com -y")
	rows := p.run(0, "suppress export").stdout.String()
	for _, detail := range []string{"first", "second"} {
		for n := range suppressionPage + 1 {
			rows += fmt.Sprintf("user%d@example.com,manual,,,%s,,\n", n, detail)
		}
	}
	p.write("rows.csv", rows+"ada@example.com,bounced,,,,,\n")

	p.configure("", strings.Replace(listKeys, "mail.db", "another.db", 1))
	p.run(0, "suppress import rows.csv").prints("added 1003, already there 1001, bad 0")
	stored := p.run(0, "suppress export").stdout.String()
	for _, unwanted := range []string{"ada@", "second"} {
		if strings.Contains(stored, unwanted) {
			t.Errorf("the store has %q", unwanted)
		}
	}
}

func TestSuppressAddSaysWhoObeys(t *testing.T) {
	p := newProject(t, inbox.Options{})
	p.configure("", "store: sqlite:mail.db\n")
	p.write("a.txt", "ada@example.com\n")
	p.run(2, "suppress add ada@example.com").logs("suppress: true")
	p.run(2, "suppress import a.txt").logs("suppress: true")
	p.configure("", listKeys)
	p.run(0, "suppress add ada@example.com").prints("added 1", "still mail them: hello, closed")
}

func TestSuppressListTakesNoEmptyFilterForNone(t *testing.T) {
	p := newProject(t, inbox.Options{})
	p.configure("", listKeys)
	p.run(exitOK, "suppress add ada@example.com")
	for filter, wantExit := range map[string]int{"": exitUsage, "--q=\u200b": exitOK} {
		var printed strings.Builder
		args := []string{"suppress", "list", "-c", filepath.Join(p.dir, "mailpool.yaml"), filter}
		exit := run(t.Context(), args, nil, &printed, io.Discard)
		if exit != wantExit || printed.Len() > 0 {
			t.Errorf("with %q it exited with %d, and printed %q", filter, exit, printed.String())
		}
	}
}

func TestSuppressImportWithoutAHeader(t *testing.T) {
	p := newProject(t, inbox.Options{})
	p.configure("", listKeys)
	for _, text := range []string{
		"a@example.com,2026-01-02 03:04:05\nb@example.com,2026-01-03 03:04:05\n",
		"2026-01-02;c@example.com;email\n2026-01-03;d@example.com;email;more\n",
		"Exported by,admin@example.com\naddress,time\ne@example.com,1\nf@example.com,2\n",
	} {
		p.write("list.csv", text)
		p.run(0, "suppress import list.csv").prints("added 2, already there 0, bad 0")
	}
	p.write("list.csv", "Bounces\nx@example.com,1\ny@example.com,2\n")
	p.run(2, "suppress import list.csv --to-column x@example.com").logs("no header")
	book := excelize.NewFile()
	defer book.Close()
	if err := book.SetSheetRow("Sheet1", "A1", &[]string{"g@example.com", "today"}); err != nil {
		t.Fatal(err)
	}
	if err := book.SaveAs(filepath.Join(p.dir, "list.xlsx")); err != nil {
		t.Fatal(err)
	}
	p.run(0, "suppress import list.xlsx").prints("added 1")
}

func TestCheckWarnsOfAShortWebhookKey(t *testing.T) {
	p := newProject(t, inbox.Options{})
	p.configure("", "webhooks: [{name: a, url: 'https://example.com', secret: whsec_c2VjcmV0}]")
	p.run(1, "check --strict").prints("webhook a", "6 bytes")
}
