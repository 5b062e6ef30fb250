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
	output, err := exec.Command("go", "build", "-ldflags=-s", "-o", binary, "../../cmd/mailpool").CombinedOutput()
	if err != nil {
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
		batch := killedBatch{binary: binary, dir: tb.TempDir(), store: store, rows: rows, kills: kills}
		batches = append(batches, batch)
	}
	return batches
}

// run sends the batch to the inbox, and collects its statuses. The mails are numbered upwards from first.
func (b *killedBatch) run(tb testing.TB, c *chaos, in *inbox.Inbox, first int) {
	var rows []byte
	for n := first; n < first+b.rows; n++ {
		b.addresses = append(b.addresses, fmt.Sprintf("%d.0@example.com", n))
		rows = fmt.Appendf(rows, `{"to": "%d.0@example.com", "subject": "mail %[1]d"}`+"\n", n)
	}
	config := filepath.Join(b.dir, "mailpool.yaml")
	check(os.WriteFile(filepath.Join(b.dir, "rows.jsonl"), rows, 0o600))
	text := fmt.Appendf(nil, `
store: %q
servers: [{name: main, host: 127.0.0.1, port: %d, security: none, timeout: 100ms, pipelining: %t, window: %d}]
models: [{name: mail, from: shop@example.com, subject: Hi, content: Hello, in_doubt: %s,
      retry: {attempts: 100, backoff: 1ms, max_backoff: 10ms}}]
`, b.store, in.Port(), c.server.Pipelining == nil, max(1, c.server.Window), c.inDoubt)
	check(os.WriteFile(config, text, 0o600))

	killAfter := b.rows / (2 * b.kills)
	for runs := 0; ; runs++ {
		if runs == b.kills {
			killAfter = -1
		}
		complete, log := b.send(killAfter)
		if complete {
			break
		}
		if runs == b.kills+20 {
			tb.Errorf("the batch never completes:\n%s", log)
			return
		}
	}
	if b.store != "memory" {
		m := must(mailpool.Open(config, mailpool.EnqueueOnly()))
		defer m.Close(tb.Context())
		var query mailpool.Query
		for {
			page := must(m.List(tb.Context(), query))
			b.statuses = append(b.statuses, page.Messages...)
			if page.Next == "" {
				break
			}
			query.Cursor = page.Next
		}
	}
}

// send runs the command once, and kills it when it has printed so many outcomes, unless that number is negative.
func (b *killedBatch) send(outcomes int) (complete bool, log string) {
	var stderr bytes.Buffer
	// A kill may come just after the batch has finished, and a plain run would then be refused.
	cmd := exec.Command(b.binary, "send", "mail", "--batch", "rows.jsonl", "--json", "--changed", "skip")
	cmd.Dir, cmd.Stderr = b.dir, &stderr
	lines := bufio.NewScanner(must(cmd.StdoutPipe()))
	check(cmd.Start())
	for lines.Scan() {
		var status mailpool.Status
		check(json.Unmarshal(lines.Bytes(), &status))
		b.statuses = append(b.statuses, status)
		outcomes--
		if outcomes == 0 {
			_ = cmd.Process.Kill() // it may have ended by itself
		}
	}
	return cmd.Wait() == nil, stderr.String()
}
