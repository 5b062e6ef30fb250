package delivery_test

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/inbox"
)

// change edits the first server and the first model of the running mailer.
func (r *rig) change(edit func(*server, *model)) {
	cfg := r.Config()
	edit(&cfg.Servers[0], &cfg.Models[0])
	check(r.Reconfigure(r.ctx, cfg))
}

func TestReloadOfACorrectedFileFreesWaitingMail(t *testing.T) {
	t.Parallel()
	in := listen(t, inbox.Options{Auth: account("PLAIN")})
	path := filepath.Join(t.TempDir(), "mailpool.yaml")
	save := func(password string) {
		text := fmt.Appendf(nil, `
servers: [{name: main, host: 127.0.0.1, port: %d, security: none, username: shop@example.com, password: %q}]
models: [{name: mail, from: shop@example.com, subject: Hi}]
`, in.Port(), password)
		check(os.WriteFile(path, text, 0o600))
	}
	save("mistyped")
	m := must(mailpool.Open(path, mailpool.WithLogger(slog.New(slog.DiscardHandler))))
	defer m.Close(t.Context())
	r := &rig{Mailer: m, tb: t, ctx: t.Context(), model: "mail"}
	ids := r.sendMany(20)
	r.awaitHealth(mailpool.HealthLoginRefused)
	save(account().Password)
	check(r.Reload(r.ctx))
	r.sentFirstTry(ids...)
	wantDelivered(t, in, users(20)...)
}

func TestReloadKeepsWhatARateHasSpent(t *testing.T) {
	inEveryWay(t, func(t *testing.T, s server) {
		s.Rate = []mailpool.Rate{{Count: 3, Per: time.Hour}}
		r, in := openOne(t, inbox.Options{}, s, model{Workers: 1})
		ids := r.sendMany(20)
		r.sentFirstTry(ids[:3]...)
		r.change(func(s *server, _ *model) { s.Rate[0].Count, s.Helo = 5, "other.example.com" })
		r.sentFirstTry(ids[3:5]...)
		r.until("the rest to wait", func() bool { return must(r.Stats(r.ctx)).Models[0].Sending == 0 })
		wantDelivered(t, in, users(5)...)
	})
}

func TestReloadResizesABusyPool(t *testing.T) {
	t.Parallel()
	slow := inbox.Options{RoundTrip: 20 * time.Millisecond}
	r, in := openOne(t, slow, server{IdleTimeout: 20 * time.Millisecond}, model{Workers: 2})
	r.sendMany(5000)
	for _, workers := range []int{6, 1, 3} {
		r.change(func(_ *server, m *model) { m.Workers = workers })
		r.until(fmt.Sprint(workers, " connections"), func() bool { return in.Counters().Open == workers })
	}
	r.change(func(s *server, _ *model) { s.Connections = 2 })
	r.until("the new cap", func() bool { return in.Counters().Open == 2 })
	if queued := must(r.Stats(r.ctx)).Models[0].Queued; queued == 0 || in.Counters().Peak != 6 {
		t.Errorf("%d still queued, and %+v", queued, in.Counters())
	}
}

func TestReloadMovesMailOffAServerThatHangs(t *testing.T) {
	t.Parallel()
	healthy := listen(t, inbox.Options{})
	hook := when(at(inbox.Connect), action{Then: inbox.Stall})
	r, hung := openOne(t, inbox.Options{Hook: hook}, server{Timeout: time.Hour}, model{})
	ids := r.sendMany(20)
	r.until("a dial", func() bool { return hung.Counters().Dials > 0 })
	r.change(func(s *server, _ *model) { s.Port = healthy.Port() })
	r.sentFirstTry(ids...)
	wantDelivered(t, healthy, users(20)...)
}
