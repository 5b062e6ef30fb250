package render

import (
	"encoding/json"
	"testing"
)

func TestPluralsInBothLanguages(t *testing.T) {
	s := newSite(t, files{
		"a.ftl":  `${msg(key, n, who)}`,
		"a.html": `{{msg .key .n .who}}`,
		"messages.properties": `days = {0, plural, =0 {today} one {# day} other {# days}}
forms = {0,plural,zero{zero}one{one}two{two}few{few}many{many}other{other}}
guests = #{0, plural, offset:1 =1 {{1}} one {{1} and # other} other {{1} and # others of {0}}}
quoted = {0, plural, other {it's '{'#'}' '#'}}
nested = {0, plural, offset:1 other {# {0, plural, one {#!} other {#?}} #}}
noOther = {0, plural, one {day}}
typo = {0, plural, ones {day} other {days}}
`,
	})
	for _, name := range []string{"a.ftl", "a.html"} {
		r := s.open("template: " + name)
		params := func(key, n string) any {
			return json.RawMessage(`{"who": "A&B", "key": "` + key + `", "n": ` + n + `}`)
		}
		for _, c := range [][4]string{
			{"days", "0", "", "today"},
			{"days", "1", "", "1 day"},
			{"days", "1.0", "", "1 day"},
			{"days", `"1"`, "", "1 day"},
			{"days", "-1", "", "-1 day"},
			{"days", "1.5", "", "1.5 days"},
			{"days", "10000001", "de", "10.000.001 days"},
			{"forms", "0", "fr", "one"},
			{"forms", "0", "pt-BR", "one"},
			{"forms", "0", "pt-PT", "other"},
			{"forms", "1", "zh-CN", "other"},
			{"forms", "21", "ru", "one"},
			{"forms", "22", "pl", "few"},
			{"forms", "11", "ru", "many"},
			{"forms", "1.5", "ru", "other"},
			{"forms", "2", "ar", "two"},
			{"guests", "1", "", "#A&amp;B"},
			{"guests", "2", "", "#A&amp;B and 1 other"},
			{"guests", "3", "", "#A&amp;B and 2 others of 3"},
			{"nested", "3", "", "2 3? 2"},
		} {
			wantBody(t, r, params(c[0], c[1]), c[2], c[3])
		}
		wantBody(t, s.open("content_type: text/plain, template: "+name), params("quoted", "2"), "", "it's {2} #")
		_, err := r.Render(params("noOther", "1"), "")
		wantFault(t, err, "messages.properties:6", "needs the case other")
		_, err = r.Render(params("typo", "1"), "")
		wantFault(t, err, "messages.properties:7", `"ones"`)
		_, err = r.Render(params("days", `"two"`), "")
		wantFault(t, err, name+":1", "expected a number")
	}
}
