package dispatch

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/deliver/relay"
	"github.com/mailpool/mailpool/internal/deliver/transport"
	"github.com/mailpool/mailpool/internal/deliver/transport/transporttest"
	"github.com/mailpool/mailpool/internal/store"
	_ "github.com/mailpool/mailpool/internal/store/memory"
	"github.com/mailpool/mailpool/queue"
)

// rig is a dispatcher on the memory store. Its models, news and codes, go to main.
type rig struct {
	*testing.T
	*Dispatcher
	main, backup *transporttest.Server
	plan         Plan
	added        int
	close        func() (unsent int)

	mu        sync.Mutex
	announced map[string]int // by id
}

func withRig(t *testing.T, test func(*rig)) {
	withStore(t, func(s store.Store) store.Store { return s }, test)
}

// withStore also checks that each message that was added is announced exactly once.
func withStore(t *testing.T, wrap func(store.Store) store.Store, test func(*rig)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		r := &rig{T: t, main: &transporttest.Server{}, backup: &transporttest.Server{}, announced: map[string]int{}}
		r.plan = Plan{Servers: []relay.Server{
			{Config: config.Server{Name: "main", IdleTimeout: time.Minute}, Transport: r.main},
			{Config: config.Server{Name: "backup", IdleTimeout: time.Minute}, Transport: r.backup},
		}}
		for _, name := range []string{"news", "codes"} {
			r.plan.Models = append(r.plan.Models, Model{Depth: 1, Model: config.Model{
				Name: name, Servers: []string{"main"}, Workers: 4, InDoubt: config.InDoubtRetry,
				Retry: config.Retry{Attempts: 3, Backoff: time.Minute, MaxBackoff: time.Hour},
			}})
		}
		r.Dispatcher = New(Options{Logger: slog.New(slog.DiscardHandler), OnResult: []func(queue.Status){r.count}})
		opened, err := store.Open(t.Context(), config.StoreMemory, store.Options{Ready: r.Ready, Logger: r.log})
		r.must(err)
		r.must(r.Start(t.Context(), wrap(opened), r.plan))
		r.close = sync.OnceValue(func() int {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			unsent, err := r.Close(ctx)
			r.must(err)
			return unsent
		})
		defer r.close()
		test(r)
		r.close()
		for id := range r.added {
			n := r.announced[fmt.Sprintf("%04d", id)]
			if n != 1 {
				t.Errorf("message %d was announced %d times", id, n)
			}
		}
	})
}

func (r *rig) count(status queue.Status) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.announced[status.ID]++
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// editNews reloads with a change to that model.
func (r *rig) editNews(edit func(*config.Model)) {
	edit(&r.plan.Models[0].Model)
	r.must(r.Configure(r.Context(), r.plan))
}

// add queues a message, which expires in an hour, to recipients separated by spaces.
func (r *rig) add(model, to string, edits ...func(*store.Entry)) (id string) {
	now := time.Now()
	entry := &store.Entry{
		Status: queue.Status{
			ID:       fmt.Sprintf("%04d", r.added),
			Model:    model,
			State:    queue.Queued,
			QueuedAt: now,
			DueAt:    now,
		},
		ExpiresAt: now.Add(time.Hour),
		Retention: 100 * time.Hour,
		Mail: &store.Mail{
			From:         "shop@example.com",
			EnvelopeFrom: "shop@example.com",
			ContentType:  "text/plain",
			Body:         "Hello",
		},
	}
	r.added++
	for address := range strings.FieldsSeq(to) {
		entry.Recipients = append(entry.Recipients, queue.Recipient{Address: address, State: queue.Queued})
	}
	for _, edit := range edits {
		edit(entry)
	}
	addition := &store.Addition{Entry: entry}
	r.Store().Add(r.Context(), addition)
	r.must(addition.Err)
	return addition.ID
}

func (r *rig) ends(id string, state queue.State, reason queue.Reason) queue.Status {
	r.Helper()
	status, err := r.Wait(r.Context(), id)
	r.must(err)
	if status.State != state || status.Reason != reason {
		r.Errorf("got %+v, want %s for the reason %q", status, state, reason)
	}
	return status
}

func (r *rig) waits(id string, reason queue.Reason, text string) {
	r.Helper()
	e, err := r.Entry(r.Context(), id)
	r.must(err)
	status := r.Explain(e)
	if status.State != queue.Queued || status.Reason != reason || !strings.Contains(status.Error, text) {
		r.Errorf("got %+v, want it to wait for the reason %q, and say %q", status, reason, text)
	}
}

// offered checks whom a server was offered mail for, in order.
func (r *rig) offered(server *transporttest.Server, want string) {
	r.Helper()
	var got []string
	for _, offer := range server.Offers() {
		got = append(got, offer.To)
	}
	if strings.Join(got, " ") != want {
		r.Errorf("offered %q, want %q", got, want)
	}
}

var (
	greylisted = transport.Verdict{Scope: transport.Recipient, Code: 450, Text: "greylisted"}
	noSuchUser = transport.Verdict{
		Outcome: transport.Refused,
		Scope:   transport.Recipient,
		Code:    550,
		Text:    "no such user",
	}
	replyLost  = transport.Verdict{Outcome: transport.InDoubt, Text: "timeout"}
	tooLarge   = transport.Verdict{Outcome: transport.Refused, Scope: transport.Capability, Text: "too large"}
	suspicious = transport.Verdict{
		Outcome: transport.Refused,
		Scope:   transport.Message,
		Code:    554,
		Text:    "nope",
		Pattern: "554 nope",
	}
)

// script answers each recipient with their verdicts in turn, and then accepts.
type script map[string][]transport.Verdict

func (s script) answer(to string) (verdict transport.Verdict) {
	if len(s[to]) == 0 {
		return transporttest.Accepted
	}
	verdict, s[to] = s[to][0], s[to][1:]
	return verdict
}
