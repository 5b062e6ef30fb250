package mailpool_test

import (
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/examples/shop"
	"github.com/mailpool/mailpool/internal/access"
	"github.com/mailpool/mailpool/internal/engine"
	"github.com/mailpool/mailpool/internal/engine/content"
	_ "github.com/mailpool/mailpool/queue/sqlite"
)

// BenchmarkRenderingEdits renders the starter's receipt in turns: from its files, and with each of them edited.
func BenchmarkRenderingEdits(b *testing.B) {
	check := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	msg := mailpool.Message{Model: "order"}
	var mailers [2]*mailpool.Mailer
	for i := range mailers {
		dir := b.TempDir()
		check(os.CopyFS(dir, shop.Files))
		m, err := mailpool.Open(
			filepath.Join(dir, "mailpool.xml"),
			mailpool.WithStore("sqlite:mail.db"),
			mailpool.EnqueueOnly(),
			mailpool.WithLogger(slog.New(slog.DiscardHandler)),
		)
		check(err)
		defer m.Close(b.Context())
		mailers[i] = m
		msg.Params, err = content.ReadSample(dir, msg.Model)
		check(err)
	}
	workspace, err := (*engine.Engine)(mailers[1]).Workspace(b.Context(), access.Caller{Rights: access.Edit}, nil)
	check(err)
	changes := content.Changes{}
	for _, item := range workspace.Items() {
		changes[item.Name] = new(item.Text + "\n")
	}
	_, err = workspace.Publish(b.Context(), content.Proposal{Changes: changes})
	check(err)

	var spent [2]time.Duration
	for b.Loop() {
		for i, m := range mailers {
			began := time.Now()
			_, err := m.Render(b.Context(), msg)
			spent[i] += time.Since(began)
			check(err)
		}
	}
	b.ReportMetric(spent[1].Seconds()/spent[0].Seconds(), "edited/files")
}
