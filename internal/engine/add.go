package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mailpool/mailpool/internal/deliver/dispatch"
	"github.com/mailpool/mailpool/internal/engine/intake"
	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

type (
	// Request is the root package's Message.
	Request = intake.Request
	// Draft is a message that has been checked and rendered, and is ready to be added.
	Draft = intake.Draft
)

// Send prepares a message and adds it.
func (e *Engine) Send(ctx context.Context, req *Request) (id string, _ error) {
	d, err := e.Prepare(ctx, req)
	if err != nil {
		return "", err
	}
	e.Add(ctx, d)
	return d.ID, d.Err
}

// SendWithin is Send within a transaction of the application's.
func (e *Engine) SendWithin(ctx context.Context, tx any, req *Request) (id string, _ error) {
	d, err := e.Prepare(ctx, req)
	if err != nil {
		return "", err
	}
	e.addBy(ctx, []*Draft{d}, time.Time{}, func(ctx context.Context, additions ...*store.Addition) {
		if transactional, ok := e.store.(store.Transactional); ok {
			transactional.AddWithin(ctx, tx, additions[0])
		} else {
			additions[0].Err = errors.New("postgres.SendTx needs a mailer whose store is postgres://…")
		}
	})
	e.endSend(d)
	return d.ID, d.Err
}

// Prepare checks and renders a message. The draft must then be given to Add.
func (e *Engine) Prepare(ctx context.Context, req *Request) (*Draft, error) {
	if e.Closing() {
		return nil, dispatch.ErrClosed
	}
	var trace string
	var endTrace func(string, error)
	if e.opts.OnSend != nil {
		trace, endTrace = e.opts.OnSend(ctx, req.Model)
	}
	d, err := intake.Build(e.Setup(), req, trace)
	if err != nil {
		e.countRefusal(req.Model, err)
		if endTrace != nil {
			endTrace("", err)
		}
		return nil, err
	}
	d.EndTrace = endTrace
	return d, nil
}

// Add queues drafts in one write, in their order, and sets the ID or the Err of
// each. Each is refused alone. In a dry run it queues nothing, and sets no ID.
func (e *Engine) Add(ctx context.Context, drafts ...*Draft) {
	e.add(ctx, drafts...)
	for _, d := range drafts {
		if d.WaitForRoom && errors.Is(d.Err, store.ErrFull) {
			e.addWhenRoom(ctx, d)
		}
		e.endSend(d)
	}
}

// IsFullGroup reports whether drafts are as many as should share one call of Add.
func IsFullGroup(drafts []*Draft) bool {
	const maxMessages, maxBytes = 64, 4 << 20
	var bytes int64
	for _, d := range drafts {
		bytes += d.Entry.Mail.Size()
	}
	return len(drafts) >= maxMessages || bytes >= maxBytes
}

func (e *Engine) endSend(d *Draft) {
	if d.Err != nil {
		e.countRefusal(d.Model.Name, d.Err)
	}
	if d.EndTrace != nil {
		d.EndTrace(d.ID, d.Err)
	}
}

func (e *Engine) add(ctx context.Context, drafts ...*Draft) {
	e.addBy(ctx, drafts, time.Time{}, e.addToStore)
}

func (e *Engine) addToStore(ctx context.Context, additions ...*store.Addition) {
	e.store.Add(ctx, additions...)
	e.dispatcher.NoteWrite(additions[0].Err)
	e.cancelReplaced(ctx, additions)
}

// cancelReplaced ends the queued mail that some additions have replaced. The store has already
// barred it from being sent, and the next sweep ends any that this misses.
func (e *Engine) cancelReplaced(ctx context.Context, additions []*store.Addition) {
	var ids []string
	for _, a := range additions {
		if a.Err == nil && a.Replaced != "" {
			ids = append(ids, a.Replaced)
		}
	}
	if len(ids) == 0 {
		return
	}
	replaced, err := e.store.Entries(ctx, ids)
	if err == nil {
		queued := slices.DeleteFunc(replaced, func(m *store.Entry) bool { return m.State != queue.Queued })
		_, err = e.dispatcher.CancelEach(ctx, queued...)
	}
	if err != nil && ctx.Err() == nil {
		e.opts.Logger.Warn("cannot yet store replaced mail as cancelled; it will not be sent", "error", err)
	}
}

// addBy is the one way by which a message reaches the store, so a retry meets
// the same limits as any mail. now is zero unless the drafts have had to wait.
func (e *Engine) addBy(
	ctx context.Context, drafts []*Draft, now time.Time, add func(context.Context, ...*store.Addition),
) {
	stopped := ctx.Err()
	if !e.sends.enter() {
		stopped = cmp.Or(stopped, dispatch.ErrClosed)
	} else {
		defer e.sends.leave()
	}
	var repeats map[*Draft]*store.Entry
	if stopped == nil && !e.opts.DryRun {
		repeats, stopped = e.findRepeats(ctx, drafts)
	}
	additions := make([]*store.Addition, 0, len(drafts))
	for _, d := range drafts {
		d.ID, d.Err = "", nil
		switch {
		case len(d.Entry.Recipients) == 0:
			d.Err = intake.Invalid("no recipient")
		case e.opts.DryRun:
		case stopped != nil:
			d.Err = stopped
		case repeats[d] != nil && d.Repeats(repeats[d]):
			d.ID = repeats[d].ID
			e.afterAdd(d)
		case repeats[d] != nil && !d.Replace:
			d.Err = store.ErrKeyConflict
			e.afterAdd(d)
		default:
			d.Schedule(now)
			additions = append(additions, &d.Addition)
		}
	}
	if len(additions) == 0 {
		return
	}

	add(ctx, additions...)
	for _, d := range drafts {
		if slices.Contains(additions, &d.Addition) {
			e.afterAdd(d)
		}
	}
}

// afterAdd names the model in a draft's error, or has a command wait for its message.
func (e *Engine) afterAdd(d *Draft) {
	switch {
	case d.Err != nil:
		d.Err = fmt.Errorf("model %q: %w", d.Model.Name, d.Err)
	case !d.Await || !e.Durable():
	case d.ID == d.Entry.ID:
		e.dispatcher.Await(d.Entry)
	default:
		e.dispatcher.AwaitStored(d.ID)
	}
}

func (e *Engine) addWhenRoom(ctx context.Context, d *Draft) {
	waiting, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(e.closing, cancel)()
	d.Err = e.dispatcher.Until(waiting, func() (bool, error) {
		if current, err := e.Setup().Model(d.Model.Name); err == nil {
			d.Model = current // a reload may have raised the bound
		}
		e.addBy(ctx, []*Draft{d}, time.Now(), e.addToStore)
		if errors.Is(d.Err, store.ErrFull) {
			return false, nil
		}
		return true, d.Err
	})
	if errors.Is(d.Err, context.Canceled) && ctx.Err() == nil {
		d.Err = dispatch.ErrClosed
	}
}

// Await is [Draft.Await] for messages that are in the store already.
func (e *Engine) Await(ids ...string) { e.dispatcher.AwaitStored(ids...) }

// Awaited counts the awaited messages of each model that have not ended.
func (e *Engine) Awaited() map[string]int { return e.dispatcher.Awaited() }

// AwaitsForeignMail reports whether a command waits in vain, for mail that a config with
// other servers or another sandbox has queued.
func (e *Engine) AwaitsForeignMail() bool { return e.dispatcher.AwaitsForeignMail() }
