package crash

import (
	"fmt"
	"math/rand/v2"
	"net/smtp"
	"sync"
	"testing"

	"github.com/mailpool/mailpool/internal/inbox"
	"github.com/mailpool/mailpool/test/internal/harness"
)

func TestEachMailThatGotIts250OutlivesAKill(t *testing.T) {
	harness.OnEachStore(t, func(t *testing.T, store string) {
		in := startInbox(t, inbox.Options{})
		config := writeConfig(t, store, in, "news")
		addToConfig(config, "submission: {listen: '127.0.0.1:0', model: news}\n")
		var owed sync.Map
		random := rand.New(rand.NewPCG(15, 15))
		for round := range kills {
			s := harness.Serve(t, config)
			accepted := make(chan struct{}, 1<<16)
			var clients sync.WaitGroup
			for client := range 4 {
				clients.Go(func() {
					for n := 0; ; n++ {
						to := fmt.Sprintf("user%d.%d.%d@example.com", round, client, n)
						mail := []byte("Subject: " + to + "\r\n\r\nHello")
						if err := smtp.SendMail(s.SMTP, nil, "", []string{to}, mail); err != nil {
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
			s.Kill()
			clients.Wait()
		}
		harness.Serve(t, config)
		harness.Eventually(t, "every accepted mail", func() bool {
			for _, mail := range in.Messages() {
				owed.Delete(mail.To[0])
				if mail.Subject != mail.To[0] {
					t.Fatalf("%s got the mail for %s", mail.To[0], mail.Subject)
				}
			}
			for range owed.Range { // entered only if some mail is still owed
				return false
			}
			return true
		})
	})
}
