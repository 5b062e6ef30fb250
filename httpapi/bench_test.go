package httpapi

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/mailpool/mailpool"
)

// BenchmarkRefusal shows what it costs to turn a request away. Each one copies
// the config, for its tokens.
func BenchmarkRefusal(b *testing.B) {
	for _, models := range []int{1, 100} {
		h := handlerWithFullQueue(b, models)
		for _, refusal := range []struct {
			token  string
			status int
		}{{"guess", http.StatusUnauthorized}, {senderToken, http.StatusTooManyRequests}} {
			b.Run(fmt.Sprintf("models=%d/status=%d", models, refusal.status), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					status := postScheduled(h, refusal.token)
					if status != refusal.status {
						b.Fatalf("status %d, want %d", status, refusal.status)
					}
				}
			})
		}
	}
}

func handlerWithFullQueue(tb testing.TB, models int) *Handler {
	tb.Helper()
	cfg := mailpool.Config{
		Servers: []mailpool.ServerConfig{{Name: "main", Host: "127.0.0.1"}},
		HTTP:    mailpool.HTTPConfig{Tokens: []mailpool.TokenConfig{{Name: "app", Token: senderToken}}},
	}
	for i := range models {
		cfg.Models = append(cfg.Models, mailpool.ModelConfig{
			Name: fmt.Sprint("m", i), From: "Shop <shop@example.com>", Subject: "Hi", Content: "Hello", Queue: new(1),
		})
	}
	m := must(mailpool.New(cfg, mailpool.WithLogger(slog.New(slog.DiscardHandler))))
	tb.Cleanup(func() { _ = m.Close(tb.Context()) }) // the context has ended, so this does not wait for 2099
	h := must(New(m))
	tb.Cleanup(h.Drain)
	status := postScheduled(h, senderToken)
	if status != http.StatusAccepted {
		tb.Fatalf("filling the queue: status %d", status)
	}
	return h
}

func postScheduled(h *Handler, token string) (status int) {
	body := strings.NewReader(`{"model": "m0", "to": "ada@example.com", ` + later + "}")
	r, w := httptest.NewRequestWithContext(context.Background(), http.MethodPost, "/v1/messages",
		body), httptest.NewRecorder()
	r.Header.Set("Authorization", "Bearer "+token)
	h.ServeHTTP(w, r)
	return w.Code
}
