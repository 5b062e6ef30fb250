package browser

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/mailpool/mailpool"
)

// page is what either browser can do.
type page interface {
	until(condition string)
	see(selector, text string)
	click(selector string)
	replace(selector, text string)
}

// rows is a condition that the list of messages has n rows.
func rows(n int) string {
	return fmt.Sprintf(`document.querySelectorAll(".messages li").length === %d`, n)
}

func TestSteering(t *testing.T) {
	t.Parallel()
	for name, open := range map[string]func(s *service, downloads string) page{
		"Chromium": func(s *service, downloads string) page { return s.browse("en", 1280).savingTo(downloads) },
		"Firefox":  func(s *service, downloads string) page { return newFirefox(s.t, s.url, downloads) },
		"behind nginx": func(s *service, downloads string) page {
			return visit(s.t, behindNginx(s.t, s.url), "en", 1280).savingTo(downloads)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := start(t, setup{tokens: tokens})
			downloads := t.TempDir()
			steerEverything(s, open(s, downloads), filepath.Join(downloads, "messages.csv"))
		})
	}
}

func steerEverything(s *service, b page, exported string) {
	t := s.t
	b.replace("#token", adminToken+kb.Enter)

	t.Log("pausing a wrong mailing, and cancelling it by its tag")
	b.click("[data-key=welcome] [data-key=pause]")
	b.see(".verdict", "by ops")
	for range 3 {
		s.send(welcome("reader@example.com", `"tags": ["spring"]`))
	}
	kept := s.send(welcome("ada@example.com", `"subject": "=1+1"`))
	b.see(".verdict", "has 4 waiting")
	b.replace("#search", "spring"+kb.Enter)
	b.until(rows(3))
	b.click("[data-key=cancelAll]")
	b.see("dialog", "Cancel 3 messages?")
	b.see("dialog", "spring")
	// This one comes after the dialog has counted, and so must not be cancelled.
	late := s.send(welcome("reader@example.com", `"tags": ["spring"]`))
	b.click("dialog [value=yes]")
	b.see(".progress", "Cancelled 3 messages")
	b.click(`nav a[href="#/overview"]`)
	b.click(".verdict [data-key=resume]")
	keptState := s.outcome(kept).State
	lateState := s.outcome(late).State
	if keptState != mailpool.StateSent || lateState != mailpool.StateSent || s.inbox.Count() != 2 {
		t.Errorf("%d mails went out", s.inbox.Count())
	}

	t.Log("retrying more failures than the queue holds")
	for range 5 {
		s.outcome(s.send(`{"model": "narrow", "to": "` + gone + `"}`))
	}
	s.accepting.Store(true)
	b.see(".verdict", "narrow failed to deliver 5")
	b.click(`.verdict a[href*=undelivered]`)
	b.until(rows(5))
	b.click("[data-key=retryAll]")
	b.see("dialog", "Retry 5 messages?")
	b.click("dialog [value=yes]")
	b.see(".progress", "Queued 5 messages again")
	must(0, s.mailer.Flush(t.Context()))
	if s.inbox.Count() != 7 {
		t.Errorf("%d mails went out", s.inbox.Count())
	}

	t.Log("exporting a person's mail, and erasing it")
	b.replace("#search", "小王（Ada@example.com）"+kb.Enter)
	b.until(rows(1))
	b.click("[data-key=download]")
	file := downloaded(exported)
	if !strings.Contains(file, kept) || !strings.Contains(file, ",'=1+1,") || strings.Count(file, "\n") != 2 {
		t.Errorf("exported %q", file)
	}
	b.until(`!$(".progress").childElementCount`)
	b.click("[data-key=erase]")
	b.see("dialog", "Ada@example.com")
	b.click("dialog [value=yes]")
	b.see(".progress", "Erased the address from 1 message")
	b.see(".index", "No message found")
	if !s.outcome(kept).Erased {
		t.Error("the mail is not erased")
	}
}

func TestADialogEndsWithItsMessage(t *testing.T) {
	t.Parallel()
	s := start(t, setup{})
	first := s.send(welcome("a@example.com", later))
	second := s.send(welcome("b@example.com", later))
	b := s.browse("en", 1280)
	b.click(`.figures [href*=waiting]`)
	b.click(fmt.Sprintf("[data-key='%s'] a", first))
	b.see(".timeline", "2099")
	b.click(fmt.Sprintf("[data-key='%s'] a", second))
	b.see(".recipients", "b@example.com")
	b.click("[data-key=cancel]")
	b.see("dialog", second)
	b.until(`(history.back(), true)`)
	b.see(".recipients", "a@example.com")
	b.until(`!$("dialog")`)
	if waiting := must(s.mailer.Stats(t.Context())).Models[0].Queued; waiting != 2 {
		t.Errorf("%d are left", waiting)
	}
}

func TestSlowAndLostAnswers(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	var s *service
	var unloadable string
	// A retry is held until release, and is then made, but its answer is lost. One message cannot be read at all.
	loseAnswers := func(next http.Handler) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			switch {
			case strings.HasSuffix(r.URL.Path, "/retry"):
				<-release
				id := strings.Split(r.URL.Path, "/")[3]
				must(s.mailer.Retry(r.Context(), id))
				w.WriteHeader(http.StatusBadGateway)
			case strings.HasSuffix(r.URL.Path, "/"+unloadable):
				w.WriteHeader(http.StatusBadGateway)
			default:
				next.ServeHTTP(w, r)
			}
		}
	}
	s = start(t, setup{wrap: loseAnswers})
	unloadable = must(s.mailer.SendFixed(t.Context(), "code", "ada@example.com"))
	s.outcome(s.send(welcome(gone)))
	b := s.browse("en", 1280)
	b.refusals.Store(true)
	b.click(".failures a")
	b.click("[data-key=retry]")
	b.click("dialog [value=yes]")
	b.until(`$("[data-key=retry]").matches(":disabled")`)
	close(release)
	b.see(".panel .notice a", "See the retry")
	b.until(`!$("[data-key=retry], .panel [role=alert]")`)

	b.until(fmt.Sprintf(`location.hash = "#/messages?id=%s"`, unloadable))
	b.see(".panel", "cannot be loaded")
	b.until(`!$(".recipients")`)
	b.replace("#search", "0"+strings.Repeat("1", 25)+kb.Enter)
	b.see(".panel", "from before the service last started")
}

func TestATokenThatStopsWorkingSaysWhy(t *testing.T) {
	t.Parallel()
	s := start(t, setup{tokens: tokens})
	b := s.browse("en", 1280)
	cfg := s.mailer.Config()
	b.refusals.Store(true)
	b.replace("#token", "“"+adminToken+"”"+kb.Enter)
	b.see(".notice", "quotes")
	for why, token := range map[string]mailpool.TokenConfig{
		"no longer has admin":     {Name: "ops", Token: adminToken},
		"no longer in the config": {Name: "ops", Token: "another", Admin: true},
	} {
		must(0, s.mailer.Reconfigure(t.Context(), cfg))
		b.replace("#token", adminToken+kb.Enter)
		b.see(".keeps", "a restart loses")
		changed := s.mailer.Config()
		changed.HTTP.Tokens[0] = token
		must(0, s.mailer.Reconfigure(t.Context(), changed))
		b.see(".sign-in .notice", why)
	}
}

func TestOverviewThroughAFailOverAReturnAndALostReply(t *testing.T) {
	t.Parallel()
	port, queued := startPostfix(t)
	toMain := newCable(t, port)
	s := start(t, setup{})
	cfg := s.mailer.Config()
	cfg.Servers[0].Port = toMain.port
	cfg.Servers[1].Port = port
	cfg.Servers[1].Name = "backup"
	cfg.Models = []mailpool.ModelConfig{
		{
			Name:    "orders",
			Servers: []string{"main", "backup"},
			From:    "shop@example.com",
			Content: "Thanks",
			InDoubt: "stop",
		},
	}
	must(0, s.mailer.Reconfigure(t.Context(), cfg))
	order := func(want mailpool.State, server string) {
		t.Helper()
		got := s.outcome(s.send(`{"model": "orders", "to": "ada@example.com"}`))
		if got.State != want || got.Server != server {
			t.Fatalf("want %s by %s, got %+v", want, server, got)
		}
	}
	b := s.browse("en", 1280)

	toMain.cut.Store(true)
	order(mailpool.StateSent, "backup")
	b.see(".verdict", "orders is sending through backup, because server main cannot be reached")
	b.see("h1", "Mail is flowing")
	b.see(".route b", "backup")

	b.click(".verdict [data-key=wake]")
	b.see(".progress", "main is being tried now")
	toMain.cut.Store(false)
	b.see(".verdict", "othing is stuck")
	b.see(".route b", "main")
	order(mailpool.StateSent, "main")

	toMain.deaf.Store(true)
	order(mailpool.StateUnknown, "main")
	toMain.deaf.Store(false)
	if queued() != 3 {
		t.Errorf("Postfix has %d mails, want the doubtful one too", queued())
	}
	b.see(".failures", "may have arrived")
	b.click(".failures a")
	b.click("[data-key=dismiss]")
	b.click("dialog [value=yes]")
	b.see(".panel", "chose to leave this")
	b.click("[data-key=retry]")
	b.see("dialog", "may get it twice")
	b.click("dialog [value=yes]")
	b.see(".panel", "has been retried")
	b.click(`nav a[href="#/overview"]`)
	b.see(".failures", "No failure is waiting")
	b.see(".figures [href*=duplicates] strong", "1")
	b.click(".figures [href*=duplicates]")
	b.see(".messages .mark", "Maybe twice")
}
