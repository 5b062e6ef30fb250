package crash

import (
	"fmt"
	"math/rand/v2"
	"net/smtp"
	"strings"
	"sync"
	"testing"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/inbox"
)

func TestEachMailThatGotIts250OutlivesAKill(t *testing.T) {
	onEachStore(t, func(t *testing.T, store string) {
		in := startInbox(t, inbox.Options{})
		config := writeConfig(t, store, in, "news")
		addToConfig(config, "submission: {listen: '127.0.0.1:0', model: news}\n")
		var owed sync.Map
		random := rand.New(rand.NewPCG(15, 15))
		for round := range kills {
			s, accepted := serve(t, config), make(chan struct{}, 1<<16)
			var clients sync.WaitGroup
			for client := range 4 {
				clients.Go(func() {
					for n := 0; ; n++ {
						to := fmt.Sprintf("user%d.%d.%d@example.com", round, client, n)
						if smtp.SendMail(s.smtp, nil, "", []string{to}, []byte("Subject: "+to+"\r\n\r\nHello")) != nil {
							return
						}
						owed.Store(to, true)
						accepted <- struct{}{}
					}
				})
			}
			for range 1 + random.IntN(30) {
				<-accepted
			}
			s.kill()
			clients.Wait()
		}
		serve(t, config)
		eventually(t, "every accepted mail", func() bool {
			for _, mail := range in.Messages() {
				if owed.Delete(mail.To[0]); mail.Subject != mail.To[0] {
					t.Fatalf("%s got the mail for %s", mail.To[0], mail.Subject)
				}
			}
			for range owed.Range {
				return false
			}
			return true
		})
	})
}

func TestReleasedNodeIsNeverHandedRawMail(t *testing.T) {
	onEachStore(t, func(t *testing.T, store string) {
		oldWay, newWay := startInbox(t, inbox.Options{}), startInbox(t, inbox.Options{})
		old := serveBy(t, writeConfig(t, store, oldWay, "news"), released(t))
		config := writeConfig(t, store, newWay, "news")
		m := must(mailpool.Open(config, mailpool.EnqueueOnly(), mailpool.WithLogger(quiet)))
		defer m.Close(t.Context())
		raw := must(m.Send(t.Context(), mailpool.Message{Model: "news", Raw: []byte("To: ada@example.com\nSubject: Raw\n\nHello")}))
		old.awaitSent(must(m.SendFixed(t.Context(), "news", "bob@example.com")))
		s := serve(t, config)
		if log := old.kill(); strings.Contains(log, "level=ERROR") {
			t.Errorf("the released node logged:\n%s", log)
		}
		if s.awaitSent(raw); oldWay.Count() != 1 || newWay.Messages()[0].Text != "Hello\n" {
			t.Errorf("the released node sent %d, and the new one %q", oldWay.Count(), newWay.Messages()[0].Raw)
		}
	})
}
