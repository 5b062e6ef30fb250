package intake

import (
	"cmp"
	"strings"

	"github.com/mailpool/mailpool/internal/engine/setup"
	"github.com/mailpool/mailpool/internal/feedback/unsubscribe"
	"github.com/mailpool/mailpool/internal/mime/header"
)

// maxSealedName keeps a link well within the length of a header's line.
const maxSealedName = 120

// setUnsubscribeToken gives a list's mail the token and link of its one recipient. A mail with no recipient is a
// preview, and gets a link that does not work.
func (d *Draft) setUnsubscribeToken(links *unsubscribe.Links, locale, fromName string) error {
	to := d.Entry.Recipients
	switch {
	case d.Model.List == "":
		return nil
	case len(to) > 1:
		return Invalid("model %q has a list, so a message takes one recipient, whose own link it holds", d.Model.Name)
	case len(to) == 1:
		locale = cmp.Or(locale[:min(len(locale), 20)], d.Model.Locale)
		ticket := unsubscribe.Ticket{
			Message: d.Entry.ID,
			Model:   d.Model.Name,
			List:    d.Model.List,
			Locale:  locale,
			Address: to[0].Address,
			Sender:  d.senderName(fromName),
		}
		d.token = links.Seal(ticket)
	default:
		d.token = unsubscribe.TestToken
	}
	d.link = links.URL(d.token)
	return nil
}

// senderName returns the name that the reader sees in From, unless it is the model's.
func (d *Draft) senderName(name string) string {
	if name == d.Model.Rules.From.Name {
		return ""
	}
	return strings.ToValidUTF8(name[:min(len(name), maxSealedName)], "")
}

// addUnsubscribeHeaders gives a list's mail the headers of RFC 8058, in place of any that the caller gave.
func (d *Draft) addUnsubscribeHeaders() {
	if d.token == "" {
		return
	}
	const link, oneClick = "List-Unsubscribe", "List-Unsubscribe-Post"
	fields := map[string]string{link: "<" + d.link + ">", oneClick: "List-Unsubscribe=One-Click"}
	mail := *d.Entry.Mail // it may be shared
	mail.Unsubscribe = d.token
	d.Entry.Mail = &mail
	if !mail.Raw {
		mail.Headers = setup.MergeHeaders(mail.Headers, fields)
		return
	}
	h, body := header.Cut(mail.Body)
	for _, name := range []string{link, oneClick} {
		h.Set(name + ": " + fields[name] + "\r\n")
	}
	h.DropBrokenSignatures(false)
	mail.Body = h.String() + body
}
