package address

import (
	"net/mail"
	"slices"
	"strings"
	"testing"
)

func TestParseList(t *testing.T) {
	two := []Address{{Addr: "a@example.com"}, {Addr: "b@example.com"}}
	for input, want := range map[string][]Address{
		"":                                   nil,
		" ; ":                                nil,
		"a@example.com, b@example.com":       two,
		"a@example.com; b@example.com":       two,
		"a@example.com，b@example.com":        two,
		"a@example.com；\u3000b@example.com；": two,
		"<a@example.com>,,b@example.com,":    two,

		"Doe, Jane <a@example.com>; Roe, Bo, Jr. <b@example.com>": {
			{"Doe, Jane", "a@example.com"},
			{"Roe, Bo, Jr.", "b@example.com"},
		},
		"taro..y@example.jp, T <taro.@example.jp>": {
			{"", `"taro..y"@example.jp`},
			{"T", `"taro."@example.jp`},
		},
		"=?gb2312?B?zfU=?= <w@example.com>":                 {{"王", "w@example.com"}},
		"=?ISO-2022-JP?B?GyRCQkBPOhsoQg==?= <t@example.jp>": {{"太郎", "t@example.jp"}},

		"o'neil+tag@example.com":             {{"", "o'neil+tag@example.com"}},
		"root@localhost":                     {{"", "root@localhost"}},
		"a@[192.0.2.1]":                      {{"", "a@[192.0.2.1]"}},
		`"a, b"@example.com`:                 {{"", `"a, b"@example.com`}},
		"a@例子.example.com":                   {{"", "a@xn--fsqu00a.example.com"}},
		"用户@example.com":                     {{"", "用户@example.com"}},
		"客服<help@example.com>":               {{"客服", "help@example.com"}},
		`"王, 小明" <w@example.com>`:            {{"王, 小明", "w@example.com"}},
		`"王；\"小明\"" <w@example.com>`:         {{`王；"小明"`, "w@example.com"}},
		"Shop [EU]: J. R <s@example.com>":    {{"Shop [EU]: J. R", "s@example.com"}},
		"Shop (EU, UK) <s@example.com>":      {{"Shop (EU, UK)", "s@example.com"}},
		"s@example.com <s@example.com>":      {{"s@example.com", "s@example.com"}},
		"=?utf-8?b?546L?= <w@example.com>":   {{"王", "w@example.com"}},
		`"=?utf-8?b?546L?=" <w@example.com>`: {{"=?utf-8?b?546L?=", "w@example.com"}},
	} {
		got, err := ParseList(input)
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("ParseList(%q) = %q, %v; want %q", input, got, err, want)
		}
	}
}

func TestParseListRefuses(t *testing.T) {
	for input, want := range map[string]string{
		"ada":                                         "no @",
		"ada; John <j@example.com>":                   "no @",
		"ada.example.com, John <j@example.com>":       "no @",
		"ada, j@example.com":                          "no @",
		"=?x-none?b?546L?= <w@example.com>":           "unknown encoding",
		"a@example.com\r\nBcc: b@example.com":         "line break",
		"a@example.com\n":                             "line break",
		"=?utf-8?q?a=0D=0Ab?= <a@example.com>":        "line break",
		"a@example.com b@example.com":                 "want name@",
		"a@example.com Bob <b@example.com>":           "want name@",
		":( <a@example.com>, B <b@example.com>":       "want name@",
		"a@":                                          "want name@",
		"@example.com":                                "want name@",
		"a@example.com> SIZE=1":                       "want name@",
		"a@exa!mple.com":                              "not a domain",
		"a\u200b@example.com":                         "invisible",
		"\"a\tb\"@example.com":                        "invisible",
		"\xff@example.com":                            "UTF-8",
		strings.Repeat("a", 250) + "@example.com":     "longer than",
		strings.Repeat("名", 300) + " <a@example.com>": "too long",
	} {
		if got, err := ParseList(input); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("ParseList(%q) = %q, %v; want an error with %q", input, got, err, want)
		}
	}
}

func TestParseWantsExactlyOne(t *testing.T) {
	for _, input := range []string{"", "a@example.com, b@example.com"} {
		if got, err := Parse(input); err == nil {
			t.Errorf("Parse(%q) = %q, want an error", input, got)
		}
	}
	if got, err := Parse("Ada <a@example.com>;"); err != nil || got != (Address{"Ada", "a@example.com"}) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestFormatList(t *testing.T) {
	got := FormatList([]Address{
		{"", "a@example.com"}, {"Ada L", "b@example.com"}, {`L, "A"`, "c@example.com"}, {"客服", "d@example.com"},
	})
	want := `a@example.com, Ada L <b@example.com>, "L, \"A\"" <c@example.com>, =?utf-8?b?5a6i5pyN?= <d@example.com>`
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestBareAddressAllocatesOnce(t *testing.T) {
	allocs := testing.AllocsPerRun(100, func() {
		list, _ := ParseList("ada@example.com")
		FormatList(list)
	})
	if allocs > 1 {
		t.Errorf("%v allocations", allocs)
	}
}

func FuzzFormatReadsBack(f *testing.F) {
	f.Add(`"王, 小明" <w@例子.example.com>; "a\"b"@example.com`)
	f.Add(`" =?x?q?a?= " <a@example.com>, a@example.com (Doe, John)`)
	f.Add(strings.Repeat("名😀", 30) + " <用户@example.com>")
	f.Fuzz(func(t *testing.T, input string) {
		list, err := ParseList(input)
		if err != nil || len(list) == 0 {
			return
		}
		header := FormatList(list)
		if again, err := ParseList(header); err != nil || !slices.Equal(again, list) {
			t.Fatalf("%q read back as %q, %v; want %q", header, again, err, list)
		}
		for _, want := range list {
			var mailbox string
			mailbox, header = CutFormatted(header)
			if got, err := mail.ParseAddress(mailbox); err != nil || got.Name != want.Name {
				t.Fatalf("net/mail reads %q as %v, %v; want %q", mailbox, got, err, want)
			}
		}
	})
}

func BenchmarkParseList(b *testing.B) {
	for b.Loop() {
		if _, err := ParseList("user12345@example.com"); err != nil {
			b.Fatal(err)
		}
	}
}

func TestOutlooksApostrophesAreNoPartOfAnAddress(t *testing.T) {
	const pasted = "'a@example.com'; 'Doe, B' <b@example.com>; 'c@example.com' <c@example.com>; o'd@example.com"
	list, err := ParseList(pasted)
	if err != nil || len(list) != 4 {
		t.Fatalf("%v, %v", list, err)
	}
	for i, local := range []string{"a", "b", "c", "o'd"} {
		if list[i].Addr != local+"@example.com" {
			t.Errorf("got %q, want %s@", list[i].Addr, local)
		}
	}
}
