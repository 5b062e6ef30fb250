package dispatch

import (
	"slices"
	"sync"
	"time"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

// awaited are the messages on a shared store whose outcomes this process waits
// for, whichever process delivers them. A command delivers these and no others,
// so for a command this is the queue that its workers claim from. Nothing in the
// store says whose they are: should two processes start one, the first to write wins.
type awaited struct {
	isForeign func(*store.Entry) bool

	mu       sync.Mutex // guards the rest
	messages map[string]*awaitedMessage
	// queued has, by model, those that are queued and with no worker, the first due first.
	queued map[string][]*store.Entry
}

type awaitedMessage struct {
	// entry is the message as it was last seen, or nil if it has yet to be read.
	// It is not changed, and a worker gets a copy.
	entry *store.Entry
	// claimed is set while a worker here has it.
	claimed bool
}

// Await has [Options.OnResult] told of the outcomes of entries that have just been added.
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

// setLocked notes how a message that is with no worker now stands.
func (a *awaited) setLocked(id string, e *store.Entry) {
	a.forgetLocked(id)
	if e != nil {
		e = e.Copy()
		if e.Mail != nil && e.Mail.Size() > store.SmallMail {
			e.Mail = nil
		}
	}
	a.messages[id] = &awaitedMessage{entry: e}
	if e != nil && e.State == queue.Queued && !a.isForeign(e) {
		at, _ := slices.BinarySearchFunc(a.queued[e.Model], e, store.CompareDue)
		a.queued[e.Model] = slices.Insert(a.queued[e.Model], at, e)
	}
}

func (a *awaited) forgetLocked(id string) (wasAwaited bool) {
	m := a.messages[id]
	if m == nil {
		return false
	}
	delete(a.messages, id)
	if m.entry != nil && !m.claimed {
		queued := a.queued[m.entry.Model]
		if at := slices.Index(queued, m.entry); at >= 0 {
			a.queued[m.entry.Model] = slices.Delete(queued, at, at+1)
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
	e := queued[0]
	queued[0] = nil
	a.queued[model] = queued[1:]
	a.messages[e.ID].claimed = true
	return e.Copy()
}

// noteWrites follows this process's own writes.
func (a *awaited) noteWrites(entries, stale []*store.Entry) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, e := range entries {
		switch {
		case a.messages[e.ID] == nil:
		case slices.Contains(stale, e):
			a.setLocked(e.ID, nil)
		case e.State.Final():
			a.forgetLocked(e.ID)
		case e.State == queue.Queued:
			a.setLocked(e.ID, e)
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

// unclaimed returns the revision at which each message that no worker here has was last seen, or -1.
func (a *awaited) unclaimed() map[string]int {
	a.mu.Lock()
	defer a.mu.Unlock()
	revisions := map[string]int{}
	for id, m := range a.messages {
		switch {
		case m.entry == nil:
			revisions[id] = -1
		case !m.claimed:
			revisions[id] = m.entry.Revision
		}
	}
	return revisions
}

// refresh takes up what others have done to some messages, given those of them
// that are still stored. It returns the ones that have ended.
func (a *awaited) refresh(ids []string, stored []*store.Entry) (ended []*store.Entry) {
	byID := map[string]*store.Entry{}
	for _, e := range stored {
		byID[e.ID] = e
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, id := range ids {
		m, e := a.messages[id], byID[id]
		switch {
		case m == nil || m.claimed: // a worker here has got to it meanwhile
		case e == nil:
			a.forgetLocked(id)
		case e.State.Final():
			a.forgetLocked(id)
			ended = append(ended, e)
		case m.entry == nil || m.entry.Revision < e.Revision:
			a.setLocked(id, e)
		}
	}
	return ended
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

// isForeign is true, in a command, of mail that a config with other servers or
// another sandbox has queued. A command can come to await such mail by its key
// or its batch's journal, but must leave it alone: this may be a test config.
func (d *Dispatcher) isForeign(e *store.Entry) bool {
	p := d.pool(e.Model)
	return d.opts.Role == Command && e.Origin != 0 && (p == nil || p.model.Load().Origin != e.Origin)
}

// AwaitsForeignMail reports whether a command waits for mail that only a service may deliver, and none has its model.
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
