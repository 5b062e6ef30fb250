// Package access decides who may do what: who holds a token, which models it may
// use, and which headers it may not set. It knows no protocol, so that HTTP and
// SMTP submission apply the same rules.
package access

import (
	"crypto/sha256"
	"crypto/subtle"
	"slices"
	"strings"

	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/mime/address"
)

// Rights is a set of things that a caller may do.
type Rights uint

// Every right but Known and EveryModel applies only to the caller's models.
const (
	Known      Rights = 1 << iota // has a token that is in the config
	Read                          // may see a status, given its id
	Send                          // may send mail, and follow its events
	Cancel                        // may cancel mail
	Support                       // may search, read kept content, and retry or resend one message
	Edit                          // may change templates
	Report                        // may report bounces and deliveries
	Admin                         // may pause, act in bulk and see the figures
	EveryModel                    // is not limited to some models

	// All are the rights of an admin of every model.
	All = EveryModel<<1 - 1
)

// Caller is who a request is from. The zero Caller is a visitor, who may do nothing.
type Caller struct {
	Name   string
	Rights Rights
	Models []string // empty for all
	TestTo []string
	// ResendModel is the model for mail sent through Resend's API. If it is empty, the caller may not use that API.
	ResendModel string
}

// Identify returns the holder of the token secret, or a visitor. It compares
// with every token, by digest, so that the time it takes shows neither their
// content nor their length.
func Identify(tokens []config.Token, secret string) (caller Caller) {
	// A token whose variable is unset is empty, and must match nothing.
	if secret == "" {
		return caller
	}
	given := sha256.Sum256([]byte(secret))
	for _, token := range tokens {
		known := sha256.Sum256([]byte(token.Token))
		if subtle.ConstantTimeCompare(given[:], known[:]) == 1 {
			caller = Caller{
				Name:        token.Name,
				Rights:      rightsOf(token),
				Models:      token.Models,
				TestTo:      token.TestTo,
				ResendModel: token.Resend,
			}
		}
	}
	return caller
}

func rightsOf(token config.Token) Rights {
	rights := Known
	grant := func(more Rights, granted bool) {
		if granted {
			rights |= more
		}
	}
	everyModel := len(token.Models) == 0
	grant(EveryModel, everyModel)
	grant(Read|Send, !token.Editor && !token.Support && !token.Feedback)
	grant(Read|Send|Cancel|Support|Edit|Admin, token.Admin)
	grant(Cancel, token.Cancel)
	grant(Read|Support, token.Support)
	grant(Edit, token.Editor)
	grant(Report, token.Feedback || token.Admin && everyModel)
	return rights
}

// May reports whether c has every one of the given rights.
func (c Caller) May(rights Rights) bool { return c.Rights&rights == rights }

// Has reports whether c's token covers a model.
func (c Caller) Has(model string) bool { return len(c.Models) == 0 || slices.Contains(c.Models, model) }

// MaySend reports whether c may send a model's mail.
func (c Caller) MaySend(model string) bool { return c.May(Send) && c.Has(model) }

// MayTest reports whether c may send a draft to an address. An admin could mail anyone anyway.
func (c Caller) MayTest(to string) bool {
	return c.May(Admin) || slices.ContainsFunc(c.TestTo, func(text string) bool {
		pattern, err := address.ParsePattern(text)
		return err == nil && pattern.Matches(to)
	})
}

// NamesSender reports whether mail clients or servers take a header to say who
// a mail is from. A Go program may set some of them; a caller may not.
func NamesSender(header string) bool {
	name := strings.ToLower(header)
	switch name {
	case "from", "sender", "return-path", "x-sender", "x-original-from", "x-envelope-from":
		return true
	default:
		return strings.HasPrefix(name, "resent-")
	}
}
