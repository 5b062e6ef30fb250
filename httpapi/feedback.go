package httpapi

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/feedback/bounce"
	"github.com/mailpool/mailpool/internal/feedback/hook"
)

type eventParams struct {
	Cursor string `query:"cursor" doc:"The value of next in the last response. Omit it to start at the oldest event."`
	Limit  int    `query:"limit" default:"100" minimum:"1" maximum:"1000"`
}

type eventPage struct {
	Events []mailpool.Event `json:"events" nullable:"false"`
	Next   string           `json:"next" doc:"The cursor for the next request, even if there were no events."`
}

func (h *Handler) events(ctx context.Context, c call, in *eventParams) (eventPage, error) {
	events, next, err := h.engine.Events(ctx, c.caller.Models, in.Cursor, in.Limit)
	return eventPage{orEmpty(events), next}, err
}

type counted struct {
	Count int `json:"count" doc:"How many reports were new, or how many suppressions were removed."`
}

// feedbackReport is a bounce, a complaint or a delivery, from a source for which mailpool has no webhook reader.
type feedbackReport struct {
	ID        string `json:"id,omitempty" doc:"The message's id. Give this or message_id."`
	MessageID string `json:"message_id,omitempty" doc:"The mail's Message-ID, with or without its brackets."`
	Address   string `json:"address" doc:"The recipient that the report is about."`
	Kind      string `json:"kind" enum:"hard,soft,complaint,delivered" doc:"hard and complaint suppress the address."`
	Status    string `json:"status,omitempty" example:"5.1.1" doc:"A failure's enhanced status code."`
	Reason    string `json:"reason,omitempty" doc:"The server's reply. Its first 500 bytes are kept."`
}

var feedbackKinds = []string{bounce.Hard, bounce.Soft, bounce.Complaint, bounce.Delivered}

// enhancedStatus matches a code of RFC 3463.
var enhancedStatus = regexp.MustCompile(`^[245]\.\d{1,3}\.\d{1,3}$`)

// takeFeedback records a report. It answers the same for another model's mail as for mail that does not exist, so
// that a token learns nothing about other models.
func (h *Handler) takeFeedback(ctx context.Context, c call, _ *noParams) (counted, error) {
	if c.mediaType == mailType {
		count, err := h.engine.ReceiveReport(ctx, c.body, c.caller.Models...)
		return counted{count}, err
	}
	report, err := decodeReport(c.body)
	if err != nil {
		return counted{}, err
	}
	count, err := h.engine.ReceiveParsedReport(ctx, report, c.caller.Models...)
	return counted{count}, err
}

func decodeReport(body []byte) (hook.Report, error) {
	given, err := decodeStrictly[feedbackReport](body, "status", "reason")
	if err != nil {
		return hook.Report{}, err
	}
	to := bounce.Recipient{
		Address: given.Address,
		Kind:    given.Kind,
		Status:  given.Status,
		Reason:  given.Reason,
	}.Tidied()
	switch {
	case (given.ID == "") == (given.MessageID == ""):
		err = codeInvalidRequest.saying("give either id or message_id")
	case to.Address == "":
		err = codeInvalidRequest.saying("address must be one recipient's address")
	case !slices.Contains(feedbackKinds, to.Kind):
		err = codeInvalidRequest.saying("kind must be one of " + strings.Join(feedbackKinds, ", "))
	case to.Status != "" && !enhancedStatus.MatchString(to.Status):
		err = codeInvalidRequest.saying("status must be an enhanced status code, such as 5.1.1")
	}
	return hook.Report{Recipient: to, ID: given.ID, MessageID: given.MessageID}, err
}
