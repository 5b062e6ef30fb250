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
	// WaitForRoom makes Add wait for room in a full queue, where it would fail.
	WaitForRoom bool
	// Await makes this process's OnResult report the message's outcome, whichever
	// process delivers it. A command delivers only the messages that it awaits.
	Await bool
	// EndTrace, if set, is called with the result.
	EndTrace func(id string, err error)

	// The caller's times, which may be zero.
	sendAt, expiresAt time.Time
	// The unsubscribe token and its URL, which are set only for a list's mail.
	token, link string
}

// newDraft gives a message its id, before anything is rendered.
func newDraft(current *setup.Setup, model *setup.Model) *Draft {
	entry := &store.Entry{
		Status:    queue.Status{Model: model.Name, State: queue.Queued},
		Retention: current.Config.Retention,
	}
	entry.Origin = model.Origin
	entry.Keep = model.Keep
	entry.Kept = model.Keep > 0
	entry.ID, entry.MessageID, entry.QueuedAt = newID(model.Domain)
	return &Draft{Addition: store.Addition{Entry: entry}, Model: model}
}

// Build checks and renders a request.
func Build(current *setup.Setup, req *Request, trace string) (*Draft, error) {
	model, err := current.Model(req.Model)
	if err != nil {
		return nil, err
	}
	if err := req.check(); err != nil {
		return nil, err
	}
	draft := newDraft(current, model)
	if len(req.Raw) > 0 {
		err = draft.buildReadyMade(current, req, trace)
	} else {
		err = draft.buildRendered(current, req, trace)
	}
	if err != nil {
		return nil, err
	}
	draft.addUnsubscribeHeaders()
	draft.setLabels(req)
	current.Plan.Sandbox.Apply(draft.Entry)
	draft.sendAt = req.SendAt
	draft.expiresAt = req.ExpiresAt
	draft.setKey(req)
	draft.Replace = req.Replace
	return draft, nil
}

func (d *Draft) buildReadyMade(current *setup.Setup, req *Request, trace string) error {
	from, err := d.setReadyMade(current, req, trace)
	if err != nil {
		return err
	}
	if err := d.setUnsubscribeToken(current.Links, "", from.Name); err != nil {
		return err
	}
	return d.setSigningDomain(from.Addr)
}

func (d *Draft) buildRendered(current *setup.Setup, req *Request, trace string) error {
	from, err := req.sender(d.Model)
	if err != nil {
		return err
	}
	if err := d.setRecipients(req); err != nil {
		return err
	}
	if err := d.setUnsubscribeToken(current.Links, req.Locale, from.Name); err != nil {
		return err
	}
	if err := d.setMail(req, from, trace); err != nil {
		return err
	}
	return d.setSigningDomain(from.Addr)
}

// setKey gives a draft that is otherwise complete its request's key, if it has one.
func (d *Draft) setKey(req *Request) {
	if req.Key == "" {
		return
	}
	entry := d.Entry
	entry.Key = req.Key
	entry.Fingerprint = fingerprint(req, entry)
	// A request that the sandbox confines gets a different fingerprint. Otherwise a later, real
	// send with that key would be taken for a repeat: it would be reported as sent, and mail nobody.
	sandbox := entry.Route()
	if len(sandbox.Barred)+len(sandbox.StandIns) > 0 {
		entry.Fingerprint = ^entry.Fingerprint
	}
}

// setLabels copies the tags, the metadata and the Message-ID, by which the caller knows the message.
func (d *Draft) setLabels(req *Request) {
	entry := d.Entry
	for _, tag := range req.Tags {
		if !slices.Contains(entry.Tags, tag) {
			entry.Tags = append(entry.Tags, tag)
		}
	}
	if len(req.Metadata) > 0 {
		entry.Metadata = maps.Clone(req.Metadata)
	}
	if req.MessageID != "" {
		entry.MessageID = "<" + strings.Trim(req.MessageID, "<>") + ">"
	}
}

// setRecipients fills in the To and Cc headers, and the envelope.
func (d *Draft) setRecipients(req *Request) error {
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
	d.setEnvelope(all)
	return nil
}

// setEnvelope lists each recipient once, however often it is named, and then the model's archives.
func (d *Draft) setEnvelope(all []address.Address) {
	seen := map[string]bool{}
	d.Entry.Recipients = make([]queue.Recipient, 0, len(all))
	named := len(all)
	if named > 0 {
		all = append(all, d.Model.Archives...)
	}
	for i, recipient := range all {
		mailbox := strings.ToLower(recipient.Addr)
		if !seen[mailbox] {
			seen[mailbox] = true
			d.Entry.Recipients = append(d.Entry.Recipients,
				queue.Recipient{Address: recipient.Addr, State: queue.Queued})
			if i >= named {
				d.Entry.Archives++
			}
		}
	}
}

// setMail renders the request, and fills in the subject and the mail.
func (d *Draft) setMail(req *Request, from address.Address, trace string) error {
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
	d.Entry.Subject = wire.OneLine(out.Subject)
	d.Entry.Mail = d.Model.Fixed
	// A mail that differs in nothing from the model's fixed one shares it, and needs no copy.
	sameBody := out.Body == d.Model.Fixed.Body && out.Text == "" && req.Text == "" && req.ContentType == ""
	sameHeaders := req.From == "" && req.FromName == "" && req.ReplyTo == "" && len(req.Headers) == 0
	noFiles := len(req.Attachments) == 0 && len(out.Files) == 0
	if sameBody && sameHeaders && noFiles && trace == "" && req.ExpiresAt.IsZero() {
		return nil
	}

	mail := *d.Model.Fixed
	d.Entry.Mail = &mail
	mail.Body = out.Body
	mail.Text = out.Text
	mail.Trace = trace
	if err := req.applyContentType(&mail); err != nil {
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
	for _, attachment := range req.Attachments {
		mail.Attachments = append(mail.Attachments,
			store.Attachment{
				Filename:    attachment.Filename,
				ContentType: attachment.ContentType,
				CID:         attachment.CID,
				Content:     store.NewBlob(attachment.Content),
			})
	}
	inlineByName(&mail)
	replyTo, err := address.ParseList(req.ReplyTo)
	if err != nil {
		return Invalid("reply_to: %w", err)
	}
	if len(replyTo) > 0 {
		mail.ReplyTo = address.FormatList(replyTo)
	}
	return nil
}

// applyContentType applies the request's content_type and text to the mail.
func (req *Request) applyContentType(mail *store.Mail) error {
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
		mail.Body = req.Text
		mail.ContentType = "text/plain"
	case mail.ContentType != "text/html":
		return Invalid("text is the plain part of an HTML body, and this body is %s", mail.ContentType)
	default:
		mail.Text = req.Text
	}
	return nil
}

// render makes the subject and the body, from wherever the message says.
func (req *Request) render(model *setup.Model, link string) (out render.Output, err error) {
	renderer, err := model.Renderer.InZone(req.TimeZone)
	if err != nil {
		return out, Invalid("%w", err)
	}
	params := req.Params
	if link != "" {
		params = render.WithParam(params, unsubscribe.Param, link)
	}
	templated := req.Content == "" && !req.Fixed && model.Template != ""
	switch {
	case templated && req.Subject == "":
		out, err = renderer.Render(params, req.Locale)
	case templated:
		out, err = renderer.Body(params, req.Locale)
	case req.Content != "":
		out.Body = req.Content
	case model.Content != "":
		out.Body = model.Content
	case req.Fixed:
		return out, Invalid("model %q has no fixed content", model.Name)
	case strings.TrimSpace(req.Text) == "":
		return out, Invalid("model %q has no template or content, and the message gives no content", model.Name)
	}
	if !templated && out.Body != "" && req.isMarkdown(model) {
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

// isMarkdown reports whether a body that does not come from a template is Markdown.
func (req *Request) isMarkdown(m *setup.Model) bool {
	mediaType, _, _ := mime.ParseMediaType(cmp.Or(req.ContentType, m.ContentType)) // applyContentType reports a bad one
	return mediaType == config.Markdown
}

// Schedule sets the draft's times and limits, just before each try at adding it. now is zero unless it has had to wait.
func (d *Draft) Schedule(now time.Time) {
	if now.IsZero() {
		now = d.Entry.QueuedAt
	}
	d.Limits = d.Model.Limits
	d.setTimes(d.Entry, now)
}

// setTimes sets when an entry that is stored now is due, and when it expires.
func (d *Draft) setTimes(entry *store.Entry, now time.Time) *store.Entry {
	entry.SendAt = time.Time{}
	entry.DueAt = now
	if d.sendAt.After(now) {
		entry.SendAt = d.sendAt
		entry.DueAt = d.sendAt
	}
	entry.ExpiresAt = entry.DueAt.Add(d.Model.Expire)
	if !d.expiresAt.IsZero() && d.expiresAt.Before(entry.ExpiresAt) {
		entry.ExpiresAt = d.expiresAt
	}
	return entry
}

// Reschedule gives a stored entry, which must have its Mail, another time to be sent at.
func Reschedule(current *setup.Setup, entry *store.Entry, sendAt time.Time) error {
	model, err := current.Model(entry.Model)
	if err != nil {
		return err
	}
	request := Request{SendAt: sendAt}
	if entry.Mail.OwnExpiry {
		request.ExpiresAt = entry.ExpiresAt
	}
	if err := request.check(); err != nil {
		return err
	}
	draft := Draft{Model: model, sendAt: sendAt, expiresAt: request.ExpiresAt}
	draft.setTimes(entry, time.Now())
	entry.SendAt = entry.DueAt
	return nil
}

// MIME returns the whole message, as it would be sent now.
func (d *Draft) MIME() ([]byte, error) {
	entry := *d.Entry
	signer, err := d.Model.Keys.SignerFor(entry.Mail)
	if err != nil {
		return nil, err
	}
	return compose.Bytes(d.setTimes(&entry, entry.QueuedAt), compose.Options{Signer: signer, EightBit: true})
}
