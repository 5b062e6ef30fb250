package intake

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mailpool/mailpool/internal/engine/setup"
	"github.com/mailpool/mailpool/internal/mime/address"
	"github.com/mailpool/mailpool/internal/mime/compose"
	"github.com/mailpool/mailpool/internal/mime/header"
	"github.com/mailpool/mailpool/internal/store"
)

// ErrRecipient marks an ErrInvalid that is about whom a ready-made mail is to.
var ErrRecipient = errors.New("bad recipient")

// ResolveText returns the addresses that a request for ready-made mail means by a list, or by a name without a domain.
func ResolveText(s *setup.Setup, text string) ([]address.Address, error) {
	if list, err := address.ParseList(text); err == nil && len(list) == 1 {
		return resolve(s, header.Mailbox{Address: list[0], Whole: true})
	} else if err == nil {
		return list, nil
	} else if strings.ContainsAny(strings.TrimSpace(text), "@ ,;<\r\n") {
		return nil, Invalid("%w: %w", ErrRecipient, err)
	}
	return resolve(s, header.Mailbox{Address: address.Address{Addr: strings.TrimSpace(text)}})
}

func resolve(s *setup.Setup, m header.Mailbox) ([]address.Address, error) {
	switch user := m.LocalUser(s.OwnHosts()...); {
	case user != "" && s.Alias(user) != nil:
		return s.Alias(user), nil
	case m.Whole:
		return []address.Address{{Addr: m.Addr}}, nil
	case user == "":
		return nil, Invalid("%w: %.100q is not an address", ErrRecipient, m.Name+m.Addr)
	}
	return nil, Invalid("%w: %.100q has no domain, and submission.aliases has no address for it", ErrRecipient, m.Addr)
}

// adapt fills in a draft from a ready-made mail, and returns who that is from.
// The request's addresses are only its envelope.
func (d *Draft) adapt(s *setup.Setup, req *Request, trace string) (from address.Address, _ error) {
	if req.Content+req.Subject+req.Text+req.ReplyTo+req.From+req.FromName+req.MessageID+req.Locale != "" ||
		req.TimeZone != "" ||
		req.Fixed ||
		req.Params != nil ||
		len(req.Headers)+len(req.Attachments) > 0 {
		return from, Invalid("raw is the whole message: " +
			"it goes only with to, cc, bcc, send_at, expires_at, key, replace, tags and metadata")
	}
	made, err := d.setRaw(s, string(req.Raw), d.Model.Rules)
	if err != nil {
		return from, err
	}
	d.Entry.Mail.Trace, d.Entry.Mail.OwnExpiry = trace, !req.ExpiresAt.IsZero()

	var all []address.Address
	add := func(more []address.Address, fault error) {
		all, err = append(all, more...), fault
		if len(all) > MaxRecipients {
			err = fmt.Errorf("%w: more than %d recipients", ErrTooLarge, MaxRecipients)
		}
	}
	for i := 0; len(req.To) == 0 && i < len(made.Recipients) && err == nil; i++ {
		add(resolve(s, made.Recipients[i]))
	}
	for _, text := range slices.Concat(req.To, req.Cc, req.Bcc) {
		if err == nil {
			add(ResolveText(s, text))
		}
	}
	d.envelope(all)
	return made.From, err
}

func (d *Draft) setRaw(s *setup.Setup, raw string, rules compose.Rules) (compose.ReadyMade, error) {
	rules.Alias = s.Alias
	rules.OwnHosts = s.OwnHosts()
	made, err := compose.Adapt(raw, rules)
	if err != nil {
		return made, Invalid("raw: %w", err)
	}
	e, fixed := d.Entry, d.Model.Fixed
	e.Mail = &store.Mail{
		Raw:          true,
		From:         fixed.From,
		EnvelopeFrom: fixed.EnvelopeFrom,
		ContentType:  "message/rfc822",
		Body:         made.Text,
		OwnFrom:      !strings.EqualFold(made.From.Addr, rules.From.Addr),
	}
	e.Subject = made.Subject
	if made.MessageID != "" {
		e.MessageID = made.MessageID
	}
	return made, nil
}
