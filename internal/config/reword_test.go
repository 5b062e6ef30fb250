package config

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/simplifiedchinese"
)

func TestRewordChangesOneValue(t *testing.T) {
	const yamlHead = "# subject: no\nservers: [{name: s, host: smtp.example.com}]\nmodels:\n" +
		"  - {name: a, from: a@example.com, subject: Old, content: Old}\n"
	const xmlHead = `<mailpool><!-- 备注 --><server name="s" host="smtp.example.com"/>` +
		`<model name="a" from="a@example.com" subject="Old" content="Old"/>`
	block := yamlHead + "  - name: b\n    from: a@example.com\n    subject: S\n    content: %\n    workers: 2 # kept\n"
	element := xmlHead + `<model name="b" from="a@example.com" subject="S"><content>%</content></model>` +
		`<!-- kept --></mailpool>`
	gbk, _ := simplifiedchinese.GBK.NewEncoder().
		String(`<?xml version="1.0" encoding="GBK"?>` + strings.Replace(element, "%", "旧", 1))
	files := map[string]string{
		"flow.yaml": yamlHead + "  - {name: b, from: a@example.com, content: Old one, subject: S} # kept\n",
		"attr.xml": xmlHead + `<model name="b" from="a@example.com" subject="S" content='Old'/>` +
			`<!-- kept --></mailpool>`,
		"cdata.xml": strings.Replace(element, "%", "\n  <![CDATA[<p>\nOld</p>]]>\n", 1),
		"gbk.xml":   gbk,
		"windows.yml": "\uFEFF" +
			strings.ReplaceAll(strings.Replace(block, "%", "|\n      Old\n\n      one", 1), "\n", "\r\n"),
	}
	for name, old := range map[string]string{
		"plain":  "Old, one # kept too",
		"quoted": `"Old \" one"`,
		"single": "'Old\n      it''s'",
		"folded": ">-\n      Old\n      one",
	} {
		files[name+".yaml"] = strings.Replace(block, "%", old, 1)
	}
	for name, file := range files {
		for _, text := range []string{
			"New",
			"<p a=\"1\">新 & 🍵 ${HOME}: ]]> #'</p>",
			"<p>\n  two\n\n</p>\n",
			" a\nb ",
			"🍵]]>\n",
		} {
			next, err := Reword(name, []byte(file), "b", "content", text)
			if err != nil {
				t.Errorf("%s with %q: %v", name, text, err)
				continue
			}
			c, err := Parse(name, next)
			if err != nil || c.Models[0].Content != "Old" || c.Models[1].Content != text ||
				strings.Count(string(next), "kept") != strings.Count(file, "kept") && !strings.Contains(text, "\n") ||
				strings.Contains(file, "\r") != strings.Contains(string(next), "\r") ||
				!strings.HasPrefix(string(next), file[:60]) {
				t.Errorf("%s with %q: %v\n%s", name, text, err, next)
			}
		}
	}

	shared := "servers: [{name: s, host: smtp.example.com}]\nmodels:\n" +
		"  - &a {name: a, from: a@example.com, subject: Old}\n  - {<<: *a, name: b}\n"
	_, err := Reword("m.yaml", []byte(shared), "a", "subject", "New")
	if err == nil ||
		!strings.Contains(err.Error(), "anchor") {
		t.Errorf("a subject that two models share: %v", err)
	}
}
