package main

import (
	"bytes"
	"net/mail"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mailpool/mailpool/internal/inbox"
)

func TestDemoNeedsNothing(t *testing.T) {
	p := newProject(t, inbox.Options{})
	p.dir = t.TempDir()
	p.run(exitOK, "demo").prints("ada@example.com", "欢迎来到示例茶铺", "Your order 1042", "Your account is closed", "92%")
	left := p.glob("*")
	if len(left) > 0 {
		t.Errorf("the demo left %v", left)
	}
}

func TestInitWritesWhatItsOwnAdviceNeeds(t *testing.T) {
	p := newProject(t, inbox.Options{})
	p.run(exitUsage, "init").logs("mailpool.yaml is in the way")
	p.dir = t.TempDir()
	p.run(exitUsage, "check").logs("mailpool init")

	p.run(exitOK, "init").prints("mailpool check", "--inbox inbox")
	p.run(exitOK, "check --strict").prints("model welcome", "0 warnings")
	p.run(exitOK, "send welcome --to ada@example.com --param name=Ada --inbox inbox").prints("sent")
	saved := p.glob("inbox/*.eml")
	if len(saved) != 1 {
		t.Errorf("saved %v, want one mail", saved)
	}
	p.run(exitUsage, "init").logs("nothing was written")
}

func TestCheckReportsEveryFaultWithItsLine(t *testing.T) {
	p := newProject(t, inbox.Options{})
	p.run(exitOK, "check").prints("model hello", "params:     name", "ok: 1 server, 2 models")
	p.write("hello.txt", "one\n{{.name")
	p.run(exitUsage, "check").logs("hello.txt:2")
	p.configure("prot: 25", "retention: soon")
	p.run(exitUsage, "check").logs("mailpool.yaml:3", "prot", "mailpool.yaml:7", "retention")
}

func TestCheckNotesASecondConfigAndEachMissingSecret(t *testing.T) {
	p := newProject(t, inbox.Options{})
	p.write("mailpool.xml", `<mailpool>
		<server name="main">
			<host>smtp.example.com</host>
			<username>${UNSET_USERNAME}</username>
			<password>${UNSET_PASSWORD}</password>
		</server>
		<model name="alert"><from>shop@example.com</from></model>
	</mailpool>`)
	p.run(exitOK, "check").prints(
		"note: commands read mailpool.xml, and not mailpool.yaml",
		"note: before sending: mailpool.xml:4",
		"note: before sending: mailpool.xml:5",
	)
}

func TestCheckConnectLogsIn(t *testing.T) {
	p := newProject(t,
		inbox.Options{Auth: &inbox.Auth{Mechanisms: []string{"PLAIN"}, Username: "shop", Password: "right"}})
	p.configure("username: shop, password: right", "")
	p.run(exitOK, "check --connect").prints("PIPELINING", "ok, as shop", "in clear")

	p.configure("username: shop, password: hunter2", "")
	r := p.run(exitFailure, "check --connect").prints("535", "check username and password")
	if strings.Contains(r.stdout.String()+r.stderr.String(), "hunter2") {
		t.Error("the password was shown")
	}

	p.configure(`username: shop, password: "${MAILPOOL_TEST_UNSET}"`, "")
	p.run(exitOK, "check").prints("MAILPOOL_TEST_UNSET")
	p.run(exitUsage, "check --connect").logs("MAILPOOL_TEST_UNSET")
	n := p.inbox.Count()
	if n != 0 {
		t.Errorf("check sent %d mails", n)
	}
}

func TestRenderPrintsExactlyTheBody(t *testing.T) {
	p := newProject(t, inbox.Options{})
	p.write("notepad.json", "\uFEFF{\"name\": \"Ada\",\r\n\"n\": 1234567890123456789}\r\n")
	p.write("gbk.ftl", "\xc4\xe3\xba\xc3 ${name} ${n?c}")
	p.write("keys.ftl", "<#list .data_model?keys as k>${k}=${.data_model[k]};</#list>")
	p.write("java.html", "<#if name??>${name}</#if>")
	for args, want := range map[string]string{
		"hello --params notepad.json":                  "Hello, Ada.",
		"hello --params notepad.json --param name=a=b": "Hello, a=b.",
		"closed":                                "<p>Goodbye</p>",
		"--template java.html --param name=R&D": "R&D",
		"--template gbk.ftl --encoding GBK --params notepad.json": "你好 Ada 1234567890123456789",
		"--template keys.ftl --param name=Ada --param name=Bob":   "name=Bob;",
	} {
		got := p.run(exitOK, "render "+args).stdout.String()
		if got != want {
			t.Errorf("render %s = %q, want %q", args, got, want)
		}
	}
	p.run(exitUsage, "render --template gbk.ftl --params notepad.json").logs("gbk.ftl:1", "encoding")

	eml := p.run(exitOK, "render hello --param name=Ada --to ada@example.com --eml").stdout
	m, err := mail.ReadMessage(&eml)
	if err != nil || m.Header.Get("Subject") != "Hi Ada" || m.Header.Get("To") != "ada@example.com" {
		t.Errorf("--eml gave %v, %v", m, err)
	}
}

func TestVersionAndCompletion(t *testing.T) {
	p := newProject(t, inbox.Options{})
	p.run(exitOK, "--version").prints("mailpool v1.2.3")
	p.run(exitOK, "completion bash").prints("__start_mailpool")
	p.run(exitOK, "__complete send h").prints("hello\n")
	p.run(exitUsage, "snd").logs("send")
}

func TestProgressBar(t *testing.T) {
	for want, got := range map[string]string{
		"[                        ] 0/0":                         progressBar(0, 0, 0),
		"[======                  ] 250/1000  50/s  15s left":    progressBar(250, 1000, 50),
		"[============            ] 60/120  30/min  2m0s left":   progressBar(60, 120, 0.5),
		"[========================] 1000/1000  30000/s  0s left": progressBar(1000, 1000, 30000),
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestLogsGoAboveTheStatusLine(t *testing.T) {
	var out bytes.Buffer
	c := newConsole(&out)
	c.setStatus("1/2")
	_, _ = c.Write([]byte("bad row\n"))
	c.setStatus("")
	got, want := out.String(), "\r\r1/2\r   \rbad row\n1/2\r   \r"
	if got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestCheckTellsOfEachMistakeOnce(t *testing.T) {
	p := newProject(t, inbox.Options{})
	p.write("a.ftlh", `${msg("from", name)} {{.name}}`)
	p.write("messages.properties", "from=Colis d'{0}")
	if err := os.Mkdir(filepath.Join(p.dir, "params"), 0o700); err != nil {
		t.Fatal(err)
	}
	p.write("params/m.json", `{"name": "Ada"}`)
	p.write("mailpool.yaml", "servers: [{name: s, host: 127.0.0.1}]\n"+
		"defaults: {from: shop@example.com}\n"+
		"models: [{name: m, subject: Hi, template: a.ftlh}, {name: n, subject: Hi, template: a.ftlh}]")
	p.run(exitOK, "check").prints("a.ftlh:1: {{.name}}", "messages.properties:1: in d'{0}", "2 warnings")
}

func TestCheckWarnsOfAnImageThatNothingAttaches(t *testing.T) {
	p := newProject(t, inbox.Options{})
	p.write("a.html", `<img src="cid:logo.png">`)
	p.write("mailpool.yaml", "servers: [{name: s, host: 127.0.0.1}]\n"+
		"models: [{name: m, from: shop@example.com, subject: Hi, template: a.html}]")
	p.run(exitFailure, "check --strict").prints("a.html:1: nothing in the model attaches cid:logo.png")
}

func TestCheckAsksForNoSecondSignatureAtSES(t *testing.T) {
	p := newProject(t, inbox.Options{})
	p.write("mailpool.yaml", "servers: [{name: s, transport: ses, region: eu-west-1, endpoint: 'http://127.0.0.1:1',\n"+
		"  access_key_id: id, secret_access_key: key}]\n"+
		"unsubscribe: {url: 'https://mail.example.com', secret: "+strings.Repeat("ab", 32)+"}\n"+
		"models: [{name: m, from: shop@example.com, subject: Hi, content: Hi, list: news}]")
	p.run(exitOK, "check --strict").prints("turn on Easy DKIM", "0 warnings")
}
