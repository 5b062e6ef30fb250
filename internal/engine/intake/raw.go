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

// ErrRecipient marks an ErrInvalid that is about a recipient of a ready-made mail.
var ErrRecipient = errors.New("bad recipient")

// ResolveText returns the addresses that a recipient of ready-made mail stands for. text is a list of addresses, or
// a name without a domain, which is looked up in the aliases.
func ResolveText(current *setup.Setup, text string) ([]address.Address, error) {
	list, err := address.ParseList(text)
	if err == nil && len(list) == 1 {
		return resolve(current, header.Mailbox{Address: list[0], Valid: true})
	}
	if err == nil {
		return list, nil
	}
	if strings.ContainsAny(strings.TrimSpace(text), "@ ,;<\r\n") {
		return nil, Invalid("%w: %w", ErrRecipient, err)
	}
	return resolve(current, header.Mailbox{Address: address.Address{Addr: strings.TrimSpace(text)}})
}

func resolve(current *setup.Setup, mailbox header.Mailbox) ([]address.Address, error) {
	user := mailbox.LocalUser(current.OwnHosts()...)
	switch {
	case user != "" && current.Alias(user) != nil:
		return current.Alias(user), nil
	case mailbox.Valid:
		return []address.Address{{Addr: mailbox.Addr}}, nil
	case user == "":
		return nil, Invalid("%w: %.100q is not an address", ErrRecipient, mailbox.Name+mailbox.Addr)
	}
	return nil, Invalid("%w: %.100q has no domain, and submission.aliases has no address for it",
		ErrRecipient, mailbox.Addr)
}

// setReadyMade fills in a draft from a ready-made mail, and returns its sender.
// The request's addresses are only the mail's envelope.
func (d *Draft) setReadyMade(current *setup.Setup, req *Request, trace string) (from address.Address, _ error) {
	composesMail := req.Content+req.Subject+req.Text+req.ReplyTo+req.From+req.FromName+req.MessageID != "" ||
		len(req.Headers)+len(req.Attachments) > 0
	rendersMail := req.Locale != "" || req.TimeZone != "" || req.Fixed || req.Params != nil
	if composesMail || rendersMail {
		return from, Invalid("raw is the whole message: " +
			"it goes only with to, cc, bcc, send_at, expires_at, key, replace, tags and metadata")
	}
	made, err := d.setRaw(current, string(req.Raw), d.Model.Rules)
	if err != nil {
		return from, err
	}
	d.Entry.Mail.Trace = trace
	d.Entry.Mail.OwnExpiry = !req.ExpiresAt.IsZero()

	var all []address.Address
	add := func(more []address.Address, fault error) {
		all = append(all, more...)
		err = fault
		if len(all) > MaxRecipients {
			err = fmt.Errorf("%w: more than %d recipients", ErrTooLarge, MaxRecipients)
		}
	}
	for i := 0; len(req.To) == 0 && i < len(made.Recipients) && err == nil; i++ {
		add(resolve(current, made.Recipients[i]))
	}
	for _, text := range slices.Concat(req.To, req.Cc, req.Bcc) {
		if err == nil {
			add(ResolveText(current, text))
		}
	}
	d.setEnvelope(all)
	return made.From, err
}

func (d *Draft) setRaw(current *setup.Setup, raw string, rules compose.Rules) (compose.ReadyMade, error) {
	rules.Alias = current.Alias
	rules.OwnHosts = current.OwnHosts()
	made, err := compose.Adapt(raw, rules)
	if err != nil {
		return made, Invalid("raw: %w", err)
	}
	entry := d.Entry
	fixed := d.Model.Fixed
	entry.Mail = &store.Mail{
		Raw:          true,
		From:         fixed.From,
		EnvelopeFrom: fixed.EnvelopeFrom,
		ContentType:  "message/rfc822",
		Body:         made.Text,
		OwnFrom:      !strings.EqualFold(made.From.Addr, rules.From.Addr),
	}
	entry.Subject = made.Subject
	if made.MessageID != "" {
		entry.MessageID = made.MessageID
	}
	return made, nil
}
