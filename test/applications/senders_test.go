package applications_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/testenv"
	"github.com/mailpool/mailpool/test/internal/harness"
)

// key is a private key, and the DNS record that would publish it.
type key struct{ pem, record string }

func newKey() key {
	private := must(rsa.GenerateKey(rand.Reader, 2048))
	block := &pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(private))}
	public := base64.StdEncoding.EncodeToString(must(x509.MarshalPKIXPublicKey(private.Public())))
	return key{string(pem.EncodeToMemory(block)), "v=DKIM1; k=rsa; p=" + public}
}

var firstKey, secondKey = sync.OnceValue(newKey), sync.OnceValue(newKey)

func invoice(from string) mailpool.Message {
	return mailpool.Message{Model: "invoice", To: []string{ada}, From: from}
}

func readyMade(from string) mailpool.Message {
	return mailpool.Message{Model: "invoice", Raw: []byte("From: " + from + "\r\nTo: " + ada + "\r\n\r\nHello\r\n")}
}

var signingDomain = regexp.MustCompile(`\bd=([^;]+)`)

// lastSender returns the From of the mail that arrived last, and the domain that signed it.
func (s *site) lastSender() string {
	mail := s.lastMail()
	signature := signingDomain.FindStringSubmatch(mail.Header.Get("DKIM-Signature"))
	if signature == nil {
		return mail.Header.Get("From") + ", unsigned"
	}
	return mail.Header.Get("From") + ", signed by " + signature[1]
}

// verifies asks python3-dkim whether the mail that arrived last was signed with a key.
func (s *site) verifies(k key) bool {
	python := testenv.Program(s, "/usr/bin/python3")
	if exec.Command(python, "-c", "import dkim").Run() != nil {
		testenv.Missing(s, "python3-dkim")
	}
	const script = "import dkim, sys; print(dkim.verify(sys.stdin.buffer.read(), dnsfunc=lambda *_, **__: sys.argv[1]))"
	verify := exec.Command(python, "-c", script, k.record)
	verify.Stdin = strings.NewReader(string(s.lastMail().Raw))
	return strings.TrimSpace(string(must(verify.Output()))) == "True"
}

func (s *site) refuses(m *mailpool.Mailer, msg mailpool.Message, want string) {
	s.Helper()
	_, err := m.Send(s.Context(), msg)
	if !errors.Is(err, mailpool.ErrInvalidMessage) || !strings.Contains(err.Error(), want) ||
		strings.Contains(err.Error(), s.dir) {
		s.Errorf("from %q: got %v, want an error about %q", msg.From, err, want)
	}
}

func TestEachCustomersMailIsSignedForItsDomain(t *testing.T) {
	onEachStore(t, func(s *site) {
		s.write("keys/Example.ORG.pem", firstKey().pem)
		s.write("keys/bücher.example.pem", secondKey().pem)
		m := s.open()
		for _, test := range []struct {
			msg  mailpool.Message
			want string
			key  key
		}{
			{invoice("Acme <billing@example.org>"), "Acme <billing@example.org>, signed by example.org", firstKey()},
			{invoice("a@BÜCHER.example"), "a@xn--bcher-kva.example, signed by xn--bcher-kva.example", secondKey()},
			{
				invoice("a@xn--bcher-kva.example"),
				"a@xn--bcher-kva.example, signed by xn--bcher-kva.example",
				secondKey(),
			},
			{readyMade("b@EXAMPLE.org"), "b@EXAMPLE.org, signed by example.org", firstKey()},
		} {
			s.deliver(m, test.msg)
			s.equal("the sender", s.lastSender(), test.want)
			s.equal("the envelope sender", s.lastMail().From, "shop@example.com")
			s.equal("whether it verifies", s.verifies(test.key), true)
		}
		s.equal("whether another's key verifies it", s.verifies(secondKey()), false)
	})
}

func TestOnlyAModelsOwnSendersAreAllowed(t *testing.T) {
	t.Parallel()
	s := newSite(t, "memory")
	s.write("keys/example.org.pem", firstKey().pem)
	s.write("example.net.pem", firstKey().pem)
	m := s.open()
	for _, from := range []string{
		"a@mail.example.org", "a@notexample.org", "a@example.org.example.net", "a@org", "a@example.net",
		"a@../example.net", "a@keys/../example.net", "example.org", " ", "a@example.org, b@example.net",
		"a@example.org\r\nBcc: eve@example.com", `"a@example.org" <a@example.net>`,
	} {
		s.refuses(m, invoice(from), "from: ")
	}
	s.refuses(m, mailpool.Message{Model: "reminder", To: []string{ada}, From: "a@example.org"}, "from: ")
	harness.Check(t, m.Flush(t.Context()))
	s.equal("how many arrived", s.inbox.Count(), 0)

	s.deliver(m, invoice("eu@billing.example.com"))
	s.equal("one of senders", s.lastSender(), "eu@billing.example.com, unsigned")
	s.deliver(m, readyMade("Eve <eve@example.net>"))
	s.equal("ready-made mail from anyone else", s.lastSender(), "Eve <shop@example.com>, unsigned")
}

func TestADamagedKeyRefusesOnlyItsOwnDomain(t *testing.T) {
	t.Parallel()
	s := newSite(t, "memory")
	s.write("keys/example.org.pem", firstKey().pem)
	s.write("keys/example.net.pem", firstKey().pem[:500])
	s.write("keys/bücher.example.pem", firstKey().pem)
	s.write("keys/xn--bcher-kva.example.pem", secondKey().pem)
	m := s.open()
	s.refuses(m, invoice("a@example.net"), "example.net.pem")
	s.refuses(m, readyMade("a@example.net"), "example.net.pem")
	s.refuses(m, invoice("a@bücher.example"), "only one file")
	s.equal("another's mail", s.deliver(m, invoice("a@example.org")).State, "sent")
	s.equal("whether check names it", strings.Contains(s.run("check"), "example.net.pem"), true)
}

func TestKeysComeChangeAndGoWithoutAReload(t *testing.T) {
	t.Parallel()
	s := newSite(t, "memory")
	m := s.open()
	isAllowed := func() bool {
		_, err := m.Render(t.Context(), invoice("a@example.org"))
		return err == nil
	}
	s.equal("whether it is allowed at first", isAllowed(), false)
	s.write("keys/example.org.pem", firstKey().pem)
	harness.Eventually(t, "a new key to count", isAllowed)

	s.write("keys/example.org.pem", secondKey().pem)
	harness.Eventually(t, "a changed key to count", func() bool {
		s.deliver(m, invoice("a@example.org"))
		return s.verifies(secondKey())
	})
	harness.Check(t, os.Remove(s.path("keys/example.org.pem")))
	harness.Eventually(t, "a removal to count", func() bool { return !isAllowed() })
}

func TestQueuedMailWaitsForItsKey(t *testing.T) {
	onEachStore(t, func(s *site) {
		// The domain is also among the model's senders, whose mail may otherwise go unsigned.
		const file, from = "keys/billing.example.com.pem", "a@billing.example.com"
		s.write(file, firstKey().pem)
		m := s.open()
		harness.Check(s, m.Pause(s.Context(), "invoice"))
		ids := []string{must(m.Send(s.Context(), invoice(from))), must(m.Send(s.Context(), readyMade(from)))}
		harness.Check(s, os.Remove(s.path(file)))
		harness.Check(s, m.Reload(s.Context()))
		harness.Check(s, m.Resume(s.Context(), "invoice"))
		for _, id := range ids {
			harness.Eventually(s, "it to be put off", func() bool {
				return strings.Contains(
					must(m.Status(s.Context(), id)).Error,
					"key for billing.example.com is no longer",
				)
			})
		}
		s.equal("how many arrived", s.inbox.Count(), 0)

		s.write(file, firstKey().pem)
		for _, id := range ids {
			s.equal("its attempts", must(m.Wait(s.Context(), id)).Attempts, 1)
		}
		s.equal("the sender", s.lastSender(), from+", signed by billing.example.com")
	})
}

func TestARetryByTheCommandKeepsItsSender(t *testing.T) {
	t.Parallel()
	s := newSite(t, harness.NewSQLite(t))
	s.write("keys/example.org.pem", firstKey().pem)
	m := s.open()
	for _, msg := range []mailpool.Message{invoice("a@example.org"), readyMade("a@example.org")} {
		cfg := m.Config()
		cfg.Models[0].Expire = time.Nanosecond
		harness.Check(t, m.Reconfigure(t.Context(), cfg))
		expired := s.deliver(m, msg)
		s.run("queue", "retry", "--state", "expired")
		must(m.Wait(t.Context(), must(m.Status(t.Context(), expired.ID)).RetriedAs))
		s.equal("the sender", s.lastSender(), "a@example.org, signed by example.org")
	}
	harness.Check(t, m.Reload(t.Context()))
	s.run("send", "invoice", "--to", ada, "--from", "Acme <b@example.org>")
	s.equal("the sender", s.lastSender(), "Acme <b@example.org>, signed by example.org")
}

func TestNoTemplateReadsTheKeys(t *testing.T) {
	t.Parallel()
	s := newSite(t, "memory")
	s.write("keys/notes.txt", "a secret")
	s.write("elsewhere.txt", firstKey().pem)
	harness.Check(t, os.Symlink("../elsewhere.txt", s.path("keys/example.org.pem")))
	harness.Check(t, os.Symlink("keys", s.path("other")))
	s.write("harmless.txt", "Hello")
	cfg := s.open().Config()
	for file, want := range map[string]bool{
		"keys/notes.txt": true, "other/notes.txt": true, "keys/example.org.pem": true, "elsewhere.txt": true,
		"harmless.txt": false,
	} {
		s.write("mail.ftl", `<#include "`+file+`" parse=false>`)
		cfg.Models[1] = mailpool.ModelConfig{Name: "reminder", Template: "mail.ftl"}
		m, err := mailpool.New(cfg, mailpool.DryRun(), mailpool.WithLogger(slog.New(slog.DiscardHandler)))
		if err == nil {
			_, err = m.Render(t.Context(), mailpool.Message{Model: "reminder"})
			harness.Check(t, m.Close(t.Context()))
		}
		s.equal(
			fmt.Sprintf("whether %s is refused (%v)", file, err),
			strings.Contains(fmt.Sprint(err), "refused"),
			want,
		)
	}
}

// BenchmarkManyDomains starts a mailer and sends 10,000 mails: from one domain, and from each of 10,000.
func BenchmarkManyDomains(b *testing.B) {
	const mails = 10_000
	measure := func(domains int) (start time.Duration, rate float64) {
		s := newSite(b, "memory")
		for i := range domains {
			s.write(fmt.Sprintf("keys/customer%d.example.pem", i), firstKey().pem)
		}
		began := time.Now()
		m := s.open()
		start = time.Since(began)
		var callers sync.WaitGroup
		for caller := range 8 {
			callers.Go(func() {
				for i := caller; i < mails; i += 8 {
					must(m.SendWait(b.Context(), invoice(fmt.Sprintf("a@customer%d.example", i%domains))))
				}
			})
		}
		callers.Wait()
		harness.Check(b, m.Flush(b.Context()))
		return start, mails / (time.Since(began) - start).Seconds()
	}
	for b.Loop() {
		startWithOne, one := measure(1)
		startWithMany, many := measure(10_000)
		b.ReportMetric(0, "ns/op")
		b.ReportMetric((startWithMany - startWithOne).Seconds(), "more-start-s")
		b.ReportMetric(many, "many/s")
		b.ReportMetric(many/one, "ratio")
	}
}
