package dispatch

import (
	"slices"
	"time"

	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/feedback/bounce"
	"github.com/mailpool/mailpool/internal/feedback/suppress"
	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

// Suppressions returns the store's.
func (d *Dispatcher) Suppressions() *suppress.List { return d.suppressions }

// skipSuppressed strikes off the recipients whom a model is not to mail, and reports whether that ended the entry.
func (d *Dispatcher) skipSuppressed(e *store.Entry, model *Model) (final bool, _ error) {
	if !config.Suppresses(model.Model) {
		return false, nil
	}
	addresses := make([]string, len(e.Recipients))
	for i, r := range e.Recipients {
		addresses[i] = r.Address
	}
	why, err := d.suppressions.Check(d.running, addresses, model.List)
	if err != nil || !slices.ContainsFunc(why, func(text string) bool { return text != "" }) {
		return false, err
	}
	for i := range e.Recipients {
		if r := &e.Recipients[i]; why[i] != "" && !r.State.Final() {
			r.State, r.Code, r.Reply = queue.Suppressed, 0, why[i]
		}
	}
	return endIfComplete(e, time.Now()), nil
}

// noteDeadAddresses comes before a job's outcome is stored, so that whoever sees that finds them suppressed.
func (r *run) noteDeadAddresses(j *job) {
	d, e := r.pool.d, j.entry
	for i, v := range j.Verdicts {
		to := e.Recipients[j.batch[i]]
		if !v.NoSuchAddress || !d.plan.Load().NotesBounces || r.model.sandbox.redirects(e, j.batch[i]) {
			continue
		}
		refusal := bounce.Recipient{
			Address: to.Address,
			Kind:    bounce.Hard,
			Status:  bounce.StatusIn(v.Text),
			Reason:  v.String(),
		}
		report := suppress.Report{Recipient: refusal, Message: e.ID, Model: e.Model, Refused: true}
		if _, err := d.suppressions.Record(d.alive, report); err != nil {
			d.log.Error("cannot note a hard bounce", "id", e.ID, "error", err) // its next one will do
		}
	}
}

// suppressArchives strikes off a model's archives if everyone whom the caller named is suppressed, and reports
// whether that is so. A copy would record a mail that nobody got.
func suppressArchives(e *store.Entry) bool {
	named := store.Named(&e.Status)
	mayBeMailed := func(r queue.Recipient) bool { return r.State != queue.Suppressed }
	if len(named) == 0 || slices.ContainsFunc(named, mayBeMailed) {
		return false
	}
	for i := len(named); i < len(e.Recipients); i++ {
		if r := &e.Recipients[i]; !r.State.Final() {
			r.State, r.Code, r.Reply = queue.Suppressed, 0, "there is nothing to archive: every recipient is suppressed"
		}
	}
	return true
}
