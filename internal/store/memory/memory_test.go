package memory

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/internal/store/storetest"
	"github.com/mailpool/mailpool/queue"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestConformance(t *testing.T) {
	storetest.Run(t, storetest.Config{Address: func(*testing.T) string { return "memory" }})
}

var fixed = &store.Mail{From: "shop@example.com", Body: "Sorry to see you go."}

// newEntry allocates what a send of fixed content does.
func newEntry(n int) *store.Entry {
	messageID := fmt.Sprintf("<%026d@shop.example.com>", n)
	address := fmt.Sprintf("user%09d@example.com", n)
	now := time.Now()
	return &store.Entry{
		Status: queue.Status{
			ID: messageID[1:27], MessageID: messageID, Model: "closed", State: queue.Queued, QueuedAt: now, DueAt: now,
			Recipients: []queue.Recipient{{Address: address, State: queue.Queued}},
		},
		To: address, Retention: 72 * time.Hour, ExpiresAt: now.Add(72 * time.Hour), Mail: fixed,
	}
}

func add(tb testing.TB, s store.Store, e *store.Entry, limits store.Limits) {
	if _, err := storetest.Add(tb.Context(), s, e, limits); err != nil {
		tb.Fatal(err)
	}
}

// deliver takes the next entry through to an outcome.
func deliver(tb testing.TB, s store.Store, outcome queue.State) {
	entry, _ := s.Claim(tb.Context(), "closed", 1)
	for _, entry.State = range []queue.State{queue.Sending, outcome} {
		entry.FinishedAt = time.Now()
		stale, _ := s.Update(tb.Context(), entry)
		if len(stale) > 0 {
			tb.Fatalf("%s is stale", entry.ID)
		}
	}
}

func TestOutcomesAreBounded(t *testing.T) {
	s := New(func(string) {})
	for n := range maxOutcomes + 5 {
		e := newEntry(n)
		e.Key = e.ID
		add(t, s, e, store.Limits{})
		deliver(t, s, queue.Failed)
	}
	s.Close() // outcomes stay readable
	failed := store.Filter{States: store.Only(queue.Failed)}
	found, _, _ := store.List(t.Context(), s, failed, 2*maxOutcomes, time.Time{})
	if len(found) != maxOutcomes || found[maxOutcomes-1].ID != newEntry(5).ID {
		t.Errorf("kept %d outcomes, back to %s", len(found), found[len(found)-1].ID)
	}
	keys := len(s.queues["closed"].keys)
	if keys != maxOutcomes {
		t.Errorf("kept %d keys", keys)
	}
}

func TestContentKeptForRetryIsBounded(t *testing.T) {
	s := New(func(string) {})
	body := strings.Repeat("x", maxMailBytes/4)
	for n := range 6 {
		e := newEntry(n)
		e.Mail = &store.Mail{Body: body}
		add(t, s, e, store.Limits{})
		deliver(t, s, queue.Failed)
	}
	for n := range 6 {
		id := newEntry(n).ID
		_, err := s.Load(t.Context(), id)
		erased := errors.Is(err, store.ErrNotFound)
		if erased != (n < 2) {
			t.Errorf("mail %d: erased is %v", n, erased)
		}
		found, _ := s.Entries(t.Context(), []string{id})
		if len(found) != 1 {
			t.Errorf("the outcome of mail %d went with its content", n)
		}
	}
}

func TestIdleRecipientsAreForgotten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := New(func(string) {})
		limits := store.Limits{PerRecipient: queue.Rate{Count: 1, Per: time.Hour}}
		for n := range 3 * maxStepsPerLock {
			add(t, s, newEntry(n), limits)
		}
		time.Sleep(time.Minute)
		add(t, s, newEntry(3*maxStepsPerLock), limits)
		time.Sleep(59 * time.Minute)
		if err := s.Prune(t.Context()); err != nil {
			t.Fatal(err)
		}
		windows := len(s.queues["closed"].perRecipient.times)
		if windows != 1 {
			t.Errorf("%d windows are kept, want the one that is in use", windows)
		}
	})
}

func TestReadyComesAtADistantTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ready := make(chan struct{}, 1)
		s := New(func(string) { ready <- struct{}{} })
		e := newEntry(1)
		due := e.DueAt.Add(48*time.Hour + time.Second)
		e.DueAt = due
		add(t, s, e, store.Limits{})
		<-ready // for the add
		<-ready
		if !time.Now().Equal(due) {
			t.Errorf("Ready came at %v, want %v", time.Now(), due)
		}
	})
}

func TestIndexAgreesWithASortedSlice(t *testing.T) {
	records := make([]*record, 6*chunkSize)
	for n := range records {
		records[n] = (*record)(newEntry(n))
	}
	rapid.Check(t, func(t *rapid.T) {
		x := index{compare: byID}
		present := make([]bool, len(records))
		for range 12 { // each round flips a run of evenly spaced records
			start := rapid.IntRange(0, len(records)-1).Draw(t, "start")
			step := rapid.SampledFrom([]int{1, 1, 2, 7, -1, -3}).Draw(t, "step")
			for n := start; n >= 0 && n < len(records); n += step {
				present[n] = !present[n]
				if present[n] {
					x.insert(records[n])
				} else {
					x.remove(records[n])
				}
			}
		}
		var want []*record
		for n, r := range records {
			if present[n] {
				want = append(want, r)
			}
		}
		backwards := slices.Collect(x.descend(len(x.chunks), 0))
		slices.Reverse(backwards)
		if x.len != len(want) || !slices.Equal(slices.Collect(x.ascend()), want) || !slices.Equal(backwards, want) {
			t.Fatalf("the index has %d records, want these %d in order", x.len, len(want))
		}
	})
}

// fill queues n mails, and returns the bytes that each takes.
func fill(tb testing.TB, s store.Store, n int) float64 {
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	before := heap()
	for i := range n {
		add(tb, s, newEntry(i), store.Limits{})
	}
	defer runtime.KeepAlive(s)
	return (heap() - before) / float64(n)
}

func TestAQueuedMailIsSmall(t *testing.T) {
	size := fill(t, New(func(string) {}), 50_000)
	if size > 800 {
		t.Errorf("a queued mail takes %.0f bytes, want at most 800", size)
	}
}

func BenchmarkAdd(b *testing.B) {
	const batch = 200_000
	var s store.Store
	entries := make([]*store.Entry, batch)
	for n := range entries {
		entries[n] = newEntry(n)
	}
	for n := 0; b.Loop(); n++ {
		if n%batch == 0 {
			s = New(func(string) {})
		}
		add(b, s, entries[n%batch], store.Limits{Entries: batch, Bytes: 1 << 30})
	}
}

// BenchmarkCycle adds, claims and updates twice, behind a million others.
func BenchmarkCycle(b *testing.B) {
	const backlog = 1_000_000
	s := New(func(string) {})
	size := fill(b, s, backlog)
	for n := backlog; b.Loop(); n++ {
		add(b, s, newEntry(n), store.Limits{})
		deliver(b, s, queue.Sent)
	}
	b.ReportMetric(size, "B/queued")
}
