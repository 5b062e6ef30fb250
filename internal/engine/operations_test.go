package engine_test

import (
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/engine"
	"github.com/mailpool/mailpool/internal/testenv/pgtest"
	"github.com/mailpool/mailpool/mailpooltest"
	"github.com/mailpool/mailpool/queue"
	_ "github.com/mailpool/mailpool/queue/postgres"
	_ "github.com/mailpool/mailpool/queue/sqlite"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(pgtest.Main{M: m}) }

// gone is an address that the server refuses.
const gone = "gone@example.com"

// An operator steers the mail of one engine.
type operator struct {
	*engine.Engine
	t *testing.T
}

func newOperator(t *testing.T, store string) operator {
	oncePerHour := queue.Rate{Count: 1, Per: time.Hour}
	cfg := mailpool.Config{
		Servers: []mailpool.ServerConfig{{Name: "main", Host: "smtp.example.com"}},
		Models: []mailpool.ModelConfig{
			{Name: "order", From: "shop@example.com", Subject: "Order", Content: "Sent"},
			{Name: "code", From: "shop@example.com", Subject: "Code", Content: "1234", PerRecipient: oncePerHour},
			{Name: "narrow", From: "shop@example.com", Subject: "Narrow", Content: "Hi", Queue: new(2)},
		},
	}
	quiet := slog.New(slog.DiscardHandler)
	mailer, inbox := mailpooltest.New(t, cfg, mailpool.WithStore(store), mailpool.WithLogger(quiet))
	inbox.Refuse(gone, "550 5.1.1 no such user")
	return operator{Engine: (*engine.Engine)(mailer), t: t}
}

func onEveryStore(t *testing.T, test func(*testing.T, operator)) {
	t.Run("memory", func(t *testing.T) { test(t, newOperator(t, "memory")) })
	t.Run("sqlite", func(t *testing.T) { test(t, newOperator(t, "sqlite:"+t.TempDir()+"/mail.db")) })
	t.Run("postgres", func(t *testing.T) { test(t, newOperator(t, pgtest.URL(t))) })
}

func (op operator) check(err error) {
	op.t.Helper()
	if err != nil {
		op.t.Fatal(err)
	}
}

// deliver sends a message, and waits for its outcome.
func (op operator) deliver(message mailpool.Message) (id string) {
	op.t.Helper()
	id, err := (*mailpool.Mailer)(op.Engine).Send(op.t.Context(), message)
	op.check(err)
	_, err = op.Wait(op.t.Context(), id)
	op.check(err)
	return id
}

func (op operator) retryAll(model string, want engine.BulkResult) {
	op.t.Helper()
	got, err := op.RetryAll(op.t.Context(), engine.Selection{Model: model}, nil)
	op.check(err)
	if got != want {
		op.t.Errorf("retrying the mail of %s gave %+v, want %+v", model, got, want)
	}
}

func TestABulkRetrySkipsMailThatARecipientsRateRefuses(t *testing.T) {
	onEveryStore(t, func(_ *testing.T, op operator) {
		op.deliver(mailpool.Message{Model: "code", To: []string{gone}})
		op.retryAll("code", engine.BulkResult{Skipped: 1})
	})
}

func TestABulkRetryStopsAtAFullQueue(t *testing.T) {
	onEveryStore(t, func(t *testing.T, op operator) {
		for range 5 {
			op.deliver(mailpool.Message{Model: "narrow", To: []string{gone}})
		}
		op.check(op.Pause(t.Context(), "narrow", "the test"))
		op.retryAll("narrow", engine.BulkResult{Count: 2, Remaining: 3})
		op.retryAll("narrow", engine.BulkResult{Remaining: 3})
	})
}

func TestASelectionThatCannotBeMeantIsRefused(t *testing.T) {
	op := newOperator(t, "memory")
	now := time.Now()
	for _, selection := range []engine.Selection{
		{},
		{DryRun: true},
		{State: queue.Sent},
		{Since: now, Until: now.Add(-time.Hour)},
	} {
		_, retryErr := op.RetryAll(t.Context(), selection, nil)
		_, cancelErr := op.CancelAll(t.Context(), selection, nil)
		if !errors.Is(retryErr, engine.ErrInvalidFilter) || !errors.Is(cancelErr, engine.ErrInvalidFilter) {
			t.Errorf("%+v: a retry got %v, and a cancel %v", selection, retryErr, cancelErr)
		}
	}
}

func TestWhatASearchTextMeans(t *testing.T) {
	op := newOperator(t, "memory")
	id := op.deliver(mailpool.Message{
		Model: "order",
		To:    []string{"Ada@example.com"},
		Tags:  []string{"order-7"},
		Key:   "k1",
	})
	for text, want := range map[string]engine.Meaning{
		"小王（ada@example.com）":      {To: "ada@example.com"},
		"请发给ada@example.com谢谢":     {To: "ada@example.com"},
		"mailto:ada%40example.com": {To: "ada@example.com"},
		"order-7":                  {Tag: "order-7"},
		" k1":                      {Key: "k1"},
		"ad\u200ba":                {Part: "ada"},
		"bob@example.com":          {Part: "bob@example.com"},
		strings.ToUpper(id):        {ID: id},
		"<" + id + "@example.com>": {ID: id},
	} {
		got, err := op.ParseSearch(t.Context(), text, nil)
		op.check(err)
		if got != want {
			t.Errorf("%q means %+v, want %+v", text, got, want)
		}
	}
}
