package intake

import (
	"cmp"
	"strings"

	"github.com/mailpool/mailpool/internal/engine/setup"
	"github.com/mailpool/mailpool/internal/mime/address"
	"github.com/mailpool/mailpool/internal/mime/compose"
	"github.com/mailpool/mailpool/internal/store"
)

// sender returns who a request's mail is from. That is the model's sender, unless the request says otherwise.
func (req *Request) sender(model *setup.Model) (address.Address, error) {
	from := model.Rules.From
	if req.From != "" {
		var err error
		from, err = address.Parse(req.From)
		switch {
		case err != nil:
			return from, Invalid("from: %w", err)
		case !printable(from.Name, maxNameBytes):
			return from, Invalid("from: the name must be printable text of at most %d bytes", maxNameBytes)
		case !model.Rules.Allows(from.Addr):
			return from, Invalid("from: model %q may not send as %s: that is none of its senders, "+
				"and its domain has no key in dkim.key_dir", model.Name, from.Addr)
		}
	}
	from.Name = cmp.Or(strings.TrimSpace(req.FromName), from.Name)
	return from, nil
}

// setSigningDomain notes the sender's domain, so that the mail is signed if the model's key_dir has or gets a key
// for it.
// It refuses the mail if that key is damaged.
func (d *Draft) setSigningDomain(from string) error {
	dir := d.Model.Keys.Dir
	if dir == nil {
		return nil
	}
	mail := *d.Entry.Mail // it may be shared
	d.Entry.Mail = &mail
	mail.FromDomain = compose.DomainOf(from)
	signer, err := dir.Signer(mail.FromDomain)
	if err != nil {
		return Invalid("from: %w", err)
	}
	mail.NeedsKey = signer != nil
	// The key that allowed the address may have been removed since.
	rules := d.Model.Rules
	rules.HasKey = nil
	if !mail.NeedsKey && !rules.Allows(from) {
		return Invalid("from: the domain of %s has no key in dkim.key_dir", from)
	}
	return nil
}

// takeMail gives a retry or a resend its original's mail. Unless the caller had chosen the sender, the mail
// gets the model's present one, since a wrong sender is a common reason to have failed.
func (d *Draft) takeMail(current *setup.Setup, stored *store.Mail) error {
	if stored.Raw {
		return d.takeRawMail(current, stored)
	}
	mail := *stored
	d.Entry.Mail = &mail
	mail.EnvelopeFrom = d.Model.Fixed.EnvelopeFrom
	former, err := address.Parse(stored.From)
	switch {
	case err == nil && stored.OwnFrom && stored.NeedsKey:
		return nil // it waits for its key, as its original would
	case err == nil && stored.OwnFrom:
		_, err = (&Request{From: stored.From}).sender(d.Model)
		return err
	case err == nil && stored.OwnName:
		mail.From = d.Model.FromAs(former.Name)
	default:
		mail.From = d.Model.Fixed.From
	}
	d.followDomain(stored, d.Model.Rules.From.Addr)
	return nil
}

func (d *Draft) takeRawMail(current *setup.Setup, stored *store.Mail) error {
	former, _ := address.Parse(stored.From) // if this fails, rules.Former is empty and matches no Reply-To
	rules := d.Model.Rules
	rules.Former = former.Addr
	if stored.OwnFrom && stored.NeedsKey {
		rules.HasKey = func(domain string) bool { return domain == stored.FromDomain }
	}
	made, err := d.setRaw(current, stored.Body, rules)
	if err != nil {
		return err
	}
	mail := d.Entry.Mail
	mail.Trace = stored.Trace
	mail.OwnExpiry = stored.OwnExpiry
	mail.Unsubscribe = stored.Unsubscribe
	d.followDomain(stored, made.From.Addr)
	return nil
}

// followDomain has a retried or resent mail signed for the address that it is now from.
// The commands that retry and resend read no keys, so it goes by whether the original needed one.
func (d *Draft) followDomain(stored *store.Mail, from string) {
	mail := d.Entry.Mail
	mail.FromDomain = compose.DomainOf(from)
	mail.NeedsKey = stored.NeedsKey && mail.FromDomain == stored.FromDomain
}
