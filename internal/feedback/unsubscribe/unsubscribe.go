// Package unsubscribe makes and reads the links by which people leave a list.
// A token is sealed, not stored: it shows nothing, cannot be forged, and never expires.
package unsubscribe

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/base64"
	"regexp"
	"strings"
)

const (
	// Param is the link's name in a template.
	Param = "unsubscribe_url"
	// Path stands between the service's address and a token.
	Path = "/u/"
	// TestToken is a token that does not work, for a preview, a test or a redirected mail.
	TestToken = "test"

	// format starts each token, and changes if an older token could be misread.
	format = "1"
)

// Ticket is what a token holds.
type Ticket struct {
	Message, Model, List, Locale, Address string
	// Sender is the name in the mail's From, if the message gave its own.
	Sender string
}

// Links has a service's address and its keys.
type Links struct {
	base string
	keys []cipher.AEAD
}

// New returns links that are sealed with the first secret, and opened with any.
// Without secrets, every token is TestToken.
func New(base string, secrets ...string) *Links {
	l := &Links{base: base}
	for _, secret := range secrets {
		key := sha256.Sum256([]byte("mailpool unsubscribe " + secret))
		block, _ := aes.NewCipher(key[:])                // the size is right
		sealer, _ := cipher.NewGCMWithRandomNonce(block) // and so is the block
		l.keys = append(l.keys, sealer)
	}
	return l
}

// Seal returns a ticket's token.
func (l *Links) Seal(t Ticket) string {
	if len(l.keys) == 0 {
		return TestToken
	}
	text := strings.Join([]string{t.Message, t.Model, t.List, t.Locale, t.Address}, "\n")
	if t.Sender != "" {
		text += "\n" + t.Sender
	}
	for {
		// Some mail clients take a last - or _ for punctuation, and leave it out of the link. Each try has a new nonce.
		token := format + base64.RawURLEncoding.EncodeToString(l.keys[0].Seal(nil, nil, []byte(text), nil))
		if !strings.HasSuffix(token, "-") && !strings.HasSuffix(token, "_") {
			return token
		}
	}
}

// URL returns a token's link.
func (l *Links) URL(token string) string { return l.base + Path + token }

// Open reads a token, and reports whether it is one of ours. A nil *Links opens none.
func (l *Links) Open(token string) (Ticket, bool) {
	if l == nil {
		return Ticket{}, false
	}
	text, known := strings.CutPrefix(token, format)
	sealed, err := base64.RawURLEncoding.Strict().DecodeString(text)
	if !known || err != nil {
		return Ticket{}, false
	}
	for _, key := range l.keys {
		plain, _ := key.Open(nil, nil, sealed, nil) // if this fails, another key may fit
		fields := strings.Split(string(plain), "\n")
		if len(fields) >= 5 {
			return Ticket{
				Message: fields[0],
				Model:   fields[1],
				List:    fields[2],
				Locale:  fields[3],
				Address: fields[4],
				Sender:  strings.Join(fields[5:], " "),
			}, true
		}
	}
	return Ticket{}, false
}

var inLink = regexp.MustCompile(Path + `(` + format + `[\w-]{40,})`)

// Find returns the tickets of the first few links in a mail's text.
func (l *Links) Find(text string) (tickets []Ticket) {
	for _, m := range inLink.FindAllStringSubmatch(text, 10) {
		if t, ok := l.Open(m[1]); ok {
			tickets = append(tickets, t)
		}
	}
	return tickets
}
