package sharing

import (
	"testing"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/queue"
	"github.com/mailpool/mailpool/test/internal/harness"
)

func TestACommandsSandboxHoldsWhenAServiceDelivers(t *testing.T) {
	harness.OnEachStore(t, func(t *testing.T, store string) {
		production := config{store: store, server: startSMTPServer(t), models: []string{"news"}}
		harness.Serve(t, production.write(t))
		test := production
		test.server = startSMTPServer(t)

		test.sandbox = redirectToTester
		redirected := sendByCommand(t, test.write(t), "news", customer(1))
		if redirected.State != mailpool.StateSent || redirected.Recipients[0].Address != customer(1) {
			t.Errorf("want the redirected mail sent, with its recipient stored as written: %+v", redirected)
		}

		test.sandbox = allowOnlyTesters
		suppressed := sendByCommand(t, test.write(t), "news", customer(2))
		if suppressed.State != mailpool.StateCancelled || suppressed.Reason != queue.ReasonSuppressed {
			t.Errorf("mail that the sandbox forbids ended as %s (%s)", suppressed.State, suppressed.Reason)
		}

		production.server.wantDeliveredTo(tester)
		test.server.wantDeliveredTo()
	})
}

func TestAServiceAppliesAMessagesSandboxAndThenItsOwn(t *testing.T) {
	harness.OnEachStore(t, func(t *testing.T, store string) {
		staging := config{store: store, server: startSMTPServer(t), models: []string{"news"}}
		staging.sandbox = `{allow: ["*@staging.example"], redirect_to: ops@staging.example}`
		harness.Serve(t, staging.write(t))
		test := staging
		test.sandbox = redirectToTester

		// The service would allow this address. But the message's sandbox comes first, and
		// redirects it to the tester, whom the service does not allow.
		sendByCommand(t, test.write(t), "news", "ada@staging.example")

		staging.server.wantDeliveredTo("ops@staging.example")
	})
}

func TestARetryKeepsTheSandboxOfTheOriginal(t *testing.T) {
	harness.OnEachStore(t, func(t *testing.T, store string) {
		production := config{store: store, server: startSMTPServer(t), models: []string{"news"}}
		test := production
		test.sandbox = redirectToTester
		productionPath := production.write(t)

		production.server.refuseNextRecipient()
		harness.Start(t, "send", "news", "-c", test.write(t), "--to", customer(1)).Wait()
		original := listByCommand(t, productionPath)[customer(1)]
		if original.State != mailpool.StateFailed {
			t.Fatalf("want the first mail to fail: %+v", original)
		}

		// The first retry fails too, so that the sandbox has to pass from one retry to the next.
		service := harness.Serve(t, productionPath)
		production.server.refuseNextRecipient()
		harness.Run(t, "queue", "retry", "-c", productionPath, "--model", "news", "--yes")
		firstRetry := service.Outcome(service.Status(original.ID).RetriedAs)
		secondRetryID, err := startOperator(t, productionPath).Retry(t.Context(), firstRetry.ID)
		harness.Check(t, err)
		service.AwaitSent(secondRetryID)

		production.server.wantDeliveredTo(tester)
		for _, to := range production.server.offeredRecipients() {
			if to != tester {
				t.Errorf("an attempt was addressed to %s", to)
			}
		}
	})
}
