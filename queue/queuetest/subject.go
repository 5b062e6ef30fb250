package queuetest

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

const (
	// The models' names are as awkward as a user's may be.
	model      = "Welcome 欢迎"
	otherModel = "welcome 欢迎"
	// timeout bounds the wait for something that must happen.
	timeout = 30 * time.Second
	// soon is a delay that the suite really waits out.
	soon = 300 * time.Millisecond
	// prefetch is what every Claim says it may come to hold.
	prefetch = 4
)

// subject is an open store under test. Its methods end the test on an error.
type subject struct {
	*testing.T
	config  Config
	address string
	store   store.Store
	close   func()

	mu    sync.Mutex
	bells map[string]chan struct{} // by model: closed at the next Ready
}

func open(t *testing.T, config Config, address string) *subject {
	t.Helper()
	s := &subject{T: t, config: config, address: address, bells: map[string]chan struct{}{}}
	logger := slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	opened, err := store.Open(t.Context(), address, queue.Options{Ready: s.ring, Logger: logger})
	s.must(err)
	s.store = opened
	s.close = sync.OnceFunc(func() { s.must(opened.Close()) })
	t.Cleanup(s.close)
	return s
}

// beside opens the same store again, as another process would.
func (s *subject) beside() *subject { return open(s.T, s.config, s.address) }

func (s *subject) reopen() *subject {
	s.close()
	return s.beside()
}

func (s *subject) ring(model string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if bell, ok := s.bells[model]; ok {
		close(bell)
		delete(s.bells, model)
	}
}

// bell returns a channel that is closed at the next Ready for a model.
func (s *subject) bell(model string) <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.bells[model] == nil {
		s.bells[model] = make(chan struct{})
	}
	return s.bells[model]
}

var serial atomic.Int64

// now is the time, as precisely as a store must keep it.
func now() time.Time { return time.Now().Truncate(time.Microsecond) }

// newEntry returns an entry that is due, changed by the edits.
func newEntry(edits ...func(*queue.Entry)) *queue.Entry {
	id, at := fmt.Sprintf("%026d", serial.Add(1)), now()
	e := &queue.Entry{
		Status: queue.Status{
			ID: id, Model: model, State: queue.Queued, MessageID: "<" + id + "@example.com>",
			Subject: "Hello", QueuedAt: at, DueAt: at,
			Recipients: []queue.Recipient{{Address: "ada@example.com", State: queue.Queued}},
		},
		To:        "ada@example.com",
		ExpiresAt: at.Add(24 * time.Hour),
		Mail:      &queue.Mail{From: "shop@example.com", EnvelopeFrom: "shop@example.com", ContentType: "text/plain", Body: "Mail " + id},
	}
	for _, edit := range edits {
		edit(e)
	}
	return e
}

func inOtherModel(e *queue.Entry) { e.Model = otherModel }

func pastExpiry(e *queue.Entry) { e.ExpiresAt = now().Add(-time.Second) }

func dueIn(d time.Duration) func(*queue.Entry) {
	return func(e *queue.Entry) { e.SendAt, e.DueAt = e.QueuedAt.Add(d), e.QueuedAt.Add(d) }
}

func aged(d time.Duration) func(*queue.Entry) {
	return func(e *queue.Entry) { e.QueuedAt, e.DueAt = e.QueuedAt.Add(-d), e.DueAt.Add(-d) }
}

func keyed(key string, fingerprint int64) func(*queue.Entry) {
	return func(e *queue.Entry) { e.Key, e.Fingerprint = key, fingerprint }
}

func to(addresses ...string) func(*queue.Entry) {
	return func(e *queue.Entry) {
		e.Recipients = nil
		for _, address := range addresses {
			e.Recipients = append(e.Recipients, queue.Recipient{Address: address, State: queue.Queued})
		}
	}
}

func attaching(content string) func(*queue.Entry) {
	return func(e *queue.Entry) {
		e.Mail.Attachments = append(e.Mail.Attachments, queue.Attachment{Filename: "a.pdf", Content: queue.NewBlob([]byte(content))})
	}
}

func (s *subject) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *subject) same(what string, got, want any) {
	s.Helper()
	if diff := cmp.Diff(want, got, cmp.Comparer(func(a, b queue.Blob) bool { return a == b })); diff != "" {
		s.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

// eventually polls for what a store gives no notice of.
func (s *subject) eventually(what string, done func() bool) {
	s.Helper()
	for deadline := time.Now().Add(timeout); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatalf("gave up waiting for %s", what)
		}
	}
}

// together runs f on n goroutines at once.
func together(n int, f func(i int)) {
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() { f(i) })
	}
	wg.Wait()
}

// tryAdd gives the store a copy to keep, so that e stays the caller's.
func (s *subject) tryAdd(e *queue.Entry, limits queue.Limits) (string, error) {
	kept := *e
	kept.Status = e.Clone()
	return s.store.Add(s.Context(), &kept, limits)
}

func (s *subject) add(edits ...func(*queue.Entry)) *queue.Entry {
	s.Helper()
	return s.addWithin(queue.Limits{}, edits...)
}

func (s *subject) addWithin(limits queue.Limits, edits ...func(*queue.Entry)) *queue.Entry {
	s.Helper()
	e := newEntry(edits...)
	id, err := s.tryAdd(e, limits)
	s.must(err)
	s.same("the id from Add", id, e.ID)
	return s.withRevision(e)
}

// withRevision lets a store start its revisions anywhere.
func (s *subject) withRevision(e *queue.Entry) *queue.Entry {
	s.Helper()
	e.Revision = s.get(e.ID).Revision
	return e
}

func (s *subject) refuses(want error, limits queue.Limits, edits ...func(*queue.Entry)) {
	s.Helper()
	e := newEntry(edits...)
	if _, err := s.tryAdd(e, limits); !errors.Is(err, want) {
		s.Fatalf("Add: got %v, want %v", err, want)
	}
	s.finds(queue.Query{ID: e.ID})
}

func (s *subject) tryClaim(model string) *queue.Entry {
	s.Helper()
	e, err := s.store.Claim(s.Context(), model, prefetch)
	s.must(err)
	return e
}

// claim expects an entry that is due already.
func (s *subject) claim() *queue.Entry {
	s.Helper()
	if s.config.Lag > 0 {
		return s.awaitClaim()
	}
	e := s.tryClaim(model)
	if e == nil {
		s.Fatal("Claim gave nothing, though an entry is due")
	}
	return e
}

// awaitClaim claims as a worker does: once, and then only when told to.
func (s *subject) awaitClaim() *queue.Entry {
	s.Helper()
	for {
		bell := s.bell(model)
		if e := s.tryClaim(model); e != nil {
			return e
		}
		s.await(bell)
	}
}

func (s *subject) await(bell <-chan struct{}) {
	s.Helper()
	select {
	case <-bell:
	case <-time.After(timeout):
		s.Fatal("Ready was not called")
	}
}

// idle checks that there is nothing to claim. It returns the bell that a
// worker would now be waiting on.
func (s *subject) idle() <-chan struct{} {
	s.Helper()
	for quiet := time.After(s.config.Lag); ; {
		bell := s.bell(model)
		if e := s.tryClaim(model); e != nil {
			s.Fatalf("Claim gave %s (%s), want nothing", e.ID, e.State)
		}
		select {
		case <-bell:
		case <-quiet:
			return bell
		}
	}
}

func (s *subject) update(entries ...*queue.Entry) (stale []*queue.Entry) {
	s.Helper()
	stale, err := s.store.Update(s.Context(), entries...)
	s.must(err)
	return stale
}

// move updates an entry to a state.
func (s *subject) move(e *queue.Entry, state queue.State) *queue.Entry {
	s.Helper()
	e.State = state
	if state.Final() && e.FinishedAt.IsZero() {
		e.FinishedAt = now()
	}
	if len(s.update(e)) > 0 {
		s.Fatalf("the update of %s to %s was called stale", e.ID, state)
	}
	return e
}

func (s *subject) find(q queue.Query) []*queue.Entry {
	s.Helper()
	if q.Limit == 0 {
		q.Limit = 10_000
	}
	found, err := s.store.Find(s.Context(), q)
	s.must(err)
	return found
}

func (s *subject) finds(q queue.Query, want ...*queue.Entry) {
	s.Helper()
	s.same(fmt.Sprintf("Find(%+v)", q), ids(s.find(q)), ids(want))
}

func (s *subject) get(id string) *queue.Entry {
	s.Helper()
	found := s.find(queue.Query{ID: id, Limit: 1})
	if len(found) != 1 {
		s.Fatalf("Find gave %d entries for %s", len(found), id)
	}
	return found[0]
}

// holds checks that the store has exactly this entry, and this mail for it.
func (s *subject) holds(want *queue.Entry) {
	s.Helper()
	s.same("the stored entry", s.get(want.ID), withoutMail(want))
	mail, err := s.store.Load(s.Context(), want.ID)
	if want.Mail != nil || !errors.Is(err, queue.ErrNotFound) {
		s.must(err)
	}
	s.same("the stored mail", mail, want.Mail)
}

func (s *subject) count() map[string]queue.Backlog {
	s.Helper()
	backlogs, err := s.store.Count(s.Context())
	s.must(err)
	return backlogs
}

func (s *subject) sweep(retention time.Duration) []*queue.Entry {
	s.Helper()
	stuck, err := s.store.Sweep(s.Context(), retention)
	s.must(err)
	return stuck
}

func withoutMail(e *queue.Entry) *queue.Entry {
	c := *e
	c.Status, c.Mail = e.Clone(), nil
	return &c
}

func ids(entries []*queue.Entry) []string {
	ids := []string{}
	for _, e := range entries {
		ids = append(ids, e.ID)
	}
	return ids
}

func sortedIDs(entries ...*queue.Entry) []string {
	return slices.Sorted(slices.Values(ids(entries)))
}
