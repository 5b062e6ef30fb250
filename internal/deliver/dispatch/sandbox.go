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
	// RedirectTo gets the others' mail. Without it, they are suppressed.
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
	if stored := e.Routing; stored != nil {
		if slices.Contains(stored.Barred, recipient) {
			return ""
		}
		addr = cmp.Or(stored.StandIns[recipient], addr)
	}
	return s.destination(addr)
}

// appliesTo reports whether either sandbox may have something to say about an entry.
func (s *Sandbox) appliesTo(e *store.Entry) bool { return s != nil || e.Routing != nil }

func (s *Sandbox) redirects(e *store.Entry, recipient int) bool {
	if !s.appliesTo(e) {
		return false
	}
	to := s.destinationOf(e, recipient)
	return to != "" && !strings.EqualFold(to, e.Recipients[recipient].Address)
}

// Confine stores the sandbox's decisions with an entry that is about to be queued.
func (s *Sandbox) Confine(e *store.Entry) {
	if s == nil {
		return
	}
	var barred []int
	standIns := map[int]string{}
	for i := range e.Recipients {
		if s.destinationOf(e, i) == "" {
			barred = append(barred, i)
		} else if s.redirects(e, i) {
			standIns[i] = s.destinationOf(e, i)
		}
	}
	if len(barred)+len(standIns) > 0 {
		e.Reroute(func(r *store.Routing) { r.Barred, r.StandIns = barred, standIns })
	}
}

// suppress strikes off the recipients who may not be mailed, and reports whether that ended the entry.
func (s *Sandbox) suppress(e *store.Entry) (final bool) {
	if !s.appliesTo(e) {
		return false
	}
	for i := range e.Recipients {
		if r := &e.Recipients[i]; !r.State.Final() && s.destinationOf(e, i) == "" {
			r.State, r.Code, r.Reply = queue.Suppressed, 0, "the sandbox does not allow this address"
		}
	}
	return endIfComplete(e, time.Now())
}

// envelope returns the addresses that stand for some of an entry's recipients, each once.
func (s *Sandbox) envelope(e *store.Entry, recipients []int) []string {
	envelope := make([]string, 0, len(recipients))
	for _, i := range recipients {
		if addr := s.destinationOf(e, i); !s.appliesTo(e) || !slices.Contains(envelope, addr) {
			envelope = append(envelope, addr)
		}
	}
	return envelope
}

// verdicts returns one for each of a job's recipients, from those for its envelope.
func (s *Sandbox) verdicts(j *job) []transport.Verdict {
	e := j.entry
	if !s.appliesTo(e) {
		return j.Verdicts
	}
	verdicts := make([]transport.Verdict, len(j.batch))
	for i, recipient := range j.batch {
		to := s.destinationOf(e, recipient)
		verdicts[i] = j.Verdicts[slices.Index(j.To, to)]
		if s.redirects(e, recipient) && verdicts[i].Code != 0 {
			verdicts[i].Text += " (the sandbox redirected it to " + to + ")"
		}
	}
	return verdicts
}

// noteRedirected records whether a recipient's mail last went to someone else, whose reports are not the recipient's.
func noteRedirected(e *store.Entry, recipient int, redirected bool) {
	at := slices.Index(e.Route().Redirected, recipient)
	switch {
	case redirected && at < 0:
		e.Reroute(func(r *store.Routing) { r.Redirected = append(r.Redirected, recipient) })
	case !redirected && at >= 0:
		e.Reroute(func(r *store.Routing) { r.Redirected = slices.Delete(r.Redirected, at, at+1) })
	}
}

// withoutLiveLink returns an entry as it is to be composed, so that whoever gets another's mail
// cannot unsubscribe them.
func (s *Sandbox) withoutLiveLink(e *store.Entry) *store.Entry {
	if e.Mail.Unsubscribe == "" || !s.redirects(e, 0) {
		return e
	}
	copied := *e
	compose.ReplaceToken(&copied, unsubscribe.Dead)
	return &copied
}
