package sharing

import (
	"testing"
	"time"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/test/internal/harness"
)

func TestAProgramsShortRetentionSparesTheServicesMail(t *testing.T) {
	harness.OnEachStore(t, func(t *testing.T, store string) {
		server := startSMTPServer(t)
		serviceConfig := config{store: store, server: server, models: []string{"order", "news"}}
		programConfig := config{store: store, server: server, models: []string{"news"}, retention: shortRetention}
		service := harness.Serve(t, serviceConfig.write(t))
		program := startProgram(t, programConfig.write(t))
		order := service.Send(harness.Message{Model: "order", To: customer(1)})
		news := service.Send(harness.Message{Model: "news", To: customer(2)})
		service.AwaitSent(order, news)

		// The program's own mail is the newest. Once it is gone, pruning has been past the service's.
		own := program.enqueue("news", customer(3))[0]
		harness.Eventually(t, "the program's mail to be pruned", func() bool { return !program.has(own) })

		if !program.has(order) {
			t.Error("the service's mail was pruned, of a model that the program does not have")
		}
		if !program.has(news) {
			t.Error("the service's mail was pruned, of the model that the program shares")
		}
	})
}

func TestRetentionAppliesOnceOnlyCommandsUseTheStore(t *testing.T) {
	harness.OnEachStore(t, func(t *testing.T, store string) {
		server := startSMTPServer(t)
		path := config{store: store, server: server, models: []string{"news"}, retention: shortRetention}.write(t)
		harness.Serve(t, path).Stop()
		sendByCommand(t, path, "news", customer(1))
		first := sendByCommand(t, path, "news", customer(2), "--key", "daily-report")
		awaitEndOfRetention(first.FinishedAt)

		second := sendByCommand(t, path, "news", customer(2), "--key", "daily-report")
		if second.ID == first.ID {
			t.Fatalf("the key outlived its retention: the command printed %q and sent nothing", second.State)
		}
		server.wantDeliveredTo(customer(1), customer(2), customer(2))

		harness.Eventually(t, "a command to prune the mail that has no key", func() bool {
			sendByCommand(t, path, "news", tester)
			_, kept := listByCommand(t, path)[customer(1)]
			return !kept
		})
	})
}

func TestAChangedRetentionAffectsOnlyNewMail(t *testing.T) {
	harness.OnEachStore(t, func(t *testing.T, store string) {
		long := config{store: store, server: startSMTPServer(t), models: []string{"news"}}
		short := long
		short.retention = shortRetention
		operator := startOperator(t, long.write(t))

		service := harness.Serve(t, long.write(t))
		keptLong := service.Send(harness.Message{Model: "news", To: customer(1)})
		service.AwaitSent(keptLong)
		service.Stop()

		service = harness.Serve(t, short.write(t))
		keptBriefly := service.Send(harness.Message{Model: "news", To: customer(2)})
		harness.Eventually(t, "new mail to be pruned", func() bool { return !operator.has(keptBriefly) })
		if !operator.has(keptLong) {
			t.Fatal("a shorter retention pruned older mail")
		}

		// The pause keeps this mail from ending until the retention is long again.
		harness.Check(t, operator.Pause(t.Context(), "news"))
		keptBriefly = service.Send(harness.Message{Model: "news", To: customer(3)})
		service.Stop()
		harness.Serve(t, long.write(t))
		harness.Check(t, operator.Resume(t.Context(), "news"))
		harness.Eventually(t, "older mail to be pruned, though the retention is now long", func() bool {
			return !operator.has(keptBriefly)
		})
		long.server.wantDeliveredTo(customer(1), customer(2), customer(3))
	})
}

func TestARetryIsKeptAsLongAsItsOriginal(t *testing.T) {
	harness.OnEachStore(t, func(t *testing.T, store string) {
		long := config{store: store, server: startSMTPServer(t), models: []string{"news"}}
		short := long
		short.retention = shortRetention
		service := harness.Serve(t, long.write(t))
		long.server.refuseNextRecipient()
		original := service.Outcome(service.Send(harness.Message{Model: "news", To: customer(1)}))

		operator := startOperator(t, short.write(t))
		retry, err := operator.Retry(t.Context(), original.ID)
		harness.Check(t, err)
		service.AwaitSent(retry)
		keptBriefly, err := operator.Send(t.Context(), mailpool.Message{Model: "news", To: []string{customer(2)}})
		harness.Check(t, err)
		harness.Eventually(t, "later mail to be pruned", func() bool { return !operator.has(keptBriefly) })
		if !operator.has(retry) {
			t.Error("the retry went by the shorter retention")
		}
	})
}

func TestPruningSparesAnEventThatAWebhookIsOwed(t *testing.T) {
	harness.OnEachStore(t, func(t *testing.T, store string) {
		production := config{store: store, server: startSMTPServer(t), models: []string{"news"}}
		programConfig := production
		programConfig.retention = shortRetention
		production.webhook = startWebhook(t)
		harness.Serve(t, production.write(t)).Stop()

		program := startProgram(t, programConfig.write(t))
		program.enqueue("news", customer(1))
		harness.Eventually(t, "the mail to arrive", func() bool { return production.server.Count() > 0 })
		awaitEndOfRetention(time.Now())

		harness.Serve(t, production.write(t))
		production.webhook.awaitOutcomes(mailpool.StateSent, customer(1))
	})
}
