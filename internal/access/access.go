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

// Role is how much a caller may do. Each includes those before it, but only an admin is an editor too.
type Role int

// The roles, from the least.
const (
	Visitor   Role = iota // has no token of ours
	Editor                // has one that may change templates, and nothing else
	Sender                // has any other
	Canceller             // has one that may cancel
	Admin                 // has an admin's token
	FullAdmin             // has one that is not limited to some models
)

// Caller is who a request is from. The zero Caller is a visitor.
type Caller struct {
	Name   string
	Role   Role
	Models []string // empty for all
	TestTo []string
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
			c = Caller{Name: token.Name, Role: roleOf(token), Models: token.Models, TestTo: token.TestTo}
		}
	}
	return c
}

func roleOf(token config.Token) Role {
	switch {
	case !token.Admin && token.Editor:
		return Editor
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
func (c Caller) MayUse(model string) bool { return c.Role >= Sender && c.Has(model) }

// Has reports whether c's token covers a model.
func (c Caller) Has(model string) bool { return len(c.Models) == 0 || slices.Contains(c.Models, model) }

// Is reports whether c may do what a role may.
func (c Caller) Is(role Role) bool {
	return c.Role == role || c.Role > role && (role != Editor || c.Role >= Admin)
}

// MayTest reports whether c may send a draft to an address. An admin could mail anyone anyway.
func (c Caller) MayTest(to string) bool {
	return c.Role >= Admin || slices.ContainsFunc(c.TestTo, func(text string) bool {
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
