package render

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/mailpool/mailpool/internal/config"
)

func TestMoneyInBothLanguages(t *testing.T) {
	s := newSite(t, files{
		"a.ftl": `${money(amount, code)}`, "a.html": `{{money .amount .code}}`, "a.md": `${money(amount, code)}`,
	})
	for _, name := range []string{"a.ftl", "a.html", "a.md"} {
		r := s.open("template: " + name)
		render := func(amount, code, locale string) (Output, error) {
			return r.Render(json.RawMessage(`{"amount": `+amount+`, "code": "`+code+`"}`), locale)
		}
		for _, c := range [][4]string{
			{"1200", "EUR", "de", "1.200,00_€"},
			{"1200", "eur", "en-US", "€1,200.00"},
			{"-5.5", "USD", "en-US", "-$5.50"},
			{"-0.001", "USD", "en", "$0.00"},
			{"5", "USD", "en-CA", "US$5.00"},
			{"1200.4", "JPY", "en-US", "¥1,200"},
			{"1200", "EUR", "ja-JP", "€1,200.00"},
			{"1200", "CNY", "zh-CN", "¥1,200.00"},
			{"1.5", "KWD", "en", "KWD_1.500"},
			{"1.5", "VES", "ar", "VES_1.50"},
			{`"19.90"`, "GBP", "en-GB", "£19.90"},
			{"12345678901234567.89", "USD", "en-US", "$12,345,678,901,234,567.89"},
		} {
			want := strings.ReplaceAll(c[3], "_", "\u00a0")
			out, err := render(c[0], c[1], c[2])
			if err != nil || out.Body != want && (name != "a.md" || !strings.Contains(out.Body, want)) {
				t.Errorf("%s %q: got %.80q, %v", name, c, out.Body, err)
			}
		}
		_, err := render("1", "EUX", "")
		wantFault(t, err, name+":1", `"EUX" is not the code of a currency`)
		_, err = render(`"1,5"`, "EUR", "")
		wantFault(t, err, name+":1", "expected a number")
		_, err = render("null", "EUR", "")
		wantFault(t, err, name+":1", "missing")
		got := r.current.Load().variables
		if slices.Contains(got, "money") || len(r.Unresolved()) > 0 {
			t.Errorf("%s: variables %q, warnings %q", name, got, r.Unresolved())
		}
	}
}

func TestOtherThingsMayBeCalledMoney(t *testing.T) {
	s := newSite(t, files{
		"param.ftl": `${money!"none"} ${money(money!0, "USD")}`,
		"own.ftl":   `<#function money n><#return n + "!"></#function>${money(1)}`,
		"a.ftl":     `${money(1)}`,
		"a.html":    `{{money 1}}`,
	})
	r := s.open("template: param.ftl")
	wantBody(t, r, nil, "", "none $0.00")
	wantBody(t, r, map[string]int{"money": 5}, "", "5 $5.00")
	got := r.current.Load().variables
	if !slices.Contains(got, "money") || len(r.Unresolved()) > 0 {
		t.Errorf("variables %q, warnings %q", got, r.Unresolved())
	}
	wantBody(t, s.open("template: own.ftl"), nil, "", "1!")
	s.Funcs = map[string]any{"money": func(int) string { return "theirs" }}
	wantBody(t, s.open("template: a.ftl"), nil, "", "theirs")
	wantBody(t, s.open("template: a.html"), nil, "", "theirs")
}

func TestMadeUpParamsSuitMoney(t *testing.T) {
	s := newSite(t, files{"a.ftl": `${money(due, currency)}`, "a.html": `{{money .due .unit}}`})
	for _, name := range []string{"a.ftl", "a.html"} {
		r := s.open("template: " + name)
		wantBody(t, r, r.SampleParams(config.Model{}), "", "€3.00")
	}
}
