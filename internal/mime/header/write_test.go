package header

import (
	"strings"
	"testing"
)

func TestCheckCustomRefuses(t *testing.T) {
	for _, c := range []struct{ name, value, want string }{
		{"", "a", "not a header name"},
		{"X A", "a", "not a header name"},
		{"X-A:", "a", "not a header name"},
		{"X-A\r\nBcc", "a", "not a header name"},
		{"bcc", "a@example.com", "mailpool itself"},
		{"MESSAGE-ID", "<a@example.com>", "mailpool itself"},
		{"content-type", "text/plain", "mailpool itself"},
		{"X-A", "a\nb", "line break"},
		{"X-A", "a\rb", "line break"},
		{"X-A", "a\x00", "not UTF-8 text"},
		{"X-A", strings.Repeat("a", 994), "998"},
		{"Sender", "nobody", "no @"},
	} {
		if err := CheckCustom(c.name, c.value); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("CheckCustom(%q, %.20q) = %v, want %q", c.name, c.value, err, c.want)
		}
	}
	if err := CheckCustom("X-A", strings.Repeat("a", 993)); err != nil {
		t.Errorf("the longest line: %v", err)
	}
}
