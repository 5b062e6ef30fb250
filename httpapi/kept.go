package httpapi

import (
	"cmp"
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/mailpool/mailpool"
)

// This file serves the content that is kept of sent mail, and sends it again.

// readKept checks the caller's access, reads a message's content with read, and logs that.
// Every route that shows kept content goes through it.
func readKept[T any](
	ctx context.Context, h *Handler, c caller, id string, read func(context.Context, string) (T, error),
) (content T, _ error) {
	status, err := h.find(ctx, c, id)
	if err != nil {
		return content, err
	}
	content, err = read(ctx, id)
	if err == nil {
		h.logger.Info("read kept content", "token", cmp.Or(c.Name, "(none)"), "model", status.Model, "id", id)
	}
	return content, err
}

func (h *Handler) content(ctx context.Context, c call, in *messageParams) (*mailpool.Content, error) {
	return readKept(ctx, h, c.caller, in.ID, h.mailer.Content)
}

func (h *Handler) addEML(api huma.API, rt route) {
	addFile(h, api, rt, mailType, func(ctx context.Context, c call, in *messageParams) ([]byte, error) {
		kept, err := readKept(ctx, h, c.caller, in.ID, h.engine.KeptMail)
		if err != nil {
			return nil, err
		}
		return kept.MIME()
	})
}

// keptMail gives the dashboard a kept mail in the form of one in the inbox.
func (h *Handler) keptMail(ctx context.Context, c call, in *messageParams) (shownMail, error) {
	kept, err := readKept(ctx, h, c.caller, in.ID, h.engine.KeptMail)
	if err != nil {
		return shownMail{}, err
	}
	mail, err := kept.Read()
	shown := newShownMail(mail.From, mail.HTML, mail.Text)
	for _, a := range mail.Attachments {
		shown.attach(a.Filename, a.ContentType, a.CID, []byte(a.Content.Data()))
	}
	return shown, err
}

type keptFileParams struct {
	ID    string `path:"id"`
	Index int    `path:"index" minimum:"0"`
}

// addKeptFile registers the route for a kept mail's attachment. It goes out as application/octet-stream, since a
// browser might run a file that had its own type.
func (h *Handler) addKeptFile(api huma.API, rt route) {
	addFile(h, api, rt, "application/octet-stream", h.keptAttachment)
}

func (h *Handler) keptAttachment(ctx context.Context, c call, in *keptFileParams) ([]byte, error) {
	content, err := readKept(ctx, h, c.caller, in.ID, h.mailer.Content)
	if err != nil {
		return nil, err
	}
	if in.Index >= len(content.Attachments) {
		return nil, codeNotFound.saying("the mail has no such attachment")
	}
	return content.Attachments[in.Index].Content, nil
}

// addFile registers a route whose answer is a file to download.
func addFile[In any](
	h *Handler, api huma.API, rt route, mediaType string, handle func(context.Context, call, *In) ([]byte, error),
) {
	type response struct {
		Type        string `header:"Content-Type"`
		Disposition string `header:"Content-Disposition"`
		Body        []byte
	}
	op := h.operation(api, rt)
	op.Responses["200"] = &huma.Response{
		Description: http.StatusText(http.StatusOK),
		Content: map[string]*huma.MediaType{
			mediaType: {Schema: &huma.Schema{Type: huma.TypeString, Format: "binary"}},
		},
	}
	huma.Register(api, op, func(ctx context.Context, in *In) (*response, error) {
		file, err := handle(ctx, ctx.Value(callKey{}).(call), in)
		if err != nil {
			return nil, h.problemFor(err)
		}
		return &response{mediaType, "attachment", file}, nil
	})
}

type resendParams struct {
	ID  string `path:"id"`
	Key string `header:"Idempotency-Key" doc:"A repeat with the same key returns the first id, and sends nothing."`
}

type resendRequest struct {
	To string `json:"to,omitempty" example:"ada@example.com" doc:"Send only to this address, not to the original's."`
}

func (h *Handler) resend(ctx context.Context, c call, in *resendParams) (accepted, error) {
	request, err := decodeStrictly[resendRequest](c.body)
	if err != nil {
		return accepted{}, err
	}
	status, err := h.find(ctx, c.caller, in.ID)
	if err != nil {
		return accepted{}, err
	}
	id, err := h.mailer.Resend(ctx, in.ID, mailpool.ResendOptions{To: request.To, Key: unquote(in.Key)})
	if err == nil {
		h.audit(c.caller, "resend",
			"model", status.Model, "id", in.ID, "resent_as", id, "other_address", request.To != "")
	}
	return accepted{id}, h.withRetryAfter(err, status.Model)
}
