package sharing

import (
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/test/internal/harness"
)

func TestACommandLeavesOtherMailForADrain(t *testing.T) {
	harness.OnEachStore(t, func(t *testing.T, store string) {
		production := config{store: store, server: startSMTPServer(t), models: []string{"news"}}
		productionPath := production.write(t)
		test := production
		test.server = startSMTPServer(t)

		sendByCommand(t, productionPath, "news", customer(1), "--enqueue")
		sendByCommand(t, test.write(t), "news", tester)
		sendByCommand(t, productionPath, "news", customer(2), "--enqueue")
		test.sandbox = allowOnlyTesters
		sendByCommand(t, test.write(t), "news", tester)

		test.server.wantDeliveredTo(tester, tester)
		statuses := listByCommand(t, productionPath)
		for _, to := range []string{customer(1), customer(2)} {
			status := statuses[to]
			if status.State != mailpool.StateQueued || status.Attempts != 0 {
				t.Errorf("the mail to %s is %s after %d attempts, want it untouched", to, status.State, status.Attempts)
			}
		}

		harness.Run(t, "send", "--drain", "-c", productionPath)
		production.server.wantDeliveredTo(customer(1), customer(2))
	})
}

func TestACommandSaysThatOtherMailWaitsForAService(t *testing.T) {
	harness.OnEachStore(t, func(t *testing.T, store string) {
		path := config{store: store, server: startSMTPServer(t), models: []string{"news"}}.write(t)
		if sendSaysThatNoServiceRuns(t, path) {
			t.Error("the command asks for a service, though nothing waits")
		}

		sendByCommand(t, path, "news", customer(1), "--enqueue")
		if !sendSaysThatNoServiceRuns(t, path) {
			t.Error("the command does not say that other mail waits")
		}

		service := harness.Serve(t, path)
		service.Send(harness.Message{Model: "news", To: customer(2), SendAt: time.Now().Add(time.Hour)})
		if sendSaysThatNoServiceRuns(t, path) {
			t.Error("the command asks for a service, though one runs")
		}
	})
}

func TestACommandSaysThatEventsWaitForAService(t *testing.T) {
	harness.OnEachStore(t, func(t *testing.T, store string) {
		hook := startWebhook(t)
		path := config{store: store, server: startSMTPServer(t), models: []string{"news"}, webhook: hook}.write(t)
		sendByCommand(t, path, "news", customer(1))
		if !sendSaysThatNoServiceRuns(t, path) {
			t.Error("the command does not say that the webhook's events wait")
		}

		harness.Serve(t, path)
		if sendSaysThatNoServiceRuns(t, path) {
			t.Error("the command asks for a service, though one runs")
		}
	})
}

// sendSaysThatNoServiceRuns sends one mail by command, and reports whether that warned of the lack of a service.
func sendSaysThatNoServiceRuns(t *testing.T, config string) bool {
	t.Helper()
	command := harness.Run(t, "send", "news", "-c", config, "--to", tester)
	return strings.Contains(command.Stderr(), "no service is running")
}

func TestABatchWhoseOutputIsBlockedLetsOtherMailThrough(t *testing.T) {
	harness.OnEachStore(t, func(t *testing.T, store string) {
		server := startSMTPServer(t)
		server.delayEachMessage(10 * time.Millisecond) // so that the batch needs all three connections
		serviceConfig := config{store: store, server: server, serverKeys: "connections: 3", models: []string{"login"}}
		batchConfig := serviceConfig
		batchConfig.models = []string{"news"}
		service := harness.Serve(t, serviceConfig.write(t))

		// The statuses of these rows are several times what a pipe holds.
		recipients := customers(400)
		reader, writer, err := os.Pipe()
		harness.Check(t, err)
		defer reader.Close()
		args := []string{"send", "news", "-c", batchConfig.write(t), "--batch", writeBatch(t, recipients), "--json"}
		cmd := exec.Command(harness.Binary(t), args...)
		cmd.Stdout = writer
		batch := harness.StartCommand(t, cmd)
		writer.Close()
		harness.Eventually(t, "the batch to send", func() bool { return server.Count() > 0 })
		server.awaitQuiet()

		const loginAddress = "ada@example.com"
		began := time.Now()
		service.AwaitSent(service.Send(harness.Message{Model: "login", To: loginAddress}))
		t.Logf("the login code left after %v", time.Since(began))
		if batch.Exited() {
			t.Fatal("the batch was not blocked by its pipe")
		}

		go func() {
			_, _ = io.Copy(io.Discard, reader) // it ends with the batch, or when the reader is closed
		}()
		batch.AwaitSuccess()
		server.wantDeliveredTo(append(recipients, loginAddress)...)
	})
}

func TestACommandLeavesAloneMailThatItKnowsOnlyByItsKey(t *testing.T) {
	harness.OnEachStore(t, func(t *testing.T, store string) {
		production := config{store: store, server: startSMTPServer(t), models: []string{"news"}}
		otherServer, sandboxed := production, production
		otherServer.server = startSMTPServer(t)
		sandboxed.sandbox = redirectToTester
		send := []string{"send", "news", "--to", customer(1), "--key", "order-1", "-c"}
		harness.Run(t, append(send, production.write(t), "--enqueue")...)

		for want, test := range map[string]config{"other servers": otherServer, "different message": sandboxed} {
			command := harness.Start(t, append(send, test.write(t))...)
			status := command.Wait()
			if status == 0 || !strings.Contains(command.Stderr(), want) {
				t.Errorf("it exited with %d, and said: %s", status, command.Stderr())
			}
		}
		harness.Run(t, append(send, production.write(t))...)
		production.server.wantDeliveredTo(customer(1))
		otherServer.server.wantDeliveredTo()
	})
}
