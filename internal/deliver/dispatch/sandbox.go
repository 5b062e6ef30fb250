package dispatch

import (
	"slices"
	"strings"
	"time"

	"github.com/mailpool/mailpool/internal/deliver/transport"
	"github.com/mailpool/mailpool/internal/feedback/unsubscribe"
	"github.com/mailpool/mailpool/internal/mime/address"
	"github.com/mailpool/mailpool/queue"
)

// Sandbox keeps mail from all but some addresses. A nil one allows all.
type Sandbox struct {
	Allow []address.Pattern
	// RedirectTo gets the others' mail. Without it, they are suppressed.
	RedirectTo string
}

const redirected = " (the sandbox redirected it to "

func (s *Sandbox) redirects(addr string) bool {
	return s != nil && s.RedirectTo != "" && !s.allows(addr)
}

// withoutLiveLink returns an entry as it is to be composed, so that whoever gets another's mail cannot unsubscribe them.
func (s *Sandbox) withoutLiveLink(e *queue.Entry) *queue.Entry {
	if e.Mail.Unsubscribe == "" || !s.redirects(e.Recipients[0].Address) {
		return e
	}
	kill := strings.NewReplacer(e.Mail.Unsubscribe, unsubscribe.Dead).Replace
	copied, mail := *e, *e.Mail
	copied.Mail, copied.Subject, mail.Body, mail.Text, mail.Headers = &mail, kill(e.Subject), kill(mail.Body), kill(mail.Text), slices.Clone(mail.Headers)
	for i, h := range mail.Headers {
		mail.Headers[i].Value = kill(h.Value)
	}
	return &copied
}

func (s *Sandbox) allows(addr string) bool {
	return strings.EqualFold(addr, s.RedirectTo) || slices.ContainsFunc(s.Allow, func(p address.Pattern) bool { return p.Matches(addr) })
}

// suppress strikes off the recipients who may not be mailed, and reports whether that ended the entry.
func (s *Sandbox) suppress(e *queue.Entry) (final bool) {
	if s == nil || s.RedirectTo != "" {
		return false
	}
	for i := range e.Recipients {
		if r := &e.Recipients[i]; !r.State.Final() && !s.allows(r.Address) {
			r.State, r.Code, r.Reply = queue.Suppressed, 0, "the sandbox does not allow this address"
		}
	}
	return settle(e, time.Now())
}

// redirect returns the envelope for some recipients, with each address once.
func (s *Sandbox) redirect(to []string) (envelope []string) {
	if s == nil || s.RedirectTo == "" {
		return to
	}
	for _, addr := range to {
		if addr = s.standIn(addr); !slices.Contains(envelope, addr) {
			envelope = append(envelope, addr)
		}
	}
	return envelope
}

func (s *Sandbox) standIn(addr string) string {
	if s.allows(addr) && !strings.EqualFold(addr, s.RedirectTo) {
		return addr
	}
	return s.RedirectTo
}

// verdicts returns one for each of a job's recipients, from those for its envelope.
func (s *Sandbox) verdicts(j *job) []transport.Verdict {
	if s == nil || s.RedirectTo == "" {
		return j.Verdicts
	}
	verdicts := make([]transport.Verdict, len(j.batch))
	for i, at := range j.batch {
		addr := j.entry.Recipients[at].Address
		if verdicts[i] = j.Verdicts[slices.Index(j.To, s.standIn(addr))]; !s.allows(addr) && verdicts[i].Code != 0 {
			verdicts[i].Text += redirected + s.RedirectTo + ")"
		}
	}
	return verdicts
}
