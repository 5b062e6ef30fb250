package main

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/miekg/dns"

	"github.com/mailpool/mailpool/internal/inbox"
)

const listKeys = `  - {name: news, from: shop@example.com, subject: News, content: Hello, list: letter}
unsubscribe: {url: "https://example.com", secret: secret}
store: sqlite:mail.db
`

func TestSuppress(t *testing.T) {
	p := newProject(t, inbox.Options{Hook: refuse("gone", "550 5.1.1 no such user")})
	p.configure("", listKeys)
	p.run(1, "send closed --to gone@example.com")
	p.run(0, "send news --to gone@example.com").prints("suppressed", "bounced on")
	p.run(0, "suppress add ada@example.com Bo@example.com --list letter").prints("added 2")
	p.run(2, "suppress add ada")
	p.write("plain.txt", "\uFEFFada@example.com\r\n\r\ncy@example.com\r\n")
	p.run(0, "suppress import plain.txt").prints("added 2, already there 0")
	p.write("export.csv", `Exported today

E-Mail Address;Reason;List
di@example.com;Hard Bounce;old
ed@example.com;soft;
fay;;
ADA@example.com;unsubscribe;letter
`)
	p.run(1, "suppress import export.csv").
		prints("added 1, already there 1, bad 2").
		logs("export.csv:5", "export.csv:6")
	p.write("other.csv", "who,why\ned@example.com,x\n")
	p.run(2, "suppress import other.csv").logs("--to-column")
	p.run(0, "suppress remove ada@example.com --reason manual").prints("removed 1")
	p.run(1, "suppress remove eve@example.com")
	p.run(0, "suppress list --limit 2 --reason bounced").prints("di@example.com", "550 5.1.1 no such user")
	lines := p.run(0, "suppress list --json --limit 0").stdout.String()
	if strings.Count(lines, "\n") != 5 {
		t.Error(lines)
	}
}

func TestSendSaysWhatAWebhookMissed(t *testing.T) {
	p := newProject(t, inbox.Options{})
	const webhook = "{name: a, url: 'http://127.0.0.1:1/?key=hunter2', secret: whsec_c2VjcmV0, models: [hello, closed]}"
	p.configure("", "webhooks: ["+webhook+"]")
	log := p.run(0, "send closed --to ada@example.com").logs("never had", "events=1").stderr.String()
	if strings.Contains(log, "hunter2") {
		t.Error(log)
	}
}

func TestCheckTriesAMailbox(t *testing.T) {
	p := newProject(t, inbox.Options{})
	p.configure("", `feedback: [{name: back, imap: '127.0.0.1:1', username: u, password: p}]
unsubscribe: {url: 'https://example.com', secret: '${UNSET_HERE}'}`)
	p.run(0, "check").prints("before serving", "UNSET_HERE")
	p.run(1, "check --connect").prints("feedback back", "FAILED")
}

func TestBounce(t *testing.T) {
	p := newProject(t, inbox.Options{})
	p.write("a.eml", "From: MAILER-DAEMON\n\n<ada@example.com>: 550 5.1.1 unknown\n")
	p.run(1, "bounce none.eml hello.txt a.eml").logs("none.eml", "hello.txt: no bounce").
		prints(`{"file":"a.eml","address":"ada@example.com","kind":"hard","status":"5.1.1",` +
			`"reason":"<ada@example.com>: 550 5.1.1 unknown"}`)
}

// serveDNS answers from a zone's lines, as a resolver would. A name under broken. fails.
func serveDNS(t *testing.T, zone string) (address string) {
	var records []dns.RR
	for line := range strings.Lines(strings.ReplaceAll(zone, "|", "\n")) {
		record, err := dns.NewRR(line)
		if err != nil {
			t.Fatal(err)
		} else if record != nil {
			records = append(records, record)
		}
	}
	socket, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	started := make(chan struct{})
	server := &dns.Server{
		PacketConn:        socket,
		NotifyStartedFunc: func() { close(started) },
		Handler: dns.HandlerFunc(func(w dns.ResponseWriter, q *dns.Msg) {
			answer, name := new(dns.Msg).SetReply(q), q.Question[0].Name
			for _, record := range records {
				if record.Header().Name == name {
					answer.Answer = append(answer.Answer, record)
					if record.Header().Rrtype == dns.TypeCNAME {
						name = record.(*dns.CNAME).Target
					}
				}
			}
			answer.RecursionAvailable = true
			if strings.HasSuffix(name, "broken.") {
				answer.Rcode, answer.Answer = dns.RcodeServerFailure, nil
			} else if len(answer.Answer) == 0 {
				answer.Rcode = dns.RcodeNameError
			}
			_ = w.WriteMsg(answer) // the client would report a lost answer
		}),
	}
	go func() { _ = server.ActivateAndServe() }()
	<-started
	t.Cleanup(func() { _ = server.Shutdown() })
	return socket.LocalAddr().String()
}

func TestDKIMAndCheckDNS(t *testing.T) {
	p := newProject(t, inbox.Options{})
	record := p.run(0, "dkim example.com --selector s --key-file k.pem").logs("key_file").stdout.String()
	info, err := os.Stat(filepath.Join(p.dir, "k.pem"))
	if err != nil || info.Mode().Perm()&0o077 != 0 {
		t.Errorf("the key's file: %v, %v", info, err)
	}
	p.run(0, "dkim example.com --selector s --key-file k.pem").prints(record).logs("is kept")
	other := p.run(0, "dkim example.com --selector s").stdout.String()
	p.run(2, "dkim ../example.com")
	p.write("mailpool.yaml", `servers: [{name: a, host: 127.0.0.1}]
models: [{name: a, from: a@news.example.com, dkim: {domain: example.com, selector: s, key_file: k.pem}}]`)

	const spf, dmarc = `news.example.com. TXT "v=spf1 mx -all"|`, `_dmarc.example.com. TXT "v=DMARC1; p=none"|`
	includes := func(n int) string {
		return fmt.Sprintf(`news.example.com. TXT "v=spf1 " "%s-all"|x.example.org. TXT "v=spf1 ip4:192.0.2.1 -all"|`,
			strings.Repeat("include:x.example.org ", n))
	}
	for zone, want := range map[string]string{
		spf + dmarc + record: "pass pass pass",
		`news.example.com. TXT "v=spf1 redirect=x.example.org"|news.example.com. TXT "other"|` +
			`x.example.org. TXT "v=spf1 a ~all"|` + dmarc + "s._domainkey.example.com. CNAME k.example.org.|" +
			strings.Replace(record, "s._domainkey.example.com", "k.example.org", 1): "pass pass pass",

		includes(10) + dmarc + other:  "pass FAIL pass",
		includes(11) + dmarc + record: "FAIL pass pass",

		`news.example.com. TXT "v=spf1 mx -all junk"|` + dmarc +
			strings.Replace(record, "v=DKIM1;", "v=DKIM1; h=sha1;", 1): "FAIL FAIL FAIL",

		spf + `news.example.com. TXT "v=spf1 a -all"|` + dmarc:                  "FAIL FAIL FAIL",
		spf + `_dmarc.example.com. TXT "v=DMARC1; p=reject; adkim=s"|` + record: "pass FAIL pass",
		`news.example.com. TXT "v=spf1 +all"|` + record:                         "FAIL pass FAIL",

		`news.example.com. TXT "v=spf1 include:x.broken -all"|` +
			`_dmarc.example.com. CNAME broken.|` + record: "cannot pass cannot",
	} {
		r := p.run(min(1, strings.Count(want, "FAIL")), "check --dns --resolver "+serveDNS(t, zone))
		verdicts := strings.Fields(want)
		r.prints("SPF:        "+verdicts[0], "DKIM:       "+verdicts[1], "DMARC:      "+verdicts[2])
	}
}
