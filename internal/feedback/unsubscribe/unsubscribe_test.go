package unsubscribe

import (
	"encoding/base64"
	"strings"
	"testing"
)

func TestATokenEndsInALetterOrDigit(t *testing.T) {
	links := New("https://example.com", "secret")
	for i := range 3000 {
		ticket := Ticket{Address: strings.Repeat("a", i%3) + "@example.com"}
		token := links.Seal(ticket)
		opened, _ := links.Open(token)
		if strings.TrimRight(token, "-_") != token || opened != ticket {
			t.Fatalf("%s opens as %+v", token, opened)
		}
	}
}

func TestAnEarlierTokenThatEndsInADashStillOpens(t *testing.T) {
	links := New("https://example.com", "secret")
	for address := "@example.com"; ; address = "a" + address {
		sealed := links.keys[0].Seal(nil, nil, []byte("\n\n\n\n"+address), nil)
		token := format + base64.RawURLEncoding.EncodeToString(sealed)
		if !strings.HasSuffix(token, "-") {
			continue
		}
		if _, ok := links.Open(token); !ok {
			t.Errorf("%s does not open", token)
		}
		return
	}
}
