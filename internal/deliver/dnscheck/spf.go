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

// spf cannot say whether the record lists the provider: the address that mail finally leaves from is not ours to know.
func (c Checker) spf(ctx context.Context, domain string) Finding {
	w := spfWalk{Checker: c}
	if f := w.follow(ctx, domain); f.Verdict != "" {
		return f
	} else if !w.allows {
		return found(Fail, "the record of %s allows no server to send", domain)
	}
	return found(Pass, "%s has a record, with %d of %d lookups", domain, w.lookups, maxLookups)
}

type spfWalk struct {
	Checker
	lookups int
	allows  bool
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
	if at := slices.IndexFunc(terms, func(term string) bool { return !isTerm(term) }); at >= 0 {
		return found(Fail, "the SPF record of %s has %.60q, which is not SPF", domain, terms[at])
	} else if text := " " + strings.Join(terms, " "); strings.Count(text, " redirect=") > 1 ||
		strings.Count(text, " exp=") > 1 {
		return found(Fail, "the SPF record of %s may have only one redirect, and one exp", domain)
	}
	for _, term := range terms {
		m := spfTerm.FindStringSubmatch(term)
		name, allows := strings.TrimRight(m[2]+m[3], ":/"), m[1] == "" || m[1] == "+"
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
		case leads && !strings.Contains(m[4], "%"): // a macro depends on the mail
			if f := w.follow(ctx, m[4]); f.Verdict != "" {
				return f
			}
		case leads, m[2] != "" && allows:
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
	switch name, value := m[2]+m[3], m[4]; name {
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
