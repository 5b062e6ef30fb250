package sharing

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/test/internal/harness"
)

// sendByCommand runs "mailpool send", which must succeed, and returns the status that it prints.
func sendByCommand(tb testing.TB, config, model, to string, flags ...string) mailpool.Status {
	tb.Helper()
	args := append([]string{"send", model, "-c", config, "--to", to, "--json"}, flags...)
	command := harness.Run(tb, args...)
	statuses := printedStatuses(tb, command)
	if len(statuses) != 1 {
		tb.Fatalf("%s printed %q, want one status", command, command.Stdout())
	}
	return statuses[0]
}

// listByCommand returns the status of every message in the store, by its first recipient.
// Unlike a program, it leaves no process behind that could prune.
func listByCommand(tb testing.TB, config string) map[string]mailpool.Status {
	tb.Helper()
	command := harness.Run(tb, "queue", "list", "-c", config, "--json", "--limit", "0")
	return byRecipient(printedStatuses(tb, command))
}

// printedStatuses reads the output of a command that has --json.
func printedStatuses(tb testing.TB, command *harness.Process) (statuses []mailpool.Status) {
	tb.Helper()
	for line := range strings.Lines(command.Stdout()) {
		if !strings.HasSuffix(line, "\n") { // a kill has cut it short
			break
		}
		var status mailpool.Status
		harness.Check(tb, json.Unmarshal([]byte(line), &status))
		statuses = append(statuses, status)
	}
	return statuses
}

func byRecipient(statuses []mailpool.Status) map[string]mailpool.Status {
	result := map[string]mailpool.Status{}
	for _, status := range statuses {
		result[status.Recipients[0].Address] = status
	}
	return result
}

// program is a Go program's Mailer, which runs within the test's own process.
type program struct {
	*mailpool.Mailer
	tb testing.TB
}

// startProgram opens a Mailer. Without options, that is a service.
func startProgram(tb testing.TB, config string, options ...mailpool.Option) *program {
	tb.Helper()
	logger := slog.New(slog.NewTextHandler(tb.Output(), &slog.HandlerOptions{Level: slog.LevelError}))
	mailer, err := mailpool.Open(config, append(options, mailpool.WithLogger(logger))...)
	harness.Check(tb, err)
	p := &program{Mailer: mailer, tb: tb}
	tb.Cleanup(p.stop)
	return p
}

// startOperator opens a Mailer that can queue, read and steer mail, but delivers none.
func startOperator(tb testing.TB, config string) *program {
	tb.Helper()
	return startProgram(tb, config, mailpool.EnqueueOnly())
}

func (p *program) stop() {
	ctx, cancel := context.WithTimeout(context.Background(), harness.Timeout)
	defer cancel()
	err := p.Close(ctx)
	if err != nil {
		p.tb.Errorf("closing a mailer: %v", err)
	}
}

// enqueue queues a mail for each recipient.
func (p *program) enqueue(model string, recipients ...string) (ids []string) {
	p.tb.Helper()
	for _, to := range recipients {
		id, err := p.SendFixed(p.tb.Context(), model, to)
		harness.Check(p.tb, err)
		ids = append(ids, id)
	}
	return ids
}

// has reports whether the store still has a message.
func (p *program) has(id string) bool {
	p.tb.Helper()
	_, err := p.Status(p.tb.Context(), id)
	if errors.Is(err, mailpool.ErrNotFound) {
		return false
	}
	harness.Check(p.tb, err)
	return true
}

// list returns the messages in a state, or all of them if the state is empty.
func (p *program) list(state mailpool.State) (statuses []mailpool.Status) {
	p.tb.Helper()
	query := mailpool.Query{State: state, Limit: 1000}
	for {
		page, err := p.List(p.tb.Context(), query)
		harness.Check(p.tb, err)
		statuses = append(statuses, page.Messages...)
		if page.Next == "" {
			return statuses
		}
		query.Cursor = page.Next
	}
}

// awaitEndOfRetention returns once the short retention of a finished message has passed,
// with two seconds more in which a process may prune it.
func awaitEndOfRetention(finishedAt time.Time) {
	time.Sleep(time.Until(finishedAt.Add(shortRetention + 2*time.Second)))
}
