package config

import (
	"reflect"
	"strings"
	"testing"
	"time"
)

const sharedKeys = `servers: [{name: a, host: a.example.com}, {name: b, host: b.example.com}]
models:
  - {name: plain, template: a.ftl}
  - {name: own, template: a.md, from: own@example.com, suppress: false, bcc: [], reply_to: "", priority: 0, dkim: {},
     subject_template: s.txt, retry: {backoff: 1h}}
  - {name: fixed, content: Hello, content_type: text/plain}
defaults:
  server: b
  from: shop@example.com
  reply_to: help@example.com
  bcc: archive@example.com
  subject: Hello
  suppress: true
  priority: 3
  escape: false
  inline_css: true
  date_format: yyyy
  layout: layout.ftl
  auto_include: top.ftl
  retry: {attempts: 2, max_backoff: 1m}
  dkim: {domain: example.com, selector: s, key_file: dkim.pem}
`

func resolvedOrFatal(t *testing.T, c Config) Config {
	t.Helper()
	c, err := Resolve(c)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestAModelTakesTheDefaultsThatItDoesNotSet(t *testing.T) {
	first := resolvedOrFatal(t, mustParse(t, "a.yaml", sharedKeys))
	rehearsal, err := Redirect(first, ":2500")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []Config{first, resolvedOrFatal(t, first), resolvedOrFatal(t, rehearsal)} {
		plain := c.Models[0]
		own := c.Models[1]
		fixed := c.Models[2]
		if plain.From != "shop@example.com" || plain.Servers[0] != "b" || !plain.Suppress || *plain.Escape ||
			plain.DateFormat != "yyyy" || plain.Retry.MaxBackoff != time.Minute || plain.DKIM == nil {
			t.Errorf("plain: %+v", plain)
		}
		if own.EnvelopeFrom != "own@example.com" || own.Suppress || len(own.Bcc) > 0 || own.ReplyTo+own.Subject != "" ||
			own.Priority != 0 || own.DKIM != nil || !*own.Escape || own.Retry.Attempts != 2 ||
			own.Retry.MaxBackoff != time.Hour {
			t.Errorf("own: %+v", own)
		}
		if fixed.DateFormat+fixed.Layout != "" || fixed.InlineCSS || fixed.AutoInclude != nil || fixed.Priority != 3 {
			t.Errorf("fixed: %+v", fixed)
		}
	}
	if !reflect.DeepEqual(first, resolvedOrFatal(t, first)) {
		t.Error("resolving again changes the config")
	}
}

func TestEditsToAResolvedConfigWithDefaults(t *testing.T) {
	c := resolvedOrFatal(t, mustParse(t, "a.yaml", sharedKeys))
	c.Defaults.From = "new@example.com"
	c.Defaults.Servers = []string{"a"}
	c.Models[0].Suppress = false
	c.Models[2].From = "fixed@example.com"
	c = resolvedOrFatal(t, resolvedOrFatal(t, c))
	if m := c.Models[0]; m.EnvelopeFrom != "new@example.com" || m.Servers[0] != "a" || m.Suppress {
		t.Errorf("plain: %+v", m)
	}
	if m := c.Models[2]; m.From != "fixed@example.com" || !m.Suppress {
		t.Errorf("fixed: %+v", m)
	}
}

func TestAnEmptyElementOverrulesADefault(t *testing.T) {
	c := resolvedOrFatal(t, mustParse(t, "a.xml", `<mailpool><server name="s" host="smtp.example.com"/>
		<defaults from="shop@example.com" suppress="true"><reply_to>help@example.com</reply_to>
		<attachment>terms.pdf</attachment><bcc>archive@example.com</bcc></defaults>
		<model name="m" suppress="false"><reply_to/><attachment/><bcc/></model></mailpool>`))
	if m := c.Models[0]; m.From != "shop@example.com" || m.Suppress || m.ReplyTo != "" ||
		len(m.Attachments) > 0 || strings.Join(m.Bcc, "") != "" {
		t.Errorf("got %+v", m)
	}
}

func TestAFaultInTheDefaultsIsReportedOnce(t *testing.T) {
	const start = "servers: [{name: a, host: a.example.com}]\nmodels: [{name: m}, {name: n}]\ndefaults:\n"
	for _, line := range []string{
		"from: nobody", "form: shop@example.com", "from: ${MAILPOOL_UNSET}", "time_zone: Mars", "server: z", "name: x",
		"workers: none", "headers: {Date: now}", "dkim: {domain: example.com, selector: s}", "list: news",
		"brand: {color: red}", "retry: {backoff: 1h, max_backoff: 1s}", "content_type: image/png", "date_params: a..b",
		"attachments: [a/terms.pdf, b/terms.pdf]", "attachments: https://example.com/terms.pdf",
	} {
		source := start + "  " + line + "\n"
		if !strings.HasPrefix(line, "f") {
			source += "  from: shop@example.com\n"
		}
		_, err := Parse("a.yaml", []byte(source))
		if err == nil || !strings.HasPrefix(err.Error(), "a.yaml:4: defaults: ") ||
			strings.Contains(err.Error(), "\n") {
			t.Errorf("%s: got %v", line, err)
		}
	}
}

func TestADefaultThatClashesWithAModelSaysWhereItIsFrom(t *testing.T) {
	top := "defaults: {bcc: archive@example.com}\nunsubscribe: {url: 'https://example.com', secret: s}"
	_, err := Parse("a.yaml", []byte(yamlWith("host: smtp.example.com", "list: news", top)))
	if err == nil || !strings.Contains(err.Error(), `model "note": bcc (from defaults): does not go with list`) {
		t.Errorf("got %v", err)
	}
}

func TestEveryKeyOfAModelCanHaveADefault(t *testing.T) {
	var m Model
	full := everyField().Models[0]
	for key := range inheritable() {
		fieldOf(&m, key).Set(fieldOf(&full, key))
	}
	m.Name = full.Name
	if !reflect.DeepEqual(m, full) {
		t.Errorf("got %+v\nwant %+v", m, full)
	}
}
