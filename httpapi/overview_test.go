package httpapi

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/mailpool/mailpool/internal/engine"
	"github.com/mailpool/mailpool/internal/inbox"
	"github.com/mailpool/mailpool/internal/testenv"
	"github.com/mailpool/mailpool/internal/testenv/pgtest"
	"github.com/mailpool/mailpool/queue"
)

// overview fetches the overview until it meets a condition.
func (s *service) overview(done func(engine.Overview) bool) engine.Overview {
	s.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		a := s.do(adminToken, "GET /dashboard/overview", "").want(200)
		o := decode[engine.Overview](a)
		if done(o) {
			return o
		}
		if time.Now().After(deadline) {
			s.t.Fatalf("the overview stays %s", a.body)
		}
	}
}

func TestOverviewIsTheSameOnEveryNode(t *testing.T) {
	t.Parallel()
	a := start(t, setup{store: pgtest.URL(t)})
	for _, to := range []string{"ada@example.com", "bob@example.com", gone, "eve@example.com, " + gone} {
		a.outcome(a.send(welcome(to)))
	}
	for range 5 {
		a.do(senderToken, "POST /v1/messages", `{"model": "narrow", "to": "ada@example.com", `+later+"}")
	}
	a.answer("MAIL", inbox.Action{Reply: "421 4.7.0 Too many messages for secret@example.com"})
	a.send(`{"model": "code", "to": "ada@example.com"}`)
	a.overview(func(o engine.Overview) bool { return o.Servers[0].Health == "throttled" })
	body := a.do(shopAdminToken, "GET /v1/stats", "").body
	if strings.Contains(body, "secret") {
		t.Errorf("an admin of some models reads %s", body)
	}
	a.do(adminToken, "POST /v1/models/code/pause", "").want(200)
	a.answer(inbox.Connect, inbox.Action{Then: inbox.HangUp})
	a.do(adminToken, "POST /v1/models/code/resume", "").want(200)
	down := func(o engine.Overview) bool {
		return o.Servers[0].Health == "down" && o.Models[3].Refused["queue_full"] == 3
	}
	a.overview(down)
	a.do(adminToken, "POST /v1/models/code/pause", "").want(200)

	b := start(t, setup{store: a.setup.store, beside: a})
	first, second := a.overview(down), b.overview(down)
	m := second.Models[0]
	if m.Sent != 2 || m.Undelivered != 2 || m.Via != "" || len(second.Failures) != 2 ||
		second.Models[1].Paused.By != "ops" {
		t.Errorf("the new node shows %+v", second)
	}
	diff := cmp.Diff(
		first,
		second,
		cmpopts.IgnoreUnexported(engine.ModelOverview{}),
		cmpopts.IgnoreTypes(time.Time{}, []int{}, []int64{}),
		cmpopts.IgnoreFields(engine.ModelOverview{}, "SentLately", "LostLately"),
		cmpopts.IgnoreFields(engine.ServerOverview{}, "Problem"),
	)
	if diff != "" {
		t.Errorf("the nodes differ:\n%s", diff)
	}
}

func TestOverviewSaysWhenNothingGetsThrough(t *testing.T) {
	t.Parallel()
	for reason, c := range map[queue.Reason]struct {
		verb   string
		action inbox.Action
	}{
		"deferred": {inbox.Dot, inbox.Action{Reply: "451 4.3.0 local error"}},
		"stalled":  {"MAIL", inbox.Action{Then: inbox.Stall}},
	} {
		t.Run(string(reason), func(t *testing.T) {
			t.Parallel()
			s := start(t, setup{})
			s.outcome(s.send(welcome("ada@example.com")))
			s.answer(c.verb, c.action)
			s.send(welcome("bob@example.com"))
			hold := s.overview(func(o engine.Overview) bool { return o.Models[0].Hold != nil }).Models[0].Hold
			if !hold.Stopped || hold.Reason != reason {
				t.Errorf("the hold is %+v", hold)
			}
		})
	}
}

func TestOverviewSeesDeferralsThatBeginAfterTheMailWasQueued(t *testing.T) {
	testenv.SkipIfShort(t)
	t.Parallel()
	s := start(t, setup{})
	id := s.send(welcome("ada@example.com", `"send_at": "`+time.Now().Add(time.Second).Format(time.RFC3339Nano)+`"`))
	s.outcome(s.send(welcome("bob@example.com")))
	s.answer("RCPT", inbox.Action{Reply: "451 4.3.0 local error"})
	s.send(welcome("eve@example.com", later))
	o := s.overview(func(o engine.Overview) bool {
		return o.Models[0].Hold != nil || o.Models[0].Sent == 2 // a slow machine sends both
	})
	hold := o.Models[0].Hold
	if hold != nil && (!hold.Stopped || hold.Example == nil || hold.Example.ID != id) {
		t.Errorf("the hold is %+v", hold)
	}
}

func TestOneFullMailboxIsNoOutage(t *testing.T) {
	s := start(t, setup{})
	s.answer("RCPT", inbox.Action{Reply: "452 4.2.2 mailbox full"})
	s.send(welcome("full@example.com"))
	s.overview(func(o engine.Overview) bool { return o.Models[0].Hold != nil })
	for range 30 { // more messages than the overview looks at
		s.send(welcome("ada@example.com", later))
	}
	s.overview(func(o engine.Overview) bool {
		return o.Models[0].Hold != nil && o.Models[0].Hold.Isolated && o.Headline == "quiet"
	})
	s.answer("", inbox.Action{})
	s.outcome(s.send(welcome("ada@example.com")))
	m := s.overview(func(engine.Overview) bool { return true }).Models[0]
	if m.Hold != nil {
		t.Errorf("%+v, held by %+v", m, m.Hold)
	}
}

func TestAnExpiredRetryGivesItsOwnLastReply(t *testing.T) {
	testenv.SkipIfShort(t)
	t.Parallel()
	s := start(t, setup{})
	cfg := s.mailer.Config()
	cfg.Models[0].Expire = 2 * time.Second
	must(0, s.mailer.Reconfigure(t.Context(), cfg))
	s.answer("RCPT", inbox.Action{Reply: "550 5.7.1 relaying denied"})
	var last string
	for i := range 8 { // enough for the account to count as refused
		last = s.send(welcome(fmt.Sprintf("reader%d@example.com", i)))
		s.outcome(last)
	}
	s.answer("RCPT", inbox.Action{Reply: "451 4.3.0 local error"})
	retry := s.outcome(must(s.mailer.Retry(t.Context(), last)))
	if retry.State != queue.Expired || !strings.Contains(retry.Error, "451") || strings.Contains(retry.Error, "550") {
		t.Errorf("it is %s: %s", retry.State, retry.Error)
	}
}

func TestSessionSaysThatTheDatabaseIsAway(t *testing.T) {
	t.Parallel()
	database := pgtest.Start(t)
	s := start(t, setup{store: database.URL(t)})
	for _, away := range []bool{false, true} {
		got := decode[session](s.do(adminToken, "GET /dashboard/session", "").want(200)).Service
		if got.StoreAway != away || !got.Durable {
			t.Errorf("away: %v, but %+v", away, got)
		}
		database.Down()
	}
}

func TestMailBehindAnothersConnectionsIsOnlyLate(t *testing.T) {
	testenv.SkipIfShort(t)
	t.Parallel()
	s := start(t, setup{})
	cfg := s.mailer.Config()
	cfg.Servers[0].Connections = 1
	must(0, s.mailer.Reconfigure(t.Context(), cfg))
	s.answer(inbox.Dot, inbox.Action{Then: inbox.Stall})
	s.send(`{"model": "code", "to": "ada@example.com"}`)
	s.overview(func(o engine.Overview) bool { return o.Models[1].Sending == 1 })
	s.send(welcome("bob@example.com"))
	s.overview(func(o engine.Overview) bool {
		hold := o.Models[0].Hold
		return hold != nil && !hold.Stopped && hold.Reason == queue.ReasonConnectionCap
	})
}
