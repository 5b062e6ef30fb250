package event

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/store"
)

// Read returns these errors. The root package exports the first as ErrCursorExpired.
var (
	ErrExpired = errors.New("events after the cursor are no longer kept")
	ErrCursor  = errors.New("the cursor is not one that was given out")
	ErrOff     = fmt.Errorf("%w: events are off; set events: true in the config", errors.ErrUnsupported)
)

const (
	// epochName is the document that tells this store's cursors from another's, or from memory's before a restart.
	epochName = "events/epoch"
	// longestScan bounds the events of other models that one call passes over.
	longestScan = 20_000
)

// Read returns up to limit events that follow a cursor, and the cursor for the next call. An empty cursor starts
// at the oldest event that is kept. If models is not empty, it returns only their events.
//
// A cursor is EPOCH.SEQ.STAMP: the store's epoch, and the number and stamp of the last event that was read.
func Read(
	ctx context.Context, s store.Store, cfg config.Config, models []string, cursor string, limit int,
) (events []Event, next string, _ error) {
	if !config.KeepsEvents(cfg) {
		return nil, cursor, ErrOff
	}
	epoch, err := store.Constant(ctx, s, epochName, strings.ToLower(rand.Text()[:8]))
	if err != nil {
		return nil, cursor, err
	}
	r := reader{store: s, cfg: cfg, models: models, strict: cursor != ""}
	if r.strict {
		given, place, _ := strings.Cut(cursor, ".")
		number, stamp, _ := strings.Cut(place, ".")
		r.seq, err = strconv.ParseInt(number, 10, 64)
		if err != nil || r.seq < 0 {
			return nil, cursor, ErrCursor
		}
		if given != string(epoch) {
			return nil, cursor, ErrExpired
		}
		r.stamp = stamp
		if err := r.checkStamp(ctx); err != nil {
			return nil, cursor, err
		}
	}
	found, err := r.scan(ctx, limit)
	if err == nil {
		events, err = Fill(ctx, s, found)
	}
	if err != nil {
		return nil, cursor, err
	}
	events = slices.DeleteFunc(events, func(e Event) bool { return e.Data == nil })
	if r.strict && len(events) < len(found) {
		return nil, cursor, ErrExpired
	}
	return events, strings.TrimSuffix(fmt.Sprintf("%s.%d.%s", epoch, r.seq, r.stamp), "."), nil
}

// stampOf returns a text that tells an event from one that gets the same number after a backup has been restored.
func stampOf(e store.Event) string { return strconv.FormatInt(e.At.UnixMicro(), 36) }

// checkStamp fails if the event that the cursor stands at is now another. An older release's cursor has no stamp.
func (r *reader) checkStamp(ctx context.Context) error {
	if r.stamp == "" || r.seq == 0 {
		return nil
	}
	found, _, err := r.store.EventsAfter(ctx, r.seq-1, 1)
	if err == nil && len(found) > 0 && found[0].Seq == r.seq && stampOf(found[0]) != r.stamp {
		return ErrExpired
	}
	return err
}

// reader is a position in a store's events.
type reader struct {
	store  store.Store
	cfg    config.Config
	models []string
	seq    int64
	stamp  string // the stamp of the event with that seq
	strict bool   // true if it came from a cursor, and so must be told of any event that it has missed
}

func (r *reader) scan(ctx context.Context, limit int) (found []store.Event, _ error) {
	oldest := time.Now().Add(-r.cfg.Retention)
	for scanned := 0; scanned < longestScan; {
		page, newest, err := r.store.EventsAfter(ctx, r.seq, limit)
		if err != nil {
			return nil, err
		}
		if r.seq > newest { // the store has been put back to a backup
			return nil, ErrExpired
		}
		for _, stored := range page {
			wanted := Concerns(stored, r.models, r.cfg)
			old := stored.At.Before(oldest)
			if r.strict && (stored.Seq != r.seq+1 || wanted && old) {
				return nil, ErrExpired
			}
			r.seq = stored.Seq
			r.stamp = stampOf(stored)
			if wanted && !old {
				found = append(found, stored)
				if len(found) == limit {
					return found, nil
				}
			}
		}
		scanned += len(page)
		if len(page) < limit {
			break
		}
	}
	return found, nil
}
