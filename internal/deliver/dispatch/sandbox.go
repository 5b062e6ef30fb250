package dispatch

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/mailpool/mailpool/internal/deliver/transport"
	"github.com/mailpool/mailpool/internal/feedback/unsubscribe"
	"github.com/mailpool/mailpool/internal/mime/address"
	"github.com/mailpool/mailpool/internal/mime/compose"
	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

// A message goes through two sandboxes: that of the config which queued it, whose
// decisions are stored with it, and then that of the process which delivers it.

// Sandbox keeps mail from all but some addresses. A nil one allows all.
type Sandbox struct {
	Allow []address.Pattern
	// RedirectTo receives the mail for all other addresses. If it is empty, that mail is suppressed.
	RedirectTo string
}

// destination returns where the mail for an address goes, or "" if nowhere.
func (s *Sandbox) destination(addr string) string {
	matches := func(p address.Pattern) bool { return p.Matches(addr) }
	if s == nil || addr == "" || slices.ContainsFunc(s.Allow, matches) && !strings.EqualFold(addr, s.RedirectTo) {
		return addr
	}
	return s.RedirectTo
}

// destinationOf returns where the mail for an entry's recipient goes, by its stored sandbox and then by s.
func (s *Sandbox) destinationOf(e *store.Entry, recipient int) string {
	addr := e.Recipients[recipient].Address
	stored := e.Routing
	if stored != nil {
		if slices.Contains(stored.Barred, recipient) {
			return ""
		}
		addr = cmp.Or(stored.StandIns[recipient], addr)
	}
	return s.destination(addr)
}

// appliesTo reports whether this sandbox, or the one stored with the entry, may affect the entry.
func (s *Sandbox) appliesTo(e *store.Entry) bool { return s != nil || e.Routing != nil }

// redirects reports whether a recipient's mail goes to another address.
func (s *Sandbox) redirects(entry *store.Entry, recipient int) bool {
	if !s.appliesTo(entry) {
		return false
	}
	to := s.destinationOf(entry, recipient)
	return to != "" && !strings.EqualFold(to, entry.Recipients[recipient].Address)
}

// Apply stores the sandbox's decisions with an entry that is about to be queued.
func (s *Sandbox) Apply(entry *store.Entry) {
	if s == nil {
		return
	}
	compose.DropEnvelopeOverride(entry)
	var barred []int
	standIns := map[int]string{}
	for i := range entry.Recipients {
		if s.destinationOf(entry, i) == "" {
			barred = append(barred, i)
		} else if s.redirects(entry, i) {
			standIns[i] = s.destinationOf(entry, i)
		}
	}
	if len(barred)+len(standIns) > 0 {
		entry.Reroute(func(r *store.Routing) { r.Barred, r.StandIns = barred, standIns })
	}
}

// suppress marks as suppressed the recipients that the sandbox bars, and reports whether that ended the entry.
func (s *Sandbox) suppress(entry *store.Entry) (final bool) {
	if !s.appliesTo(entry) {
		return false
	}
	for i := range entry.Recipients {
		r := &entry.Recipients[i]
		if !r.State.Final() && s.destinationOf(entry, i) == "" {
			r.State, r.Code, r.Reply = queue.Suppressed, 0, "the sandbox does not allow this address"
		}
	}
	return endIfComplete(entry, time.Now())
}

// envelope returns the addresses that stand for some of an entry's recipients, each once.
func (s *Sandbox) envelope(entry *store.Entry, recipients []int) []string {
	envelope := make([]string, 0, len(recipients))
	for _, i := range recipients {
		addr := s.destinationOf(entry, i)
		if !s.appliesTo(entry) || !slices.Contains(envelope, addr) {
			envelope = append(envelope, addr)
		}
	}
	return envelope
}

// verdicts maps the verdicts for a job's envelope back to its recipients, several of whom may share an address.
func (s *Sandbox) verdicts(job *job) []transport.Verdict {
	entry := job.entry
	if !s.appliesTo(entry) {
		return job.Verdicts
	}
	verdicts := make([]transport.Verdict, len(job.batch))
	for i, recipient := range job.batch {
		to := s.destinationOf(entry, recipient)
		verdicts[i] = job.Verdicts[slices.Index(job.To, to)]
		if s.redirects(entry, recipient) && verdicts[i].Code != 0 {
			verdicts[i].Text += " (the sandbox redirected it to " + to + ")"
		}
	}
	return verdicts
}

// noteRedirected records whether a recipient's mail last went to someone else. A bounce or complaint from there must
// not count against the recipient.
func noteRedirected(entry *store.Entry, recipient int, redirected bool) {
	at := slices.Index(entry.Route().Redirected, recipient)
	switch {
	case redirected && at < 0:
		entry.Reroute(func(r *store.Routing) { r.Redirected = append(r.Redirected, recipient) })
	case !redirected && at >= 0:
		entry.Reroute(func(r *store.Routing) { r.Redirected = slices.Delete(r.Redirected, at, at+1) })
	}
}

// confine returns an entry as it is to be composed. No header can send it past the sandbox, and whoever gets another's
// mail cannot unsubscribe them.
func (s *Sandbox) confine(entry *store.Entry) *store.Entry {
	isRedirected := s.redirects(entry, 0)
	if s == nil && !isRedirected {
		return entry
	}
	copied := *entry
	compose.DropEnvelopeOverride(&copied)
	if isRedirected {
		compose.ReplaceToken(&copied, unsubscribe.TestToken)
	}
	return &copied
}
