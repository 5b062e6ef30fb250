package batch

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"
)

// repeatWindow is how long a finished batch's rows are protected from being sent again without --again.
// It is short enough for a daily job, and long enough for a script that is run twice by mistake.
const repeatWindow = 12 * time.Hour

// begin decides whether this run goes on with the journal's batch or starts a new one, and notes the run.
// It returns the deliveries of finished batches that the file repeats, which the run must skip.
func (b *Batch) begin(ctx context.Context) (repeats []delivery, err error) {
	b.started = time.Now()
	if b.journal == nil {
		return nil, nil
	}
	switch {
	case b.past.complete && b.Again:
		b.startAnew(nil)
	case b.past.complete && b.Changed == "":
		b.startAnew(slices.Concat(b.past.earlier, b.past.recent))
	}
	if !b.Again {
		repeats, err = b.findRepeats(ctx)
		if err != nil {
			return nil, err
		}
	}
	b.journal.begin(b.started, b.engine.Setup().Config.Retention)
	if b.Durable {
		began := b.past.began
		if !b.past.hasLines {
			began = b.started
		}
		b.erasures = b.engine.ErasuresSince(began)
	}
	return repeats, nil
}

// startAnew forgets a finished batch, except for the deliveries that must not be repeated yet.
func (b *Batch) startAnew(earlier []datedDelivery) {
	b.past = history{earlier: earlier}
	b.journal.replace(earlier)
}

// findRepeats returns the deliveries that the file has in common with recently finished batches.
// Any such delivery is an error, unless Changed asks for only the other rows to be sent.
func (b *Batch) findRepeats(ctx context.Context) (repeats []delivery, _ error) {
	if len(b.past.earlier) == 0 {
		return nil, nil
	}
	if b.Source.isPipe() {
		return nil, fmt.Errorf("a batch from %s has finished within the last 12 hours, and a pipe cannot be "+
			"searched for repeats before it is sent: send it with --again", b.Source.Path)
	}
	earlier := map[delivery]int{}
	for _, d := range b.past.earlier {
		earlier[d.delivery]++
	}
	firstLine := 0
	err := b.eachDelivery(ctx, func(line int, d delivery) {
		if takeOne(earlier, d) {
			firstLine = cmp.Or(firstLine, line)
			repeats = append(repeats, d)
		}
	})
	if err != nil || len(repeats) == 0 || b.Changed != "" {
		return repeats, err
	}
	return nil, fmt.Errorf("%s:%d: a finished batch has sent this row within the last 12 hours, or has queued it "+
		"(%d such in all), so nothing was sent; send only the new rows with --changed skip, or every row with --again",
		b.Source.Path, firstLine, len(repeats))
}
