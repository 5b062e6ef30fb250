//go:build unix

package sharing

import (
	"context"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/test/internal/harness"
)

func TestAServiceGoesOnBesideASuspendedBatch(t *testing.T) {
	harness.OnEachStore(t, func(t *testing.T, store string) {
		server := startSMTPServer(t)
		hook := startWebhook(t)
		path := config{store: store, server: server, models: []string{"news", "order"}, webhook: hook}.write(t)

		// The batch starts first, and both the server and the webhook keep it waiting.
		// So it is suspended while it holds whatever a command can.
		recipients := customers(30)
		server.holdAfter(5)
		releaseWebhook := hook.hold()
		batch := harness.Start(t, "send", "news", "-c", path, "--batch", writeBatch(t, recipients))
		server.awaitHeld(1)
		server.awaitQuiet()
		batch.Suspend(syscall.SIGTSTP)
		server.release()
		releaseWebhook()
		service := harness.Serve(t, path)

		service.Send(harness.Message{Model: "order", To: tester})
		hook.awaitOutcomes(mailpool.StateSent, tester)
		// The service also takes over the batch's rows, even those that were on the wire.
		hook.awaitOutcomes(mailpool.StateSent, recipients...)

		batch.Resume()
		batch.AwaitSuccess()
		statuses := listByCommand(t, path)
		for to, copies := range server.copies() {
			if len(copies) > 1 && !statuses[to].MaybeDuplicate {
				t.Errorf("%s got %d copies, and the mail is not marked maybe_duplicate", to, len(copies))
			}
		}
	})
}

func TestABatchThatSleepsThroughItsRetentionReportsItsRowsAsUnknown(t *testing.T) {
	harness.OnEachStore(t, func(t *testing.T, store string) {
		server := startSMTPServer(t)
		path := config{store: store, server: server, models: []string{"news"}, retention: shortRetention}.write(t)
		recipients := customers(10)
		send := []string{"send", "news", "-c", path, "--json", "--batch", writeBatch(t, recipients)}
		server.holdAfter(0)
		batch := harness.Start(t, send...)
		server.awaitHeld(1)
		server.awaitQuiet()
		batch.Suspend(syscall.SIGTSTP)
		server.release()
		harness.Serve(t, path)
		harness.Eventually(t, "the rows to be sent and pruned", func() bool { return len(listByCommand(t, path)) == 0 })
		arrived := server.Count()

		batch.Resume()
		exitStatus := batch.Wait()
		if exitStatus != 1 {
			t.Errorf("the batch exited with %d", exitStatus)
		}
		printed := byRecipient(printedStatuses(t, batch))
		for _, to := range recipients {
			if printed[to].State != mailpool.StateUnknown {
				t.Errorf("the row for %s is reported as %q", to, printed[to].State)
			}
		}
		harness.Start(t, send...).Wait()
		if server.Count() != arrived {
			t.Errorf("%d rows were sent again", server.Count()-arrived)
		}
	})
}

func TestCtrlZNeverStopsAServiceInsideAWrite(t *testing.T) {
	t.Parallel()
	server := startSMTPServer(t)
	models := []string{"order", "news, queue: 0"}
	path := config{store: harness.NewSQLite(t), server: server, models: models}.write(t)
	service := harness.Serve(t, path)

	// These callers keep the service writing. They end when it is killed.
	var callers sync.WaitGroup
	defer callers.Wait()
	defer service.Kill()
	for n := range 4 {
		callers.Go(func() {
			for {
				_, err := service.Post(harness.Message{Model: "news", To: customer(n)})
				if err != nil {
					return
				}
			}
		})
	}
	wantWritesToPassWhileSuspended(t, service.Process, server, path)
}

func TestCtrlZNeverStopsABatchInsideAWrite(t *testing.T) {
	t.Parallel()
	server := startSMTPServer(t)
	// The small queue has the batch store rows for as long as it sends. The file is far longer than the test.
	models := []string{"order", "news, queue: 100"}
	path := config{store: harness.NewSQLite(t), server: server, models: models}.write(t)
	batch := harness.Start(t, "send", "news", "-c", path, "--batch", writeBatch(t, customers(50_000)))
	wantWritesToPassWhileSuspended(t, batch, server, path)
}

// wantWritesToPassWhileSuspended presses Ctrl-Z on a busy process many times, and each time writes to its store.
func wantWritesToPassWhileSuspended(t *testing.T, busy *harness.Process, server *smtpServer, config string) {
	t.Helper()
	operator := startOperator(t, config)
	for round := range 30 {
		arrived := server.Count()
		harness.Eventually(t, "mail to flow", func() bool { return server.Count() > arrived })
		busy.Suspend(syscall.SIGTSTP)
		if busy.Exited() {
			t.Fatalf("%s has ended", busy)
		}

		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
		_, err := operator.Send(ctx, mailpool.Message{Model: "order", To: []string{tester}})
		cancel()
		busy.Resume()
		if err != nil {
			t.Fatalf("after Ctrl-Z number %d, another process cannot write: %v", round+1, err)
		}
	}
}
