package mailpool_test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/inbox"
)

func TestAMessagesTimeZone(t *testing.T) {
	s := newSite(t, inbox.Options{}, "\n  - {name: due, from: shop@example.com, subject: Due, template: due.ftl}")
	s.write("due.ftl", `${at?string("HH:mm")}`)
	s.open()
	var msg mailpool.Message
	err := json.Unmarshal([]byte(`{"model": "due", "to": "ada@example.com", "key": "k", "time_zone": "Asia/Tokyo",
		"params": {"at": "2027-01-15T09:30:00Z"}}`), &msg)
	if err != nil {
		t.Fatal(err)
	}
	if got := s.deliver(msg).HTML; !strings.Contains(got, "18:30") {
		t.Errorf("got %q", got)
	}
	msg.TimeZone = "UTC"
	_, err = s.Send(s.ctx, msg)
	if !errors.Is(err, mailpool.ErrKeyConflict) {
		t.Errorf("the same key in another zone: %v", err)
	}
	for _, bad := range []mailpool.Message{
		{TimeZone: "Mars", Content: "Hello", Subject: "Hello"},
		{TimeZone: "UTC", Raw: []byte("Subject: Ready\r\n\r\nMade\r\n")},
	} {
		bad.Model, bad.To = "due", msg.To
		_, err = s.Send(s.ctx, bad)
		if !errors.Is(err, mailpool.ErrInvalidMessage) {
			t.Errorf("%s: got %v", bad.TimeZone, err)
		}
	}
}
