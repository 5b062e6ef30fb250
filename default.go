package mailpool

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"
)

// destroyTimeout is how long Destroy sends what is queued.
const destroyTimeout = 30 * time.Second

var (
	defaultMailer atomic.Pointer[Mailer]

	errInitTwice = errors.New("there is a default mailer already; call Destroy first")
)

// Init opens the default mailer, which the other package-level functions use.
// See [Open].
func Init(configPath string) error {
	old := defaultMailer.Load()
	if old != nil && !old.Closing() {
		return errInitTwice
	}
	m, err := Open(configPath)
	if err == nil && !defaultMailer.CompareAndSwap(old, m) {
		return errors.Join(errInitTwice, m.Close(context.Background()))
	}
	return err
}

// SetDefault makes m the default mailer, or with nil leaves none. It does not
// close the one before.
func SetDefault(m *Mailer) { defaultMailer.Store(m) }

// SendTemplateEmail is [Mailer.SendTemplate] on the default mailer. True means
// queued; the reason for a false is logged.
func SendTemplateEmail(model, to string, params map[string]any) bool {
	return sendByDefault(model, func(m *Mailer) (string, error) {
		return m.SendTemplate(context.Background(), model, to, params)
	})
}

// SendFixTemplateEmail is [Mailer.SendFixed] on the default mailer. True means
// queued; the reason for a false is logged.
func SendFixTemplateEmail(model, to string) bool {
	return sendByDefault(model, func(m *Mailer) (string, error) {
		return m.SendFixed(context.Background(), model, to)
	})
}

// SendContentEmail is [Mailer.SendContent] on the default mailer. True means
// queued; the reason for a false is logged.
func SendContentEmail(model, to, content string) bool {
	return sendByDefault(model, func(m *Mailer) (string, error) {
		return m.SendContent(context.Background(), model, to, content)
	})
}

func sendByDefault(model string, send func(*Mailer) (string, error)) bool {
	m := defaultMailer.Load()
	if m == nil {
		slog.Error("mail not queued", "model", model, "error", "there is no default mailer; call Init first")
		return false
	}
	_, err := send(m)
	if err != nil {
		m.engine().Logger().Error("mail not queued", "model", model, "error", err)
	}
	return err == nil
}

// Destroy closes the default mailer, with 30 seconds to send what is queued.
// See [Mailer.Close].
func Destroy() error {
	m := defaultMailer.Swap(nil)
	if m == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), destroyTimeout)
	defer cancel()
	return m.Close(ctx)
}
