package feedback_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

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
