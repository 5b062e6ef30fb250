package render

import (
	"strings"
	"testing"
)

func TestAnotherLanguageIsAnError(t *testing.T) {
	for text, language := range map[string]string{
		`<p th:text="${name}">sample</p>`:       "Thymeleaf",
		`<p class="a" data-th-text="b">c</p>`:   "Thymeleaf",
		"#foreach($row in $rows)\n$row\n#end":   "Velocity",
		"{% if paid %}\nThank you\n{% endif %}": "Jinja or Liquid",
	} {
		s := newSite(t, files{"a.html": "\n" + text, "b.ftl": `<#include "a.html">`, "c.html": "c"})
		for _, keys := range []string{"template: a.html", "template: b.ftl", "template: c.html, layout: a.html"} {
			_, err := s.load(keys)
			wantFault(t, err, "a.html:2: this is a "+language)
		}
	}
}

func TestWhatOnlyLooksLikeAnotherLanguageLoads(t *testing.T) {
	for _, text := range []string{
		`<html xmlns:th="http://www.thymeleaf.org">`,
		`<!-- <p th:text="a"> --><td data-th-label="Price" style="width:1px">`,
		`Write th:text="a" in the tag`,
		`<pre>{% if a %}b{% endif %}</pre>`,
		`<#noparse>{% if a %}b{% endif %}</#noparse>`,
	} {
		newSite(t, ftl(text)).open("template: a.ftl")
	}
}

func TestLocalesAsJavaAndPOSIXPrintThem(t *testing.T) {
	s := newSite(t, files{"a.ftl": "en", "a_zh_CN.ftl": "cn", "a_zh_TW.ftl": "tw", "a_ja.ftl": "ja"})
	for tag, want := range map[string]string{
		"zh_CN_#Hans": "cn", "zh__#Hant": "tw", "zh_TW_#Hant_x-a": "tw", "ja_JP_JP_#u-ca-japanese": "ja",
		"zh_CN.UTF-8": "cn",
	} {
		wantBody(t, s.open("template: a.ftl"), nil, tag, want)
		wantBody(t, s.open(`template: a.ftl, locale: "`+tag+`"`), nil, "", want)
	}
}

func TestUnattachedImages(t *testing.T) {
	s := newSite(t, ftl("\n"+`<img src="cid:logo.png"><img src='cid:logo.png'><img src="cid:${photo}">`))
	got := s.open("template: a.ftl").UnattachedImages("<img src=cid:seal>")
	if len(got) != 2 || !strings.HasPrefix(got[0], "a.ftl:2:") || !strings.Contains(got[1], "cid:seal") {
		t.Errorf("got %q", got)
	}
}
