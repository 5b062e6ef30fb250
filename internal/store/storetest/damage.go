package storetest

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

// CheckDamage spoils a row of an SQL store in several ways, and checks that the
// store hands it out, marked, and goes on with the others. create returns a new
// store's address, and a way to run SQL on it. mailKey is SQL for the key, in
// the mail table, of the message "damaged".
func CheckDamage(t *testing.T, create func(*testing.T) (address string, edit func(script string)), mailKey string) {
	status := func(id, model string, state, recipient queue.State) string {
		return fmt.Sprintf(`UPDATE message SET status = `+
			`'{"id":%q,"model":%q,"state":%q,"recipients":[{"address":"x@example.com","state":%q}]}' `+
			`WHERE id = 'damaged'`,
			id, model, state, recipient)
	}
	const junk = `UPDATE message SET status = '{"state": 7}' WHERE id = 'damaged'`
	for name, c := range map[string]damage{
		"queued":         {script: junk, state: queue.Queued},
		"another's id":   {script: status("whole", "news", queue.Queued, queue.Queued), state: queue.Queued},
		"another model":  {script: status("damaged", "other", queue.Queued, queue.Queued), state: queue.Queued},
		"another state":  {script: status("damaged", "news", queue.Sent, queue.Queued), state: queue.Queued},
		"nobody is owed": {script: status("damaged", "news", queue.Queued, queue.Sent), state: queue.Queued},
		"unreadable mail": {
			script:  "UPDATE mail SET head = '[]' WHERE message = " + mailKey,
			state:   queue.Queued,
			loadErr: store.ErrDamaged,
		},
		"no mail": {
			script:  "DELETE FROM mail WHERE message = " + mailKey,
			state:   queue.Queued,
			loadErr: store.ErrNotFound,
		},
		"never claimed": {script: junk, state: queue.Queued, expired: true},
		"sending":       {script: junk, state: queue.Sending},
		"sent":          {script: junk, state: queue.Sent},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			address, edit := create(t)
			want := c.fill(t, address)
			edit(c.script)
			c.check(t, address, want)
		})
	}
}

type damage struct {
	script  string
	state   queue.State
	expired bool
	// loadErr is set where only the content is damaged, which shows when that is read.
	loadErr error
}

func (d damage) fill(t *testing.T, address string) (damaged *store.Entry) {
	s, err := store.Open(t.Context(), address, Quiet)
	must(t, err)
	defer s.Close()
	now := time.Now().Truncate(time.Microsecond)
	for _, id := range []string{"whole", "damaged"} {
		damaged = &store.Entry{
			Status: queue.Status{ID: id, Model: "news", Key: id, State: queue.Queued, QueuedAt: now, DueAt: now,
				Recipients: []queue.Recipient{{Address: "ada@example.com", State: queue.Queued}}},
			ExpiresAt: now.Add(time.Hour), Retention: time.Hour, Mail: &store.Mail{Body: "Hi"},
		}
		if id == "damaged" && d.expired {
			damaged.ExpiresAt = now
		}
		_, err := Add(t.Context(), s, damaged, store.Limits{})
		must(t, err)
	}
	damaged.State = d.state
	if d.state != queue.Queued {
		damaged.FinishedAt = now
		_, err = s.Update(t.Context(), damaged)
		must(t, err)
	}
	return damaged
}

func (d damage) check(t *testing.T, address string, want *store.Entry) {
	ctx := t.Context()
	s, err := store.Open(ctx, address, Quiet)
	must(t, err)
	defer s.Close()
	must(t, s.(store.Shared).Join(ctx, Service("news")))
	listed, _, err := store.List(ctx, s, store.Filter{}, 10, time.Time{})
	must(t, err)
	if len(listed) != 2 || listed[1].ID != want.ID {
		t.Fatalf("listed %+v", listed)
	}
	got := listed[1]
	switch {
	case d.expired || d.state == queue.Sending:
		expired, expiredErr := s.Expired(ctx, nil)
		abandoned, err := s.(store.Shared).Abandoned(ctx)
		must(t, expiredErr)
		swept := append(expired, abandoned...)
		must(t, err)
		if len(swept) != 1 {
			t.Fatalf("swept %+v", swept)
		}
		got = swept[0]
	case d.state == queue.Queued:
		claimed := map[string]*store.Entry{}
		for range 2 {
			e := claim(t, s, "news")
			claimed[e.ID] = e
		}
		got = claimed[want.ID]
		if got == nil || claimed["whole"].Mail == nil {
			t.Fatalf("claimed %+v", claimed)
		}
	}
	if d.loadErr != nil {
		if _, err := s.Load(ctx, want.ID); got.Mail != nil || !errors.Is(err, d.loadErr) {
			t.Errorf("it came with the mail %+v, and Load gave %v", got.Mail, err)
		}
	} else if got.Reason != queue.ReasonDamaged || !strings.Contains(got.Error, "damaged") || got.Mail != nil ||
		got.State != d.state || got.Model != want.Model || got.Key != want.Key ||
		!got.ExpiresAt.Equal(want.ExpiresAt) || got.MaybeDuplicate != (want.Revision > 0) ||
		len(got.Recipients) != 1 || got.Recipients[0].Address != "ada@example.com" {
		t.Errorf("got %+v", got)
	}
	got.State, got.FinishedAt = queue.Failed, time.Now()
	stale, err := s.Update(ctx, got)
	if err != nil || (len(stale) > 0) != d.state.Final() {
		t.Errorf("failing it: %d stale, %v", len(stale), err)
	}
}

func claim(t *testing.T, s store.Store, model string) *store.Entry {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		e, err := s.Claim(t.Context(), model, 2)
		must(t, err)
		if e != nil {
			return e
		}
	}
	t.Fatal("there is nothing to claim")
	return nil
}
