package feedback_test

import (
	"encoding/base64"
	"errors"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/mailpool/mailpool"
)

// link returns the path of the last mail's unsubscribe link, and checks that its header and body agree on it.
func (s *service) link() string {
	s.Helper()
	mail := s.lastMail()
	link := strings.Trim(mail.Header.Get("List-Unsubscribe"), "<>")
	if len(mail.Header["List-Unsubscribe"]) != 1 ||
		mail.Header.Get("List-Unsubscribe-Post") != "List-Unsubscribe=One-Click" ||
		mail.HTML != "" && !strings.Contains(mail.HTML, `"`+link+`"`) {
		s.Errorf("the mail is\n%s", mail.Raw)
	}
	return strings.TrimPrefix(link, "https://example.com")
}

func TestUnsubscribe(t *testing.T) {
	onEveryStore(t, func(t *testing.T, store string) {
		s := start(t, store, "")
		s.deliver(mailpool.Message{
			Model:   "news",
			To:      []string{ada},
			Locale:  "zh_CN",
			Params:  map[string]any{"unsubscribe_url": "x"},
			Headers: map[string]string{"list-unsubscribe": "<mailto:x@example.com>"},
		})
		link := s.link()
		token := strings.TrimPrefix(link, "/mail/u/")
		sealed, _ := base64.RawURLEncoding.DecodeString(token[1:])
		if len(sealed) == 0 || strings.Contains(string(sealed), "ada") {
			t.Errorf("the link is %s", link)
		}
		s.do(200, "", "HEAD "+link, "")
		page := s.do(200, "", "GET "+link, "")
		if !strings.Contains(page, "<button>退订") || strings.Contains(page, "<script") {
			t.Error(page)
		}
		s.do(404, "", "POST "+link[:len(link)-2], "")
		s.do(404, "", "POST /u/1"+strings.Repeat("A", len(token)), "")
		s.suppressed("")

		s.reconfigure(func(c *mailpool.Config) {
			c.Unsubscribe.Secret = "second"
			c.Unsubscribe.OldSecrets = []string{"first"}
		})
		const multipart = "--b\r\n" +
			"Content-Disposition: form-data; name=\"List-Unsubscribe\"\r\n\r\nOne-Click\r\n--b--\r\n"
		for contentType, body := range map[string]string{
			"":                                  "",
			"application/x-www-form-urlencoded": "List-Unsubscribe=One-Click",
			"multipart/form-data; boundary=b":   multipart,
		} {
			s.do(200, "", "POST "+link, body,
				"Content-Type", contentType, "Origin", "https://example.org", "X-Forwarded-For", "192.0.2.1")
		}
		s.reaches(ada, "code order offers")
		s.link()
		page = s.do(200, "", "GET /u/"+token, "")
		if !strings.Contains(page, `action="./`+token+`?undo=1"`) {
			t.Error(page)
		}
		s.do(200, "", "POST "+link+"?undo=1", "")
		s.reaches(ada, everyModel)
		events := s.eventsOf("recipient.")
		if len(events) != 2 || !strings.Contains(events[0], `"address":"`+ada+`","list":"letter"`) {
			t.Errorf("the events are %s", events)
		}
		s.reconfigure(func(c *mailpool.Config) { c.Unsubscribe.OldSecrets = nil })
		s.do(404, "", "POST "+link, "")
	})
}

func TestEveryKindOfListMailHasItsOwnLink(t *testing.T) {
	t.Parallel()
	s := start(t, "memory", "")
	_, err := s.Send(t.Context(), mailpool.Message{Model: "news", To: []string{ada}, Bcc: []string{bob}})
	if !errors.Is(err, mailpool.ErrInvalidMessage) {
		t.Errorf("two recipients: %v", err)
	}
	long := strings.Repeat("x", 64) + "@" + strings.Repeat(strings.Repeat("y", 50)+".", 3) + "example.com"
	raw := "To: " + long + "\nList-Unsubscribe: <https://example.org>\n\nHello"
	s.deliver(mailpool.Message{Model: "news", Raw: []byte(raw)})
	s.do(200, "", "POST "+s.link(), "")
	keyed := mailpool.Message{
		Model:  "offers",
		To:     []string{long},
		Key:    "k",
		Params: map[string]any{"Name": "Bo", "f": func() {}},
	}
	first := s.deliver(keyed)
	again := s.deliver(keyed)
	if first.ID != again.ID {
		t.Error("a repeat was sent again")
	}
	s.server = httptest.NewServer(s.api.Public())
	defer s.server.Close()
	s.do(200, "", "POST "+s.link(), "")
	s.do(404, admin, "GET /v1/suppressions", "")
	s.reaches(long, "code order")
	if model := s.Models()[2]; len(model.Variables) > 0 || !strings.Contains(model.Warnings[0], "dkim") {
		t.Errorf("%+v", model)
	}
}

func TestNobodyElseGetsALiveLink(t *testing.T) {
	t.Parallel()
	s := start(t, newSQLite(t), "")
	const deadLink = "/mail/u/test"
	body := must(s.Render(t.Context(), mailpool.Message{Model: "news", To: []string{ada}})).Body
	if !strings.Contains(body, deadLink) {
		t.Error(body)
	}
	s.do(202, admin, "POST /v1/content/test", `{"model": "news", "to": "`+ada+`"}`)
	must(s.inbox.Wait(t.Context(), 1))
	tested := s.link()

	must(0, s.Pause(t.Context(), "news"))
	id := must(s.SendTemplate(t.Context(), "news", ada, nil))
	s.reconfigure(func(c *mailpool.Config) { c.Sandbox = &mailpool.SandboxConfig{RedirectTo: bob} })
	must(0, s.Resume(t.Context(), "news"))
	redirected := must(s.Wait(t.Context(), id))
	if tested != deadLink || s.link() != deadLink {
		t.Errorf("a test has %s, and a redirected mail %s", tested, s.link())
	}
	s.do(200, "", "POST "+deadLink, "")
	s.report(0, dsn(about(redirected), failed(ada)))
	s.reconfigure(func(c *mailpool.Config) { c.Sandbox.RedirectTo = dead })
	s.mail("order", ada)

	rehearsal := start(t, "memory", "", mailpool.WithRedirect(s.inbox.Addr()))
	rehearsal.mail("news", ada)
	s.do(404, "", "POST "+s.link(), "")
	rehearsal.do(200, "", "POST "+s.link(), "")
	s.suppressed("")
}

func TestThePageSpeaksEachLanguageWhole(t *testing.T) {
	t.Parallel()
	s := start(t, "memory", "")
	titles := map[string]bool{}
	for _, locale := range []string{"en-GB", "zh-CN", "zh_TW", "ja", "de-AT", "es", "fr"} {
		s.deliver(mailpool.Message{Model: "news", To: []string{ada}, Locale: locale})
		for request, status := range map[string]int{
			"POST " + s.link():             200,
			"POST " + s.link() + "?undo=1": 200,
			"GET /u/test":                  200,
			"GET /u/x":                     404,
		} {
			page := s.do(status, "", request, "", "Accept-Language", strings.ReplaceAll(locale, "_", "-"))
			title, _, _ := strings.Cut(page[strings.Index(page, "<h1>"):], "</h1>")
			if titles[title] || strings.Contains(page, "<p></p>") {
				t.Errorf("in %s: %s", locale, page)
			}
			titles[title] = true
		}
		s.do(200, "", "POST "+s.link()+"?undo=1", "")
	}
}
