package storetest

import (
	"context"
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
	shared  store.Shared // nil for memory
	joined  sync.Once
	close   func()

	mu    sync.Mutex
	wakes map[string]chan struct{} // by model: closed at the next Ready
}

func open(t *testing.T, config Config, address string) *subject {
	t.Helper()
	s := &subject{T: t, config: config, address: address, wakes: map[string]chan struct{}{}}
	logger := slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	opened, err := store.Open(t.Context(), address, store.Options{Ready: s.onReady, Logger: logger})
	s.must(err)
	s.store = opened
	if config.Shared {
		s.shared = opened.(store.Shared)
	}
	s.close = sync.OnceFunc(func() { s.must(opened.Close()) })
	t.Cleanup(s.close)
	return s
}

// openAgain opens the same store again, as another process would. In memory there is no other.
func (s *subject) openAgain() *subject {
	if s.shared == nil {
		return s
	}
	return open(s.T, s.config, s.address)
}

// join makes the subject a service with some models, unless it has joined already.
func (s *subject) join(models ...string) *subject {
	s.joined.Do(func() {
		if s.shared != nil {
			s.must(s.shared.Join(s.Context(), Service(models...)))
		}
	})
	return s
}

// serve joins as a service with both models. It must come before anything that only a member may do.
func (s *subject) serve() *subject { return s.join(model, otherModel) }

// Service is the profile of a service with some models.
func Service(models ...string) store.Profile {
	profile := store.Profile{Models: map[string]string{}, Retention: century}
	for _, model := range models {
		profile.Models[model] = "settings"
	}
	return profile
}

// Add adds one entry.
func Add(ctx context.Context, s store.Queue, e *store.Entry, limits store.Limits) (id string, _ error) {
	a := &store.Addition{Entry: e, Limits: limits}
	s.Add(ctx, a)
	return a.ID, a.Err
}

// Quiet are options for a store that nobody listens to.
var Quiet = store.Options{Ready: func(string) {}, Logger: slog.New(slog.DiscardHandler)}

func (s *subject) reopen() *subject {
	if s.shared != nil {
		s.close()
	}
	return s.openAgain()
}

func (s *subject) onReady(model string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if wake, ok := s.wakes[model]; ok {
		close(wake)
		delete(s.wakes, model)
	}
}

// wake returns a channel that is closed at the next Ready for a model.
func (s *subject) wake(model string) <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.wakes[model] == nil {
		s.wakes[model] = make(chan struct{})
	}
	return s.wakes[model]
}

var serial atomic.Int64

// now is the time, as precisely as a store must keep it.
func now() time.Time { return time.Now().Truncate(time.Microsecond) }

// newEntry returns an entry that is due, changed by the edits.
func newEntry(edits ...func(*store.Entry)) *store.Entry {
	id := fmt.Sprintf("%026d", serial.Add(1))
	at := now()
	entry := &store.Entry{
		Status: queue.Status{
			ID: id, Model: model, State: queue.Queued, MessageID: "<" + id + "@example.com>",
			Subject: "Hello", QueuedAt: at, DueAt: at,
			Recipients: []queue.Recipient{{Address: "ada@example.com", State: queue.Queued}},
		},
		To:        "ada@example.com",
		ExpiresAt: at.Add(24 * time.Hour),
		Retention: time.Hour,
		Mail: &store.Mail{
			From:         "shop@example.com",
			EnvelopeFrom: "shop@example.com",
			ContentType:  "text/plain",
			Body:         "Mail " + id,
		},
	}
	for _, edit := range edits {
		edit(entry)
	}
	return entry
}

func inOtherModel(e *store.Entry) { e.Model = otherModel }

func retained(d time.Duration) func(*store.Entry) {
	return func(e *store.Entry) { e.Retention = d }
}

// briefly has an entry pruned as soon as it is final.
var briefly = retained(time.Microsecond)

func pastExpiry(e *store.Entry) { e.ExpiresAt = now().Add(-time.Second) }

func dueIn(d time.Duration) func(*store.Entry) {
	return func(e *store.Entry) { e.SendAt, e.DueAt = e.QueuedAt.Add(d), e.QueuedAt.Add(d) }
}

func aged(d time.Duration) func(*store.Entry) {
	return func(e *store.Entry) { e.QueuedAt, e.DueAt = e.QueuedAt.Add(-d), e.DueAt.Add(-d) }
}

func keyed(key string, fingerprint int64) func(*store.Entry) {
	return func(e *store.Entry) { e.Key, e.Fingerprint = key, fingerprint }
}

func to(addresses ...string) func(*store.Entry) {
	return func(e *store.Entry) {
		e.Recipients = nil
		for _, address := range addresses {
			e.Recipients = append(e.Recipients, queue.Recipient{Address: address, State: queue.Queued})
		}
	}
}

func attaching(content string) func(*store.Entry) {
	return func(e *store.Entry) {
		attachment := store.Attachment{Filename: "a.pdf", Content: store.NewBlob([]byte(content))}
		e.Mail.Attachments = append(e.Mail.Attachments, attachment)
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
	diff := cmp.Diff(want, got, cmp.Comparer(func(a, b store.Blob) bool { return a == b }))
	if diff != "" {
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

// tryAdd gives the store a copy to keep, so that the entry stays the caller's.
func (s *subject) tryAdd(e *store.Entry, limits store.Limits) (string, error) {
	return Add(s.Context(), s.store, e.Copy(), limits)
}

func (s *subject) add(edits ...func(*store.Entry)) *store.Entry {
	s.Helper()
	return s.addWithin(store.Limits{}, edits...)
}

func (s *subject) addWithin(limits store.Limits, edits ...func(*store.Entry)) *store.Entry {
	s.Helper()
	entry := newEntry(edits...)
	id, err := s.tryAdd(entry, limits)
	s.must(err)
	s.same("the id from Add", id, entry.ID)
	return s.withRevision(entry)
}

// withRevision lets a store start its revisions anywhere.
func (s *subject) withRevision(e *store.Entry) *store.Entry {
	s.Helper()
	e.Revision = s.get(e.ID).Revision
	return e
}

func (s *subject) refuses(want error, limits store.Limits, edits ...func(*store.Entry)) {
	s.Helper()
	entry := newEntry(edits...)
	if _, err := s.tryAdd(entry, limits); !errors.Is(err, want) {
		s.Fatalf("Add: got %v, want %v", err, want)
	}
	s.finds(query{ID: entry.ID})
}

func (s *subject) tryClaim(model string) *store.Entry {
	s.Helper()
	e, err := s.serve().store.Claim(s.Context(), model, prefetch)
	s.must(err)
	return e
}

// claim expects an entry that is due already.
func (s *subject) claim() *store.Entry {
	s.Helper()
	if s.config.Lag > 0 {
		return s.awaitClaim()
	}
	entry := s.tryClaim(model)
	if entry == nil {
		s.Fatal("Claim gave nothing, though an entry is due")
	}
	return entry
}

// awaitClaim claims as a worker does: once, and then only when told to.
func (s *subject) awaitClaim() *store.Entry {
	s.Helper()
	for {
		wake := s.wake(model)
		e := s.tryClaim(model)
		if e != nil {
			return e
		}
		s.await(wake)
	}
}

func (s *subject) await(wake <-chan struct{}) {
	s.Helper()
	select {
	case <-wake:
	case <-time.After(timeout):
		s.Fatal("Ready was not called")
	}
}

// idle checks that there is nothing to claim. It returns the channel that a worker would now be waiting on.
func (s *subject) idle() <-chan struct{} {
	s.Helper()
	for quiet := time.After(s.config.Lag); ; {
		wake := s.wake(model)
		e := s.tryClaim(model)
		if e != nil {
			s.Fatalf("Claim gave %s (%s), want nothing", e.ID, e.State)
		}
		select {
		case <-wake:
		case <-quiet:
			return wake
		}
	}
}

func (s *subject) update(entries ...*store.Entry) (stale []*store.Entry) {
	s.Helper()
	stale, err := s.store.Update(s.Context(), entries...)
	s.must(err)
	return stale
}

// move updates an entry to a state.
func (s *subject) move(entry *store.Entry, state queue.State) *store.Entry {
	s.Helper()
	if state == queue.Sending {
		s.serve()
	}
	entry.State = state
	if state.Final() && entry.FinishedAt.IsZero() {
		entry.FinishedAt = now()
	}
	if len(s.update(entry)) > 0 {
		s.Fatalf("the update of %s to %s was called stale", entry.ID, state)
	}
	return entry
}

// query is the filter that most checks need.
type query struct {
	ID, Model, To, Before string
	State                 queue.State
	Limit                 int
}

func (s *subject) find(q query) []*store.Entry {
	s.Helper()
	f := store.Filter{Models: store.Only(q.Model), States: store.Only(q.State), To: store.Fold(q.To), Before: q.Before}
	limit := q.Limit
	if limit == 0 {
		limit = 10_000
	}
	var found []*store.Entry
	var err error
	if q.ID != "" {
		found, err = store.Matching(s.Context(), s.store, f, []string{q.ID})
	} else {
		found, _, err = store.List(s.Context(), s.store, f, limit, time.Time{})
	}
	s.must(err)
	return found
}

func (s *subject) finds(q query, want ...*store.Entry) {
	s.Helper()
	s.same(fmt.Sprintf("Find(%+v)", q), ids(s.find(q)), ids(want))
}

func (s *subject) get(id string) *store.Entry {
	s.Helper()
	found := s.find(query{ID: id, Limit: 1})
	if len(found) != 1 {
		s.Fatalf("Find gave %d entries for %s", len(found), id)
	}
	return found[0]
}

// holds checks that the store has exactly this entry, and this mail for it.
func (s *subject) holds(want *store.Entry) {
	s.Helper()
	s.same("the stored entry", s.get(want.ID), withoutMail(want))
	mail, err := s.store.Load(s.Context(), want.ID)
	if want.Mail != nil || !errors.Is(err, store.ErrNotFound) {
		s.must(err)
	}
	s.same("the stored mail", mail, want.Mail)
}

func (s *subject) count() map[string]store.Backlog {
	s.Helper()
	backlogs, err := s.store.Backlogs(s.Context())
	s.must(err)
	return backlogs
}

// sweep prunes, and returns the entries that cannot go on by themselves.
func (s *subject) sweep() []*store.Entry {
	s.Helper()
	s.must(s.serve().store.Prune(s.Context()))
	stuck, err := s.store.Expired(s.Context(), nil)
	s.must(err)
	if s.shared != nil {
		abandoned, err := s.shared.Abandoned(s.Context())
		s.must(err)
		stuck = append(stuck, abandoned...)
	}
	return stuck
}

func withoutMail(e *store.Entry) *store.Entry {
	c := e.Copy()
	c.Mail = nil
	return c
}

func ids(entries []*store.Entry) []string {
	ids := []string{}
	for _, e := range entries {
		ids = append(ids, e.ID)
	}
	return ids
}

func sortedIDs(entries ...*store.Entry) []string {
	return slices.Sorted(slices.Values(ids(entries)))
}
