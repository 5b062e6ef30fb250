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
)

// Role is how much a caller may do. Each includes those before it.
type Role int

// The roles, from the least.
const (
	Visitor   Role = iota // has no token of ours
	Sender                // has any token
	Canceller             // has one that may cancel
	Admin                 // has an admin's token
	FullAdmin             // has one that is not limited to some models
)

// Caller is who a request is from. The zero Caller is a visitor.
type Caller struct {
	Name   string
	Role   Role
	Models []string // empty for all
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
			c = Caller{Name: token.Name, Role: roleOf(token), Models: token.Models}
		}
	}
	return c
}

func roleOf(token config.Token) Role {
	switch {
	case !token.Admin && token.Cancel:
		return Canceller
	case !token.Admin:
		return Sender
	case len(token.Models) > 0:
		return Admin
	default:
		return FullAdmin
	}
}

// MayUse reports whether c may send a model's mail, and see what became of it.
func (c Caller) MayUse(model string) bool {
	return c.Role >= Sender && (len(c.Models) == 0 || slices.Contains(c.Models, model))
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
