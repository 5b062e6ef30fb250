package config

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"

	"github.com/mailpool/mailpool/queue"
)

var exportedOnly = cmpopts.IgnoreUnexported(Config{}, Server{}, Model{}, Token{}, Webhook{}, Mailbox{})

func mustParse(t *testing.T, name, source string) Config {
	t.Helper()
	c, err := Parse(name, []byte(source))
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// yamlWith returns a small config with extra keys, each in flow style, for its
// server (line 2) and its model (line 4), and at the top (line 5).
func yamlWith(server, model, top string) string {
	more := func(keys string) string {
		if keys == "" {
			return ""
		}
		return ", " + keys
	}
	servers := "servers:\n  - {name: main" + more(server) + "}\n"
	models := "models:\n  - {name: note, from: a@example.com" + more(model) + "}\n"
	return servers + models + top
}

func TestEveryKeyInBothFormats(t *testing.T) {
	t.Setenv("SMTP_PASSWORD", "s3cret")
	dir, _ := filepath.Abs("testdata")
	want := Config{
		Dir:          dir,
		TemplateRoot: "templates",
		Defaults:     Model{From: "shop@example.com", Retry: Retry{Attempts: 9}},
		Brand: Brand{
			Name:   "Example Tea",
			URL:    "https://shop.example.com",
			Logo:   "logo.png",
			Color:  "#1a7f5a",
			Footer: "footer.md",
		},
		Store:     "sqlite:mail.db",
		Retention: 24 * time.Hour,
		Sandbox:   &Sandbox{Allow: []string{"*@corp.example", "ada@example.com"}, RedirectTo: "qa@corp.example"},
		Submission: &Submission{
			Listen: ":2525", CertFile: "cert.pem", KeyFile: "key.pem", TLS: "implicit", Model: "welcome",
			Networks: []string{"10.0.0.0/8"}, Aliases: map[string]string{"root": "ops@example.com"},
		},
		Events: true,
		Webhooks: []Webhook{
			{
				Name:   "shop",
				URL:    "https://example.com/hook",
				Secret: "whsec_c2VjcmV0",
				Events: []string{"message.*"},
				Models: []string{"welcome"},
			},
		},
		Unsubscribe: &Unsubscribe{URL: "https://mail.example.com", Secret: "new", OldSecrets: []string{"old"}},
		Feedback: []Mailbox{
			{
				Name:           "bounces",
				IMAP:           "imap.example.com:993",
				Folder:         "Returned",
				Security:       "tls",
				CAFile:         "ca.pem",
				TLSServerName:  "mx.example.net",
				TLSFingerprint: strings.Repeat("0123", 16),
				Proxy:          "socks5://proxy.example.com",
				Username:       "shop",
				Password:       "p",
			},
			{
				Name: "filed", IMAP: "imap.example.com", Username: "shop", PasswordFile: "password.txt",
			},
			{
				Name:     "office",
				IMAP:     "imap.example.com",
				Username: "shop",
				OAuth2: &OAuth2{
					TokenURL:     "https://login.example.com/token",
					ClientID:     "id",
					ClientSecret: "cs",
					Scopes:       []string{"a"},
					RefreshToken: "rt",
				},
			},
		},
		HTTP: HTTP{Listen: ":9000", PublicListen: ":9001", Tokens: []Token{
			{Name: "shop", Token: "t1", Models: []string{"welcome", "closed"}, Resend: "welcome"},
			{
				Name:     "ops",
				Token:    "t2",
				Admin:    true,
				Cancel:   true,
				Editor:   true,
				Support:  true,
				Feedback: true,
				TestTo:   []string{"*@example.com"},
			},
		}},
		Servers: []Server{
			{
				Name:                  "main",
				Host:                  "smtp.example.com",
				Port:                  2525,
				Security:              "starttls",
				CAFile:                "ca.pem",
				Helo:                  "shop.example.com",
				TLSServerName:         "mx.example.net",
				TLSFingerprint:        strings.Repeat("0123", 16),
				TLSLegacy:             true,
				ReplyEncoding:         "GBK",
				Username:              "shop",
				Password:              "s3cret",
				Auth:                  "login",
				InsecureAuth:          true,
				Connections:           3,
				MaxRecipients:         50,
				MessagesPerConnection: 100,
				Rate:                  []queue.Rate{{Count: 14, Per: time.Second}, {Count: 5, Per: 10 * time.Minute}},
				RecipientRate:         []queue.Rate{{Count: 2000, Per: 24 * time.Hour}},
				Timeout:               90 * time.Second,
				IdleTimeout:           5 * time.Second,
				Pipelining:            new(true),
				Window:                16,
			},
			{
				Name:     "backup",
				Provider: "microsoft365",
				Username: "shop@example.com",
				OAuth2: &OAuth2{
					TokenURL:     "https://login.example.com/token",
					ClientID:     "id",
					ClientSecret: "cs",
					Scopes:       []string{"a", "b"},
					RefreshToken: "rt",
				},
			},
			{
				Name: "spare", Host: "::1", Username: "shop", PasswordFile: "password.txt",
			},
			{
				Name:             "api",
				Transport:        "ses",
				Endpoint:         "https://ses.example.com",
				Region:           "eu-west-1",
				AccessKeyID:      "id",
				SecretAccessKey:  "sk",
				ConfigurationSet: "shop",
				SNSTopic:         "arn:aws:sns:eu-west-1:123456789012:mail",
				Proxy:            "socks5://proxy.example.com",
			},
			{
				Name: "hosted", Provider: "mailgun", HookSecret: "hs",
			},
		},
		Models: []Model{
			{
				Name:           "welcome",
				Servers:        []string{"main", "backup"},
				From:           "商店 <shop@example.com>",
				ReplyTo:        "help@example.com",
				EnvelopeFrom:   "bounce@example.com",
				Bcc:            []string{"archive@example.com"},
				Senders:        []string{"*@example.com"},
				Headers:        map[string]string{"X-Team": "shop", "X-Count": "007"},
				Subject:        "欢迎，${name}",
				Template:       "welcome.html",
				TextTemplate:   "welcome.txt",
				ContentType:    "text/html",
				Engine:         "freemarker",
				Encoding:       "GBK",
				Escape:         new(false),
				TextPart:       "auto",
				InlineCSS:      true,
				Locale:         "zh_CN",
				TimeZone:       "UTC",
				NumberFormat:   "0.00",
				DateFormat:     "yyyy-MM-dd",
				TimeFormat:     "HH:mm",
				DatetimeFormat: "iso",
				Params: map[string]any{
					"shop": "Tea",
					"site": map[string]any{"url": "https://example.com"},
					"tags": []any{"a", "007"},
				},
				DateParams:        []string{"at", "items.*.at"},
				HTMLParams:        []string{"note", "footer"},
				Messages:          "i18n/mail",
				AutoImport:        []string{"lib/ui.ftl as ui"},
				AutoInclude:       []string{"top.ftl"},
				ClassicCompatible: true,
				BooleanFormat:     "yes,no",
				TagSyntax:         "auto_detect",
				Workers:           2,
				Queue:             new(0),
				Scheduled:         new(500),
				QueueBytes:        new(int64(100 << 20)),
				Rate: []queue.Rate{
					{Count: 30, Per: time.Minute},
				},
				PerRecipient: queue.Rate{Count: 3, Per: time.Hour},
				Priority:     -1,
				Retry:        Retry{Attempts: 3, Backoff: time.Second, MaxBackoff: time.Minute},
				Expire:       10 * time.Minute,
				InDoubt:      "stop",
				Keep:         30 * 24 * time.Hour,
				DKIM:         &DKIM{Domain: "example.com", Selector: "2027", KeyFile: "dkim.pem", KeyDir: "keys"},
				Brand: Brand{
					Name: "Example Cups", URL: "https://cups.example.com", Logo: "https://cups.example.com/logo.png",
					Color: "#175", Footer: "cups.md",
				},
			},
			{
				Suppress: true, List: "news",
				Name: "closed", Servers: []string{"spare"}, From: "shop@example.com",
				SubjectTemplate: "subject.txt", Template: "closed.html", Layout: "layout.html",
				Attachments: []string{"terms.pdf", "images/seal.png"},
				Content:     "<p>Costs ${5} & more</p>\n",
			},
		},
	}
	for _, name := range []string{"full.xml", "full.yaml"} {
		got, err := Load(filepath.Join("testdata", name))
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, got, exportedOnly); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	const body = "<mailpool>\n<server name='s' host='h'/>\n<model name='m'><from>a@example.com</from>" +
		"<content>調\n好</content></model></mailpool>"
	const yaml = "servers: [{name: s, host: h}]\nmodels:\n  - name: m\n    from: a@example.com\n    content: |" +
		"-\n      調\n      好\n"
	notepad := func(s string) string { return "\uFEFF" + strings.ReplaceAll(s, "\n", "\r\n") }
	gbk, _ := simplifiedchinese.GBK.NewEncoder().String(`<?xml version="1.0" encoding="gb2312"?>` + body)
	utf16 := func(s string) string {
		encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s)
		return encoded
	}
	for name, source := range map[string]string{
		"notepad.XML": notepad(`<?xml version="1.0" encoding="UTF-8"?>` + body),
		"resaved.xml": notepad(`<?xml version="1.0" encoding="GBK"?>` + body),
		"gbk.xml":     gbk,
		"utf16.xml":   utf16(`<?xml version="1.0" encoding="UTF-16"?>` + body),
		"schema.xml": strings.Replace(body, "<mailpool>",
			`<!-- ours --><mailpool xmlns="urn:x" xmlns:xsi="urn:y" xsi:schemaLocation="z">`, 1),
		"notepad.yml":  notepad(yaml),
		"utf16.yaml":   utf16(yaml),
		"marked.yaml":  "%YAML 1.2\n---\n" + yaml + "...\n",
		"comment.yaml": "# ours\n---\n" + yaml + "---\n",
	} {
		if c, err := Parse(name, []byte(source)); err != nil {
			t.Errorf("%s: %v", name, err)
		} else if got := c.Models[0].Content; got != "調\n好" {
			t.Errorf("%s: content is %q", name, got)
		}
	}
}

func TestYAMLScalarsStayAsWritten(t *testing.T) {
	for _, password := range []string{
		"0123",
		"1e5",
		"0x1F",
		"1_000",
		"1.10",
		"True",
		"no",
		".inf",
		"+12",
		"12:30",
		"2026-01-02",
		"a#b",
		"a b",
		"99999999999999999999999",
	} {
		c := mustParse(t, "c.yaml", `servers:
- name: s
  host: h
  username: u
  password: `+password+` # ours
models: [{name: m, from: a@example.com}]`)
		if got := c.Servers[0].Password; got != password {
			t.Errorf("password %s was read as %q", password, got)
		}
	}
}

func TestYAMLAnchors(t *testing.T) {
	c := mustParse(t, "c.yaml", `
servers: [{name: s, host: h}]
models:
  - &base {name: a, from: &sender a@example.com, workers: 2}
  - name: b
    <<: *base
    reply_to: *sender
`)
	wantModel := Model{Name: "b", From: "a@example.com", ReplyTo: "a@example.com", Workers: 2}
	diff := cmp.Diff(wantModel, c.Models[1], exportedOnly)
	if diff != "" {
		t.Error(diff)
	}
}

func TestEnvironment(t *testing.T) {
	t.Setenv("SET", "a: ${OTHER} <&>")
	t.Setenv("EMPTY", "")
	t.Setenv("PORT", "25")
	for written, want := range map[string]string{
		"${SET}":              "a: ${OTHER} <&>",
		"x${EMPTY}y":          "xy",
		"${EMPTY:-d}":         "d",
		"${UNSET_HERE:-a:-b}": "a:-b",
		"x${UNSET_HERE:-}":    "x",
		"$${SET} $5 $$":       "${SET} $5 $$",
	} {
		c := mustParse(t, "c.yaml", yamlWith(`host: h, port: "${PORT}", username: u, password: "`+written+`"`, "", ""))
		if s := c.Servers[0]; s.Password != want || s.Port != 25 {
			t.Errorf("%s gave %q and port %d, want %q and 25", written, s.Password, s.Port, want)
		}
	}
}

func TestFaultsAreReportedTogether(t *testing.T) {
	for name, tt := range map[string]struct{ source, want string }{
		"c.yaml": {`servers:
  - name: main
    hots: smtp.example.com
    port: many
    port: 25
models:
  - name: welcome
    server: mian
    retry:
      backof: 1s
    expire: ${UNSET_HERE}
`, `c.yaml:3: server "main": hots: unknown key; did you mean "host"?
c.yaml:4: server "main": port: "many" is not a whole number
c.yaml:5: server "main": port: is given twice; it is also on line 4
c.yaml:7: model "welcome": from: is required
c.yaml:8: model "welcome": server: there is no server "mian"; did you mean "main"?
c.yaml:10: model "welcome": retry.backof: unknown key; did you mean "backoff"?
c.yaml:11: model "welcome": expire: the environment variable UNSET_HERE is not set`},
		"c.xml": {`<mailpool>
  <server name="main"><host>h</host>
    <idleTimeout>5s</idleTimeout>
    <host>h</host></server>
  <model name="a"><from>a@example.com</from>
    <content><p>Hi</p></content>
    <headers/></model>
  <model name="a" from="a@example.com"><header>x</header></model>
</mailpool>`, `c.xml:3: server "main": idleTimeout: unknown key; did you mean "idle_timeout"?
c.xml:4: server "main": host: is given twice; it is also on line 2
c.xml:6: model "a": content: takes only text; wrap markup in <![CDATA[ ]]>
c.xml:7: model "a": headers: unknown key; did you mean "header"?
c.xml:8: model "a": headers: write each as <header name="X-Team">shop</header>
c.xml:8: model "a": name: is already taken`},
	} {
		_, err := Parse(name, []byte(tt.source))
		if err == nil || err.Error() != tt.want {
			t.Errorf("got\n%v\nwant\n%s", err, tt.want)
		}
	}
}

func TestUnreadableFiles(t *testing.T) {
	for _, tt := range []struct{ name, source, want string }{
		{"c.json", "{}", "must end in .xml"},
		{"c.yaml", "", "at least one server"},
		{"c.yaml", "words", "expected keys"},
		{"c.yaml", "a: 1\n---\nb: 2", "c.yaml:3: a second YAML document"},
		{"c.yaml", "a: 1\nb: \xd5{", "c.yaml:2: this line is not UTF-8"},
		{"c.yaml", "models:\n- subject: {{.name}}, hi\n", "c.yaml:2:"},
		{"c.xml", "", "one <mailpool>"},
		{"c.xml", "<mail/>", "one <mailpool>"},
		{"c.xml", "<mailpool>\n<model>", "c.xml:2: model: bad XML"},
		{"c.xml", "<mailpool>\n<from>A <a@example.com></from>", "c.xml:2: from: bad XML"},
		{"c.xml", `<?xml version="1.0" encoding="GKB"?><mailpool/>`, `unknown encoding "GKB"`},
		{"c.xml", `<?xml version="1.0" encoding="GBK"?><mailpool>欢迎</mailpool>`, "saved as UTF-8"},
		{"c.xml", strings.Repeat("<a>", 1000), "cannot hold an element"},
	} {
		if _, err := Parse(tt.name, []byte(tt.source)); err == nil || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("%.40q: got %v, want %q", tt.source, err, tt.want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(yamlWith("host: h, rate: [1/s]", "headers: {a: b}", "http: {tokens: [&t {name: a, token: b}, {<<: *t}]}"))
	const xmlModel = `<model name="m" from="a@example.com"><header name="a">b</header></model>`
	f.Add(`<mailpool><server name="s" host="h"/>` + xmlModel + `</mailpool>`)
	f.Fuzz(func(t *testing.T, source string) {
		for _, name := range []string{"c.xml", "c.yaml"} {
			if c, err := Parse(name, []byte(source)); err == nil {
				if _, err := Resolve(c); err != nil {
					t.Errorf("%s parses, but does not resolve: %v", name, err)
				}
			}
		}
	})
}
