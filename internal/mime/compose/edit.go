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
		replaceText(e, strings.NewReplacer(e.Mail.Unsubscribe, token).Replace)
		e.Mail.Unsubscribe = token
	}
}

func replaceText(e *store.Entry, replace func(string) string) {
	mail := *e.Mail
	if mail.Raw {
		mail.Body = replaceInEntity(mail.Body, replace, 0)
	} else {
		mail.Body = replace(mail.Body)
	}
	mail.Text = replace(mail.Text)
	mail.Headers = slices.Clone(mail.Headers)
	for i, h := range mail.Headers {
		mail.Headers[i].Value = replace(h.Value)
	}
	e.Subject = replace(e.Subject)
	e.Mail = &mail
}

// replaceInEntity replaces text in a ready-made mail, however it is encoded. A part that needs no change keeps its
// bytes.
func replaceInEntity(entity string, replace func(string) string, depth int) string {
	h, body := header.Cut(entity)
	head := replace(entity[:len(entity)-len(body)])
	mediaType := mediaTypeOf(h)
	transfer := strings.ToLower(h.Get("Content-Transfer-Encoding"))
	pieces := h.CutParts(body)
	switch {
	case len(pieces) > 1 && depth < maxNesting:
		var parts strings.Builder
		for _, piece := range pieces {
			if piece.IsPart {
				piece.Text = replaceInEntity(piece.Text, replace, depth+1)
			}
			parts.WriteString(piece.Text)
		}
		return head + parts.String()
	case transfer != "base64" && transfer != "quoted-printable":
		return head + replace(body)
	case !strings.HasPrefix(mediaType, "text/"):
		return head + body
	}
	text := header.DecodeTransfer(transfer, body)
	replaced := replace(text)
	if replaced == text {
		return head + body
	}
	h.Set("Content-Transfer-Encoding: base64" + crlf)
	return replace(h.String()) + string(appendBase64(nil, replaced)) + crlf
}

// removeFields removes the named header fields from a mail, and returns the values that they had.
func removeFields(e *store.Entry, names ...string) (values []string) {
	mail := *e.Mail
	e.Mail = &mail
	mail.Headers = slices.DeleteFunc(slices.Clone(mail.Headers), func(h store.Header) bool {
		isNamed := header.Field{Name: h.Name}.Is(names...)
		if isNamed {
			values = append(values, h.Value)
		}
		return isNamed
	})
	editHeader(e, func(h *header.Header) {
		values = append(values, h.Values(names...)...)
		h.Delete(names...)
	})
	return values
}

var (
	bracketedLink = regexp.MustCompile(`(?i)<((?:https?://|mailto:)[^>]+)>`)
	// restOfLongerLink matches what follows a link where it is only the start of another.
	restOfLongerLink = regexp.MustCompile(`^[./]?[\w%=~+-]`)
)

// DropCallersUnsubscribe is for mail whose unsubscribe link is the application's own, and not that of one of our lists.
// It removes the header that names the link, and blanks the link wherever the mail has it.
func DropCallersUnsubscribe(e *store.Entry) {
	if e.Mail.Unsubscribe != "" {
		return
	}
	for _, value := range removeFields(e, "List-Unsubscribe", "List-Unsubscribe-Post") {
		for _, match := range bracketedLink.FindAllStringSubmatch(address.DecodeWords(value), -1) {
			link := strings.Join(strings.Fields(match[1]), "") // a long one may have been folded
			replaceText(e, func(text string) string {
				return blankLink(blankLink(text, link), html.EscapeString(link))
			})
		}
	}
}

func blankLink(text, link string) string {
	var blanked strings.Builder
	for {
		before, after, found := strings.Cut(text, link)
		blanked.WriteString(before)
		switch {
		case !found:
			return blanked.String()
		case restOfLongerLink.MatchString(after[:min(len(after), 2)]):
			blanked.WriteString(link)
		default:
			blanked.WriteString("about:blank")
		}
		text = after
	}
}

// DropSignatures removes the DKIM signatures that a ready-made mail came with.
func DropSignatures(e *store.Entry) {
	editHeader(e, func(h *header.Header) { h.Delete("DKIM-Signature") })
}

// DropIdentity makes a ready-made mail take its Date and Message-ID from its entry, as other mail does.
func DropIdentity(e *store.Entry) {
	editHeader(e, func(h *header.Header) { h.Delete("Date", "Message-ID", "DKIM-Signature") })
}

// AddressTo makes a mail's header show one recipient, and no other.
func AddressTo(e *store.Entry, to address.Address) {
	if !e.Mail.Raw {
		e.To = address.FormatList([]address.Address{to})
		e.Cc = ""
	}
	DropEnvelopeOverride(e)
	editHeader(e, func(h *header.Header) {
		h.Delete("Cc", "Resent-To", "Resent-Cc")
		h.Set(mailboxField("To", []header.Mailbox{{Address: to, Valid: true}}))
	})
}

// DropEnvelopeOverride makes the envelope alone say who gets a mail. SendGrid would otherwise mail the addresses in
// the X-SMTPAPI header.
func DropEnvelopeOverride(e *store.Entry) {
	removeFields(e, "X-SMTPAPI")
}

// editHeader applies edit to the header of a ready-made mail. It does nothing to other mail.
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
