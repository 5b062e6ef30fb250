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

// Suppressions returns the store's list of addresses that are not to be mailed.
func (d *Dispatcher) Suppressions() *suppress.List { return d.suppressions }

// skipSuppressed marks the recipients who are on the suppression list, and reports whether that ended the entry.
func (d *Dispatcher) skipSuppressed(entry *store.Entry, model *Model) (final bool, _ error) {
	if !config.Suppresses(model.Model) {
		return false, nil
	}
	addresses := make([]string, len(entry.Recipients))
	for i, r := range entry.Recipients {
		addresses[i] = r.Address
	}
	why, err := d.suppressions.Check(d.running, addresses, model.List)
	if err != nil || !slices.ContainsFunc(why, func(text string) bool { return text != "" }) {
		return false, err
	}
	for i := range entry.Recipients {
		r := &entry.Recipients[i]
		if why[i] != "" && !r.State.Final() {
			r.State, r.Code, r.Reply = queue.Suppressed, 0, why[i]
		}
	}
	return endIfComplete(entry, time.Now()), nil
}

// suppressHardBounces suppresses the addresses that the server says do not exist. It runs before the job's outcome is
// stored, so that whoever sees the outcome finds them suppressed.
func (r *run) suppressHardBounces(job *job) {
	d := r.pool.d
	entry := job.entry
	for i, verdict := range job.Verdicts {
		to := entry.Recipients[job.batch[i]]
		if !verdict.NoSuchAddress || !d.plan.Load().RecordsBounces || r.model.sandbox.redirects(entry, job.batch[i]) {
			continue
		}
		refusal := bounce.Recipient{
			Address: to.Address,
			Kind:    bounce.Hard,
			Status:  bounce.StatusIn(verdict.Text),
			Reason:  verdict.String(),
		}
		report := suppress.Report{Recipient: refusal, Message: entry.ID, Model: entry.Model, Refused: true}
		if _, err := d.suppressions.Record(d.alive, report); err != nil {
			d.log.Error("cannot note a hard bounce", "id", entry.ID, "error", err) // its next bounce will be noted
		}
	}
}

// suppressArchives suppresses a model's archive addresses if everyone whom the caller named is suppressed, and reports
// whether that is so. An archive copy would record a mail that nobody got.
func suppressArchives(entry *store.Entry) bool {
	named := store.Named(&entry.Status)
	mayBeMailed := func(r queue.Recipient) bool { return r.State != queue.Suppressed }
	if len(named) == 0 || slices.ContainsFunc(named, mayBeMailed) {
		return false
	}
	for i := len(named); i < len(entry.Recipients); i++ {
		r := &entry.Recipients[i]
		if !r.State.Final() {
			r.State, r.Code, r.Reply = queue.Suppressed, 0, "there is nothing to archive: every recipient is suppressed"
		}
	}
	return true
}
