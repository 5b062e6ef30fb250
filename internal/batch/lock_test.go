package batch

import (
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
)

func TestTwoRunsNeverHoldOneJournal(t *testing.T) {
	path := filepath.Join(t.TempDir(), "rows.csv.journal")
	var holders, turns atomic.Int64
	var runs sync.WaitGroup
	for range 8 {
		runs.Go(func() {
			for turns.Load() < 2000 {
				lock, err := lockJournal(path)
				if err != nil { // another goroutine holds the lock
					continue
				}
				turns.Add(1)
				if holders.Add(1) > 1 {
					t.Error("two runs hold the journal")
				}
				runtime.Gosched()
				holders.Add(-1)
				if err := unlockJournal(lock); err != nil {
					t.Error(err)
				}
			}
		})
	}
	runs.Wait()
}
