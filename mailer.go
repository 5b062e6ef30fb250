package mailpool

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/deliver/dispatch"
	"github.com/mailpool/mailpool/internal/engine/content"
	"github.com/mailpool/mailpool/internal/engine/intake"
	"github.com/mailpool/mailpool/internal/engine/setup"
	"github.com/mailpool/mailpool/internal/engine/steer"
	"github.com/mailpool/mailpool/internal/feedback"
	"github.com/mailpool/mailpool/internal/feedback/webhook"
	"github.com/mailpool/mailpool/internal/network/oauth"
	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
	_ "github.com/mailpool/mailpool/queue/memory" // the default store
)

// openTimeout bounds the opening of a store, migrations included.
const openTimeout = 2 * time.Minute

// handle has a name of its own, so that the field is not exported.
type handle = steer.Handle

// Mailer queues mail and sends it in the background. It is safe for concurrent
// use, and several can live in one process. Close it before the program ends.
type Mailer struct {
	handle
	opts       options
	path       string // of the config file, if there is one
	setup      setup.Live
	intake     *intake.Intake
	dispatcher *dispatch.Dispatcher
	feedback   *feedback.Receiver
	workers    *feedback.Workers // replaced under reloading

	reloading sync.Mutex // keeps reloads from overlapping one another, or the start of Close
	closing   context.Context
	stop      context.CancelFunc
	watching  chan struct{} // closed when the watcher has stopped
	closed    chan struct{}
}

// LoadConfig reads an XML or YAML config file, for a program that wants to
// adjust it before [New]. It reports all that is wrong with it together.
func LoadConfig(path string) (Config, error) { return config.Load(path) }

// Open starts a mailer from an XML or YAML config file. It fails on a bad
// config or template, but does not contact any SMTP server. Edits to a
// template, and to a model's subject or content, are taken up as they are saved.
func Open(path string, opts ...Option) (*Mailer, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	cfg, err := config.Parse(path, text)
	if err != nil {
		return nil, err
	}
	if path, err = filepath.Abs(path); err != nil {
		return nil, err
	}
	return start(cfg, &setup.File{Path: path, Text: text}, opts)
}

// New is [Open] for a config that is built or adjusted in code.
func New(cfg Config, opts ...Option) (*Mailer, error) { return start(cfg, nil, opts) }

func start(cfg Config, file *setup.File, opts []Option) (*Mailer, error) {
	m := &Mailer{watching: make(chan struct{}), closed: make(chan struct{})}
	for _, opt := range opts {
		opt(&m.opts)
	}
	m.opts.Logger = cmp.Or(m.opts.Logger, slog.Default())
	m.opts.Tokens = &oauth.Keeper{Logger: m.opts.Logger}
	// In a rehearsal there is no other process to deliver.
	m.opts.NoDelivery = m.opts.DryRun || m.opts.enqueueOnly && m.opts.Redirect == ""
	if file != nil {
		m.path = file.Path
	}
	s, err := setup.New(cfg, m.opts.Options)
	if err != nil {
		return nil, err
	}
	if m.workers, err = feedback.NewWorkers(s.Config, m.member(s).Role, m.opts.Tokens); err != nil {
		return nil, err
	}
	m.setup.Store(s)
	if err := m.startDispatcher(s); err != nil {
		return nil, err
	}
	edits, err := m.openContent()
	if err != nil {
		return nil, err
	}
	if s.Config.Sandbox != nil && !m.opts.NoDelivery {
		m.opts.Logger.Info("the sandbox is on: mail reaches only the addresses that it allows")
	}
	m.closing, m.stop = context.WithCancel(context.Background())
	m.intake = intake.New(m.closing, &m.setup, m.dispatcher, m.opts.DryRun)
	m.feedback = &feedback.Receiver{Setup: &m.setup, Dispatcher: m.dispatcher, Log: m.opts.Logger}
	m.handle = steer.NewHandle(&steer.Controls{Setup: &m.setup, Intake: m.intake, Dispatcher: m.dispatcher, Content: edits, Feedback: m.feedback})
	m.workers.Start(m.feedback)
	go func() {
		defer close(m.watching)
		var following sync.WaitGroup
		defer following.Wait()
		following.Go(func() { edits.Follow(m.closing) })
		m.setup.Watch(m.closing, file, m.opts.Logger)
	}()
	return m, nil
}

// member is this process's part on its store.
func (m *Mailer) member(s *setup.Setup) store.Member {
	member := config.MemberOf(s.Config)
	if member.Role = cmp.Or(member.Role, store.Service); m.opts.NoDelivery {
		member.Role = store.Producer
	}
	return member
}

func (m *Mailer) startDispatcher(s *setup.Setup) error {
	opts := dispatch.Options{Logger: m.opts.Logger, OnResult: m.opts.onResult, Member: m.member(s), OnClose: func(ctx context.Context) { m.workers.Finish(ctx) }}
	if m.opts.tracer != nil {
		opts.OnAttempt = m.opts.tracer.StartAttempt
	}
	address := s.Config.Store
	if m.opts.DryRun {
		address = config.StoreMemory
	} else if err := config.CheckStore(s.Config); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), openTimeout)
	defer cancel()
	m.dispatcher = dispatch.New(opts)
	opened, err := store.Open(ctx, address, queue.Options{Ready: m.dispatcher.Ready, Logger: m.opts.Logger})
	if err != nil {
		return err
	}
	m.opts.Tokens.Documents = opened.Documents
	if m.opts.NoDelivery && !m.opts.DryRun && opened.Durable == nil {
		err = errors.New("mail that is only queued needs a durable store, from which another process sends it: set store to sqlite:PATH or postgres://…")
	} else if err = webhook.Enrol(ctx, opened, s.Config.Webhooks); err == nil {
		err = m.dispatcher.Start(ctx, opened, s.Plan)
	}
	if err != nil {
		return errors.Join(err, opened.Close())
	}
	return nil
}

// openContent closes the dispatcher if it fails.
func (m *Mailer) openContent() (*content.Content, error) {
	ctx, cancel := context.WithTimeout(context.Background(), openTimeout)
	defer cancel()
	serves := m.member(m.setup.Load()).Role == store.Service
	edits, err := content.Open(ctx, &m.setup, m.dispatcher.Store().Documents, serves, m.opts.Logger)
	if err != nil {
		_, closing := m.dispatcher.Close(ctx)
		return nil, errors.Join(err, closing)
	}
	return edits, nil
}

// Closing reports whether Close has been called.
func (m *Mailer) Closing() bool { return m.closing.Err() != nil }

// Close stops intake, and shuts the mailer down by the time ctx ends.
//
// With the memory store it first sends what is queued, retries included. Each
// message that is left, because its model is paused, or ctx ended or would end
// before it is due, is reported as failed and counted in an [*UnsentError].
// Statuses can still be read afterwards.
//
// With a durable store it finishes only what is in flight; the rest stays stored.
//
// A second call waits for the first, and does nothing more.
func (m *Mailer) Close(ctx context.Context) error {
	m.reloading.Lock()
	first := !m.Closing()
	m.stop()
	sendsOver := m.intake.Shut()
	m.reloading.Unlock()
	if !first {
		return await(ctx, m.closed)
	}
	defer close(m.closed)

	// Memory adds at once, and what it accepts must be counted. A database
	// may hang, but keeps whatever it does accept.
	if m.dispatcher.Durable() {
		_ = await(ctx, sendsOver)
	} else {
		<-sendsOver
	}
	unsent, err := m.dispatcher.Close(ctx)
	_ = await(ctx, m.watching) // it stops by itself, unless a disk hangs
	if unsent > 0 {
		return errors.Join(&UnsentError{Count: unsent}, err)
	}
	return err
}

// await prefers done to an ended context.
func await(ctx context.Context, done <-chan struct{}) error {
	select {
	case <-done:
		return nil
	case <-ctx.Done():
	}
	select {
	case <-done:
		return nil
	default:
		return ctx.Err()
	}
}
