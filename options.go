package mailpool

import (
	"context"
	"io/fs"
	"log/slog"
	"maps"

	"github.com/mailpool/mailpool/internal/deliver/dispatch"
	"github.com/mailpool/mailpool/internal/engine"
)

// Option adjusts a [Mailer] as it is made.
type Option func(*options)

type options struct{ engine.Options }

func engineOptions(opts []Option) engine.Options {
	var o options
	for _, opt := range opts {
		opt(&o)
	}
	return o.Options
}

// WithLogger sets where the mailer logs, in place of [slog.Default]. Mail that is sent
// is logged at the debug level. Secrets, subjects and bodies are never logged.
func WithLogger(logger *slog.Logger) Option {
	return func(o *options) { o.Logger = logger }
}

// WithFS reads templates from fsys, an [embed.FS] for instance, in place of the disk.
func WithFS(fsys fs.FS) Option {
	return func(o *options) { o.FS = fsys }
}

// WithFuncs lets templates call Go functions by name. Each function must return
// a value, and may also return an error.
func WithFuncs(funcs map[string]any) Option {
	return func(o *options) {
		if o.Funcs == nil {
			o.Funcs = map[string]any{}
		}
		maps.Copy(o.Funcs, funcs)
	}
}

// OnResult registers f to be called once for each message that this mailer brings
// to a final state. The option may be given more than once.
//
// f runs on the model's workers, several at a time, and possibly before the
// send has returned the id. It holds up its worker, so it should be quick. It
// may send mail, but must not wait on the mailer. A panic in it is logged. On a
// durable store, a call that takes over two seconds holds up its whole model
// instead, so that the connection is free for other processes.
func OnResult(f func(Status)) Option {
	return func(o *options) { o.OnResult = append(o.OnResult, f) }
}

// WithRedirect rehearses a config: all mail goes to the SMTP server at addr ("host:port"),
// without TLS or login, and the queue is in memory. The config's limits still apply.
// Nothing else that the config names is contacted, even after a reload.
func WithRedirect(addr string) Option {
	return func(o *options) { o.Redirect = addr }
}

// WithStore uses the store at address in place of the config's store, even under
// [WithRedirect]. A test can use it to get a database of its own.
func WithStore(address string) Option {
	return func(o *options) { o.Store = address }
}

// DryRun makes a mailer that opens no store and needs no credentials. A send
// checks and renders its message, queues nothing, and returns an empty id.
func DryRun() Option {
	return func(o *options) { o.DryRun = true }
}

// EnqueueOnly makes a mailer that queues to a durable store, for other processes
// to deliver. It never connects to a server, and so needs no credentials.
// Under [WithRedirect] it delivers all the same, so that a test sees its mail.
func EnqueueOnly() Option {
	return func(o *options) { o.Role = dispatch.Producer }
}

// Tracer ties a send to its delivery, across the queue. Package
// [github.com/mailpool/mailpool/tracing] implements it for OpenTelemetry.
type Tracer interface {
	// StartSend is called as a send begins, and end as it returns. trace is
	// stored with the mail.
	StartSend(ctx context.Context, model string) (trace string, end func(id string, err error))
	// StartAttempt is called as a worker offers the mail to a server, and end
	// once the outcome is stored.
	StartAttempt(trace string, status Status) (end func(Status))
}

// WithTracer reports each send and each delivery attempt to t. A nil t turns tracing off.
func WithTracer(t Tracer) Option {
	return func(o *options) {
		o.OnSend, o.OnAttempt = nil, nil
		if t != nil {
			o.OnSend, o.OnAttempt = t.StartSend, t.StartAttempt
		}
	}
}
