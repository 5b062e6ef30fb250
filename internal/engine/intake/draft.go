// Package intake turns a request into a message that is ready to be stored: it
// checks it, renders it, and gives it its id.
package intake

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"mime"
	"slices"
	"strings"
	"time"

	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/engine/setup"
	"github.com/mailpool/mailpool/internal/feedback/unsubscribe"
	"github.com/mailpool/mailpool/internal/mime/address"
	"github.com/mailpool/mailpool/internal/mime/compose"
	"github.com/mailpool/mailpool/internal/mime/wire"
	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/internal/template/render"
	"github.com/mailpool/mailpool/queue"
)

// Draft is a message on its way to the store.
type Draft struct {
	// Addition has the entry and, once that has been added, the result. The entry then belongs to the store.
	store.Addition
	Model *setup.Model
	// WaitForRoom has a full queue waited for.
	WaitForRoom bool
	// Await has the message's outcome told to this process's OnResult, whoever
	// delivers it. A command delivers only the messages that it awaits.
	Await bool
	// EndTrace, if set, is called with the result.
	EndTrace func(id string, err error)

	// The caller's times, which may be zero.
	sendAt, expiresAt time.Time
	// These are set for a list's mail.
	token, link string
}

// newDraft gives a message its id, before anything is rendered.
func newDraft(s *setup.Setup, model *setup.Model) *Draft {
	e := &store.Entry{Status: queue.Status{Model: model.Name, State: queue.Queued}, Retention: s.Config.Retention}
	e.Origin = model.Origin
	e.Keep, e.Kept = model.Keep, model.Keep > 0
	e.ID, e.MessageID, e.QueuedAt = newID(model.Domain)
	return &Draft{Addition: store.Addition{Entry: e}, Model: model}
}

// Build checks and renders a request.
func Build(s *setup.Setup, req *Request, trace string) (*Draft, error) {
	model, err := s.Model(req.Model)
	if err != nil {
		return nil, err
	}
	if err := req.check(); err != nil {
		return nil, err
	}
	d := newDraft(s, model)
	if len(req.Raw) > 0 {
		err = d.buildReadyMade(s, req, trace)
	} else {
		err = d.buildRendered(s, req, trace)
	}
	if err != nil {
		return nil, err
	}
	d.addLink()
	d.label(req)
	s.Plan.Sandbox.Confine(d.Entry)
	d.sendAt, d.expiresAt = req.SendAt, req.ExpiresAt
	d.setKey(req)
	d.Replace = req.Replace
	return d, nil
}

func (d *Draft) buildReadyMade(s *setup.Setup, req *Request, trace string) error {
	from, err := d.adapt(s, req, trace)
	if err != nil {
		return err
	}
	if err := d.seal(s.Links, "", from.Name); err != nil {
		return err
	}
	return d.noteKey(from.Addr)
}

func (d *Draft) buildRendered(s *setup.Setup, req *Request, trace string) error {
	from, err := req.sender(d.Model)
	if err != nil {
		return err
	}
	if err := d.address(req); err != nil {
		return err
	}
	if err := d.seal(s.Links, req.Locale, from.Name); err != nil {
		return err
	}
	if err := d.write(req, from, trace); err != nil {
		return err
	}
	return d.noteKey(from.Addr)
}

// setKey gives a draft that is otherwise complete its request's key, if it has one.
func (d *Draft) setKey(req *Request) {
	if req.Key == "" {
		return
	}
	e := d.Entry
	e.Key, e.Fingerprint = req.Key, fingerprint(req, e)
	// Mail that a sandbox holds back is another request. Were it the same, a
	// real send with that key would be reported as sent, and mail nobody.
	if sandbox := e.Route(); len(sandbox.Barred)+len(sandbox.StandIns) > 0 {
		e.Fingerprint = ^e.Fingerprint
	}
}

// label copies what the caller knows the message by.
func (d *Draft) label(req *Request) {
	e := d.Entry
	for _, tag := range req.Tags {
		if !slices.Contains(e.Tags, tag) {
			e.Tags = append(e.Tags, tag)
		}
	}
	if len(req.Metadata) > 0 {
		e.Metadata = maps.Clone(req.Metadata)
	}
	if req.MessageID != "" {
		e.MessageID = "<" + strings.Trim(req.MessageID, "<>") + ">"
	}
}

// address fills in the To and Cc headers, and the envelope.
func (d *Draft) address(req *Request) error {
	var all []address.Address
	for _, field := range [...]struct {
		name   string
		lists  []string
		header *string
	}{{"to", req.To, &d.Entry.To}, {"cc", req.Cc, &d.Entry.Cc}, {"bcc", req.Bcc, nil}} {
		first := len(all)
		for _, list := range field.lists {
			parsed, err := address.ParseList(list)
			if err != nil {
				return Invalid("%s: %w", field.name, err)
			}
			all = append(all, parsed...)
			if len(all) > MaxRecipients {
				return fmt.Errorf("%w: more than %d recipients", ErrTooLarge, MaxRecipients)
			}
		}
		if field.header != nil {
			*field.header = address.FormatList(all[first:])
		}
	}
	d.envelope(all)
	return nil
}

// envelope has each mailbox once, however often it is named.
func (d *Draft) envelope(all []address.Address) {
	seen := map[string]bool{}
	d.Entry.Recipients = make([]queue.Recipient, 0, len(all))
	named := len(all)
	if named > 0 {
		all = append(all, d.Model.Archives...)
	}
	for i, a := range all {
		if mailbox := strings.ToLower(a.Addr); !seen[mailbox] {
			seen[mailbox] = true
			d.Entry.Recipients = append(d.Entry.Recipients, queue.Recipient{Address: a.Addr, State: queue.Queued})
			if i >= named {
				d.Entry.Archives++
			}
		}
	}
}

// write fills in the subject and the mail.
func (d *Draft) write(req *Request, from address.Address, trace string) error {
	out, err := req.render(d.Model, d.link)
	if err != nil {
		return err
	}
	out.Files = slices.Concat(out.Files, d.Model.Renderer.Attachments())
	size := len(out.Subject) + len(out.Body) + len(cmp.Or(req.Text, out.Text))
	for _, file := range out.Files {
		size += len(file.Filename) + len(file.Content.Data())
	}
	if err := req.checkSize(size); err != nil {
		return err
	}
	d.Entry.Subject, d.Entry.Mail = wire.OneLine(out.Subject), d.Model.Fixed
	if out.Body == d.Model.Fixed.Body && out.Text == "" && trace == "" && req.Text == "" && req.ContentType == "" &&
		req.From == "" && req.FromName == "" && req.ExpiresAt.IsZero() &&
		req.ReplyTo == "" && len(req.Headers) == 0 && len(req.Attachments) == 0 && len(out.Files) == 0 {
		return nil
	}

	mail := *d.Model.Fixed
	d.Entry.Mail = &mail
	mail.Body, mail.Text, mail.Trace = out.Body, out.Text, trace
	if err := req.typeBody(&mail); err != nil {
		return err
	}
	mail.OwnExpiry = !req.ExpiresAt.IsZero()
	if req.From != "" || strings.TrimSpace(req.FromName) != "" {
		mail.From = address.FormatList([]address.Address{from})
		mail.OwnName = true
		mail.OwnFrom = !strings.EqualFold(from.Addr, d.Model.Rules.From.Addr)
	}
	if len(req.Headers) > 0 {
		mail.Headers = setup.MergeHeaders(mail.Headers, req.Headers)
	}
	mail.Attachments = out.Files
	for _, a := range req.Attachments {
		mail.Attachments = append(mail.Attachments,
			store.Attachment{
				Filename:    a.Filename,
				ContentType: a.ContentType,
				CID:         a.CID,
				Content:     store.NewBlob(a.Content),
			})
	}
	inlineByName(&mail)
	replyTo, err := address.ParseList(req.ReplyTo)
	if err != nil {
		return Invalid("reply_to: %w", err)
	} else if len(replyTo) > 0 {
		mail.ReplyTo = address.FormatList(replyTo)
	}
	return nil
}

// typeBody applies the caller's content_type and text.
func (req *Request) typeBody(mail *store.Mail) error {
	if req.ContentType != "" {
		mediaType, params, err := mime.ParseMediaType(req.ContentType)
		if strings.EqualFold(params["charset"], "utf-8") {
			delete(params, "charset")
		}
		mail.ContentType = config.SentType(mediaType)
		if err != nil || !strings.HasPrefix(mediaType, "text/") || len(params) > 0 {
			return Invalid("content_type %.60q is not a type of text in UTF-8, such as text/html or text/plain",
				req.ContentType)
		}
	}
	switch {
	case req.Text == "":
	case mail.Body == "":
		mail.Body, mail.ContentType = req.Text, "text/plain"
	case mail.ContentType != "text/html":
		return Invalid("text is the plain part of an HTML body, and this body is %s", mail.ContentType)
	default:
		mail.Text = req.Text
	}
	return nil
}

// render makes the subject and the body, from wherever the message says.
func (req *Request) render(m *setup.Model, link string) (out render.Output, err error) {
	renderer, err := m.Renderer.InZone(req.TimeZone)
	if err != nil {
		return out, Invalid("%w", err)
	}
	params := req.Params
	if link != "" {
		params = render.With(params, unsubscribe.Param, link)
	}
	templated := req.Content == "" && !req.Fixed && m.Template != ""
	switch {
	case templated && req.Subject == "":
		out, err = renderer.Render(params, req.Locale)
	case templated:
		out, err = renderer.Body(params, req.Locale)
	case req.Content != "":
		out.Body = req.Content
	case m.Content != "":
		out.Body = m.Content
	case req.Fixed:
		return out, Invalid("model %q has no fixed content", m.Name)
	case strings.TrimSpace(req.Text) == "":
		return out, Invalid("model %q has no template or content, and the message gives no content", m.Name)
	}
	if !templated && out.Body != "" && req.isMarkdown(m) {
		out, err = renderer.Content(out.Body, params, req.Locale)
	}
	if req.Subject != "" {
		out.Subject = req.Subject
	} else if !templated && out.Subject == "" && err == nil {
		out.Subject, err = renderer.Subject(params, req.Locale)
	}
	switch {
	case errors.Is(err, render.ErrLocale):
		return out, Invalid("%w", err)
	case err != nil:
		return out, setup.TemplateError(err)
	}
	return out, nil
}

// isMarkdown is about a body that is no template.
func (req *Request) isMarkdown(m *setup.Model) bool {
	mediaType, _, _ := mime.ParseMediaType(cmp.Or(req.ContentType, m.ContentType)) // typeBody reports a bad one
	return mediaType == config.Markdown
}

// Schedule comes just before each try at adding the draft. now is zero unless it has had to wait.
func (d *Draft) Schedule(now time.Time) {
	if now.IsZero() {
		now = d.Entry.QueuedAt
	}
	d.Limits = d.Model.Limits
	d.stamp(d.Entry, now)
}

// stamp says when an entry that is stored now is due, and when it expires.
func (d *Draft) stamp(e *store.Entry, now time.Time) *store.Entry {
	e.SendAt, e.DueAt = time.Time{}, now
	if d.sendAt.After(now) {
		e.SendAt, e.DueAt = d.sendAt, d.sendAt
	}
	e.ExpiresAt = e.DueAt.Add(d.Model.Expire)
	if !d.expiresAt.IsZero() && d.expiresAt.Before(e.ExpiresAt) {
		e.ExpiresAt = d.expiresAt
	}
	return e
}

// Reschedule gives a stored entry, which must have its Mail, another time to be sent at.
func Reschedule(s *setup.Setup, e *store.Entry, sendAt time.Time) error {
	model, err := s.Model(e.Model)
	if err != nil {
		return err
	}
	request := Request{SendAt: sendAt}
	if e.Mail.OwnExpiry {
		request.ExpiresAt = e.ExpiresAt
	}
	if err := request.check(); err != nil {
		return err
	}
	d := Draft{Model: model, sendAt: sendAt, expiresAt: request.ExpiresAt}
	d.stamp(e, time.Now())
	e.SendAt = e.DueAt
	return nil
}

// MIME returns the whole message, as it would be sent now.
func (d *Draft) MIME() ([]byte, error) {
	e := *d.Entry
	signer, err := d.Model.Keys.SignerFor(e.Mail)
	if err != nil {
		return nil, err
	}
	return compose.Bytes(d.stamp(&e, e.QueuedAt), compose.Options{Signer: signer, EightBit: true})
}
