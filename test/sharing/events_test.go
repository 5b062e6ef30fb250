package sharing

import (
	"testing"
	"time"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/test/internal/harness"
)

func TestACommandTakesNoEventsFromTheServicesWebhook(t *testing.T) {
	harness.OnEachStore(t, func(t *testing.T, store string) {
		production := config{store: store, server: startSMTPServer(t), models: []string{"news"}}
		production.webhook = startWebhook(t)
		test := production
		test.webhook = startWebhook(t)
		// The batch must last some seconds, or it would be over before it could take the webhook.
		production.server.delayEachMessage(300 * time.Millisecond)
		harness.Serve(t, production.write(t))

		recipients := customers(80)
		harness.Run(t, "send", "news", "-c", test.write(t), "--batch", writeBatch(t, recipients))

		test.webhook.wantNoRequests()
		production.webhook.awaitOutcomes(mailpool.StateSent, recipients...)
	})
}

func TestAProgramWithoutEventsStillRecordsThem(t *testing.T) {
	harness.OnEachStore(t, func(t *testing.T, store string) {
		server := startSMTPServer(t)
		hook := startWebhook(t)
		// Each has a model of its own, so that each is sure to deliver half of the mail.
		serviceConfig := config{store: store, server: server, models: []string{"order"}, webhook: hook}
		programConfig := config{store: store, server: server, models: []string{"news"}}
		service := harness.Serve(t, serviceConfig.write(t))
		program := startProgram(t, programConfig.write(t))

		recipients := customers(10)
		for _, to := range recipients[:5] {
			service.Send(harness.Message{Model: "order", To: to})
		}
		program.enqueue("news", recipients[5:]...)

		hook.awaitOutcomes(mailpool.StateSent, recipients...)
	})
}

func TestACancelFromAConfigWithoutWebhooksHasEvents(t *testing.T) {
	harness.OnEachStore(t, func(t *testing.T, store string) {
		withoutWebhook := config{store: store, server: startSMTPServer(t), models: []string{"news"}}
		production := withoutWebhook
		production.webhook = startWebhook(t)
		service := harness.Serve(t, production.write(t))
		recipients := customers(5)
		for _, to := range recipients {
			service.Send(harness.Message{Model: "news", To: to, SendAt: time.Now().Add(time.Hour)})
		}

		harness.Run(t, "queue", "cancel", "-c", withoutWebhook.write(t), "--model", "news", "--yes")

		production.webhook.awaitOutcomes(mailpool.StateCancelled, recipients...)
	})
}

func TestADrainPostsTheEventsThatSendsLeft(t *testing.T) {
	harness.OnEachStore(t, func(t *testing.T, store string) {
		hook := startWebhook(t)
		path := config{store: store, server: startSMTPServer(t), models: []string{"news"}, webhook: hook}.write(t)
		recipients := customers(3)
		for _, to := range recipients {
			sendByCommand(t, path, "news", to)
		}
		hook.wantNoRequests()

		harness.Run(t, "send", "--drain", "-c", path)

		outcomes := hook.outcomes()
		for _, to := range recipients {
			if outcomes[to].State != mailpool.StateSent {
				t.Errorf("the drain ended without posting the event of the mail to %s", to)
			}
		}
	})
}
