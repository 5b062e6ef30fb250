// Package access decides who may send what: whose a token is, which models it
// may use, and who a mail may say that it is from. It knows no protocol, so that
// every way in has the same rules.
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

// All but Known and EveryModel hold only for the caller's models.
const (
	Known      Rights = 1 << iota // has a token of ours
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
	// ResendModel is the model of the mail that it sends through Resend's API. Without one it may not use that API.
	ResendModel string
}

// Identify returns the holder of the token secret, or a visitor. It compares
// with every token, by digest, so that the time it takes shows neither their
// content nor their length.
func Identify(tokens []config.Token, secret string) (c Caller) {
	// A token whose variable is unset is empty, and must match nothing.
	if secret == "" {
		return c
	}
	given := sha256.Sum256([]byte(secret))
	for _, token := range tokens {
		if known := sha256.Sum256([]byte(token.Token)); subtle.ConstantTimeCompare(given[:], known[:]) == 1 {
			c = Caller{Name: token.Name, Rights: rightsOf(token), Models: token.Models, TestTo: token.TestTo}
			c.ResendModel = token.Resend
		}
	}
	return c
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

// May reports whether c has all of some rights.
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
	switch name := strings.ToLower(header); name {
	case "from", "sender", "return-path", "x-sender", "x-original-from", "x-envelope-from":
		return true
	default:
		return strings.HasPrefix(name, "resent-")
	}
}
