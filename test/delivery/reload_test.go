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

func (r *rig) change(edit func(*server, *model)) {
	cfg := r.Config()
	edit(&cfg.Servers[0], &cfg.Models[0])
	must(0, r.Reconfigure(r.ctx, cfg))
}

func TestReloadOfACorrectedFileFreesWaitingMail(t *testing.T) {
	t.Parallel()
	in, path := listen(t, inbox.Options{Auth: account("PLAIN")}), filepath.Join(t.TempDir(), "mailpool.yaml")
	save := func(password string) {
		must(0, os.WriteFile(path, fmt.Appendf(nil, `
servers: [{name: main, host: 127.0.0.1, port: %d, security: none, username: shop@example.com, password: %q}]
models: [{name: mail, from: shop@example.com, subject: Hi}]
`, in.Port(), password), 0o600))
	}
	save("mistyped")
	m := must(mailpool.Open(path, mailpool.WithLogger(slog.New(slog.DiscardHandler))))
	defer m.Close(t.Context())
	r := &rig{Mailer: m, tb: t, ctx: t.Context(), model: "mail"}
	ids := r.sendMany(20)
	r.awaitHealth(mailpool.HealthLoginRefused)
	save(account().Password)
	must(0, r.Reload(r.ctx))
	r.sentFirstTry(ids...)
	wantDelivered(t, in, users(20)...)
}

func TestReloadKeepsWhatARateHasSpent(t *testing.T) {
	inEveryWay(t, func(t *testing.T, s server) {
		s.Rate = []mailpool.Rate{{Count: 3, Per: time.Hour}}
		r, in := simple(t, inbox.Options{}, s, model{Workers: 1})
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
	r, in := simple(
		t,
		inbox.Options{RoundTrip: 20 * time.Millisecond},
		server{IdleTimeout: 20 * time.Millisecond},
		model{Workers: 2},
	)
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
	well := listen(t, inbox.Options{})
	r, hung := simple(
		t,
		inbox.Options{Hook: when(at(inbox.Connect), action{Then: inbox.Stall})},
		server{Timeout: time.Hour},
		model{},
	)
	ids := r.sendMany(20)
	r.until("a dial", func() bool { return hung.Counters().Dials > 0 })
	r.change(func(s *server, _ *model) { s.Port = well.Port() })
	r.sentFirstTry(ids...)
	wantDelivered(t, well, users(20)...)
}
