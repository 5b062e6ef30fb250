package address

import (
	"fmt"
	"strings"
)

// Pattern matches addresses, in any letter case. A * stands for any text before
// the @, as in qa+*@example.com, or for any subdomains, as in *@*.example.com.
type Pattern struct {
	prefix, suffix, domain string
	anyLocal, subdomains   bool
}

// ParsePattern reads a pattern, which may be a plain address.
func ParsePattern(text string) (pattern Pattern, _ error) {
	local, domain, _ := strings.Cut(strings.ToLower(strings.TrimSpace(text)), "@")
	domain, pattern.subdomains = strings.CutPrefix(domain, "*.")
	parsed, err := Parse(local + "@" + domain)
	if err != nil || parsed.Name != "" || strings.Count(local, "*") > 1 {
		return pattern, fmt.Errorf("%.100q is neither an address nor a pattern such as *@example.com", text)
	}
	local, pattern.domain = split(parsed.Addr)
	pattern.prefix, pattern.suffix, pattern.anyLocal = strings.Cut(local, "*")
	return pattern, nil
}

// Matches reports whether the pattern matches an address, which must be in its envelope form.
func (p Pattern) Matches(addr string) bool {
	local, domain := split(strings.ToLower(addr))
	if p.subdomains && !strings.HasSuffix(domain, "."+p.domain) || !p.subdomains && domain != p.domain {
		return false
	}
	if !p.anyLocal {
		return local == p.prefix
	}
	rest, ok := strings.CutPrefix(local, p.prefix)
	// Some servers pass ada%elsewhere.example@example.com on to that other domain.
	return ok && strings.HasSuffix(rest, p.suffix) && !strings.ContainsAny(local, "@%!")
}

func split(addr string) (local, domain string) {
	at := strings.LastIndexByte(addr, '@')
	return addr[:max(at, 0)], addr[at+1:]
}
