package engine

import (
	"context"
	"encoding/json"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/mailpool/mailpool/internal/engine/spreadsheet"
	"github.com/mailpool/mailpool/internal/store"
)

// Export writes a row of CSV for each message that matches, newest first. If the
// store fails at once, it writes nothing.
func (e *Engine) Export(ctx context.Context, q Query, w io.Writer) (count int, _ error) {
	sheet := spreadsheet.NewWriter(w)
	sheet.Row(spreadsheet.BOM+"id", "model", "state", "reason", "recipients", "not_reached", "subject", "tags", "key",
		"metadata", "queued_at", "finished_at", "attempts", "server", "error", "maybe_duplicate", "retry_of",
		"retried_as", "message_id")
	for {
		page, next, err := e.List(ctx, q, 500)
		if err != nil {
			return count, err
		}
		for _, s := range page {
			var all, missed []string
			for _, r := range s.Recipients {
				all = append(all, r.Address)
				if store.Missed(r) {
					missed = append(missed, r.Address)
				}
			}
			var metadata []byte
			if len(s.Metadata) > 0 {
				metadata, _ = json.Marshal(s.Metadata) // strings cannot fail
			}
			sheet.Row(s.ID, s.Model, string(s.State), string(s.Reason), strings.Join(all, ", "),
				strings.Join(missed, ", "), s.Subject, strings.Join(s.Tags, ", "), s.Key, string(metadata),
				timestamp(s.QueuedAt), timestamp(s.FinishedAt), strconv.Itoa(s.Attempts),
				s.Server, s.Error, strconv.FormatBool(s.MaybeDuplicate), s.RetryOf, s.RetriedAs, s.MessageID)
		}
		count += len(page)
		q.Cursor = next
		if err := sheet.Flush(); err != nil || next == "" {
			return count, err
		}
	}
}

func timestamp(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}
