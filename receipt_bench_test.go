package mailpool_test

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/examples/shop"
	"github.com/mailpool/mailpool/internal/inbox"
)

// BenchmarkReceipt sends the starter's FreeMarker receipt to a server on loopback, whose time is included.
func BenchmarkReceipt(b *testing.B) {
	check := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	dir := b.TempDir()
	check(os.CopyFS(dir, shop.Files))
	sink, err := inbox.Start(inbox.Options{Keep: -1})
	check(err)
	defer sink.Close()
	m, err := mailpool.Open(filepath.Join(dir, "mailpool.xml"),
		mailpool.WithRedirect(sink.Addr()), mailpool.WithLogger(slog.New(slog.DiscardHandler)))
	check(err)
	defer m.Close(b.Context())
	for _, lines := range []int{1, 200} {
		b.Run(fmt.Sprint(lines), func(b *testing.B) {
			item := map[string]any{"name": "Dragon Well, 100 g", "count": 2, "price": 168.5}
			params := map[string]any{
				"name": "Zoë", "order": 1042, "shipped_at": time.Now(), "items": slices.Repeat([]any{item}, lines),
			}
			for b.Loop() {
				id, err := m.SendTemplate(b.Context(), "order", "ada@example.com", params)
				check(err)
				_, err = m.Wait(b.Context(), id)
				check(err)
			}
		})
	}
}
