package mailpool

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"
)

// destroyTimeout is how long Destroy goes on sending queued mail before it gives up.
const destroyTimeout = 30 * time.Second

var (
	defaultMailer atomic.Pointer[Mailer]

	errInitTwice = errors.New("there is a default mailer already; call Destroy first")
)

// Init opens a config file as [Open] does, and makes the result the default mailer, which [SendTemplateEmail],
// [SendFixTemplateEmail] and [SendContentEmail] use. It fails if a default mailer is already open.
func Init(configPath string) error {
	old := defaultMailer.Load()
	if old != nil && !old.Closing() {
		return errInitTwice
	}
	m, err := Open(configPath)
	if err != nil {
		return err
	}
	installed := defaultMailer.CompareAndSwap(old, m)
	if !installed {
		return errors.Join(errInitTwice, m.Close(context.Background()))
	}
	return nil
}

// SetDefault makes m the default mailer. If m is nil, there is then no default mailer.
// It does not close the previous one.
func SetDefault(m *Mailer) { defaultMailer.Store(m) }

// SendTemplateEmail calls [Mailer.SendTemplate] on the default mailer, and reports
// whether the mail was queued. If it was not, the reason is logged.
func SendTemplateEmail(model, to string, params map[string]any) bool {
	return sendByDefault(model, func(m *Mailer) (string, error) {
		return m.SendTemplate(context.Background(), model, to, params)
	})
}

// SendFixTemplateEmail calls [Mailer.SendFixed] on the default mailer, and reports
// whether the mail was queued. If it was not, the reason is logged.
func SendFixTemplateEmail(model, to string) bool {
	return sendByDefault(model, func(m *Mailer) (string, error) {
		return m.SendFixed(context.Background(), model, to)
	})
}

// SendContentEmail calls [Mailer.SendContent] on the default mailer, and reports
// whether the mail was queued. If it was not, the reason is logged.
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
