package httpapi

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/httpapi/internal/resendapi"
	"github.com/mailpool/mailpool/internal/engine"
)

type emailBatchAnswer struct {
	Data []emailReference `json:"data"`
	// Errors is nil unless the batch is permissive.
	Errors []emailBatchError `json:"errors,omitzero"`
}

type emailBatchError struct {
	Index   int    `json:"index"`
	Message string `json:"message"`
}

// emailBatch is a batch of Resend's API on its way to the queue.
type emailBatch struct {
	// permissive is true if a bad mail is left out. Otherwise it fails the batch.
	permissive bool
	items      []resendapi.BatchItem
	// drafts and ids are indexed as items is.
	drafts []*engine.Draft
	ids    map[int]string
}

func (h *Handler) sendEmailBatch(ctx context.Context, c resendAPICall) (any, error) {
	batch, err := readEmailBatch(c)
	if err != nil {
		return nil, err
	}
	if c.key() != "" {
		return h.queueEmailBatch(ctx, c, batch)
	}
	return h.queueEmailBatchOnce(ctx, c, batch)
}

// queueEmailBatchOnce queues a batch that has no idempotency key. The queue may fill midway, and the caller then
// repeats the whole batch. So the store remembers, by a digest of the body, which mail of a failed batch is queued.
func (h *Handler) queueEmailBatchOnce(ctx context.Context, c resendAPICall, batch *emailBatch) (_ any, err error) {
	hash := sha256.New()
	hash.Write([]byte(c.caller.Name + "\x00"))
	hash.Write(c.body)
	digest := hex.EncodeToString(hash.Sum(nil))
	batch.ids, err = h.engine.BatchProgress(ctx, digest)
	if err != nil {
		return nil, err
	}
	isRepeat := len(batch.ids) > 0

	answer, failure := h.queueEmailBatch(ctx, c, batch)

	// The batch may have failed because the request's time was up.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), h.limits.work)
	defer cancel()
	switch {
	case failure != nil && len(batch.ids) > 0:
		err = h.engine.SetBatchProgress(ctx, digest, batch.ids)
	case isRepeat:
		err = h.engine.SetBatchProgress(ctx, digest, nil)
	}
	if err != nil {
		h.logger.Error("cannot store how far a batch has got", "token", c.caller.Name, "error", err)
	}
	if err != nil && failure != nil {
		refusal := h.resendAPIError(failure)
		refusal.Message += "; the store is failing, so a repeat would send those again"
		return nil, &refusal
	}
	return answer, failure
}

func readEmailBatch(c resendAPICall) (*emailBatch, error) {
	validation := strings.ToLower(c.header.Get("X-Batch-Validation"))
	if validation != "" && validation != "strict" && validation != "permissive" {
		return nil, codeInvalidRequest.saying("x-batch-validation must be strict or permissive")
	}
	items, err := resendapi.ReadBatch(c.body, c.caller.ResendModel)
	if err != nil {
		return nil, err
	}
	if c.key() != "" {
		for i := range items {
			items[i].Message.Key = batchKey(c.key(), i)
		}
	}
	return &emailBatch{
		permissive: validation == "permissive",
		items:      items,
		drafts:     make([]*engine.Draft, len(items)),
		ids:        map[int]string{},
	}, nil
}

// queueEmailBatch checks all the items that are not yet queued, and only then queues them.
func (h *Handler) queueEmailBatch(ctx context.Context, c resendAPICall, batch *emailBatch) (emailBatchAnswer, error) {
	for i := range batch.items {
		item := &batch.items[i]
		if item.Err == nil && batch.ids[i] == "" {
			batch.drafts[i], item.Err = h.prepareEmail(ctx, c.caller, &item.Message)
		}
	}
	h.engine.CheckKeys(ctx, batch.pending())
	batch.collect()
	if err := h.emailBatchFailure(batch); err != nil {
		h.engine.Abandon(batch.pending())
		return emailBatchAnswer{}, err
	}

	var group []*engine.Draft
	for _, draft := range batch.pending() {
		group = append(group, draft)
		if engine.IsFullGroup(group) {
			h.engine.Add(ctx, group...)
			group = nil
		}
	}
	h.engine.Add(ctx, group...)
	batch.collect()
	return h.answerEmailBatch(batch), h.emailBatchFailure(batch)
}

// pending returns the drafts that have no result yet.
func (b *emailBatch) pending() (drafts []*engine.Draft) {
	for _, draft := range b.drafts {
		if draft != nil {
			drafts = append(drafts, draft)
		}
	}
	return drafts
}

// collect takes the result of each draft that has one.
func (b *emailBatch) collect() {
	for i, draft := range b.drafts {
		switch {
		case draft == nil:
		case draft.Err != nil:
			b.items[i].Err = draft.Err
			b.drafts[i] = nil
		case draft.ID != "":
			b.ids[i] = draft.ID
			b.drafts[i] = nil
		}
	}
}

// emailBatchFailure returns the error of the first item that fails the whole batch, if any does.
func (h *Handler) emailBatchFailure(batch *emailBatch) error {
	for i, item := range batch.items {
		if item.Err == nil || batch.permissive && isFaultOfMail(item.Err) {
			continue
		}
		refusal := h.resendAPIError(h.withRetryAfter(item.Err, item.Message.Model))
		refusal.Message = fmt.Sprintf("emails[%d]: %s", i, refusal.Message)
		if len(batch.ids) > 0 {
			refusal.Message += fmt.Sprintf("; %d of the %d are queued", len(batch.ids), len(batch.items))
		}
		return &refusal
	}
	return nil
}

// isFaultOfMail reports whether err is about the mail itself, and not a full queue or a failing store. An application
// takes a permissive batch's errors as final, so mail that could be queued a moment later must not be among them.
func isFaultOfMail(err error) bool {
	_, isUnreadable := errors.AsType[*resendapi.Error](err)
	_, isNotAllowed := errors.AsType[*problem](err)
	return isUnreadable || isNotAllowed ||
		errors.Is(err, mailpool.ErrInvalidMessage) || errors.Is(err, mailpool.ErrTemplate) ||
		errors.Is(err, mailpool.ErrRateLimited)
}

func (h *Handler) answerEmailBatch(batch *emailBatch) emailBatchAnswer {
	answer := emailBatchAnswer{Data: []emailReference{}}
	if batch.permissive {
		answer.Errors = []emailBatchError{}
	}
	for i, item := range batch.items {
		if item.Err == nil {
			answer.Data = append(answer.Data, emailReference{ID: batch.ids[i]})
		} else {
			answer.Errors = append(answer.Errors, emailBatchError{i, h.resendAPIError(item.Err).Message})
		}
	}
	return answer
}
