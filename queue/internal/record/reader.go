package record

import (
	"context"
	"errors"
	"strconv"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
	"github.com/mailpool/mailpool/queue/internal/roster"
)

// SmallMail is [store.SmallMail], for a statement.
var SmallMail = strconv.Itoa(store.SmallMail)

// Reader makes entries of a query's rows.
type Reader struct {
	// Keep, if set, says which rows count.
	Keep func(id, model, owner string) bool
	// Codec is set if [Columns] are followed by a mail's head and body. An entry
	// gets that mail unless they are null, or more would have to be read.
	Codec *Codec

	row            row
	head, body     []byte
	found, damaged []*queue.Entry
}

// Covered returns a reader of the messages that are a process's to deal with.
func Covered(r *roster.Roster) *Reader {
	return &Reader{Keep: func(_, model, owner string) bool { return r.Covers(model, owner) }}
}

// Fields returns where to scan each row.
func (r *Reader) Fields() []any {
	row := &r.row
	fields := []any{&row.id, &row.model, &row.state, &row.revision, &row.retryOf, &row.retriedAs, &row.owner, &row.dismissed, &row.tags, &row.metadata, &row.feedback, &row.text}
	if r.Codec != nil {
		fields = append(fields, &r.head, &r.body)
	}
	return fields
}

// Visit follows the scan of a row.
func (r *Reader) Visit() {
	if r.Keep != nil && !r.Keep(r.row.id, r.row.model, r.row.owner) {
		return
	}
	e, whole := r.row.entry()
	if r.found = append(r.found, e); !whole {
		r.damaged = append(r.damaged, e)
	} else if r.head != nil {
		e.Mail, _ = r.Codec.Decode(r.head, r.body, nil) // Load will meet any damage again
	}
}

// Entries returns what was visited, once salvage has restored the damaged ones.
func (r *Reader) Entries(salvage func(*queue.Entry) error) ([]*queue.Entry, error) {
	for _, e := range r.damaged {
		if err := salvage(e); err != nil {
			return nil, err
		}
	}
	return r.found, nil
}

// LoadAll gives each entry that lacks it its mail, or else marks it as damaged.
// It fails only if trying again may help.
func LoadAll(ctx context.Context, s queue.Store, entries []*queue.Entry) (_ []*queue.Entry, err error) {
	for _, e := range entries {
		if e.Mail != nil || e.Reason == queue.ReasonDamaged {
			continue
		}
		// One that has just been cancelled is not found either, but its update will be stale.
		if e.Mail, err = s.Load(ctx, e.ID); errors.Is(err, store.ErrDamaged) || errors.Is(err, queue.ErrNotFound) {
			markDamaged(e, "its content cannot be read")
		} else if err != nil {
			return nil, err
		}
	}
	return entries, nil
}
