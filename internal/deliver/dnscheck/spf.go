package dnscheck

import (
	"context"
	"net/netip"
	"regexp"
	"slices"
	"strings"
)

// maxLookups is the limit of RFC 7208 §4.6.4.
const maxLookups = 10

var (
	isSPF   = regexp.MustCompile(`(?i)^v=spf1( |$)`)
	spfTerm = regexp.MustCompile(`^(?:([+~?-]?)(all$|include:|exists:|ip[46]:|(?:a|mx|ptr)(?:$|[:/]))|` +
		`([a-z][\w.-]*=))(.*)`)
	// A name ends in a macro, or in a label that is no number.
	spfDomain  = regexp.MustCompile(`(\}|.\.[a-z\d-]*[a-z][a-z\d-]*\.?)$`)
	spfLengths = regexp.MustCompile(`(/([12]?\d|3[0-2]))?(//(\d\d?|1[01]\d|12[0-8]))?$`)
)

// spf checks that a domain's record is sound. It cannot say whether the record lists the provider, because the address
// that mail finally leaves from is not known here.
func (c Checker) spf(ctx context.Context, domain string) Finding {
	walk := spfWalk{Checker: c}
	f := walk.follow(ctx, domain)
	if f.Verdict != "" {
		return f
	}
	if !walk.allows {
		return found(Fail, "the record of %s allows no server to send", domain)
	}
	return found(Pass, "%s has a record, with %d of %d lookups", domain, walk.lookups, maxLookups)
}

// spfWalk follows a record's includes and redirects, and counts the look-ups that they take.
type spfWalk struct {
	Checker
	lookups int
	allows  bool // some term allows a server to send
}

// follow returns no verdict if a domain's record, and all that it leads to, is sound.
func (w *spfWalk) follow(ctx context.Context, domain string) Finding {
	records, err := w.records(ctx, domain, isSPF)
	switch {
	case err != nil:
		return found(CannotTell, "%v", err)
	case len(records) == 0:
		return found(Fail, "%s has no SPF record", domain)
	case len(records) > 1:
		return found(Fail, "%s has %d SPF records, and may have only one", domain, len(records))
	}
	terms := strings.Fields(strings.ToLower(records[0]))[1:]
	hasAll := slices.ContainsFunc(terms, func(term string) bool { return strings.TrimLeft(term, "+~?-") == "all" })
	// A bad term fails the record wherever it stands: RFC 7208 §4.6.
	at := slices.IndexFunc(terms, func(term string) bool { return !isTerm(term) })
	if at >= 0 {
		return found(Fail, "the SPF record of %s has %.60q, which is not SPF", domain, terms[at])
	}
	text := " " + strings.Join(terms, " ")
	if strings.Count(text, " redirect=") > 1 || strings.Count(text, " exp=") > 1 {
		return found(Fail, "the SPF record of %s may have only one redirect, and one exp", domain)
	}
	for _, term := range terms {
		m := spfTerm.FindStringSubmatch(term)
		qualifier, mechanism, modifier, value := m[1], m[2], m[3], m[4]
		name := strings.TrimRight(mechanism+modifier, ":/")
		allows := qualifier == "" || qualifier == "+"
		leads := name == "include" || name == "redirect=" && !hasAll
		if leads || slices.Contains([]string{"a", "mx", "ptr", "exists"}, name) {
			w.lookups++
		}
		switch {
		case w.lookups > maxLookups:
			return found(Fail, "SPF takes more than %d lookups, at %s", maxLookups, domain)
		case name == "all" && allows:
			return found(Fail, "the SPF record of %s ends in %s, which lets anyone send", domain, term)
		case name == "all":
			return Finding{}
		case leads && !strings.Contains(value, "%"): // a macro depends on the mail
			f := w.follow(ctx, value)
			if f.Verdict != "" {
				return f
			}
		case leads, mechanism != "" && allows:
			w.allows = true
		}
	}
	return Finding{}
}

func isTerm(term string) bool {
	m := spfTerm.FindStringSubmatch(term)
	if m == nil {
		return false
	}
	name, value := m[2]+m[3], m[4]
	switch name {
	case "ip4:", "ip6:":
		if !strings.Contains(value, "/") {
			value += "/32"
		}
		network, err := netip.ParsePrefix(value)
		return err == nil && network.Addr().Is4() == (name == "ip4:")
	case "a:", "mx:":
		return spfDomain.MatchString(spfLengths.ReplaceAllString(value, ""))
	case "a/", "mx/":
		return spfLengths.ReplaceAllString("/"+value, "") == ""
	case "include:", "exists:", "ptr:", "ptr/", "redirect=", "exp=":
		return spfDomain.MatchString(value)
	}
	return true
}
