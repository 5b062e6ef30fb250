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
func (e *Engine) Export(ctx context.Context, query Query, w io.Writer) (count int, _ error) {
	sheet := spreadsheet.NewWriter(w)
	sheet.Row(spreadsheet.BOM+"id", "model", "state", "reason", "recipients", "not_reached", "subject", "tags", "key",
		"metadata", "queued_at", "finished_at", "attempts", "server", "error", "maybe_duplicate", "retry_of",
		"retried_as", "message_id")
	for {
		page, next, err := e.List(ctx, query, 500)
		if err != nil {
			return count, err
		}
		for _, status := range page {
			var all, missed []string
			for _, recipient := range status.Recipients {
				all = append(all, recipient.Address)
				if store.Missed(recipient) {
					missed = append(missed, recipient.Address)
				}
			}
			var metadata []byte
			if len(status.Metadata) > 0 {
				metadata, _ = json.Marshal(status.Metadata) // strings cannot fail
			}
			sheet.Row(
				status.ID,
				status.Model,
				string(status.State),
				string(status.Reason),
				strings.Join(all, ", "),
				strings.Join(missed, ", "),
				status.Subject,
				strings.Join(status.Tags, ", "),
				status.Key,
				string(metadata),
				timestamp(status.QueuedAt),
				timestamp(status.FinishedAt),
				strconv.Itoa(status.Attempts),
				status.Server,
				status.Error,
				strconv.FormatBool(status.MaybeDuplicate),
				status.RetryOf,
				status.RetriedAs,
				status.MessageID,
			)
		}
		count += len(page)
		query.Cursor = next
		err = sheet.Flush()
		if err != nil || next == "" {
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
