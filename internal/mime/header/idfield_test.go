package header

import (
	"strings"
	"testing"
)

func TestAnIDIsMergedWithAMailsOwnJSON(t *testing.T) {
	field := IDField{Name: "X-API", Within: "args", Key: "id"}
	const alone = `{"args":{"id":"ours"}}`
	many := strings.Repeat(`"abcdef",`, 300)
	for _, c := range []struct {
		own  []string
		want string
	}{
		{nil, alone},
		{[]string{`{"args": {"id": "planted"`}, alone},
		{[]string{`{"args": "text"}`, `null`, `[1]`}, alone},
		{[]string{`{"args": {"ID": "planted", "\u0069d": "planted"}}`}, alone},
		{[]string{`{"args": {"n": 1.50}}`, `{"b": true}`}, `{"args":{"id":"ours","n":1.50},"b":true}`},
		{[]string{`{"b": "é😀=?"}`}, `{"args":{"id":"ours"},"b":"\u00e9\ud83d\ude00=\u003f"}`},
		{[]string{`=?utf-8?q?{"b":"=C3=A9"}?=`}, `{"args":{"id":"ours"},"b":"\u00e9"}`},
		{[]string{`{"b":[` + many + `1]}`}, `{"args":{"id":"ours"},"b":[` + many + `1]}`},
	} {
		text := field.Text("ours", c.own)
		if got := strings.Join(strings.Fields(text), ""); got != "X-API:"+c.want {
			t.Errorf("with %q the field is %s, want %s", c.own, got, c.want)
		}
		for line := range strings.Lines(text) {
			if len(line) > MaxLine {
				t.Errorf("a line has %d bytes", len(line))
			}
		}
	}
}
