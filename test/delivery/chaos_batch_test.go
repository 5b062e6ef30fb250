package delivery_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/inbox"
)

func buildCommand(tb testing.TB) (binary string) {
	binary = filepath.Join(tb.TempDir(), "mailpool.exe") // a name that every system will run
	if output, err := exec.Command("go", "build", "-ldflags=-s", "-o", binary, "../../cmd/mailpool").
		CombinedOutput(); err != nil {
		tb.Fatalf("building mailpool: %v\n%s", err, output)
	}
	return binary
}

// killedBatch is "mailpool send --batch", killed and run again until it is complete.
type killedBatch struct {
	binary, dir, store string
	rows, kills        int

	addresses []string
	statuses  []mailpool.Status // as the runs printed them, and as the store has them
}

func killedBatches(tb testing.TB, binary string, rows, kills int) (batches []killedBatch) {
	for _, store := range []string{"memory", newStore(tb)} {
		batches = append(
			batches,
			killedBatch{binary: binary, dir: tb.TempDir(), store: store, rows: rows, kills: kills},
		)
	}
	return batches
}

// run numbers its mails from first.
func (b *killedBatch) run(tb testing.TB, c *chaos, in *inbox.Inbox, first int) {
	var rows []byte
	for n := first; n < first+b.rows; n++ {
		b.addresses = append(b.addresses, fmt.Sprintf("%d.0@example.com", n))
		rows = fmt.Appendf(rows, `{"to": "%d.0@example.com", "subject": "mail %[1]d"}`+"\n", n)
	}
	config := filepath.Join(b.dir, "mailpool.yaml")
	must(0, os.WriteFile(filepath.Join(b.dir, "rows.jsonl"), rows, 0o600))
	must(0, os.WriteFile(config, fmt.Appendf(nil, `
store: %q
servers: [{name: main, host: 127.0.0.1, port: %d, security: none, timeout: 100ms, pipelining: %t, window: %d}]
models: [{name: mail, from: shop@example.com, subject: Hi, content: Hello, in_doubt: %s,
      retry: {attempts: 100, backoff: 1ms, max_backoff: 10ms}}]
`, b.store, in.Port(), c.server.Pipelining == nil, max(1, c.server.Window), c.inDoubt), 0o600))

	for runs, outcomes := 0, b.rows/(2*b.kills); ; runs++ {
		if runs == b.kills {
			outcomes = -1
		}
		if complete, log := b.send(outcomes); complete {
			break
		} else if runs == b.kills+20 {
			tb.Errorf("the batch never completes:\n%s", log)
			return
		}
	}
	if b.store != "memory" {
		m := must(mailpool.Open(config, mailpool.EnqueueOnly()))
		defer m.Close(tb.Context())
		for page, more := (mailpool.Page{}), true; more; more = page.Next != "" {
			page = must(m.List(tb.Context(), mailpool.Query{Cursor: page.Next}))
			b.statuses = append(b.statuses, page.Messages...)
		}
	}
}

// send kills its run after so many outcomes, unless that is negative.
func (b *killedBatch) send(outcomes int) (complete bool, log string) {
	var stderr bytes.Buffer
	// A kill may come just after the batch has finished, and a plain run would then be refused.
	cmd := exec.Command(b.binary, "send", "mail", "--batch", "rows.jsonl", "--json", "--changed", "skip")
	cmd.Dir, cmd.Stderr = b.dir, &stderr
	lines := bufio.NewScanner(must(cmd.StdoutPipe()))
	must(0, cmd.Start())
	for lines.Scan() {
		var status mailpool.Status
		must(0, json.Unmarshal(lines.Bytes(), &status))
		b.statuses = append(b.statuses, status)
		outcomes--
		if outcomes == 0 {
			_ = cmd.Process.Kill() // it may have ended by itself
		}
	}
	return cmd.Wait() == nil, stderr.String()
}
