// Package engine implements a Mailer. It runs a config on a store, and has a method for
// everything that a caller needs: to prepare a message, to add many at once or one within
// a transaction, and to carry out an operator's commands.
//
// The root package, the commands, the HTTP API and SMTP submission are thin layers over it.
package engine

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"sync"

	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/deliver/dispatch"
	"github.com/mailpool/mailpool/internal/engine/content"
	"github.com/mailpool/mailpool/internal/engine/setup"
	"github.com/mailpool/mailpool/internal/feedback"
	"github.com/mailpool/mailpool/internal/feedback/unsubscribe"
	"github.com/mailpool/mailpool/internal/network/oauth"
	"github.com/mailpool/mailpool/internal/store"
	_ "github.com/mailpool/mailpool/internal/store/memory" // the default store
	"github.com/mailpool/mailpool/queue"
)

// Options are fixed for an engine's life.
type Options struct {
	setup.Options
	// StoreLogger, if set, takes the store's log, such as a migration's progress, in place of Logger.
	StoreLogger *slog.Logger
	// Role is the part that the process takes on a durable store.
	Role dispatch.Role
	// ReadOnly is for a producer that only reads. It migrates nothing, and does not turn events on.
	ReadOnly bool
	// OnSend, if set, is called as a send begins, and end as it returns. trace is stored with the mail.
	OnSend    func(ctx context.Context, model string) (trace string, end func(id string, err error))
	OnAttempt dispatch.AttemptHook
	OnResult  []func(queue.Status)
}

// Engine accepts mail, stores it and has it delivered. It is safe for concurrent use.
//
// The root package's Mailer is this same struct under another name, so a field that was exported would be public.
type Engine struct {
	opts       Options
	path       string // of the config file, if there is one
	setup      setup.Live
	store      store.Store
	dispatcher *dispatch.Dispatcher
	edits      *content.Content
	receiver   *feedback.Receiver
	sends      gate

	reloading sync.Mutex        // keeps reloads from overlapping one another, or the start of Close
	workers   *feedback.Workers // replaced under reloading

	closing  context.Context
	stop     context.CancelFunc
	watchers sync.WaitGroup // the goroutines that follow files and edits, and renew the subscription
	closed   chan struct{}
}

// Open starts an engine from a config file, and applies edits to that file as they are saved.
func Open(path string, opts Options) (*Engine, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	cfg, err := config.Parse(path, text)
	if err != nil {
		return nil, err
	}
	path, err = filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	return start(cfg, &setup.File{Path: path, Text: text}, opts)
}

// New starts an engine from a config.
func New(cfg config.Config, opts Options) (*Engine, error) { return start(cfg, nil, opts) }

func start(cfg config.Config, file *setup.File, opts Options) (*Engine, error) {
	opts.Logger = cmp.Or(opts.Logger, slog.Default())
	opts.Tokens = &oauth.Keeper{Logger: opts.Logger}
	if opts.Redirect != "" { // in a rehearsal there is no other process to deliver
		opts.Role = dispatch.Service
	}
	if opts.DryRun {
		opts.Role = dispatch.Producer
	}
	opts.NoDelivery = opts.Role == dispatch.Producer

	e := &Engine{opts: opts, closed: make(chan struct{})}
	if file != nil {
		e.path = file.Path
	}
	initial, err := setup.New(cfg, opts.Options)
	if err != nil {
		return nil, err
	}
	e.workers, err = e.newWorkers(initial.Config)
	if err != nil {
		return nil, err
	}
	e.setup.Store(initial)
	// The store bounds each of its operations, but a migration may take as long as it needs.
	if err := e.openStore(context.Background(), initial); err != nil {
		return nil, err
	}
	if initial.Config.Sandbox != nil && !opts.NoDelivery {
		opts.Logger.Info("the sandbox is on: mail reaches only the addresses that it allows")
	}

	e.closing, e.stop = context.WithCancel(context.Background())
	e.receiver = &feedback.Receiver{
		Store:        e.store,
		Suppressions: e.dispatcher.Suppressions(),
		Config:       func() config.Config { return e.Setup().Config },
		Links:        func() *unsubscribe.Links { return e.Setup().Links },
		Log:          opts.Logger,
	}
	e.workers.Start(e.receiver)
	e.watchers.Go(func() { e.edits.Follow(e.closing) })
	e.watchers.Go(func() { e.setup.Watch(e.closing, file, opts.Logger) })
	e.watchers.Go(e.renewSubscription)
	return e, nil
}

// OpenError is a failure to open the store.
type OpenError struct{ error }

func (e *OpenError) Unwrap() error { return e.error }

// openStore opens the store, and starts delivery from it.
func (e *Engine) openStore(ctx context.Context, initial *setup.Setup) (err error) {
	address := initial.Config.Store
	if e.opts.DryRun {
		address = config.StoreMemory
	} else if err := config.CheckStore(initial.Config); err != nil {
		return err
	}
	e.dispatcher = dispatch.New(dispatch.Options{
		Logger:    e.opts.Logger,
		Role:      e.opts.Role,
		OnResult:  e.opts.OnResult,
		OnAttempt: e.opts.OnAttempt,
		OnClose:   func(ctx context.Context) { e.workers.Finish(ctx) },
	})
	e.store, err = store.Open(ctx, address, store.Options{
		Ready:       e.dispatcher.Ready,
		Logger:      cmp.Or(e.opts.StoreLogger, e.opts.Logger),
		NoMigration: e.opts.ReadOnly,
		Brief:       e.opts.Role != dispatch.Service,
	})
	if err != nil {
		return &OpenError{err}
	}
	if err := e.startDelivery(ctx, initial); err != nil {
		return errors.Join(err, e.store.Close())
	}
	return nil
}

func (e *Engine) startDelivery(ctx context.Context, initial *setup.Setup) (err error) {
	// Edits and refresh tokens are not kept where a restart would forget them.
	var documents store.Documents
	_, durable := e.store.(store.Shared)
	if durable {
		documents = e.store
	} else if e.opts.NoDelivery && !e.opts.DryRun {
		return errors.New("mail that is only queued needs a durable store, from which another process sends it: " +
			"set store to sqlite:PATH or postgres://…")
	}
	e.opts.Tokens.Documents = documents
	e.edits, err = content.Open(ctx, &e.setup, documents, e.opts.Role == dispatch.Service, e.opts.Logger)
	if err != nil {
		return err
	}
	if err := e.turnEventsOn(ctx, initial.Config); err != nil {
		return err
	}
	return e.dispatcher.Start(ctx, e.store, initial.Plan)
}

// newWorkers returns the feedback workers that this process runs. On a durable store, only a service posts
// webhooks. Only a service ever reads mailboxes.
func (e *Engine) newWorkers(cfg config.Config) (*feedback.Workers, error) {
	switch {
	case e.opts.Role == dispatch.Service:
	case e.opts.Role == dispatch.Command && !config.Durable(cfg):
		cfg.Feedback = nil
	default:
		cfg.Feedback = nil
		cfg.Webhooks = nil
	}
	return feedback.NewWorkers(cfg, e.opts.Tokens)
}

// Setup returns the config in force, made ready for use.
func (e *Engine) Setup() *setup.Setup { return e.setup.Load() }

// Logger returns the logger to which the engine writes.
func (e *Engine) Logger() *slog.Logger { return e.opts.Logger }

// Tokens returns the keeper of the OAuth2 tokens for the servers and mailboxes.
func (e *Engine) Tokens() *oauth.Keeper { return e.opts.Tokens }

// Durable reports whether the store outlives the process.
func (e *Engine) Durable() bool { return e.dispatcher.Durable() }

// ServedByAnother reports whether another process was, when last seen, a service with that model.
func (e *Engine) ServedByAnother(model string) bool { return e.dispatcher.Peers().Serves(model) }

// StoreProblem says why this process cannot write to the store, or is empty.
func (e *Engine) StoreProblem() string { return e.dispatcher.StoreProblem() }

// BetweenWrites calls f at a moment when this process can be suspended without blocking the others on its store.
func (e *Engine) BetweenWrites(f func()) {
	if shared, ok := e.store.(store.Shared); ok {
		shared.BetweenWrites(f)
	} else {
		f()
	}
}

// Reload reads the config file again, and applies it.
func (e *Engine) Reload(ctx context.Context) error {
	if e.path == "" {
		return errors.New("this mailer has no config file to reload; use Reconfigure")
	}
	cfg, err := config.Load(e.path)
	if err != nil {
		return err
	}
	return e.Reconfigure(ctx, cfg)
}

// Reconfigure applies a whole config. After an error, the old one is still in force.
func (e *Engine) Reconfigure(ctx context.Context, cfg config.Config) error {
	next, err := setup.New(config.WithPrivateFilesOf(cfg, e.Setup().Config), e.opts.Options)
	if err != nil {
		return err
	}
	e.reloading.Lock()
	defer e.reloading.Unlock()
	switch {
	case e.Closing():
		return dispatch.ErrClosed
	case ctx.Err() != nil:
		return ctx.Err()
	case next.Config.Store != e.Setup().Config.Store:
		return errors.New("store cannot change while the mailer runs; restart it")
	}
	workers, err := e.newWorkers(next.Config)
	if err != nil {
		return err
	}
	if err := e.turnEventsOn(ctx, next.Config); err != nil {
		return err
	}
	if err := e.dispatcher.Configure(ctx, next.Plan); err != nil {
		return err
	}
	e.setup.Store(next)
	e.workers.Stop()
	e.workers = workers
	workers.Start(e.receiver)
	e.opts.Logger.Info("config reloaded", "servers", len(next.Config.Servers), "models", len(next.Config.Models))
	return nil
}
