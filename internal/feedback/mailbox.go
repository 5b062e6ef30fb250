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
	At      Position
	Err     error
	ForGood bool // the server says that it is damaged or gone
}

func (w *Withheld) Error() string { return w.Err.Error() }

// maxRefusals is how often a message is asked for, over some ten minutes. A damaged one must not keep us from the rest.
const maxRefusals = 10

// ReadIMAP is set by importing package feedback/imap. It hands over each later
// message that may be a report, and nil whenever it has read them all, until something fails or ctx ends.
var ReadIMAP func(ctx context.Context, m Mailbox, after Position, take func(Position, []byte) error) error

// NewMailbox reads a resolved mailbox's password and certificates.
func NewMailbox(c config.Mailbox, tokens *oauth.Keeper) (m Mailbox, err error) {
	if ReadIMAP == nil {
		return m, errors.New(`feedback needs: import _ "github.com/mailpool/mailpool/feedback/imap"`)
	}
	m.Server, err = config.MailboxServer(c)
	if err != nil {
		return m, err
	}
	_, m.TLS, err = dial.TLS(m.Server)
	if err != nil {
		return m, fmt.Errorf("feedback %q: %w", c.Name, err)
	}
	m.Folder = cmp.Or(c.Folder, "INBOX")
	if c.OAuth2 != nil {
		m.Tokens = tokens.Source(*c.OAuth2)
	}
	return m, nil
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

// bookmark is a mailbox's document. To lose it only means reading again, since the store knows each report.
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

// MailboxHealths describes each of the config's.
func (r *Receiver) MailboxHealths(ctx context.Context) (healths []MailboxHealth, _ error) {
	for _, m := range r.Config().Feedback {
		b, err := loadBookmark(ctx, r.Store, m.Name)
		if err != nil {
			return nil, err
		}
		healths = append(healths, MailboxHealth{m.Name, b.Problem == "", b.Problem, b.LastRead})
	}
	return healths, nil
}

// follow reads a mailbox until ctx ends. Every service does, since a report counts once whoever brings it.
// It calls tried whenever it has read all that there is, or has failed to.
func (r *Receiver) follow(ctx context.Context, m Mailbox, tried func()) {
	defer tried()
	s, place := r.Store, fmt.Sprint(m.Username, " ", m.Host, ":", m.Port, " ", m.Folder)
	m.Log = r.Log.With("feedback", m.Name)
	b, _ := loadBookmark(ctx, s, m.Name) // as above
	if b.Place != place {
		b = bookmark{Place: place}
	}
	save := func() error {
		text, _ := json.Marshal(b) // numbers, strings and a time cannot fail
		return s.PutDocument(ctx, mailboxPrefix+m.Name, text)
	}
	refusals := map[Position]int{}
	for failures := 0; ; {
		err := ReadIMAP(ctx, m, b.Position, func(at Position, raw []byte) error {
			if raw == nil {
				b.Problem, b.LastRead, failures = "", time.Now(), 0
				defer tried()
			} else if _, err := r.Mail(ctx, raw, nil); err != nil {
				return err
			}
			b.Position = at
			return save()
		})
		if ctx.Err() != nil {
			return
		}
		if w, ok := errors.AsType[*Withheld](err); ok {
			refusals[w.At]++
			if w.ForGood || refusals[w.At] == maxRefusals {
				m.Log.Warn("passed over a message that the server would not give", "uid", w.At.UID, "error", err)
				b.Position, failures = w.At, 0
				clear(refusals)
				continue
			}
		}
		// Servers end long sessions, so a first failure after reading is no news.
		failures++
		if failures > 1 || time.Since(b.LastRead) > 5*time.Minute {
			b.Problem = wire.OneLine(err.Error())
			m.Log.Error("cannot read the mailbox", "error", b.Problem)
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
