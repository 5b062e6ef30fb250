package dispatch

import "github.com/mailpool/mailpool/internal/store"

// peerMonitor warns of conflicts between a service and the store's other members, and of mail that none of them will
// send. It logs each problem once, when it first appears.
type peerMonitor struct {
	// plan and peers are as they were at the last check.
	plan  *Plan
	peers *store.Peers

	disagreements map[disagreement]bool
	orphans       map[string]bool // by model
}

// disagreement is a model or webhook for which this service and another have different settings.
type disagreement struct{ kind, name, ours, theirs string }

func (w *peerMonitor) check(d *Dispatcher) {
	plan, peers := d.plan.Load(), d.Peers()
	if plan == w.plan && peers == w.peers {
		return
	}
	w.plan, w.peers = plan, peers
	w.logDisagreements(d)
	w.logOrphans(d)
}

func (w *peerMonitor) logDisagreements(d *Dispatcher) {
	current := map[disagreement]bool{}
	compare := func(kind string, ours, theirs map[string]string) {
		for name, digest := range ours {
			if theirs[name] != "" && theirs[name] != digest {
				current[disagreement{kind, name, digest, theirs[name]}] = true
			}
		}
	}
	for _, other := range w.peers.Others {
		compare("model", w.plan.Profile.Models, other.Models)
		compare("webhook", w.plan.Profile.Webhooks, other.Webhooks)
	}
	for found := range current {
		if !w.disagreements[found] {
			d.log.Warn("services on this store disagree about a "+found.kind+" of one name, and either may act on it",
				found.kind, found.name)
		}
	}
	w.disagreements = current
}

// logOrphans warns of stored mail that no running service will send.
func (w *peerMonitor) logOrphans(d *Dispatcher) {
	backlogs, _ := d.store.Backlogs(d.running) // the sweeper reports a store that fails
	current := map[string]bool{}
	for model, backlog := range backlogs {
		_, ours := w.plan.Profile.Models[model]
		if ours || w.peers.Serves(model) {
			continue
		}
		current[model] = true
		if !w.orphans[model] {
			d.log.Warn("mail is waiting for a model that is not in the config; it is kept until it expires",
				"model", model, "messages", backlog.Queued+backlog.Sending)
		}
	}
	w.orphans = current
}
