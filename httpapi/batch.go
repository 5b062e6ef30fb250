package httpapi

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/engine"
)

const maxBatch = 1000

type batchParams struct {
	Key string `header:"Idempotency-Key" doc:"Each message without a key gets KEY:INDEX, where INDEX counts from 0."`
}

type batchResults struct {
	Results []batchResult `json:"results" nullable:"false" doc:"A result for each message, in the same order."`
}

type batchResult struct {
	ID    string   `json:"id,omitempty" doc:"Set if the message was queued."`
	Error *problem `json:"error,omitempty" doc:"Set if the message was refused."`
}

func (h *Handler) sendBatch(ctx context.Context, c call, in *batchParams) (batchResults, error) {
	if h.mailer.Closing() {
		return batchResults{}, mailpool.ErrClosed
	}
	items, err := splitBatch(c.body)
	if err != nil {
		return batchResults{}, err
	}
	results := make([]batchResult, len(items))
	var group []*engine.Draft
	var indexes []int // for each draft in the group, its index in the batch
	addGroup := func() {
		h.engine.Add(ctx, group...)
		for n, draft := range group {
			results[indexes[n]] = h.batchResult(draft.Model.Name, draft.ID, draft.Err)
		}
		group = nil
		indexes = nil
	}
	for i, item := range items {
		msg, err := decodeFrom(c.caller, item)
		if err != nil {
			results[i].Error = h.problemFor(err)
			continue
		}
		key := unquote(in.Key)
		if key != "" && msg.Key == "" {
			msg.Key = batchKey(key, i)
		}
		draft, err := h.engine.Prepare(ctx, (*engine.Request)(&msg))
		if err != nil {
			results[i] = h.batchResult(msg.Model, "", err)
			continue
		}
		group = append(group, draft)
		indexes = append(indexes, i)
		if engine.IsFullGroup(group) {
			addGroup()
		}
	}
	addGroup()
	return batchResults{results}, nil
}

// batchKey returns the key of one message in a batch that has a key.
func batchKey(key string, index int) string { return fmt.Sprintf("%s:%d", key, index) }

func (h *Handler) batchResult(model, id string, err error) batchResult {
	if err != nil {
		return batchResult{Error: h.problemFor(h.withRetryAfter(err, model))}
	}
	return batchResult{ID: id}
}

// splitBatch returns the items of a JSON list without decoding them, so that
// a bad one fails alone, and a list that is too long costs little.
func splitBatch(text []byte) ([]json.RawMessage, error) {
	var list [maxBatch + 1]json.RawMessage // the decoder skips what does not fit
	err := json.Unmarshal(text, &list)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, notJSON(syntax)
	}
	if err != nil || !bytes.HasPrefix(bytes.TrimSpace(text), []byte("[")) {
		return nil, codeInvalidRequest.saying("a batch is a JSON list of messages")
	}
	for i, item := range list {
		if item == nil {
			return list[:i], nil
		}
	}
	return nil, codeTooLarge.saying(fmt.Sprintf("a batch holds at most %d messages", maxBatch))
}
