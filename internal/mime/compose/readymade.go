package compose

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mailpool/mailpool/internal/mime/address"
	"github.com/mailpool/mailpool/internal/mime/header"
	"github.com/mailpool/mailpool/internal/mime/wire"
	"github.com/mailpool/mailpool/internal/store"
)

// maxLabelBytes bounds the subject and the Message-ID that a status shows.
const maxLabelBytes = 998

// Rules are what a model asks of ready-made mail.
type Rules struct {
	From address.Address
	// Senders are the other addresses that a mail may be from.
	Senders []address.Pattern
	// HasKey, if set, also allows every address at a domain for which it returns true.
	HasKey func(domain string) bool
	// Former is an address that the model had when the mail was first queued.
	Former string
	// ReplyTo and Headers are added where a mail has none of its own.
	ReplyTo string
	Headers []store.Header
	// Encoding is that of text which is not UTF-8, and does not say what it is.
	Encoding string
	// Alias returns whom a name without a domain stands for, or nobody.
	Alias func(name string) []address.Address
	// OwnHosts are the domains at which a name counts as one without a domain.
	OwnHosts []string
}

// ReadyMade is a whole message from another program, fit for any server that takes
// 8-bit text. It may lack Date and Message-ID, which come from its entry.
type ReadyMade struct {
	Text               string
	Subject, MessageID string
	Recipients         []header.Mailbox // as its header named them
	// From is who it is now from.
	From address.Address
}

// singleFields are the fields of which a message may have only one (RFC 5322 §3.6, RFC 2045).
var singleFields = []string{
	"From", "Sender", "Reply-To", "To", "Cc", "Subject", "Date", "Message-ID", "In-Reply-To", "References",
	"MIME-Version", "Content-Type", "Content-Transfer-Encoding",
}

// Adapt changes a ready-made message as far as it must be changed, and no further.
func Adapt(message string, rules Rules) (ReadyMade, error) {
	h, body := header.CutMessage(message)
	r := recoder{message: message, encoding: rules.Encoding}
	r.encodeFields(h)
	made := ReadyMade{Recipients: h.Recipients()}
	h.Delete("Bcc", "Resent-Bcc", "Return-Path")
	for _, name := range singleFields {
		values := h.Values(name)
		if len(values) > 1 && (name == "To" || name == "Cc") {
			h.Set(mailboxField(name, h.Mailboxes(name)))
		} else if len(values) > 1 {
			h.Set(field(name, values[0]))
		}
	}
	if strings.HasPrefix(h.Get("Reply-To"), "undisclosed-recipients:") { // it had no address
		h.Delete("Reply-To")
	}
	rules.replaceSenders(h)
	from := h.Mailboxes("From")
	if len(from) > 0 {
		made.From = from[0].Address
	}
	rules.replaceAliases(h)
	rules.addMissing(h, body)

	body, err := r.body(h, body, 0)
	h.DropBrokenSignatures(r.changed)
	made.Text = h.String() + body
	if !strings.HasSuffix(made.Text, crlf) {
		made.Text += crlf
	}
	made.Subject = label(address.DecodeWords(h.Get("Subject")))
	made.MessageID = label(h.Get("Message-ID"))
	return made, err
}

var binaryPart = regexp.MustCompile(`(?im)^Content-Transfer-Encoding:\s*binary`)

// EncodeBinary returns a message without binary parts, whose line ends SMTP would change.
func EncodeBinary(message string) (string, error) {
	if !binaryPart.MatchString(message) {
		return message, nil
	}
	h, body := header.CutMessage(message)
	body, err := (&recoder{message: message}).body(h, body, 0)
	return h.String() + body, err
}

// label returns a header's value as a status shows it: on one line, and no longer than maxLabelBytes.
func label(text string) string {
	return strings.Clone(wire.OneLine(strings.ToValidUTF8(text[:min(len(text), maxLabelBytes)], "")))
}

// Allows reports whether a mail may be from an address.
func (r Rules) Allows(addr string) bool {
	matches := func(p address.Pattern) bool { return p.Matches(addr) }
	return strings.EqualFold(addr, r.From.Addr) || slices.ContainsFunc(r.Senders, matches) ||
		r.HasKey != nil && r.HasKey(DomainOf(addr))
}

// replaceSenders puts the model's sender in place of any that the rules do not allow. The one that it replaces
// becomes the Reply-To, if the mail has none and that address can be answered.
func (r Rules) replaceSenders(h *header.Header) {
	for _, name := range []string{"From", "Sender", "Resent-From", "Resent-Sender"} {
		values := h.Values(name)
		given := h.Mailboxes(name)
		if values == nil && name != "From" {
			continue
		}
		isForeign := func(m header.Mailbox) bool { return !m.Valid || !r.Allows(m.Addr) }
		if len(given) > 0 && !slices.ContainsFunc(given, isForeign) {
			// Where the syntax is loose, a reader might see another sender than we do.
			if slices.ContainsFunc(values, func(value string) bool { return !address.IsStrict(value) }) {
				h.Set(mailboxField(name, given))
			}
			continue
		}
		ours := r.From
		if len(given) > 0 {
			ours.Name = cmp.Or(shortName(given[0]), ours.Name)
		}
		h.Set(mailboxField(name, []header.Mailbox{{Address: ours, Valid: true}}))
		given = slices.DeleteFunc(given, func(m header.Mailbox) bool {
			return !m.Valid || !canBeAnswered(m.Addr) || strings.EqualFold(m.Addr, r.Former)
		})
		if len(given) > 0 && h.Get("Reply-To") == "" && !strings.HasPrefix(name, "Resent-") {
			h.Set(mailboxField("Reply-To", given))
		}
	}
}

// canBeAnswered reports whether an address can serve as a Reply-To. root@myhost cannot, and nor can an address
// outside ASCII, which would keep some servers from carrying the mail.
func canBeAnswered(addr string) bool {
	return wire.IsASCII(addr) && strings.Contains(addr[strings.LastIndexByte(addr, '@'):], ".")
}

// shortName returns a mailbox's name, cut so that it fits on a line with any address.
func shortName(m header.Mailbox) string {
	name := m.Name
	if name == "" && !strings.Contains(m.Addr, "@") {
		name = m.Addr
	}
	return wire.OneLine(strings.ToValidUTF8(name[:min(len(name), 250)], ""))
}

func (r Rules) replaceAliases(h *header.Header) {
	for _, name := range []string{"To", "Cc"} {
		var list []header.Mailbox
		replaced := false
		for _, mailbox := range h.Mailboxes(name) {
			var aliases []address.Address
			user := mailbox.LocalUser(r.OwnHosts...)
			if user != "" {
				aliases = r.Alias(user)
			}
			for _, alias := range aliases {
				list = append(list, header.Mailbox{Address: alias, Valid: true})
				replaced = true
			}
			if aliases == nil {
				list = append(list, mailbox)
			}
		}
		if replaced {
			h.Set(mailboxField(name, list))
		}
	}
}

func (r Rules) addMissing(h *header.Header, body string) {
	add := func(name, value string) {
		if value != "" && h.Get(name) == "" {
			h.Set(field(name, value))
		}
	}
	add("Reply-To", r.ReplyTo)
	for _, extra := range r.Headers {
		add(extra.Name, extra.Value)
	}
	add("MIME-Version", "1.0")
	if h.Get("Content-Type") == "" {
		charset := "utf-8"
		if !utf8.ValidString(body) {
			charset = strings.Replace(strings.ToLower(r.Encoding), "utf-8", "unknown-8bit", 1) // RFC 1428
		}
		add("Content-Type", "text/plain; charset="+charset)
	}
	if h.Get("Content-Transfer-Encoding") == "" && !wire.IsASCII(body) {
		add("Content-Transfer-Encoding", "8bit")
	}
	for _, name := range []string{"Date", "Message-ID"} {
		if h.Get(name) == "" {
			h.Delete(name)
			h.Changed(name)
		}
	}
}

// readyMade writes an adapted message for one server, and returns the fields that it has.
func (w *writer) readyMade(entry *store.Entry, opts Options) (fields []store.Header) {
	h, body := header.Cut(entry.Mail.Body)
	r := recoder{sevenBit: !opts.EightBit, noCommands: opts.Base64}
	if !r.fits(body) {
		body, w.err = r.body(h, body, 0)
		h.DropBrokenSignatures(true)
	}
	field := opts.IDField
	if field != nil {
		h.Set(field.Text(entry.ID, h.Values(field.Name)))
		h.DropBrokenSignatures(false)
	}
	if opts.OneSignature {
		keepOneSignature(h, opts)
	}
	if h.Get("Date") == "" {
		w.dateHeader(entry)
	}
	if h.Get("Message-ID") == "" {
		w.write("Message-ID: ", w.oneLine("Message-ID", entry.MessageID), crlf)
	}
	for _, f := range h.Fields {
		fields = append(fields, store.Header{Name: f.Name})
		w.write(f.Text)
	}
	w.addedHeaders(opts.Added, fields)
	w.write(crlf, body)
	w.eightBit = !wire.IsASCII(body)
	return fields
}

// keepOneSignature removes the signatures that the server would break, and then all that would be a second.
func keepOneSignature(h *header.Header, o Options) {
	for _, name := range o.Unsigned {
		h.Changed(name)
	}
	h.DropBrokenSignatures(false)
	signed := o.Signer != nil
	h.Fields = slices.DeleteFunc(h.Fields, func(f header.Field) bool {
		if !f.Is("DKIM-Signature") {
			return false
		}
		isSecond := signed
		signed = true
		return isSecond
	})
}

// Readdress returns a header whose To, Cc and Bcc are together exactly the
// recipients, for a server that has no envelope. A recipient that the header did not show goes in Bcc.
func Readdress(head []byte, recipients []string) string {
	h, _ := header.Cut(string(head))
	h.Delete("Bcc", "Resent-To", "Resent-Cc", "Resent-Bcc")
	var hidden []header.Mailbox
	for _, addr := range recipients {
		hidden = append(hidden, header.Mailbox{Address: address.Address{Addr: addr}, Valid: true})
	}
	for _, name := range []string{"To", "Cc"} {
		named := h.Mailboxes(name)
		shown := slices.DeleteFunc(slices.Clone(named), func(m header.Mailbox) bool {
			before := len(hidden)
			hidden = slices.DeleteFunc(hidden, func(r header.Mailbox) bool { return strings.EqualFold(r.Addr, m.Addr) })
			return len(hidden) == before
		})
		if len(shown) == 0 {
			h.Delete(name)
		} else if len(shown) < len(named) || !address.IsStrict(h.Get(name)) {
			h.Set(mailboxField(name, shown))
		}
	}
	if len(hidden) > 0 {
		h.Set(mailboxField("Bcc", hidden))
	}
	h.DropBrokenSignatures(false)
	return h.String()
}
