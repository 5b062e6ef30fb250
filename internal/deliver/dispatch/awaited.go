package dispatch

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

// awaited tracks the messages on a shared store whose outcomes this process waits for, whichever process delivers them.
// A command delivers these and no others, so for a command this is also the queue that its workers claim from. The
// store does not record who awaits a message. If two processes start the same one, the first to write wins.
type awaited struct {
	isForeign func(*store.Entry) bool

	mu       sync.Mutex // guards the rest
	messages map[string]*awaitedMessage
	// queued lists, by model, the messages that are queued and that no worker has claimed, in the order they fall due.
	queued map[string][]*store.Entry
}

type awaitedMessage struct {
	// entry is the message as it was last seen, or nil if it has yet to be read. It is never
	// modified: a worker gets a copy.
	entry *store.Entry
	// outdated is the entry as it was last seen, while it must be read again.
	outdated *store.Entry
	// claimed is true while a worker of this process has the message.
	claimed bool
}

func (m *awaitedMessage) lastSeen() *store.Entry { return cmp.Or(m.entry, m.outdated) }

// Await starts to follow entries that have just been added, so that [Options.OnResult] is told of their outcomes.
func (d *Dispatcher) Await(entries ...*store.Entry) {
	if d.shared == nil {
		return
	}
	d.awaited.mu.Lock()
	for _, e := range entries {
		d.awaited.setLocked(e.ID, e)
	}
	d.awaited.mu.Unlock()
	for _, e := range entries {
		d.Ready(e.Model)
	}
}

// AwaitStored is Await for messages that were in the store already.
func (d *Dispatcher) AwaitStored(ids ...string) {
	if d.shared == nil {
		return
	}
	d.awaited.mu.Lock()
	defer d.awaited.mu.Unlock()
	for _, id := range ids {
		if d.awaited.messages[id] == nil {
			d.awaited.setLocked(id, nil)
		}
	}
}

// setLocked records the latest state of an unclaimed message. A nil entry means that it must be read again.
func (a *awaited) setLocked(id string, entry *store.Entry) {
	a.forgetLocked(id)
	if entry != nil {
		entry = entry.Copy()
		if entry.Mail != nil && entry.Mail.Size() > store.SmallMail {
			entry.Mail = nil
		}
	}
	a.messages[id] = &awaitedMessage{entry: entry}
	if entry != nil && entry.State == queue.Queued && !a.isForeign(entry) {
		at, _ := slices.BinarySearchFunc(a.queued[entry.Model], entry, store.CompareDue)
		a.queued[entry.Model] = slices.Insert(a.queued[entry.Model], at, entry)
	}
}

func (a *awaited) forgetLocked(id string) (wasAwaited bool) {
	message := a.messages[id]
	if message == nil {
		return false
	}
	delete(a.messages, id)
	if message.entry != nil && !message.claimed {
		queued := a.queued[message.entry.Model]
		at := slices.Index(queued, message.entry)
		if at >= 0 {
			a.queued[message.entry.Model] = slices.Delete(queued, at, at+1)
		}
	}
	return true
}

// claim returns the model's first message that is due, or nil.
func (a *awaited) claim(model string) *store.Entry {
	a.mu.Lock()
	defer a.mu.Unlock()
	queued := a.queued[model]
	if len(queued) == 0 || queued[0].DueAt.After(time.Now()) {
		return nil
	}
	entry := queued[0]
	queued[0] = nil
	a.queued[model] = queued[1:]
	a.messages[entry.ID].claimed = true
	return entry.Copy()
}

// noteWrites brings the awaited messages up to date after a write by this process.
func (a *awaited) noteWrites(entries, stale []*store.Entry) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, entry := range entries {
		switch {
		case a.messages[entry.ID] == nil:
		case slices.Contains(stale, entry):
			outdated := a.messages[entry.ID].lastSeen()
			a.setLocked(entry.ID, nil)
			a.messages[entry.ID].outdated = outdated
		case entry.State.Final():
			a.forgetLocked(entry.ID)
		case entry.State == queue.Queued:
			a.setLocked(entry.ID, entry)
		}
	}
}

func (a *awaited) forget(entries []*store.Entry) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, e := range entries {
		a.forgetLocked(e.ID)
	}
}

// unclaimed returns, for each message that no worker here has claimed, the revision at which it was last seen. That is
// -1 for a message that has yet to be read.
func (a *awaited) unclaimed() map[string]int {
	a.mu.Lock()
	defer a.mu.Unlock()
	revisions := map[string]int{}
	for id, message := range a.messages {
		switch {
		case message.entry == nil:
			revisions[id] = -1
		case !message.claimed:
			revisions[id] = message.entry.Revision
		}
	}
	return revisions
}

// refresh applies what other processes have done to the messages with the given ids. stored holds those of them that
// are still in the store. It returns the ones that have ended.
func (a *awaited) refresh(ids []string, stored []*store.Entry) (ended []*store.Entry) {
	byID := map[string]*store.Entry{}
	for _, e := range stored {
		byID[e.ID] = e
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, id := range ids {
		message, entry := a.messages[id], byID[id]
		switch {
		case message == nil || message.claimed: // a worker here has got to it meanwhile
		case entry == nil:
			a.forgetLocked(id)
			last := message.lastSeen()
			// A message that is too young to have been pruned was withdrawn, and so has no outcome.
			if last != nil && time.Since(last.QueuedAt) >= last.Retention {
				ended = append(ended, asPruned(last))
			}
		case entry.State.Final():
			a.forgetLocked(id)
			ended = append(ended, entry)
		case message.entry == nil || message.entry.Revision < entry.Revision:
			a.setLocked(id, entry)
		}
	}
	return ended
}

// asPruned returns the outcome of a message that ended and passed its retention unseen, as while this process was
// suspended.
func asPruned(lastSeen *store.Entry) *store.Entry {
	entry := lastSeen.Copy()
	const text = "the message has passed its retention, and the store no longer knows whether it was sent"
	end(entry, queue.Unknown, queue.ReasonInDoubt, text, time.Now())
	return entry
}

// matching returns copies of the messages, as last seen, that no worker here has and that meet a condition.
func (a *awaited) matching(condition func(*store.Entry) bool) (found []*store.Entry) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, m := range a.messages {
		if m.entry != nil && !m.claimed && condition(m.entry) {
			found = append(found, m.entry.Copy())
		}
	}
	return found
}

// isForeign reports whether this process is a command, and the entry was queued by a config with other servers or
// another sandbox. A command can come to await such mail through an idempotency key or a batch's journal. It must not
// deliver it, because the command's own config may be one for testing.
func (d *Dispatcher) isForeign(e *store.Entry) bool {
	p := d.pool(e.Model)
	return d.opts.Role == Command && e.Origin != 0 && (p == nil || p.model.Load().Origin != e.Origin)
}

// AwaitsForeignMail reports whether a command waits for mail that only a service may deliver, while no running
// service has that mail's model.
func (d *Dispatcher) AwaitsForeignMail() bool {
	stuck := d.awaited.matching(func(e *store.Entry) bool { return d.isForeign(e) && !d.leavesToOthers(e.Model) })
	return len(stuck) > 0
}

// Awaited counts the awaited messages of each model, as far as they have been read.
func (d *Dispatcher) Awaited() map[string]int {
	d.awaited.mu.Lock()
	defer d.awaited.mu.Unlock()
	counts := map[string]int{}
	for _, m := range d.awaited.messages {
		if m.entry != nil {
			counts[m.entry.Model]++
		}
	}
	return counts
}
