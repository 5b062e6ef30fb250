package feedback

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/mime/wire"
	"github.com/mailpool/mailpool/internal/network"
	"github.com/mailpool/mailpool/internal/network/dial"
	"github.com/mailpool/mailpool/internal/network/oauth"
	"github.com/mailpool/mailpool/internal/store"
)

const mailboxPrefix = "mailbox/"

// Mailbox is where to read, and how to log in.
type Mailbox struct {
	config.Server
	Folder string
	TLS    *tls.Config
	Tokens *oauth.Source // nil with a password
	Log    *slog.Logger
}

// Position is the last message that has been read, in one numbering of a folder.
type Position struct{ Validity, UID uint32 }

// Withheld is a server's refusal to give one message. All before it have been read.
type Withheld struct {
	At        Position
	Err       error
	Permanent bool // the server says that it is damaged or gone
}

func (w *Withheld) Error() string { return w.Err.Error() }

// maxRefusals is how many times a message is asked for, over some ten minutes, before it is skipped. A damaged one
// must not keep the rest from being read.
const maxRefusals = 10

// ReadIMAP is set by importing package feedback/imap. It calls take with each message after a position that
// may be a report, and with nil whenever it has read them all. It runs until something fails or ctx ends.
var ReadIMAP func(ctx context.Context, m Mailbox, after Position, take func(Position, []byte) error) error

// NewMailbox reads a resolved mailbox's password and certificates.
func NewMailbox(cfg config.Mailbox, tokens *oauth.Keeper) (mailbox Mailbox, err error) {
	if ReadIMAP == nil {
		return mailbox, errors.New(`feedback needs: import _ "github.com/mailpool/mailpool/feedback/imap"`)
	}
	mailbox.Server, err = config.MailboxServer(cfg)
	if err != nil {
		return mailbox, err
	}
	_, mailbox.TLS, err = dial.TLS(mailbox.Server)
	if err != nil {
		return mailbox, fmt.Errorf("feedback %q: %w", cfg.Name, err)
	}
	mailbox.Folder = cmp.Or(cfg.Folder, "INBOX")
	if cfg.OAuth2 != nil {
		mailbox.Tokens = tokens.Source(*cfg.OAuth2)
	}
	return mailbox, nil
}

// Probe logs in and opens the folder.
func (m Mailbox) Probe(ctx context.Context) error {
	opened := errors.New("opened")
	m.Log = slog.New(slog.DiscardHandler)
	err := ReadIMAP(ctx, m, Position{}, func(Position, []byte) error { return opened })
	if !errors.Is(err, opened) && !errors.As(err, new(*Withheld)) {
		return err
	}
	return nil
}

// MailboxHealth is whether a mailbox can be read, as the last process to try found.
type MailboxHealth struct {
	Name     string    `json:"name"`
	Healthy  bool      `json:"healthy"`
	Problem  string    `json:"problem"`
	LastRead time.Time `json:"last_read,omitzero"`
}

// bookmark is the document that says how far a mailbox has been read. If it is lost, the mailbox is only read
// again, since the store recognises each report.
type bookmark struct {
	Place    string    `json:"place"`
	Position Position  `json:"position"`
	Problem  string    `json:"problem"`
	LastRead time.Time `json:"last_read,omitzero"`
}

func loadBookmark(ctx context.Context, s store.Store, name string) (b bookmark, _ error) {
	text, err := s.Document(ctx, mailboxPrefix+name)
	_ = json.Unmarshal(text, &b) // without one, reading starts at the first message
	return b, err
}

// MailboxHealths describes each mailbox in the config.
func (r *Receiver) MailboxHealths(ctx context.Context) (healths []MailboxHealth, _ error) {
	for _, mailbox := range r.Config().Feedback {
		mark, err := loadBookmark(ctx, r.Store, mailbox.Name)
		if err != nil {
			return nil, err
		}
		healths = append(healths, MailboxHealth{
			Name:     mailbox.Name,
			Healthy:  mark.Problem == "",
			Problem:  mark.Problem,
			LastRead: mark.LastRead,
		})
	}
	return healths, nil
}

// follow reads a mailbox until ctx ends. Every service does so, since a report counts only once whoever reads it.
// It calls tried whenever it has read all that there is, or has failed to.
func (r *Receiver) follow(ctx context.Context, mailbox Mailbox, tried func()) {
	defer tried()
	place := fmt.Sprint(mailbox.Username, " ", mailbox.Host, ":", mailbox.Port, " ", mailbox.Folder)
	mailbox.Log = r.Log.With("feedback", mailbox.Name)
	mark, _ := loadBookmark(ctx, r.Store, mailbox.Name) // without one, reading starts at the first message
	if mark.Place != place {
		mark = bookmark{Place: place}
	}
	save := func() error {
		text, _ := json.Marshal(mark) // numbers, strings and a time cannot fail
		return r.Store.PutDocument(ctx, mailboxPrefix+mailbox.Name, text)
	}
	refusals := map[Position]int{}
	failures := 0
	for {
		err := ReadIMAP(ctx, mailbox, mark.Position, func(at Position, raw []byte) error {
			if raw == nil {
				mark.Problem = ""
				mark.LastRead = time.Now()
				failures = 0
				defer tried()
			} else if _, err := r.Mail(ctx, raw, nil); err != nil {
				return err
			}
			mark.Position = at
			return save()
		})
		if ctx.Err() != nil {
			return
		}
		if withheld, ok := errors.AsType[*Withheld](err); ok {
			refusals[withheld.At]++
			if withheld.Permanent || refusals[withheld.At] == maxRefusals {
				mailbox.Log.Warn("passed over a message that the server would not give", "uid",
					withheld.At.UID, "error", err)
				mark.Position = withheld.At
				failures = 0
				clear(refusals)
				continue
			}
		}
		// Servers end long sessions, so the first failure after a recent read is not reported.
		failures++
		if failures > 1 || time.Since(mark.LastRead) > 5*time.Minute {
			mark.Problem = wire.OneLine(err.Error())
			mailbox.Log.Error("cannot read the mailbox", "error", mark.Problem)
			_ = save() // the log has it
		}
		tried()
		select {
		case <-time.After(network.Backoff(time.Second, 5*time.Minute, failures)):
		case <-ctx.Done():
			return
		}
	}
}
