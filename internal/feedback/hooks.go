package feedback

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/feedback/hook"
	"github.com/mailpool/mailpool/internal/feedback/suppress"
	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

var (
	// ErrNoHook is returned for a request to a server that has no hook.
	ErrNoHook = errors.New("no server of that name has a hook_secret or an sns_topic")
	// ErrTooEarly asks a provider to repeat a report, which may be about a mail whose id it has not yet told us.
	ErrTooEarly = errors.New("a mail to that recipient is still being sent")
)

const (
	// MaxHookBytes has room for SNS's largest message, escaped, and for SendGrid's largest batch.
	MaxHookBytes = 1 << 20

	// outcomeWait is how long a report waits for a mail's provider id to reach the store.
	outcomeWait = 2 * time.Second
	// outcomePoll is how often it looks meanwhile.
	outcomePoll = 20 * time.Millisecond
)

// Hook takes a request to a server's hook.
func (r *Receiver) Hook(ctx context.Context, serverName string, request hook.Request) error {
	servers := r.Config().Servers
	at := slices.IndexFunc(servers, func(s config.Server) bool { return s.Name == serverName })
	switch {
	case at >= 0 && hook.Of(servers[at]) != nil:
		batch, err := hook.Read(servers[at], request)
		if err != nil {
			return err
		}
		_, err = r.Reports(ctx, batch, nil)
		return err
	case at >= 0 && servers[at].SNSTopic != "":
		return r.sns(ctx, servers[at], request.Body)
	default:
		return ErrNoHook
	}
}

// Reports applies, in one write, the reports that are about a recipient of a stored mail, and returns how many were
// new. If models is not empty, only reports about their mail count.
func (r *Receiver) Reports(ctx context.Context, batch hook.Batch, models []string) (count int, _ error) {
	believed, err := r.believe(ctx, batch.Reports, models)
	if err != nil {
		return 0, err
	}
	if batch.Nonce != "" {
		// The nonce is spent in the report's own write, so that a retry still works if that write fails.
		// It is spent even without a report, or it could be replayed with another body.
		nonce := suppress.Nonce{Text: batch.Nonce, Expires: batch.NonceExpires}
		if len(believed) == 0 {
			return 0, r.Suppressions.Spend(ctx, nonce)
		}
		believed[0].Nonce = nonce
	}
	return r.record(ctx, believed)
}

// believe returns the reports that are about our mail. A provider can be quicker to report on a mail than we are to
// store the id that it gave, so a report that has only that id may have to wait.
func (r *Receiver) believe(ctx context.Context, reports []hook.Report, models []string) ([]suppress.Report, error) {
	found, err := match(ctx, r.Store, reports, models)
	if err != nil || len(found.beingSent) == 0 {
		return found.believed, err
	}
	if err := r.awaitSent(ctx, found.beingSent); err != nil {
		return nil, err
	}
	found, err = match(ctx, r.Store, reports, models)
	return found.believed, err
}

// awaitSent waits until none of the messages is being sent. After outcomeWait it returns [ErrTooEarly].
func (r *Receiver) awaitSent(ctx context.Context, ids []string) error {
	deadline := time.Now().Add(outcomeWait)
	for time.Now().Before(deadline) {
		entries, err := r.Store.Entries(ctx, ids)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(entries, func(e *store.Entry) bool { return e.State == queue.Sending }) {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(outcomePoll):
		}
	}
	return ErrTooEarly
}
