package feedback_test

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mailpool/mailpool"
)

func TestAnyNumberOfRefusedEventsHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	const refused = 1200 // more than are set aside one by one
	var mended atomic.Bool
	e := listen(t, func(_ *http.Request, e mailpool.Event) int {
		if e.Type == "message.cancelled" && !mended.Load() {
			return http.StatusBadRequest
		}
		return http.StatusNoContent
	})
	s := start(t, "memory", "webhooks:\n"+e.as("a", ""))
	s.do(200, admin, "POST /v1/suppressions", `{"address": "`+bob+`"}`)
	for range refused {
		s.mail("order", bob)
	}
	s.mail("code", ada)
	s.until("the other event", func() bool { return slices.Contains(e.types(), "message.sent") })
	s.until("those that are owed", func() bool { return s.webhook(0).Backlog == refused })
	mended.Store(true)
	s.hears(e, refused+1)
	s.until("an empty backlog", func() bool { return s.webhook(0).Backlog == 0 })
}

func TestACursorFromBeforeARestoreIsRefused(t *testing.T) {
	t.Parallel()
	store := newSQLite(t)
	path := strings.TrimPrefix(store, "sqlite:")
	// run sends some mail, and returns the cursor that follows it.
	run := func(mails int) string {
		s := start(t, store, "")
		for range mails {
			s.mail("code", ada)
		}
		_, next, err := s.Events(t.Context(), "")
		must(0, err)
		must(0, s.Close(t.Context()))
		return next
	}
	beforeBackup := run(1)
	backup := must(os.ReadFile(path))
	afterBackup := run(2)
	must(0, os.WriteFile(path, backup, 0o600))
	run(3)
	s := start(t, store, "")
	s.do(410, admin, "GET /v1/events?cursor="+afterBackup, "")
	s.do(200, admin, "GET /v1/events?cursor="+beforeBackup, "")
}

func TestABounceOfManyRecipientsCountsEachOnce(t *testing.T) {
	t.Parallel()
	const recipients = 500
	store := newSQLite(t)
	s := start(t, store, "")
	var to, fields []string
	for i := range recipients {
		to = append(to, fmt.Sprintf("user%d@example.com", i))
		fields = append(fields, failed(to[i]))
	}
	sent := s.mail("code", to...)
	s.report(recipients, dsn(about(sent), strings.Join(fields, "|")))
	feedback := must(s.Status(t.Context(), sent.ID)).Feedback
	if len(feedback) != recipients {
		t.Errorf("%d have feedback", len(feedback))
	}
	s.report(0, dsn(about(sent), strings.Join(fields, "|")))
}
