package sqlstore

import (
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

// A field that delivery changes, and that a step lacks, would be lost in a crash.
func TestAStepHasEveryFieldThatDeliveryChanges(t *testing.T) {
	notInAStep := []string{
		// These are fixed as the message is queued.
		"ID", "Model", "Archives", "Key", "Tags", "Metadata", "RetryOf", "MessageID", "Subject", "QueuedAt",
		"SendAt", "To", "Cc", "ExpiresAt", "Fingerprint", "Retention", "Origin", "Mail",
		"Keep", "Kept", "ReplacedBy", "ResendOf",
		// These change only once it is final.
		"Dismissed", "Erased", "RetriedAs", "FinishedAt", "Feedback",
		// These are columns.
		"State", "Revision",
	}
	for _, field := range reflect.VisibleFields(reflect.TypeFor[store.Entry]()) {
		_, inStep := reflect.TypeFor[step]().FieldByName(field.Name)
		if !field.Anonymous && inStep == slices.Contains(notInAStep, field.Name) {
			t.Errorf("%s must be either in a step or in this test's list", field.Name)
		}
	}
}

func TestAStepDoesNotGrowWithTheRecipients(t *testing.T) {
	var s Store
	entry := &store.Entry{Status: queue.Status{ID: "id", State: queue.Sending}}
	for i := range 1000 {
		entry.Recipients = append(entry.Recipients, queue.Recipient{Address: fmt.Sprint(i, "@example.com")})
	}
	for i := range entry.Recipients {
		entry.Recipients[i].State = queue.Sending
		changes, err := s.EncodeChanges([]*store.Entry{entry})
		if err != nil {
			t.Fatal(err)
		}
		if i > 0 && len(changes[0].JSON) > 400 {
			t.Fatalf("step %d has %d bytes", i, len(changes[0].JSON))
		}
		changes[0].Won = true
		s.Committed(changes)
		entry.Recipients[i].State = queue.Sent
	}
}
