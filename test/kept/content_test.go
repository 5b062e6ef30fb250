package kept_test

import (
	"bytes"
	"database/sql"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/test/internal/harness"
)

func TestKeptMailIsShownAsItWasSent(t *testing.T) {
	onEachStore(t, func(s *service) {
		msg := order(ada)
		msg.Bcc = []string{bob}
		msg.Attachments = []mailpool.Attachment{{Filename: "账单.pdf", Content: []byte("%PDF\x00")}}
		status := s.deliver(msg)
		arrived := s.lastMail()
		s.equal("kept", status.Kept, true)

		s.writeFile("order.html", "<p>Something else</p>")
		s.reconfigure(func(c *mailpool.Config) { c.Models = c.Models[1:]; c.HTTP.Tokens = c.HTTP.Tokens[:3] })

		content := decode[mailpool.Content](s.do(200, "desk", "GET /v1/messages/"+status.ID+"/content", ""))
		s.equal("subject", content.Subject, "Order 7")
		s.equal("HTML", strings.TrimSpace(content.HTML), strings.TrimSpace(arrived.HTML))
		s.equal("text", strings.TrimSpace(content.Text), "订单 7 is on its way.")
		s.equal("attachments", content.Attachments,
			[]mailpool.Attachment{{Filename: "账单.pdf", Content: []byte("%PDF\x00"), ContentType: "application/pdf"}})
		s.equal("the whole mail", s.do(200, "desk", "GET /v1/messages/"+status.ID+"/eml", ""), string(arrived.Raw))

		s.equal("readings in the log", strings.Count(s.logged(), `msg="read kept content" token=desk model=order`), 2)
		s.lacks("the log", s.logged(), "on its way")
	})
}

func TestKeptMailIsShownInAnyState(t *testing.T) {
	onEachStore(t, func(s *service) {
		later := order(ada)
		later.SendAt = time.Now().Add(time.Hour)
		queued, cancelled := must(s.Send(s.Context(), later)), must(s.Send(s.Context(), later))
		harness.Check(s, s.Cancel(s.Context(), cancelled))
		for _, id := range []string{queued, cancelled, s.deliver(order(dead)).ID} {
			s.equal("subject", must(s.Content(s.Context(), id)).Subject, "Order 7")
		}
	})
}

func TestMailWithoutKeepIsNeverShown(t *testing.T) {
	onEachStore(t, func(s *service) {
		failed := s.deliver(mailpool.Message{Model: "code", To: []string{dead}})
		s.reconfigure(func(c *mailpool.Config) { c.Models[3].Keep = time.Hour })
		retry := must(s.Wait(s.Context(), must(s.Retry(s.Context(), failed.ID))))
		for _, status := range []mailpool.Status{failed, retry} {
			_, err := s.Content(s.Context(), status.ID)
			s.equal("whether it is not kept", errors.Is(err, mailpool.ErrNotKept) && !status.Kept, true)
			s.do(404, "admin", "GET /v1/messages/"+status.ID+"/eml", "")
			s.do(409, "admin", "POST /v1/messages/"+status.ID+"/resend", `{"to": "eve@example.com"}`)
		}
	})
}

func TestShownLinksUnsubscribeNobody(t *testing.T) {
	onEachStore(t, func(s *service) {
		id := s.deliver(mailpool.Message{Model: "news", To: []string{ada}}).ID
		token := s.lastToken()
		for _, route := range []string{"/v1/messages/%/content", "/v1/messages/%/eml", "/dashboard/messages/%/mail"} {
			s.lacks(route, s.do(200, "desk", "GET "+strings.Replace(route, "%", id, 1), ""), token[:30])
		}
	})
}

// lastToken returns the one in the unsubscribe link of the mail that arrived last.
func (s *service) lastToken() string {
	_, token, _ := strings.Cut(strings.Trim(s.lastMail().Header.Get("List-Unsubscribe"), "<>"), "/u/")
	return token
}

func TestReadyMadeMailIsReadAsAMailClientWould(t *testing.T) {
	onEachStore(t, func(s *service) {
		id := s.deliver(mailpool.Message{Model: "order", Raw: []byte(readyMade)}).ID
		s.equal("what arrived", s.lastMail().Raw, []byte(readyMade))

		content := must(s.Content(s.Context(), id))
		s.equal("subject and text", content.Subject+" "+content.Text, "订单 订单 about:blank")
		s.equal("attachment", content.Attachments[0].Filename, "账单.pdf")
		s.equal("its content", content.Attachments[0].Content, s.lastMail().Attachments[0].Content)
		s.lacks("the whole mail", string(must(content.MIME())), "DKIM-Signature")
	})
}

func TestContentGoesAtKeepAndItsStatusStays(t *testing.T) {
	onEachStore(t, func(s *service) {
		id := s.deliver(mailpool.Message{Model: "brief", To: []string{ada}, Content: "Hello"}).ID
		harness.Eventually(s, "the keep to end", func() bool { return !must(s.Status(s.Context(), id)).Kept })
		s.do(404, "desk", "GET /v1/messages/"+id+"/content", "")
		s.do(409, "desk", "POST /v1/messages/"+id+"/resend", "")
	})
}

func TestKeptMailLeavesSQLitesFiles(t *testing.T) {
	t.Parallel()
	store := harness.NewSQLite(t)
	path := strings.TrimPrefix(store, "sqlite:")
	s := start(t, store)
	db := must(sql.Open("sqlite", path))
	defer db.Close()

	var secrets [][]byte
	for model, to := range map[string]string{"brief": ada, "order": bob} {
		file := []byte("a file for " + model)
		harness.Check(t, s.Pause(t.Context(), model))
		id := must(s.Send(t.Context(), mailpool.Message{
			Model: model, To: []string{to}, Subject: "Hi", Content: "A letter from " + model,
			Attachments: []mailpool.Attachment{{Filename: "a.bin", Content: file}},
		}))
		var packed []byte
		harness.Check(t, db.QueryRow("SELECT body FROM mail ORDER BY message DESC").Scan(&packed))
		secrets = append(secrets, file, packed)
		harness.Check(t, s.Resume(t.Context(), model))
		must(s.Wait(t.Context(), id))
	}
	must(s.Erase(t.Context(), bob))

	harness.Eventually(t, "the content to be overwritten", func() bool {
		for _, name := range []string{path, path + "-wal"} {
			for _, secret := range secrets {
				if bytes.Contains(must(os.ReadFile(name)), secret) {
					return false
				}
			}
		}
		return true
	})
}

func TestKeepNeedsADurableStore(t *testing.T) {
	cfg := mailpool.Config{
		Servers: []mailpool.ServerConfig{{Name: "main", Host: "127.0.0.1"}},
		Models:  []mailpool.ModelConfig{{Name: "order", From: "shop@example.com", Keep: time.Hour}},
	}
	for _, cfg.Store = range []string{"", "memory"} {
		_, err := mailpool.New(cfg)
		if err == nil || !strings.Contains(err.Error(), `"order" has keep, which needs a durable store`) {
			t.Errorf("with the store %q: %v", cfg.Store, err)
		}
	}
}
