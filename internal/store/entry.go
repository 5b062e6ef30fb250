package store

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/mailpool/mailpool/queue"
)

// Entry is a stored message: its status, and what only mailpool needs to know
// about it. Its ID sorts by the time of the send.
type Entry struct {
	queue.Status
	// To and Cc are address lists as the headers show them. The envelope,
	// Bcc included, is Recipients.
	To string `json:"to,omitempty"`
	Cc string `json:"cc,omitempty"`
	// ExpiresAt is when the message is no longer worth sending.
	ExpiresAt time.Time `json:"expires_at"`
	// Fingerprint tells whether two entries with one Key are the same request.
	Fingerprint int64 `json:"fingerprint,omitempty"`
	// Retention is how long the entry is kept once it is final. It is zero for
	// mail from before format 3, which has that of its model's first service.
	Retention time.Duration `json:"-"`
	// Keep is how long the content can be read once the entry is final. The entry stays at least that long.
	Keep time.Duration `json:"keep,omitempty"`
	// Routing is nil unless the message does not simply go to its recipients
	// by its model's first server.
	Routing *Routing `json:"routing,omitempty"`

	// Composing is set while a large mail is put together, before any server
	// has seen it. Crashes counts the processes that stopped at that point.
	Composing bool  `json:"composing,omitempty"`
	Crashes   uint8 `json:"crashes,omitempty"`
	// Origin is a digest of the servers and the sandbox that the queuing config had for the
	// message's model. It is zero for mail from before format 3.
	Origin uint32 `json:"origin,omitempty"`

	// Revision counts updates, so that of two rival ones only the first wins.
	Revision int `json:"-"`
	// Mail is given to Add, and may be set by Claim. Everywhere else it is nil.
	Mail *Mail `json:"-"`
}

// Routing holds the exceptions in a message's way out. Recipients are known by
// their indexes. Copies of an entry share it, so only [Entry.Reroute] changes it.
type Routing struct {
	// Barred are the recipients whom the sandbox of the config that queued the
	// message forbids to mail. StandIns has, for those whom that sandbox
	// redirects instead, the address that gets their mail.
	Barred   []int          `json:"barred,omitempty"`
	StandIns map[int]string `json:"stand_ins,omitempty"`
	// Redirected are the recipients whose last attempt went to someone else, by any sandbox.
	Redirected []int `json:"redirected,omitempty"`
	// UnfitServers have said that they cannot carry the message.
	UnfitServers []string `json:"unfit_servers,omitempty"`
	// FormerAddresses are the folded addresses of those who had the content before it was
	// retried or resent for someone else. An erasure of any of them must reach this entry too.
	FormerAddresses []string `json:"former_addresses,omitempty"`
	// DismissesOriginal is true of a resend on whose account a failure was dismissed.
	DismissesOriginal bool `json:"dismisses_original,omitempty"`
}

// Route returns the entry's Routing, or an empty one. Its slices and its map must not be changed.
func (e *Entry) Route() Routing {
	if e.Routing == nil {
		return Routing{}
	}
	return *e.Routing
}

// Reroute changes the entry's Routing, and not that of its copies.
func (e *Entry) Reroute(change func(*Routing)) {
	old := e.Route()
	e.Routing = &Routing{
		Barred:       slices.Clone(old.Barred),
		StandIns:     map[int]string{},
		Redirected:   slices.Clone(old.Redirected),
		UnfitServers: slices.Clone(old.UnfitServers),

		FormerAddresses:   slices.Clone(old.FormerAddresses),
		DismissesOriginal: old.DismissesOriginal,
	}
	maps.Copy(e.Routing.StandIns, old.StandIns)
	change(e.Routing)
}

// SetFormerAddresses sets [Routing.FormerAddresses]. It gives the entry a Routing only if it needs one.
func (e *Entry) SetFormerAddresses(addresses []string) {
	if len(addresses) > 0 || e.Routing != nil {
		e.Reroute(func(r *Routing) { r.FormerAddresses = addresses })
	}
}

// Copy returns an entry that can be changed without touching e.
func (e *Entry) Copy() *Entry {
	copied := *e
	copied.Status = e.Clone()
	return &copied
}

// IsScheduled reports whether the message was queued for a later time. That stays so once the time has come.
func (e *Entry) IsScheduled() bool { return !e.SendAt.IsZero() }

// WaitingSince is when the message began to wait: as it was queued or, if it
// was scheduled, at the time that it was scheduled for.
func (e *Entry) WaitingSince() time.Time {
	if e.SendAt.IsZero() {
		return e.QueuedAt
	}
	return e.SendAt
}

// IsKept reports whether the entry's content may still be shown at the given time.
func (e *Entry) IsKept(now time.Time) bool {
	return e.Keep > 0 && !e.Erased && (!e.State.Final() || now.Before(e.FinishedAt.Add(e.Keep)))
}

// IndexedAddresses returns the folded addresses under which a store indexes the entry, sorted and each once.
func (e *Entry) IndexedAddresses() []string {
	addresses := append(Addresses(e.Recipients), e.Route().FormerAddresses...)
	slices.Sort(addresses)
	return slices.Compact(addresses)
}

// Delivered is the Kind of a [Report]'s Feedback which says that the mail has arrived.
// A status shows it as its recipient's DeliveredAt, and not among the bounces.
const Delivered = "delivered"

// AddFeedback adds bounces and complaints to the entry's status, and sets DeliveredAt from reports of delivery.
func (e *Entry) AddFeedback(reports ...queue.Feedback) {
	deliveredAt := map[string]time.Time{} // the first time, by folded address
	for _, report := range reports {
		if report.Kind != Delivered {
			e.Feedback = append(e.Feedback, report)
		} else if deliveredAt[Fold(report.Address)].IsZero() {
			deliveredAt[Fold(report.Address)] = report.At
		}
	}
	if len(deliveredAt) == 0 {
		return
	}
	for i, r := range e.Recipients {
		if r.DeliveredAt.IsZero() {
			e.Recipients[i].DeliveredAt = deliveredAt[Fold(r.Address)]
		}
	}
}

// CompareDue orders entries as they are to be sent: the one that is due first comes first.
func CompareDue(a, b *Entry) int {
	return cmp.Or(a.DueAt.Compare(b.DueAt), cmp.Compare(a.ID, b.ID))
}

// MayHaveReached reports whether a server may have accepted the message for the recipient with that index.
func (e *Entry) MayHaveReached(recipient int) bool {
	if slices.Contains(e.Route().Redirected, recipient) {
		return false
	}
	r := e.Recipients[recipient]
	return r.State == queue.Sent || r.State == queue.Sending || e.MaybeDuplicate && r.Attempts > 0
}

// Named returns the recipients that the caller named. The model's archives follow them.
func Named(s *queue.Status) []queue.Recipient {
	return s.Recipients[:max(0, len(s.Recipients)-int(s.Archives))]
}

// Missed reports whether a recipient is owed a mail that has not reached them, or may not have.
func Missed(r queue.Recipient) bool { return r.State != queue.Sent && r.State != queue.Suppressed }

// IsAbandonedRetry reports whether an entry is a retry, or a resend that stands for one, which was cancelled before it
// reached anyone. Its original then counts as undelivered again.
func IsAbandonedRetry(e *Entry) bool {
	reached := slices.ContainsFunc(e.Recipients, func(r queue.Recipient) bool { return r.State == queue.Sent })
	isRetry := e.RetryOf != "" || e.Route().DismissesOriginal
	return isRetry && e.State == queue.Cancelled && e.Reason == queue.ReasonCancelled && !reached
}

// ReasonFor says why a message ended, going by the first recipient whom it missed. If any recipient is in
// doubt, that is the reason.
func ReasonFor(recipients []queue.Recipient) (reason queue.Reason) {
	for _, recipient := range slices.Backward(recipients) {
		switch {
		case !Missed(recipient):
		case recipient.State == queue.Unknown:
			return queue.ReasonInDoubt
		case recipient.State == queue.Expired:
			reason = queue.ReasonExpired
		case recipient.State == queue.Cancelled:
			reason = queue.ReasonCancelled
		case recipient.Code/100 == 5:
			reason = queue.ReasonRefused
		default:
			reason = queue.ReasonAttempts
		}
	}
	return reason
}
