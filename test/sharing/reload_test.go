//go:build unix

package sharing

import (
	"testing"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/queue"
	"github.com/mailpool/mailpool/test/internal/harness"
)

func TestMailWaitsWhileItsModelIsOutOfTheConfig(t *testing.T) {
	harness.OnEachStore(t, func(t *testing.T, store string) {
		server := startSMTPServer(t)
		withNews := config{store: store, server: server, models: []string{"order", "news, workers: 1"}}
		withoutNews := withNews
		withoutNews.models = []string{"order"}
		path := withNews.write(t)
		service := harness.Serve(t, path)

		server.holdAfter(0)
		recipients := customers(10)
		var ids []string
		for _, to := range recipients {
			ids = append(ids, service.Send(harness.Message{Model: "news", To: to}))
		}
		server.awaitHeld(1)
		withoutNews.writeTo(t, path)
		service.Reload()
		server.release()
		server.awaitQuiet()

		// Like a pause, a reload cannot call back what is on the wire.
		const onTheWire = 2
		if server.Count() > onTheWire {
			t.Fatalf("%d of %d mails left after their model was removed", server.Count(), len(ids))
		}
		harness.Eventually(t, "the status of the other mail to say why it waits", func() bool {
			for _, id := range ids {
				status := service.Status(id)
				waits := status.State == mailpool.StateQueued && status.Reason == queue.ReasonUnknownModel
				if !waits && status.State != mailpool.StateSent {
					return false
				}
			}
			return true
		})

		withNews.writeTo(t, path)
		service.Reload()
		service.AwaitSent(ids...)
		server.wantDeliveredTo(recipients...)
	})
}
