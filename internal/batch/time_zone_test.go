package batch

import (
	"testing"

	"github.com/mailpool/mailpool"
)

func TestARowsTimeZone(t *testing.T) {
	s := &Source{Common: mailpool.Message{TimeZone: "UTC"}}
	table, err := s.newTable([]string{"to", "Time Zone"})
	if err != nil {
		t.Fatal(err)
	}
	for cell, want := range map[string]string{"Asia/Tokyo": "Asia/Tokyo", "": "UTC"} {
		m, err := table.message([]string{"ada@example.com", cell})
		s.applyCommon(&m)
		if err != nil || m.TimeZone != want {
			t.Errorf("%q: got %q, %v", cell, m.TimeZone, err)
		}
	}
}

func TestATimeZoneIsInTheDigestOnlyWhenSet(t *testing.T) {
	m := mailpool.Message{Model: "m"}
	without := contentDigest(&m)
	if without != digestOf([]byte("m\x00\x00\x00\x00\x00\x00false\x00")) {
		t.Error("the digest is not the one that journals hold")
	}
	m.TimeZone = "UTC"
	if contentDigest(&m) == without {
		t.Error("the digest leaves the zone out")
	}
}
