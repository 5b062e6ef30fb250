package config

import (
	"strings"
	"testing"
)

func TestContentKeysThatCannotWorkAreRefused(t *testing.T) {
	for keys, want := range map[string]string{
		"template: a.ftl, params: [a]":                      "mapping",
		"template: a.ftl, params: {a: 1, a: 2}":             "given twice",
		"template: a.ftl, date_params: 'items[0].at'":       "is not a path",
		"template: a.ftl, date_params: a, html_params: [a]": "in date_params too",
		"template: a.ftl, auto_import: ui.ftl":              "lib/ui.ftl as ui",
		"template: a.ftl, boolean_format: yes":              "two words",
		"template: a.ftl, tag_syntax: curly":                "square_bracket",
		"template: a.html, auto_include: top.ftl":           "without a FreeMarker template",
		"content: x, params: {a: 1}":                        "without template",
	} {
		const servers = "servers: [{name: a, host: example.com}]\n"
		models := "models: [{name: a, from: a@example.com, subject: s, " + keys + "}]"
		c, err := Parse("mailpool.yaml", []byte(servers+models))
		if err == nil {
			_, err = Resolve(c)
		}
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "mailpool.yaml:2") {
			t.Errorf("%s: got %v, want %q with its line", keys, err, want)
		}
	}
}
