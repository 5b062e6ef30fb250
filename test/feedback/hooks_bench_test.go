package feedback_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/testenv/pgtest"
)

// BenchmarkHook times one of SendGrid's requests, all of whose events are new.
func BenchmarkHook(b *testing.B) {
	stores := []struct {
		name    string
		address func(testing.TB) string
	}{{"sqlite", newSQLite}, {"postgres", pgtest.URL}}
	for _, store := range stores {
		b.Run(store.name, func(b *testing.B) {
			for _, shape := range []string{"one-message", "one-address"} {
				for _, what := range []string{arrived, noSuchUser} {
					for _, size := range []int{100, 1000} {
						b.Run(fmt.Sprintf("%s/%s/%d", shape, what, size), func(b *testing.B) {
							benchmarkHook(b, startHosted(b, store.address(b), sendGrid), shape, what, size)
						})
					}
				}
			}
		})
	}
}

func benchmarkHook(b *testing.B, h *hosted, shape, what string, size int) {
	messages := make([]mailpool.Message, 1)
	if shape == "one-address" {
		messages = make([]mailpool.Message, size)
	}
	for i := range size {
		msg := &messages[i%len(messages)]
		msg.Model = "code"
		msg.To = append(msg.To, fmt.Sprintf("user%d@example.com", len(msg.To)))
	}
	var lastID string
	for b.Loop() {
		b.StopTimer()
		var ids []string
		var events []object
		for _, msg := range messages {
			lastID = must(h.Send(b.Context(), msg))
			ids = append(ids, lastID)
			for _, addr := range msg.To {
				events = append(events, h.event(what, lastID, addr))
			}
		}
		for _, id := range ids {
			must(h.Wait(b.Context(), id))
		}
		request := h.sign(time.Now(), events...)
		b.StartTimer()
		h.post(200, request)
	}
	status := must(h.Status(b.Context(), lastID))
	if len(status.Feedback) == 0 && status.Recipients[0].DeliveredAt.IsZero() {
		b.Error("the events did not count")
	}
}
