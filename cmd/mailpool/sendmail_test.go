//go:build unix

package main

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/mailpool/mailpool/internal/inbox"
	"github.com/mailpool/mailpool/internal/submission"
	"github.com/mailpool/mailpool/internal/testenv"
	"github.com/mailpool/mailpool/internal/testenv/pgtest"
)

const submissionKeys = "submission: {listen: '127.0.0.1:0', model: closed, aliases: {root: ops@example.com}}\n"

// submitting starts a service, and returns where it takes mail.
func (p *project) submitting(more string) (address string) {
	p.configure("", submissionKeys+more)
	return p.serve("").smtp
}

// sendmail runs the binary under that name, with no environment but env.
func (p *project) sendmail(wantExit int, args, message string, env ...string) *process {
	p.Helper()
	r := &process{t: p.T, cmd: exec.CommandContext(p.Context(), binary(p.T), strings.Fields(args)...)}
	r.cmd.Args[0], r.cmd.Env, r.cmd.Dir = "/usr/sbin/sendmail", append([]string{}, env...), "/"
	r.cmd.Stdin, r.cmd.Stdout, r.cmd.Stderr = strings.NewReader(message), &r.stdout, &r.stderr
	if err := r.cmd.Start(); err != nil {
		p.Fatal(err)
	}
	return r.exits(wantExit)
}

func (p *project) arrival(n int) inbox.Message {
	p.Helper()
	mails, err := p.inbox.Wait(p.Context(), n)
	if err != nil {
		p.Fatal(err)
	}
	return mails[n-1]
}

func TestSendmail(t *testing.T) {
	for _, way := range []string{"service", "config"} {
		t.Run(way, func(t *testing.T) {
			p := newProject(t, inbox.Options{})
			env := "MAILPOOL_SUBMIT=" + p.submitting("")
			if way == "config" {
				env = "MAILPOOL_CONFIG=" + filepath.Join(p.dir, "mailpool.yaml")
			}
			long := strings.Repeat("x", 5000) + "\n"
			tests := []struct{ args, message, to, from, text string }{
				{
					args:    "-FCronDaemon -i -odi -oem -oi -t -f <>",
					message: "To: a@example.com\n\nhi\n",
					from:    "CronDaemon",
				},
				{args: "-B 8BITMIME -N never a@example.com", message: "To: eve@example.com\n\nhi\n"},
				{args: "-4 --tls -oMr local -au user -ap secret a@example.com", message: "hi"},
				{
					args:    "a@example.com",
					message: "From the backup: fine\nDate: today\n",
					text:    "From the backup: fine\nDate: today\n",
				},
				{args: "-- <a@example.com>", message: "hi"},
				{
					args:    "root",
					message: "From: root (Cron Daemon)\nTo: root\n\nhi\n",
					to:      "ops@example.com",
					from:    "Cron Daemon",
				},
				{
					args: "-ti",
					message: "From root Mon Jan  4 09:00:00 2027\n" +
						"To: a@example.com\r\nSubject: s\n\r\nhi\r\n.\n" + long,
					text: "hi\n.\n" + long,
				},
				{args: "a@example.com", message: "Subject: s\n\nhi\n.\r\nnot this\n"},
				{args: "-i a@example.com", message: "Subject: s\n\n10%\r100%\n", text: "10%\r100%\n"},
				{
					args:    "-t b@example.com,A@example.com",
					message: "To: none:;\nBcc: a@example.com\nBcc: c@example.com\n\nhi\n",
					to:      "A@example.com b@example.com c@example.com",
				},
				{args: "-t", message: "To: eve@example.com\nResent-To: a@example.com\n\nhi\n"},
				{args: "a@example.com", message: "Subject: 你好\n\n世界\n", text: "世界\n"},
				{args: "--from eve@example.com a@example.com", message: "hi"},
				{args: "root@localhost", message: "hi", to: "ops@example.com"},
				{
					args:    "-bs",
					message: "EHLO x\nMAIL FROM:<www>\nRCPT TO:<root>\nDATA\nSubject: s\n\nhi\n.\nQUIT\n",
					to:      "ops@example.com",
				},
			}
			for i, test := range tests {
				r := p.sendmail(0, test.args, test.message, env)
				if r.stderr.Len() > 0 || (r.stdout.Len() > 0) != (test.args == "-bs") {
					t.Errorf("%s printed %s%s", test.args, &r.stdout, &r.stderr)
				}
				mail := p.arrival(i + 1)
				slices.Sort(mail.To)
				if strings.Join(mail.To, " ") != cmp.Or(test.to, "a@example.com") ||
					mail.Text != cmp.Or(test.text, "hi\n") ||
					mail.From != "shop@example.com" ||
					!strings.HasPrefix(mail.Header.Get("From"), test.from) ||
					mail.Header.Get("Reply-To")+mail.Header.Get("Bcc") != "" ||
					mail.Header.Get("Date") == "" {
					t.Errorf("%s sent to %v:\n%.500s", test.args, mail.To, mail.Raw)
				}
			}

			p.sendmail(exNoUser, "a@example.com nobody", "hi", env).logs("submission.aliases")
			p.sendmail(exDataErr, "-t", "Subject: s\n\nhi", env)
			p.sendmail(exUsage, "-i", "hi", env)
			p.sendmail(exUsage, "-bd", "", env)
			p.sendmail(exUsage, "--user eve@example.com", "hi", env)
			p.sendmail(exNoUser, "-t", "To: a@example..com\n\nhi", env).logs("a@example..com")
			for _, args := range []string{"-bp", "-bi", "-q", "-q30m"} {
				p.sendmail(0, args+" -t", "To: a@example.com\n\nhi", env)
			}
			if p.inbox.Count() != len(tests) || len(p.inbox.Violations()) > 0 {
				t.Errorf("%d mails arrived: %v", p.inbox.Count(), p.inbox.Violations())
			}
			p.sendmail(0, "-i root", "Content-Type: image/png\nContent-Transfer-Encoding: binary\n\n\r\n\x1a\n", env)
			mail := p.arrival(len(tests) + 1)
			if !strings.Contains(string(mail.Raw), "DQoaCg==") {
				t.Errorf("a binary body arrived as\n%s", mail.Raw)
			}
		})
	}
}

func TestSendmailSaysWhyItFails(t *testing.T) {
	p := newProject(t, inbox.Options{Hook: func(step inbox.Step) (a inbox.Action) {
		if step.Verb == "RCPT" {
			a.Reply = "550 5.1.1 no such user"
		}
		return a
	}})
	at := "MAILPOOL_SUBMIT=" + p.submitting("http: {tokens: [{name: a, token: secret}]}")
	p.sendmail(exNoPerm, "root", "hi", at).logs("log in")
	p.sendmail(exNoPerm, "root", "hi", at, "MAILPOOL_MODEL=hello", "MAILPOOL_TOKEN=guess").logs("MAILPOOL_TOKEN")
	p.sendmail(exConfig, "root", "hi", "MAILPOOL_CONFIG=/no/such.yaml")
	p.sendmail(exUnavailable, "root", "hi", "MAILPOOL_CONFIG="+filepath.Join(p.dir, "mailpool.yaml")).
		logs("no such user")
}

func TestSendmailOutlastsARestartOfTheService(t *testing.T) {
	p := newProject(t, inbox.Options{})
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	// The first connection is cut, the second finds a service that is stopping, and the third one that takes the mail.
	taken := make(chan []string, 1)
	var serving sync.WaitGroup
	serving.Go(func() {
		for n := 1; n <= 3; n++ {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			switch n {
			case 2:
				fmt.Fprint(conn, "421 4.3.2 stopping\r\n")
			case 3:
				submission.Converse(t.Context(), conn, conn, func(to []string, _ []byte) (string, error) {
					taken <- to
					return "id", nil
				})
			}
			conn.Close()
		}
	})
	t.Cleanup(serving.Wait)

	p.sendmail(exitOK, "ada@example.com", "Subject: Hi\n\nHello\n", "MAILPOOL_SUBMIT="+listener.Addr().String())
	to := <-taken
	if !slices.Equal(to, []string{"ada@example.com"}) {
		t.Errorf("the mail was for %v", to)
	}
}

func TestPHPHearsThatTheServiceIsDown(t *testing.T) {
	t.Parallel()
	php85 := testenv.Program(t, "/usr/local/libexec/mailpool-test/php/bin/php")
	const script = `var_dump(mail("ada@example.com", "Hi", "Hello"));`
	php := exec.CommandContext(t.Context(), php85, "-d", "sendmail_path="+binary(t)+" sendmail -t -i", "-r", script)
	php.Env = []string{"MAILPOOL_SUBMIT=127.0.0.1:0"} // a port at which nothing can listen
	output, err := php.CombinedOutput()
	printed := string(output)
	if err != nil || !strings.Contains(printed, "bool(false)") || !strings.Contains(printed, "cannot reach") {
		t.Errorf("%v: %s", err, output)
	}
}

func TestSendmailCancelsMailThatNobodyWouldDeliver(t *testing.T) {
	login := &inbox.Auth{Mechanisms: []string{"PLAIN"}, Username: "shop", Password: "right"}
	p := newProject(t, inbox.Options{Auth: login})
	p.configure("username: shop, password: wrong", "store: sqlite:mail.db")
	config := "MAILPOOL_CONFIG=" + filepath.Join(p.dir, "mailpool.yaml")
	p.sendmail(exTryLater, "ada@example.com", "hi", config, "MAILPOOL_MODEL=hello").logs("535", "the mail is cancelled")
	p.run(exitOK, "queue list --state cancelled").prints("ada@example.com")
}

func TestSendmailSplitsAListsMail(t *testing.T) {
	for _, way := range []string{"service", "config"} {
		t.Run(way, func(t *testing.T) {
			p := newProject(t, inbox.Options{Hook: refuse("gone", "550 5.2.2 Full")})
			p.configure("", listKeys+"submission: {listen: '127.0.0.1:0', model: news}\n")
			env := "MAILPOOL_CONFIG=" + filepath.Join(p.dir, "mailpool.yaml")
			if way == "service" {
				env = "MAILPOOL_SUBMIT=" + p.serve("").smtp
			}
			p.sendmail(exNoUser, "eve@example.com joe@example.com nobody", "hi", env)
			p.sendmail(exitOK, "-t Ada@example.com", "To: ada@example.com, bob@example.com\n\nhi", env)
			first, second := p.arrival(1), p.arrival(2)
			to := slices.Sorted(slices.Values(slices.Concat(first.To, second.To)))
			if !slices.Equal(to, []string{"Ada@example.com", "bob@example.com"}) {
				t.Errorf("it went to %v", to)
			}
			queued := p.run(exitOK, "queue list").stdout.String()
			if strings.Count(queued, "\n") != 2 {
				t.Errorf("the store has\n%s", queued)
			}

			if way == "config" { // a service answers before it has tried the server
				p.sendmail(exUnavailable, "gone@example.com cy@example.com", "hi", env).logs("not sent to gone@")
				p.arrival(3)
			}
		})
	}
}

func TestADatabaseThatIsDownIsNoFaultOfTheConfig(t *testing.T) {
	p := newProject(t, inbox.Options{})
	database := pgtest.Start(t)
	p.configure("", submissionKeys+"store: "+database.URL(t))
	database.Down()
	p.sendmail(exTryLater, "ada@example.com", "hi", "MAILPOOL_CONFIG="+filepath.Join(p.dir, "mailpool.yaml"))
	p.run(exitFailure, "send hello --to ada@example.com --param name=Ada").logs("postgres store")
}

func TestRealClients(t *testing.T) {
	clients, sendmail := filepath.Join(sourceDir, "testdata", "clients"), binary(t)+" sendmail"
	for name, command := range map[string][]string{
		"JavaMail": {
			"java", "-cp", "/usr/share/java/javax.mail.jar:/usr/share/java/javax.activation.jar",
			clients + "/Client.java", "PORT",
		},
		"PHPMailer": {"php", clients + "/client.php", "PORT"},
		"PHP mail":  {"php", "-d", "sendmail_path=" + sendmail + " -t -i", clients + "/client.php"},
		"smtplib":   {"python3", clients + "/client.py", "PORT"},
		"swaks": {
			"swaks", "--server", "127.0.0.1", "--port", "PORT", "--helo", "client.example.com", "--pipeline",
			"--auth", "LOGIN", "-au", "hello", "-ap", "secret",
			"--from", "client@example.org", "--to", "ada@example.com,eve@example.com",
			"--data", `From: Client <client@example.org>\nSubject: 你好\n\n世界\n.\n\n`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			needs := map[string]string{
				"java": "/usr/share/java/javax.mail.jar",
				"php":  "/usr/share/php/libphp-phpmailer",
			}[command[0]]
			if _, err := os.Stat(cmp.Or(needs, "/")); err != nil {
				testenv.Missing(t, needs)
			}
			program, p := testenv.Program(t, command[0]), newProject(t, inbox.Options{})
			address := p.submitting("http: {tokens: [{name: a, token: secret}]}")
			at := slices.Index(command, "PORT")
			if at >= 0 {
				_, command[at], _ = net.SplitHostPort(address)
			}
			cmd := exec.CommandContext(t.Context(), program, command[1:]...)
			cmd.Env = append(os.Environ(), "MAILPOOL_SUBMIT="+address, "MAILPOOL_MODEL=hello", "MAILPOOL_TOKEN=secret")
			output, err := cmd.CombinedOutput()
			if err != nil {
				t.Fatalf("%v\n%s", err, output)
			}
			mail := p.arrival(1)
			if mail.Subject != "你好" || strings.TrimSpace(mail.Text) != "世界\n." || len(mail.To) != 2 ||
				strings.Contains(string(mail.Raw), "eve@") ||
				mail.Header.Get("From") != "Client <shop@example.com>" ||
				mail.Header.Get("Reply-To") != "Client <client@example.org>" {
				t.Errorf("to %v:\n%s", mail.To, mail.Raw)
			}
		})
	}
}
