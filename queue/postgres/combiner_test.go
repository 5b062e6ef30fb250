package postgres

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestOverlappingCallsShareARunAndNoneWaitsForCompany(t *testing.T) {
	for took, want := range map[time.Duration]string{
		10 * time.Millisecond: "[0s [0] 10ms [1 2 3]]",
		time.Minute:           "[0s [0] 51ms [1 2 3]]", // a run behind a lock holds up no other
	} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			runs := make(chan string, 4)
			c := newCombiner(func(_ context.Context, items []int) error {
				runs <- fmt.Sprint(time.Since(start), items)
				time.Sleep(took)
				return nil
			})
			var calls sync.WaitGroup
			for i := range 4 {
				calls.Go(func() { must(0, c.do(t.Context(), i)) })
				time.Sleep(time.Millisecond)
			}
			calls.Wait()
			got := fmt.Sprint([]string{<-runs, <-runs})
			if got != want || len(runs) > 0 {
				t.Errorf("got %s and %d more, want %s", got, len(runs), want)
			}
		})
	}
}

func TestACallerWhoHangsUpDisturbsNoOtherInItsGroup(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var runs [][]string
		c := newCombiner(func(ctx context.Context, items []string) error {
			runs = append(runs, items)
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-time.After(10 * time.Millisecond):
				return nil
			}
		})
		var calls sync.WaitGroup
		call := func(name string, timeLeft time.Duration, want error) {
			calls.Go(func() {
				ctx, cancel := context.WithTimeout(t.Context(), timeLeft)
				defer cancel()
				if err := c.do(ctx, name); !errors.Is(err, want) {
					t.Errorf("%s got %v, want %v", name, err, want)
				}
			})
			time.Sleep(time.Millisecond)
		}
		call("alone", 8*time.Millisecond, context.Canceled)
		call("gone before", 2*time.Millisecond, context.DeadlineExceeded)
		call("gone during", 10*time.Millisecond, nil)
		call("patient", time.Minute, nil)
		calls.Wait()
		got := fmt.Sprint(runs)
		if got != "[[alone] [gone during patient]]" {
			t.Errorf("the runs were %s", got)
		}
	})
}
