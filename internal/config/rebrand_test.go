package config

import (
	"strings"
	"testing"
)

func TestRebrand(t *testing.T) {
	const yaml = "servers: [{name: main, host: smtp.example.com}]\nmodels: [{name: Old, from: a@example.com}]\n"
	const xml = `<mailpool><server name="main" host="smtp.example.com"/><model name="Old" from="a@example.com"/>`
	for _, test := range []struct{ path, source, want string }{
		{"a.yaml", yaml, "brand:\n  name: \"A & B\"\n"},
		{"a.yaml", yaml + "brand: {url: 'https://example.com'}\n", `{name: "A & B", url: 'https://example.com'}`},
		{"a.yaml", yaml + "brand:\n    # ours\n    color: '#123'\n", "# ours\n    name: \"A & B\"\n    color"},
		{"a.yaml", yaml + "brand:\n  name: Old # ours\n", yaml + "brand:\n  name: \"A & B\" # ours"},
		{"a.xml", xml + "</mailpool>", `<brand name="A &amp; B"/>`},
		{"a.xml", xml + `<brand color="#123"/></mailpool>`, `<brand name="A &amp; B" color="#123"/>`},
		{"a.xml", xml + `<brand><name>Old</name></brand></mailpool>`, `<name><![CDATA[A & B]]></name>`},
	} {
		got, err := Rebrand(test.path, []byte(test.source), "name", "A & B")
		if err != nil || !strings.Contains(string(got), test.want) {
			t.Errorf("%q became %q: %v", test.source, got, err)
		}
	}
	got, err := Rebrand("a.yaml", []byte(yaml+"brand: {logo: a.png}"), "logo", "")
	if string(got) != yaml+`brand: {logo: ""}` {
		t.Errorf("without its logo: %q, %v", got, err)
	}
}
