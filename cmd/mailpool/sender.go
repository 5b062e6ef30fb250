package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/batch"
	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/inbox"
	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

// batchBytes bounds the rendered mail that a run holds in memory.
const batchBytes = 32 << 20

// sender is the mailer of one "send", fitted to what that will use.
type sender struct {
	*mailpool.Mailer
	app     *app
	flags   *sendFlags
	model   string   // "" if the rows name theirs
	known   []string // every model of the config
	locked  map[string]error
	durable bool
	warned  []string
	inbox   *inbox.Inbox // nil without --inbox

	// For a drain: how mail has ended here, and how much the store still has.
	outcomes map[mailpool.State]int
	left     int
}

// openSender opens the batch too, if there is one.
func (a *app) openSender(f *sendFlags, model string, b *batch.Batch) (_ *sender, err error) {
	cfg, err := a.loadConfig()
	if err != nil {
		return nil, err
	}
	rehearsal := f.dryRun || f.inbox != ""
	s := &sender{app: a, flags: f, model: model, known: modelNames(cfg), durable: cfg.Store != config.StoreMemory && !rehearsal}
	if (f.enqueue || f.drain) && cfg.Store == config.StoreMemory {
		return nil, errors.New("--enqueue and --drain need a durable store: set store to sqlite:PATH or postgres://… in the config")
	}
	if f.outlastsTimeout() && !s.durable && !f.dryRun {
		return nil, errors.New("--send-at is further away than --timeout, and the mail would be lost with this process: use a durable store, or a longer --timeout")
	}
	if model != "" {
		narrow, err := onlyModel(cfg, model)
		if err != nil {
			return nil, err
		}
		// Rows of JSON may name other models, and so may mail that was left in a store.
		anyModel := b != nil && !b.Source.IsTable()
		if !anyModel && (!s.durable || f.enqueue || f.drainsOnly) {
			cfg = narrow
		}
	}
	if !rehearsal && !f.enqueue {
		if cfg, s.locked = withoutLocked(cfg); len(cfg.Models) == 0 && model == "" {
			model = s.known[0]
		}
		if err := s.locked[model]; err != nil {
			return nil, err
		}
	}
	for i := range cfg.Models {
		if bound := cfg.Models[i].QueueBytes; !s.durable && (*bound == 0 || *bound > batchBytes) {
			*bound = batchBytes
		}
	}

	member, opts := store.Member{Role: store.Command}, []mailpool.Option{mailpool.WithLogger(a.logger(slog.LevelError))}
	if f.drain {
		member.Role = store.Drain
	}
	if b != nil {
		b.Durable = s.durable
		if member.Inherits, err = b.Open(); err != nil {
			return nil, err
		}
		opts = append(opts, b.Options()...)
	}
	if err = s.start(config.WithMember(cfg, member), opts); err != nil && b != nil {
		err = errors.Join(err, b.Close())
	}
	return s, err
}

func (s *sender) start(cfg mailpool.Config, opts []mailpool.Option) (err error) {
	switch f := s.flags; {
	case f.dryRun:
		opts = append(opts, mailpool.DryRun())
	case f.enqueue:
		opts = append(opts, mailpool.EnqueueOnly())
	case f.inbox != "":
		if s.inbox, err = startInbox(f.inbox, false); err != nil {
			return err
		}
		opts = append(opts, mailpool.WithRedirect(s.inbox.Addr()))
	}
	if s.Mailer, err = mailpool.New(cfg, opts...); err != nil && s.inbox != nil {
		s.inbox.Close()
	} else if err == nil {
		if s.flags.dryRun || s.inbox != nil {
			s.app.borrowEdits(context.Background(), s.Mailer, cfg)
		}
		s.warn()
	}
	return err
}

// warn prints each of the models' warnings once. Some arise only as mail is rendered.
func (s *sender) warn() {
	for _, model := range s.Models() {
		for _, warning := range model.Warnings {
			if line := "warning: model " + model.Name + ": " + warning; (s.model == "" || s.model == model.Name) && !slices.Contains(s.warned, line) {
				s.warned = append(s.warned, line)
				fmt.Fprintln(s.app.stderr, line)
			}
		}
	}
}

// finish follows the mailer's Close.
func (s *sender) finish() {
	if s.warn(); s.inbox != nil {
		s.inbox.Close()
		fmt.Fprintf(s.app.stderr, "%s saved in %s; nothing left this machine\n", plural(s.inbox.Count(), "mail"), s.flags.inbox)
	}
}

var errInterrupted = errors.New("interrupted")

// watch reports the servers' troubles, and ends the context that it returns
// once waiting is of no use, as after a refused login.
func (s *sender) watch(parent context.Context) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(parent))
	done := make(chan struct{})
	go func() {
		defer close(done)
		told, models := map[string]string{}, s.Config().Models
		for {
			if stats, err := s.Stats(ctx); err == nil { // a store in trouble is logged
				if err := s.hopeless(ctx, stats, models); err != nil {
					cancel(err)
					return
				}
				s.tell(stats, told)
			}
			select {
			case <-parent.Done():
				cancel(errInterrupted)
				return
			case <-ctx.Done():
				return
			case <-time.After(100 * time.Millisecond):
			}
		}
	}()
	return ctx, func() {
		cancel(nil)
		<-done
	}
}

// tell prints each trouble when it begins.
func (s *sender) tell(stats mailpool.Stats, told map[string]string) {
	news := map[string]string{}
	for _, server := range stats.Servers {
		if server.Health != mailpool.HealthOK {
			news["server "+server.Name+" is "+string(server.Health)] = server.Problem
		}
	}
	for _, model := range stats.Models {
		if model.Paused && (s.model == model.Name || s.model == "" && model.Queued > 0) {
			news["model "+model.Name+" is paused"] = `its mail waits for "mailpool resume"`
		}
		if model.Orphaned && !slices.Contains(s.known, model.Name) {
			news["model "+model.Name+" is not in the config"] = "the store keeps its " + plural(model.Queued+model.Sending, "message") + " until they expire"
		}
	}
	for _, trouble := range slices.Sorted(maps.Keys(news)) {
		if told[trouble] == "" {
			told[trouble] = news[trouble]
			fmt.Fprintf(s.app.stderr, "%s: %s\n", trouble, news[trouble])
		}
	}
}

// hopeless returns an error if a model has mail, and each of its servers needs a person.
func (s *sender) hopeless(ctx context.Context, stats mailpool.Stats, models []mailpool.ModelConfig) error {
	for i, model := range models {
		if stats.Models[i].Queued == 0 || s.durable && s.model != "" && model.Name != s.model {
			continue
		}
		var causes []error
		for _, server := range stats.Servers {
			needsPerson := server.Health == mailpool.HealthLoginRefused || server.Health == mailpool.HealthMisconfigured ||
				server.Health == mailpool.HealthAccountRefused && s.refusedAlone(ctx, stats.Models[i])
			if needsPerson && slices.Contains(model.Servers, server.Name) {
				causes = append(causes, fmt.Errorf("server %s: %s", server.Name, server.Problem))
			}
		}
		if len(causes) == len(model.Servers) {
			return errors.Join(causes...)
		}
	}
	return nil
}

// refusedAlone reports whether a model's one message waits for a refused account. Among many,
// a few that are refused alike only look like that; and a server's health may be another model's doing.
func (s *sender) refusedAlone(ctx context.Context, model mailpool.ModelStats) bool {
	if s.flags.batch != "" || model.Queued != 1 {
		return false
	}
	waiting, _ := s.List(ctx, mailpool.Query{Model: model.Name, State: mailpool.StateQueued, Limit: 1}) // the next round asks again
	return len(waiting.Messages) == 1 && waiting.Messages[0].Reason == queue.ReasonAccountRefused
}
