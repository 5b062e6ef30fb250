package crash

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/mailpool/mailpool/test/internal/harness"
)

// The benchmarks here run a command from its start to its exit, and report its processor time too.

// timeCommand runs the benchmark's loop. Each turn has a new command, which must succeed.
func timeCommand(b *testing.B, next func() *exec.Cmd) {
	harness.Binary(b)
	var cpu time.Duration
	for b.Loop() {
		b.StopTimer()
		cmd := next()
		var stderr strings.Builder
		cmd.Stderr = &stderr
		b.StartTimer()
		if err := cmd.Run(); err != nil {
			b.Fatalf("%v: %s", err, &stderr)
		}
		cpu += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	}
	b.ReportMetric(cpu.Seconds()*1000/float64(b.N), "cpu-ms")
}

func timeArgs(b *testing.B, args ...string) {
	timeCommand(b, func() *exec.Cmd { return exec.Command(harness.Binary(b), args...) })
}

// writeAddresses returns a CSV file of addresses in no order. The format has a %d.
func writeAddresses(b *testing.B, format string, rows int) (path string) {
	text := []byte("to\n")
	for n := range rows {
		text = fmt.Appendf(text, format+"\n", n*7919%rows)
	}
	path = filepath.Join(b.TempDir(), "addresses.csv")
	check(os.WriteFile(path, text, 0o600))
	return path
}

func BenchmarkOneMail(b *testing.B) {
	sink := startSink(b)
	sendBothWays := func(b *testing.B, config string) {
		b.Run("send", func(b *testing.B) { timeArgs(b, "send", "news", "--to", address(0), "-c", config) })
		b.Run("sendmail", func(b *testing.B) {
			timeCommand(b, func() *exec.Cmd {
				cmd := exec.Command(harness.Binary(b), "sendmail", address(0))
				cmd.Env = append(os.Environ(), "MAILPOOL_CONFIG="+config)
				cmd.Stdin = strings.NewReader("From: shop@example.com\nSubject: News\n\nHello\n")
				return cmd
			})
		})
	}
	b.Run("memory", func(b *testing.B) { sendBothWays(b, writeConfig(b, "memory", sink, "news")) })
	b.Run("sqlite", func(b *testing.B) { sendBothWays(b, writeConfig(b, harness.NewSQLite(b), sink, "news")) })
	b.Run("sqlite-50MB", func(b *testing.B) { // a file of this size is still checked for damage at each start
		config := writeConfig(b, harness.NewSQLite(b), sink, "news, suppress: true")
		long := strings.Repeat("x", 50) + "%d@example.org"
		harness.Run(b, "suppress", "import", writeAddresses(b, long, 250_000), "-c", config)
		sendBothWays(b, config)
	})
}

func BenchmarkSuppressions(b *testing.B) {
	sink := startSink(b)
	for _, kind := range []string{"sqlite", "postgres"} {
		for _, rows := range []int{10_000, 100_000, 1_000_000} {
			b.Run(fmt.Sprint(kind, "/", rows), func(b *testing.B) {
				file := writeAddresses(b, "user%d@example.org", rows)
				var config string
				newStore := harness.DurableStores[kind]
				b.Run("import", func(each *testing.B) {
					timeCommand(each, func() *exec.Cmd {
						config = writeConfig(b, newStore(b), sink, "news, suppress: true") // kept for the export
						return exec.Command(harness.Binary(b), "suppress", "import", file, "-c", config)
					})
				})
				b.Run("export", func(b *testing.B) {
					if config == "" {
						b.Skip("it reads what the import has stored")
					}
					timeArgs(b, "suppress", "export", "-c", config)
				})
			})
		}
	}
}

// BenchmarkWorkbook sends the same rows from a workbook and from a CSV file.
func BenchmarkWorkbook(b *testing.B) {
	config := writeConfig(b, "memory", startSink(b), "news")
	for _, rows := range []int{1000, 100_000} {
		b.Run(fmt.Sprint(rows), func(b *testing.B) {
			base := filepath.Join(b.TempDir(), "rows.")
			writeCustomers(base+"csv", base+"xlsx", rows)
			for _, format := range []string{"csv", "xlsx"} {
				b.Run(format, func(b *testing.B) {
					timeArgs(b, "send", "news", "--batch", base+format, "--again", "-c", config)
				})
			}
		})
	}
}

func writeCustomers(csvPath, workbookPath string, rows int) {
	book := excelize.NewFile()
	defer book.Close()
	text := []byte("to,name,order,total\n")
	check(book.SetSheetRow("Sheet1", "A1", &[]any{"to", "name", "order", "total"}))
	for n := range rows {
		cells := []any{address(n), fmt.Sprint("Customer ", n), 1000 + n, float64(n%9000) / 4}
		text = fmt.Appendf(text, "%v,%v,%v,%v\n", cells...)
		check(book.SetSheetRow("Sheet1", fmt.Sprint("A", n+2), &cells))
	}
	check(os.WriteFile(csvPath, text, 0o600))
	check(book.SaveAs(workbookPath))
}

// BenchmarkListMail sends a list's mail on SQLite: signed, checked against suppressions, and told to a webhook.
func BenchmarkListMail(b *testing.B) {
	for _, mails := range []int{200, 2000} {
		b.Run(fmt.Sprint(mails), func(b *testing.B) {
			key := filepath.Join(b.TempDir(), "key.pem")
			harness.Run(b, "dkim", "example.com", "--key-file", key)
			model := fmt.Sprintf("news, list: news, dkim: {domain: example.com, selector: mail, key_file: %q}", key)
			config := writeConfig(b, harness.NewSQLite(b), startSink(b), model)
			addToConfig(config, "unsubscribe: {url: https://mail.example.com, secret: "+strings.Repeat("s", 32)+"}\n")
			var heard atomic.Int64
			addWebhook(b, config, func(string) { heard.Add(1) })
			harness.Run(b, "suppress", "import", writeAddresses(b, "user%d@example.org", 10_000), "-c", config)
			batch := writeAddresses(b, "user%d@example.com", mails)
			timeArgs(b, "send", "news", "--batch", batch, "--again", "--drain", "-c", config)
			if heard.Load() < int64(mails*b.N) {
				b.Fatalf("the webhook heard of %d", heard.Load())
			}
		})
	}
}
