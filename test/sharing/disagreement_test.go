package sharing

import (
	"regexp"
	"testing"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/test/internal/harness"
)

var disagreementWarning = regexp.MustCompile(`level=WARN .*disagree`)

func TestServicesThatDisagreeOnAModelSaySo(t *testing.T) {
	harness.OnEachStore(t, func(t *testing.T, store string) {
		first := config{store: store, server: startSMTPServer(t), models: []string{"news"}}
		second := first
		second.server = startSMTPServer(t)
		second.from = "staging@example.com"
		awaitDisagreement(t, first, second)
	})
}

func TestServicesThatDisagreeOnAWebhookSaySo(t *testing.T) {
	harness.OnEachStore(t, func(t *testing.T, store string) {
		first := config{store: store, server: startSMTPServer(t), models: []string{"news"}, webhook: startWebhook(t)}
		second := first
		second.webhook = startWebhook(t)
		awaitDisagreement(t, first, second)
	})
}

func awaitDisagreement(t *testing.T, firstConfig, secondConfig config) {
	t.Helper()
	first := harness.Serve(t, firstConfig.write(t))
	second := harness.Serve(t, secondConfig.write(t))
	harness.Eventually(t, "either service to warn that they disagree", func() bool {
		return disagreementWarning.MatchString(first.Stderr() + second.Stderr())
	})
}

func TestServicesThatAgreeDoNotWarn(t *testing.T) {
	harness.OnEachStore(t, func(t *testing.T, store string) {
		hook := startWebhook(t)
		firstConfig := config{store: store, server: startSMTPServer(t), models: []string{"news"}, webhook: hook}
		// A model that only one of them has is no disagreement, and nor is a config in another folder.
		secondConfig := firstConfig
		secondConfig.models = []string{"news", "order"}
		first := harness.Serve(t, firstConfig.write(t))
		second := harness.Serve(t, secondConfig.write(t))

		first.Send(harness.Message{Model: "news", To: customer(1)})
		second.Send(harness.Message{Model: "order", To: customer(2)})
		hook.awaitOutcomes(mailpool.StateSent, customer(1), customer(2))
		firstConfig.server.awaitQuiet() // in this time, each has seen the other

		warning := disagreementWarning.FindString(first.Stderr() + second.Stderr())
		if warning != "" {
			t.Errorf("services that agree logged %q", warning)
		}
	})
}
