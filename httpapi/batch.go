package httpapi

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/config"
)

const (
	maxBatch = 1000
	// durableSends is how many of a batch's messages wait on a durable store
	// at once, and so can share a commit.
	durableSends = 64
)

type batchParams struct {
	Key string `header:"Idempotency-Key" doc:"Gives each message that has no key the key KEY:INDEX, counting from 0."`
}

type batchResults struct {
	Results []batchResult `json:"results" nullable:"false" doc:"One for each message, in the same order."`
}

type batchResult struct {
	ID    string   `json:"id,omitempty" doc:"Set if the message was queued."`
	Error *problem `json:"error,omitempty" doc:"Set if it was not."`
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
	sends := newBatchSends(config.Durable(h.mailer.Config()))
	for i, item := range items {
		msg, err := decodeFrom(c.caller, item)
		if err != nil {
			results[i].Error = h.problemFor(err)
			continue
		}
		if key := unquote(in.Key); key != "" && msg.Key == "" {
			msg.Key = fmt.Sprintf("%s:%d", key, i)
		}
		sends.start(msg.Key, func() {
			id, err := h.mailer.Send(ctx, msg)
			if results[i].ID = id; err != nil {
				results[i].Error = h.problemFor(h.withRetryAfter(err, msg.Model))
			}
		})
	}
	sends.wait()
	return batchResults{results}, nil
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

// batchSends runs the sends of one batch: in order, or overlapping where each
// waits for a commit. Even then, those with one key keep their order, so that
// it is the first that counts.
type batchSends struct {
	overlap bool
	group   errgroup.Group
	latest  map[string]chan struct{} // by key; closed when that send is done
}

func newBatchSends(overlap bool) *batchSends {
	s := &batchSends{overlap: overlap, latest: map[string]chan struct{}{}}
	s.group.SetLimit(durableSends)
	return s
}

func (s *batchSends) start(key string, send func()) {
	if !s.overlap {
		send()
		return
	}
	earlier, done := s.latest[key], make(chan struct{})
	if key != "" {
		s.latest[key] = done
	}
	s.group.Go(func() error {
		defer close(done)
		if earlier != nil {
			<-earlier
		}
		send()
		return nil
	})
}

func (s *batchSends) wait() { _ = s.group.Wait() }
