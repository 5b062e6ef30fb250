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
	draft, err := e.Prepare(ctx, req)
	if err != nil {
		return "", err
	}
	e.Add(ctx, draft)
	return draft.ID, draft.Err
}

// SendWithin is like Send, but stores the message within the application's transaction tx.
func (e *Engine) SendWithin(ctx context.Context, tx any, req *Request) (id string, _ error) {
	draft, err := e.Prepare(ctx, req)
	if err != nil {
		return "", err
	}
	e.addBy(ctx, []*Draft{draft}, time.Time{}, func(ctx context.Context, additions ...*store.Addition) {
		if transactional, ok := e.store.(store.Transactional); ok {
			transactional.AddWithin(ctx, tx, additions[0])
		} else {
			additions[0].Err = errors.New("postgres.SendTx needs a mailer whose store is postgres://…")
		}
	})
	e.endSend(draft)
	return draft.ID, draft.Err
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
	draft, err := intake.Build(e.Setup(), req, trace)
	if err != nil {
		e.countRefusal(req.Model, err)
		if endTrace != nil {
			endTrace("", err)
		}
		return nil, err
	}
	draft.EndTrace = endTrace
	return draft, nil
}

// Add queues drafts in one write, in their order, and sets the ID or the Err of each. The refusal
// of one draft does not affect the others. In a dry run it queues nothing, and sets no ID.
func (e *Engine) Add(ctx context.Context, drafts ...*Draft) {
	e.add(ctx, drafts...)
	for _, draft := range drafts {
		if draft.WaitForRoom && errors.Is(draft.Err, store.ErrFull) {
			e.addWhenRoom(ctx, draft)
		}
		e.endSend(draft)
	}
}

// IsFullGroup reports whether a group of drafts is large enough, in number or in bytes, for one call of Add.
func IsFullGroup(drafts []*Draft) bool {
	const maxMessages, maxBytes = 64, 4 << 20
	var bytes int64
	for _, draft := range drafts {
		bytes += draft.Entry.Mail.Size()
	}
	return len(drafts) >= maxMessages || bytes >= maxBytes
}

// endSend counts a draft's refusal, if it was refused, and ends its trace.
func (e *Engine) endSend(draft *Draft) {
	if draft.Err != nil {
		e.countRefusal(draft.Model.Name, draft.Err)
	}
	if draft.EndTrace != nil {
		draft.EndTrace(draft.ID, draft.Err)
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
	for _, addition := range additions {
		if addition.Err == nil && addition.Replaced != "" {
			ids = append(ids, addition.Replaced)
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

// addBy checks drafts and stores them by calling add. It is the only way by which a message reaches the
// store, so a retry meets the same limits as any mail. now is zero unless the drafts have had to wait.
func (e *Engine) addBy(
	ctx context.Context, drafts []*Draft, now time.Time, add func(context.Context, ...*store.Addition),
) {
	refusal := ctx.Err()
	admitted := e.sends.enter()
	if admitted {
		defer e.sends.leave()
	} else {
		refusal = cmp.Or(refusal, dispatch.ErrClosed)
	}
	var repeats map[*Draft]*store.Entry
	if refusal == nil && !e.opts.DryRun {
		repeats, refusal = e.findRepeats(ctx, drafts)
	}
	additions := make([]*store.Addition, 0, len(drafts))
	for _, draft := range drafts {
		draft.ID, draft.Err = "", nil
		switch {
		case len(draft.Entry.Recipients) == 0:
			draft.Err = intake.Invalid("no recipient")
		case e.opts.DryRun:
		case refusal != nil:
			draft.Err = refusal
		case repeats[draft] != nil && draft.Repeats(repeats[draft]):
			draft.ID = repeats[draft].ID
			e.afterAdd(draft)
		case repeats[draft] != nil && !draft.Replace:
			draft.Err = store.ErrKeyConflict
			e.afterAdd(draft)
		default:
			draft.Schedule(now)
			additions = append(additions, &draft.Addition)
		}
	}
	if len(additions) == 0 {
		return
	}

	add(ctx, additions...)
	for _, draft := range drafts {
		if slices.Contains(additions, &draft.Addition) {
			e.afterAdd(draft)
		}
	}
}

// afterAdd adds the model's name to a draft's error. If there is no error and the caller is a command that waits
// for the message, it tells the dispatcher so.
func (e *Engine) afterAdd(draft *Draft) {
	switch {
	case draft.Err != nil:
		draft.Err = fmt.Errorf("model %q: %w", draft.Model.Name, draft.Err)
	case !draft.Await || !e.Durable():
	case draft.ID == draft.Entry.ID:
		e.dispatcher.Await(draft.Entry)
	default:
		e.dispatcher.AwaitStored(draft.ID)
	}
}

// addWhenRoom adds a draft as soon as its queue has room. It gives up when ctx ends or the engine closes.
func (e *Engine) addWhenRoom(ctx context.Context, draft *Draft) {
	waiting, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(e.closing, cancel)()
	draft.Err = e.dispatcher.Until(waiting, func() (bool, error) {
		current, err := e.Setup().Model(draft.Model.Name)
		if err == nil {
			draft.Model = current // a reload may have raised the bound
		}
		e.addBy(ctx, []*Draft{draft}, time.Now(), e.addToStore)
		if errors.Is(draft.Err, store.ErrFull) {
			return false, nil
		}
		return true, draft.Err
	})
	if errors.Is(draft.Err, context.Canceled) && ctx.Err() == nil {
		draft.Err = dispatch.ErrClosed
	}
}

// Await has a command wait for messages that are already in the store, as [Draft.Await] does for a new one.
func (e *Engine) Await(ids ...string) { e.dispatcher.AwaitStored(ids...) }

// Awaited counts the awaited messages of each model that have not ended.
func (e *Engine) Awaited() map[string]int { return e.dispatcher.Awaited() }

// AwaitsForeignMail reports whether a command waits in vain, for mail that a config with
// other servers or another sandbox has queued.
func (e *Engine) AwaitsForeignMail() bool { return e.dispatcher.AwaitsForeignMail() }
