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

// The errors of Read. The root package has the first.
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

// Read returns up to limit events of some models that follow a cursor, and the cursor after them.
// An empty one starts at the oldest that is kept.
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
	if given, number, _ := strings.Cut(cursor, "."); r.strict {
		r.seq, err = strconv.ParseInt(number, 10, 64)
		if err != nil || r.seq < 0 {
			return nil, cursor, ErrCursor
		} else if given != string(epoch) {
			return nil, cursor, ErrExpired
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
	return events, fmt.Sprintf("%s.%d", epoch, r.seq), nil
}

type reader struct {
	store  store.Store
	cfg    config.Config
	models []string
	seq    int64
	strict bool // it must be told of any event that it has missed
}

func (r *reader) scan(ctx context.Context, limit int) (found []store.Event, _ error) {
	oldest := time.Now().Add(-r.cfg.Retention)
	for scanned := 0; scanned < longestScan; {
		page, newest, err := r.store.EventsAfter(ctx, r.seq, limit)
		if err != nil {
			return nil, err
		} else if r.seq > newest { // the store has been put back to a backup
			return nil, ErrExpired
		}
		for _, e := range page {
			wanted, old := Concerns(e, r.models, r.cfg), e.At.Before(oldest)
			if r.strict && (e.Seq != r.seq+1 || wanted && old) {
				return nil, ErrExpired
			}
			r.seq = e.Seq
			if wanted && !old {
				found = append(found, e)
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
