// Package dnscheck says whether a sender's SPF, DKIM and DMARC records are published and aligned.
package dnscheck

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/publicsuffix"

	"github.com/mailpool/mailpool/internal/mime/compose"
)

// Verdict is how one check came out.
type Verdict string

// The verdicts. CannotTell says neither that all is well nor that something is wrong.
const (
	Pass       Verdict = "pass"
	Fail       Verdict = "FAIL"
	CannotTell Verdict = "cannot tell"
)

// Finding is a verdict, and what it rests on.
type Finding struct {
	Verdict
	Text string
}

func found(v Verdict, format string, args ...any) Finding {
	return Finding{v, fmt.Sprintf(format, args...)}
}

// Sender has the domains of a mail's From and of its envelope, and its key if it has one.
type Sender struct {
	From, Envelope string
	Signer         *compose.Signer
}

// Checker looks up records through one resolver.
type Checker struct{ resolver *net.Resolver }

// New returns a Checker for the resolver at an address, with or without its port. "" is the system's resolver.
func New(address string) Checker {
	if address == "" {
		return Checker{net.DefaultResolver}
	}
	if _, _, err := net.SplitHostPort(address); err != nil {
		address = net.JoinHostPort(strings.Trim(address, "[]"), "53")
	}
	return Checker{&net.Resolver{PreferGo: true, Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, address)
	}}}
}

// records returns the TXT records at a name that match. It fails only if there was no clear answer.
func (c Checker) records(ctx context.Context, name string, kind *regexp.Regexp) ([]string, error) {
	all, err := c.resolver.LookupTXT(ctx, strings.TrimSuffix(name, ".")+".")
	if failed, ok := errors.AsType[*net.DNSError](err); ok && !failed.IsNotFound {
		// The rest of the error names the system's server, whichever was asked.
		return nil, fmt.Errorf("asking for %s: %s", name, failed.Err)
	}
	return slices.DeleteFunc(all, func(text string) bool { return !kind.MatchString(text) }), nil
}

// tags reads "v=DMARC1; p=none". White space in a value means nothing.
func tags(record string) map[string]string {
	values := map[string]string{}
	for tag := range strings.SplitSeq(record, ";") {
		name, value, _ := strings.Cut(strings.Join(strings.Fields(tag), ""), "=")
		values[strings.ToLower(name)] = value
	}
	return values
}

func organisation(domain string) string {
	registered, err := publicsuffix.EffectiveTLDPlusOne(domain)
	if err == nil {
		return registered
	}
	return domain
}

// Check checks a sender's SPF, DKIM and DMARC records. Either of the first two, if it is aligned, satisfies DMARC.
func (c Checker) Check(ctx context.Context, sender Sender) (spf, dkim, dmarc Finding) {
	sender.From, sender.Envelope = strings.ToLower(sender.From), strings.ToLower(sender.Envelope)
	dmarc, policy := c.dmarc(ctx, sender.From)
	mayAlign := false
	align := func(finding Finding, domain, mode string) Finding {
		aligned := domain == sender.From ||
			!strings.EqualFold(policy[mode], "s") && organisation(domain) == organisation(sender.From)
		mayAlign = mayAlign || aligned && finding.Verdict != Fail
		switch {
		case finding.Verdict != Pass:
			return finding
		case aligned:
			return found(Pass, "%s, and aligned", finding.Text)
		}
		return found(Fail, "%s, but %s is not aligned with %s", finding.Text, domain, sender.From)
	}
	spf = align(c.spf(ctx, sender.Envelope), sender.Envelope, "aspf")
	if sender.Signer == nil {
		return spf, found(CannotTell, `the model has no dkim; unless its provider signs, run "mailpool dkim %s"`,
			sender.From), dmarc
	}
	name, _, _ := sender.Signer.Record()
	_, domain, _ := strings.Cut(strings.ToLower(name), "._domainkey.")
	dkim = align(c.dkim(ctx, sender.Signer), domain, "adkim")
	if dmarc.Verdict == Pass && !mayAlign {
		dmarc = found(Fail, "%s, but neither SPF nor DKIM would pass it", dmarc.Text)
	}
	return spf, dkim, dmarc
}

var (
	isKey     = regexp.MustCompile(`(^|;)\s*p\s*=`)
	isTagList = regexp.MustCompile(`^(\s*[a-zA-Z]\w*\s*=[^;]*(;|$))+\s*$`)
)

func (c Checker) dkim(ctx context.Context, signer *compose.Signer) Finding {
	name, _, _ := signer.Record()
	records, err := c.records(ctx, name, isKey)
	switch {
	case err != nil:
		return found(CannotTell, "%v", err)
	case len(records) == 0:
		return found(Fail, `%s has no key; "mailpool dkim" with --key-file prints the record`, name)
	case len(records) > 1:
		return found(Fail, "%s has %d keys, and may have only one", name, len(records))
	default:
		return checkKey(signer, name, records[0])
	}
}

func checkKey(signer *compose.Signer, name, record string) Finding {
	key := tags(record)
	switch {
	case !isTagList.MatchString(record) || cmp.Or(key["v"], "DKIM1") != "DKIM1":
		return found(Fail, "the record at %s is not one of DKIM: look for stray quotes", name)
	case !strings.Contains(cmp.Or(key["h"], "sha256"), "sha256"):
		return found(Fail, "the key at %s does not allow sha256: leave out h=", name)
	case key["p"] == "":
		return found(Fail, "the key at %s has been revoked", name)
	case !signer.Matches(key["k"], key["p"]):
		return found(Fail, "the key at %s is not that of key_file", name)
	}
	return found(Pass, "the key is at %s", name)
}

var isDMARC = regexp.MustCompile(`^v\s*=\s*DMARC1\s*(;|$)`)

// dmarc looks for a record at the domain, and then at each parent up to the organisation's domain.
func (c Checker) dmarc(ctx context.Context, from string) (_ Finding, policy map[string]string) {
	for domain := from; ; _, domain, _ = strings.Cut(domain, ".") {
		records, err := c.records(ctx, "_dmarc."+domain, isDMARC)
		switch {
		case err != nil:
			return found(CannotTell, "%v", err), nil
		case len(records) > 1:
			return found(Fail, "_dmarc.%s has %d records, so receivers use none", domain, len(records)), nil
		case len(records) == 1:
			policy = tags(records[0])
			if domain != from && policy["sp"] != "" {
				policy["p"] = policy["sp"]
			}
			if !slices.Contains([]string{"none", "quarantine", "reject"}, strings.ToLower(policy["p"])) {
				return found(Fail, "_dmarc.%s has no p=none, quarantine or reject", domain), policy
			}
			return found(Pass, "p=%s at _dmarc.%s", policy["p"], domain), policy
		case domain == organisation(from):
			return found(Fail, `there is no record; start with "v=DMARC1; p=none" at _dmarc.%s`, domain), nil
		}
	}
}
