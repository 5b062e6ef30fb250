package batch

import (
	"encoding/json"
	"testing"

	"github.com/mailpool/mailpool"
)

func TestDigestFollowsParamsAndNotTheirSpelling(t *testing.T) {
	seen := map[digest]string{}
	for _, spellings := range [][]string{
		{
			`{"a":"王<","b":[1,{"x":true,"y":null}]}`,
			` { "b" : [ 1, {"y": null, "x": true} ] , "\u0061": "\u738b\u003c" } `,
		},
		{`{"a":"王<","b":[{"x":true,"y":null},1]}`},
		{`{"a":"say \"}\" \\"}`, `{"a":"say \u0022}\u0022 \u005c"}`},
		{`{"a":1}`, "{\"a\":\t1\r\n}"},
		{`{"a":"1"}`},
		{`{"a":[[],[1]]}`},
		{`{"a":[[1],[]]}`},
		{`{"a":"x","b":"y"}`},
		{`{"a":"y","b":"x"}`},
		{`{"a":1234567890123456789}`},
		{`{"a":1234567890123456788}`},
		{`{}`, `{ }`},
	} {
		of := func(params string) digest { return contentDigest(&mailpool.Message{Params: json.RawMessage(params)}) }
		first := of(spellings[0])
		if other, taken := seen[first]; taken {
			t.Errorf("%s and %s have one digest", spellings[0], other)
		}
		seen[first] = spellings[0]
		for _, params := range spellings[1:] {
			if of(params) != first {
				t.Errorf("%s and %s differ", spellings[0], params)
			}
		}
	}
}
