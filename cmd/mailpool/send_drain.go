package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/mailpool/mailpool"
)

// closeGrace is how long other mail of a durable store gets to land, if it is in flight.
const closeGrace = 5 * time.Second

func (a *app) drainOnly(ctx context.Context, model string, f *sendFlags) error {
	s, err := a.openSender(f, model, nil)
	if err != nil {
		return err
	}
	ctx, stop := s.watch(ctx)
	defer stop()
	err = s.deliverRest(ctx)
	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), closeGrace)
	defer cancel()
	_ = s.Close(closing) // what is left stays in the store
	return s.reportDrain(err)
}

// deliverRest waits for the mail that others left, as far as that falls to this
// command. Only a drain goes on past its timeout, for as long as mail ends.
func (s *sender) deliverRest(ctx context.Context) error {
	for s.durable && !s.flags.enqueue {
		before := s.countOutcomes(ctx)
		waiting, cancel := context.WithTimeout(ctx, s.flags.timeout)
		err := s.Flush(waiting)
		cancel()
		switch progress := s.countOutcomes(context.WithoutCancel(ctx)) != before; {
		case err == nil, !s.flags.drain:
			return nil
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case !errors.Is(err, context.DeadlineExceeded):
			return err
		case !progress:
			return fmt.Errorf("no progress for %v", s.flags.timeout)
		}
	}
	return nil
}

// countOutcomes also brings s.outcomes and s.left up to date.
func (s *sender) countOutcomes(ctx context.Context) (total int) {
	if stats, err := s.Stats(ctx); err == nil { // Flush reports a store that fails
		s.outcomes, s.left = map[mailpool.State]int{}, 0
		for _, model := range stats.Models {
			s.left += model.Queued + model.Sending
			for state, n := range model.Outcomes {
				s.outcomes[state] += int(n)
			}
		}
	}
	for _, n := range s.outcomes {
		total += n
	}
	return total
}

// reportDrain sums a drain up, given how deliverRest ended.
func (s *sender) reportDrain(err error) error {
	if !s.flags.drain || s.outcomes == nil {
		return err
	}
	parts := describeOutcomes(s.outcomes)
	if s.left > 0 {
		parts = append(parts, fmt.Sprint(s.left, " still in the store: not yet due, held up, or another process's to deliver"))
	}
	fmt.Fprintln(s.app.stderr, "drained:", cmp.Or(strings.Join(parts, ", "), "nothing was waiting"))
	if delete(s.outcomes, mailpool.StateSent); err != nil {
		return failure{err}
	} else if len(s.outcomes) > 0 {
		return errReported
	}
	return nil
}
