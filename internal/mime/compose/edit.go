package compose

import (
	"html"
	"regexp"
	"slices"
	"strings"

	"github.com/mailpool/mailpool/internal/mime/address"
	"github.com/mailpool/mailpool/internal/mime/header"
	"github.com/mailpool/mailpool/internal/store"
)

// The functions here change an entry whose mail has been stored. They give it a
// new Mail, since the old one may be shared.

// ReplaceToken puts another token in the unsubscribe links of a list's mail. It does nothing to other mail.
func ReplaceToken(e *store.Entry, token string) {
	if e.Mail.Unsubscribe != "" {
		replaceText(e, strings.NewReplacer(e.Mail.Unsubscribe, token))
		e.Mail.Unsubscribe = token
	}
}

func replaceText(e *store.Entry, replacer *strings.Replacer) {
	mail := *e.Mail
	mail.Body = replacer.Replace(mail.Body)
	mail.Text = replacer.Replace(mail.Text)
	mail.Headers = slices.Clone(mail.Headers)
	for i, h := range mail.Headers {
		mail.Headers[i].Value = replacer.Replace(h.Value)
	}
	e.Subject = replacer.Replace(e.Subject)
	e.Mail = &mail
}

var (
	unsubscribeFields = []string{"List-Unsubscribe", "List-Unsubscribe-Post"}
	bracketedLink     = regexp.MustCompile(`<(https?://[^>\s]+)>`)
)

// DropCallersUnsubscribe is for mail whose unsubscribe link is the application's own, and no list's of ours.
// It removes the header that names the link, and blanks the link where the body has it in plain.
func DropCallersUnsubscribe(e *store.Entry) {
	if e.Mail.Unsubscribe != "" {
		return
	}
	var values []string
	mail := *e.Mail
	e.Mail = &mail
	mail.Headers = slices.DeleteFunc(slices.Clone(mail.Headers), func(h store.Header) bool {
		isAboutIt := header.Field{Name: h.Name}.Is(unsubscribeFields...)
		if isAboutIt {
			values = append(values, h.Value)
		}
		return isAboutIt
	})
	editHeader(e, func(h *header.Header) {
		values = h.Values(unsubscribeFields...)
		h.Delete(unsubscribeFields...)
	})
	const nowhere = "about:blank"
	for _, link := range bracketedLink.FindAllStringSubmatch(strings.Join(values, ","), -1) {
		replaceText(e, strings.NewReplacer(link[1], nowhere, html.EscapeString(link[1]), nowhere))
	}
}

// DropSignatures removes the DKIM signatures that a ready-made mail came with.
func DropSignatures(e *store.Entry) {
	editHeader(e, func(h *header.Header) { h.Delete("DKIM-Signature") })
}

// DropIdentity has a ready-made mail take its Date and Message-ID from its entry, as other mail does.
func DropIdentity(e *store.Entry) {
	editHeader(e, func(h *header.Header) { h.Delete("Date", "Message-ID", "DKIM-Signature") })
}

// AddressTo has a mail's header show one recipient, and no other.
func AddressTo(e *store.Entry, to address.Address) {
	if !e.Mail.Raw {
		e.To, e.Cc = address.FormatList([]address.Address{to}), ""
	}
	editHeader(e, func(h *header.Header) {
		h.Delete("Cc", "Resent-To", "Resent-Cc")
		h.Set(mailboxField("To", []header.Mailbox{{Address: to, Whole: true}}))
	})
}

// editHeader does nothing unless the mail is ready-made.
func editHeader(e *store.Entry, edit func(*header.Header)) {
	if !e.Mail.Raw {
		return
	}
	mail := *e.Mail
	h, body := header.Cut(mail.Body)
	edit(h)
	mail.Body = h.String() + body
	e.Mail = &mail
}
