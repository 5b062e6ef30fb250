package kept_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/test/internal/harness"
)

func TestAResendIsANewMessageWithTheSameContent(t *testing.T) {
	onEachStore(t, func(s *service) {
		msg := order(ada)
		msg.Cc, msg.Tags, msg.MessageID, msg.Key = []string{bob}, []string{"order-7"}, "own@example.com", "k"
		original := s.deliver(msg)
		first := s.lastMail()
		s.writeFile("order.html", "<p>Something else</p>")
		harness.Check(s, s.Reload(s.Context()))

		resend := s.resend(original.ID, "")
		second := s.lastMail()
		s.equal(
			"its link, tags and key",
			[]any{resend.ResendOf, resend.Tags, resend.Key},
			[]any{original.ID, msg.Tags, ""},
		)
		s.equal("its content", second.Subject+second.HTML+second.Text, first.Subject+first.HTML+first.Text)
		s.equal("its recipients", second.To, first.To)
		s.equal("its Message-ID", second.Header.Get("Message-ID"), "<"+resend.ID+"@example.com>")
	})
}

func TestAResendToAnotherAddressNamesNobodyElse(t *testing.T) {
	onEachStore(t, func(s *service) {
		s.reconfigure(func(c *mailpool.Config) { c.Models[0].Bcc = []string{"archive@example.com"} })
		rendered := order(ada)
		rendered.Cc = []string{"eve@example.com"}
		rendered.Headers = map[string]string{"List-Unsubscribe": "<https://example.com/leave/ada>"}
		for _, msg := range []mailpool.Message{rendered, {Model: "order", Raw: []byte(readyMade)}} {
			resend := s.resend(s.deliver(msg).ID, "Bob <bob@example.com>")
			mail := s.lastMail()
			s.equal("its envelope", mail.To, []string{bob})
			s.equal("its Message-ID", mail.Header.Get("Message-ID"), "<"+resend.ID+"@example.com>")
			for _, unwanted := range []string{ada, "eve@", "leave/ada", "DKIM-Signature", "2027 09:00:00"} {
				s.lacks("the mail", string(mail.Raw), unwanted)
			}
		}
	})
}

func TestAResentListMailUnsubscribesItsOwnRecipient(t *testing.T) {
	onEachStore(t, func(s *service) {
		news := func(to string) mailpool.Status { return s.deliver(mailpool.Message{Model: "news", To: []string{to}}) }
		id := news(ada).ID
		adas := s.lastToken()
		s.resend(id, bob)
		s.lacks("the mail", s.lastMail().HTML+s.lastMail().Text+string(s.lastMail().Raw), adas)

		s.do(200, "", "POST /u/"+s.lastToken(), "List-Unsubscribe=One-Click",
			"Content-Type", "application/x-www-form-urlencoded")
		s.equal("the next mails", []any{news(ada).State, news(bob).State}, []any{"sent", "cancelled"})
	})
}

func TestAResendObeysSuppressionAndTheSandbox(t *testing.T) {
	onEachStore(t, func(s *service) {
		id := s.deliver(order(ada)).ID
		s.do(200, "desk", "POST /v1/suppressions", `{"address": "bob@example.com"}`)
		_, err := s.Resend(s.Context(), id, mailpool.ResendOptions{To: bob})
		s.equal("whether it was refused", errors.Is(err, mailpool.ErrNotResendable), true)

		s.reconfigure(func(c *mailpool.Config) { c.Sandbox = &mailpool.SandboxConfig{RedirectTo: "qa@example.com"} })
		redirected := s.resend(id, "eve@example.com")
		s.equal("its envelope", s.lastMail().To, []string{"qa@example.com"})

		s.reconfigure(func(c *mailpool.Config) { c.Sandbox = nil })
		s.resend(redirected.ID, "")
		s.equal("the envelope of its own resend", s.lastMail().To, []string{"qa@example.com"})
	})
}

func TestResendingOverHTTP(t *testing.T) {
	onEachStore(t, func(s *service) {
		route := "POST /v1/messages/" + s.deliver(order(ada)).ID + "/resend"
		first := s.do(202, "desk", route, `{"to": "bob@example.com"}`, "Idempotency-Key", "k")
		s.equal("a repeat", s.do(202, "desk", route, `{"to": "bob@example.com"}`, "Idempotency-Key", "k"), first)
		s.do(409, "desk", route, "", "Idempotency-Key", "k")
		for _, body := range []string{`{"to": ""}`, `{"to": " "}`, `{"to": "bob"}`, `{"cc": "bob@example.com"}`,
			`{"to": "bob@example.com, eve@example.com"}`, `{"to": "bob@example.com\r\nBcc: eve@example.com"}`} {
			s.do(422, "desk", route, body)
		}
		harness.Check(s, s.Flush(s.Context()))
		s.equal("how many arrived", s.inbox.Count(), 2)
		s.lacks("the log", s.logged(), bob)

		later := order(ada)
		later.SendAt = time.Now().Add(time.Hour)
		s.do(409, "desk", "POST /v1/messages/"+must(s.Send(s.Context(), later))+"/resend", "")
	})
}

func TestABulkRetryPassesOverAFailureThatWasResent(t *testing.T) {
	onEachStore(t, func(s *service) {
		s.resend(s.deliver(order(dead)).ID, ada)
		s.equal("what is left", must(s.RetryAll(s.Context(), mailpool.Filter{Model: "order", DryRun: true})).Count, 0)
	})
}

func TestAFailureIsUndeliveredAgainOnceItsResendIsCancelled(t *testing.T) {
	onEachStore(t, func(s *service) {
		failed := s.deliver(order(dead)).ID
		isDismissed := func() bool { return must(s.Status(s.Context(), failed)).Dismissed }
		harness.Check(s, s.Pause(s.Context(), "order"))
		resend := must(s.Resend(s.Context(), failed, mailpool.ResendOptions{To: ada}))
		s.equal("whether it is dismissed while its resend waits", isDismissed(), true)
		s.do(200, "admin", "DELETE /v1/messages/"+resend, "")
		s.equal("whether it is dismissed after the cancel", isDismissed(), false)

		s.reconfigure(func(c *mailpool.Config) { c.Sandbox = &mailpool.SandboxConfig{Allow: []string{bob}} })
		must(s.Resend(s.Context(), failed, mailpool.ResendOptions{To: ada}))
		s.equal("whether a resend that the sandbox bars dismisses it", isDismissed(), false)
	})
}

func TestAResendsKey(t *testing.T) {
	onEachStore(t, func(s *service) {
		id := s.deliver(order(ada)).ID
		opts := mailpool.ResendOptions{To: dead, Key: "order-8"}
		first := must(s.Wait(s.Context(), must(s.Resend(s.Context(), id, opts)))).ID
		s.do(200, "desk", "POST /v1/suppressions", `{"address": "dead@example.com"}`)
		s.equal("a repeat, once the address is suppressed", must(s.Resend(s.Context(), id, opts)), first)

		msg := order(bob)
		msg.Key = opts.Key
		s.equal("the application's mail with that key", s.deliver(msg).State, "sent")
	})
}

func TestARetryDoesNotShowWhatIsNoLongerKept(t *testing.T) {
	onEachStore(t, func(s *service) {
		failed := s.deliver(mailpool.Message{Model: "brief", To: []string{dead}, Content: "secret"}).ID
		harness.Eventually(s, "its keep to end", func() bool {
			_, err := s.Content(s.Context(), failed)
			return errors.Is(err, mailpool.ErrNotKept)
		})
		harness.Check(s, s.Pause(s.Context(), "brief"))
		s.do(404, "desk", "GET /v1/messages/"+must(s.Retry(s.Context(), failed))+"/content", "")
	})
}

func TestAnErasureReachesTheResendOfARetryForSomeoneElse(t *testing.T) {
	onEachStore(t, func(s *service) {
		s.reconfigure(func(c *mailpool.Config) { c.Models[0].Suppress = false })
		retry := must(s.Wait(s.Context(), must(s.Retry(s.Context(), s.deliver(order(ada, dead)).ID)))).ID
		resends := []string{s.resend(retry, "").ID, s.resend(retry, bob).ID}
		must(s.Erase(s.Context(), ada))
		for _, id := range resends {
			s.do(404, "admin", "GET /v1/messages/"+id+"/content", "")
		}
	})
}

func TestCheckRefusesKeepOnlyInMemory(t *testing.T) {
	check := func(store string) *harness.Process {
		path := filepath.Join(t.TempDir(), "mailpool.yaml")
		config := "{" + store + `servers: [{name: main, host: smtp.example.com}],
			models: [{name: a, from: a@example.com, subject: Hi, content: Hi, keep: 1d}]}`
		harness.Check(t, os.WriteFile(path, []byte(config), 0o600))
		return harness.Start(t, "check", "-c", path)
	}
	check("").AwaitSuccess()
	inMemory := check("store: memory, ")
	if inMemory.Wait() == 0 || !strings.Contains(inMemory.Stderr(), "needs a durable store") {
		t.Errorf("check says: %s%s", inMemory.Stdout(), inMemory.Stderr())
	}
}

func TestAnErasureReachesResends(t *testing.T) {
	onEachStore(t, func(s *service) {
		original := s.deliver(order(ada)).ID
		toBob := s.resend(original, bob).ID
		toEve := s.resend(toBob, "eve@example.com").ID
		unrelated := s.deliver(order(bob)).ID
		s.equal("how many were erased", must(s.Erase(s.Context(), "ADA@example.com")), 3)
		for _, id := range []string{original, toBob, toEve} {
			s.do(404, "admin", "GET /v1/messages/"+id+"/content", "")
			s.do(409, "admin", "POST /v1/messages/"+id+"/resend", "")
			s.lacks("its status", s.do(200, "admin", "GET /v1/messages/"+id, ""), "Order")
		}
		s.do(200, "admin", "GET /v1/messages/"+unrelated+"/content", "")
	})
}

func TestAnErasureReachesAResendWhoseOriginalHasGone(t *testing.T) {
	onEachStore(t, func(s *service) {
		s.reconfigure(func(c *mailpool.Config) { c.Retention, c.Models[0].Keep = time.Millisecond, 3*time.Second })
		original := must(s.Send(s.Context(), order(ada)))
		s.reconfigure(func(c *mailpool.Config) { c.Models[0].Keep = time.Hour })
		must(s.Wait(s.Context(), original))
		resend := s.resend(original, bob).ID
		harness.Eventually(s, "the original to go", func() bool {
			_, err := s.Status(s.Context(), original)
			return errors.Is(err, mailpool.ErrNotFound)
		})
		s.equal("how many were erased", must(s.Erase(s.Context(), ada)), 1)
		s.do(404, "admin", "GET /v1/messages/"+resend+"/content", "")
	})
}

func TestNoResendEscapesAnErasureThatItRaces(t *testing.T) {
	onEachStore(t, func(s *service) {
		original := s.deliver(order(ada)).ID
		var resends sync.WaitGroup
		for range 3 {
			resends.Go(func() {
				for range 20 {
					_, _ = s.Resend(s.Context(), original, mailpool.ResendOptions{To: bob}) // the erasure ends that
				}
			})
		}
		must(s.inbox.Wait(s.Context(), 2))
		must(s.Erase(s.Context(), ada))
		resends.Wait()
		s.lacks("the list", s.do(200, "admin", "GET /v1/messages?limit=100", ""), `"kept"`)
	})
}

func TestTheCommandsShowAndResend(t *testing.T) {
	onEachStore(t, func(s *service) {
		run := func(args ...string) string { return harness.Run(s, append(args, "-c", s.config())...).Stdout() }
		msg := order(ada)
		msg.Params = map[string]any{"n": "7\x1b[2J"}
		id := s.deliver(msg).ID
		shown := run("queue", "show", id)
		for _, want := range []string{"ada@example.com (sent)", "attempt on main: 250", "From: Tea", "is on its way."} {
			s.equal("whether it shows "+want, strings.Contains(shown, want), true)
		}
		s.lacks("what it shows", shown, "\x1b")
		s.equal("the whole mail", run("queue", "show", id, "--eml"), string(s.lastMail().Raw))

		news := s.deliver(mailpool.Message{Model: "news", To: []string{ada}}).ID
		adas := s.lastToken()
		resend := must(s.Wait(s.Context(), strings.TrimSpace(run("queue", "resend", news, "--to", bob))))
		s.equal("the resend", []any{resend.ResendOf, resend.Kept, s.lastMail().To}, []any{news, true, []string{bob}})
		s.equal("whether its link is live, and its own", len(s.lastToken()) > 40 && s.lastToken() != adas, true)
	})
}
