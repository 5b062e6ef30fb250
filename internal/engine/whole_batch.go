package engine

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/mailpool/mailpool/internal/store"
)

// This file is for a batch that is checked whole before any of it is added, and is repeated whole if it fails.

var errAbandoned = errors.New("not queued, because another message of its batch was refused")

// Abandon takes the place of Add for drafts that are not to be queued after all.
func (e *Engine) Abandon(drafts []*Draft) {
	for _, draft := range drafts {
		draft.Err = errAbandoned
		e.endSend(draft)
	}
}

// CheckKeys refuses each draft whose key has been used for another request, as Add would. A draft
// that gets an Err needs no further call. The others must still be given to Add, which checks again.
func (e *Engine) CheckKeys(ctx context.Context, drafts []*Draft) {
	keyed := slices.DeleteFunc(slices.Clone(drafts),
		func(draft *Draft) bool { return draft.Entry.Key == "" || draft.Replace })
	holders, err := e.keyHolders(ctx, keyed, func(key string) string { return key })
	for _, draft := range keyed {
		earlier := holders[draft]
		draft.Err = err
		// Mail from an older format has no Retention. Only the store knows whether its key still holds.
		if earlier != nil && earlier.Retention != 0 && !draft.Repeats(earlier) {
			draft.Err = store.ErrKeyConflict
		}
		if draft.Err != nil {
			e.afterAdd(draft)
			e.endSend(draft)
		}
	}
}

const (
	progressPrefix = "batch-progress/"
	// progressLife is long enough for a caller's retries, and too short to take tomorrow's batch for today's.
	progressLife = time.Hour
)

// batchProgress is the document that says how far a batch without keys has got.
type batchProgress struct {
	IDs   map[int]string `json:"ids"`
	Until time.Time      `json:"until"`
}

// liveIDs returns the ids in a progress document. The map is empty if the document is missing, damaged or too old.
func liveIDs(document []byte) map[int]string {
	var progress batchProgress
	err := json.Unmarshal(document, &progress)
	if err != nil || progress.IDs == nil || time.Now().After(progress.Until) {
		return map[int]string{}
	}
	return progress.IDs
}

// BatchProgress returns what any process has given to SetBatchProgress in the last hour. The map is never nil.
func (e *Engine) BatchProgress(ctx context.Context, digest string) (map[int]string, error) {
	if err := e.dispatcher.Readable(); err != nil {
		return nil, err
	}
	document, err := e.store.Document(ctx, progressPrefix+digest)
	return liveIDs(document), err
}

// SetBatchProgress notes the ids, by index, of the messages that were queued of a batch that then failed.
// With no ids, it forgets the batch.
func (e *Engine) SetBatchProgress(ctx context.Context, digest string, ids map[int]string) error {
	if len(ids) == 0 {
		return e.store.PutDocument(ctx, progressPrefix+digest, nil)
	}
	if err := e.pruneBatchProgress(ctx); err != nil {
		return err
	}
	document, _ := json.Marshal(batchProgress{ids, time.Now().Add(progressLife)}) // strings and a time cannot fail
	return e.store.PutDocument(ctx, progressPrefix+digest, document)
}

// pruneBatchProgress forgets the batches that were never repeated.
func (e *Engine) pruneBatchProgress(ctx context.Context) error {
	documents, err := e.store.DocumentsUnder(ctx, progressPrefix)
	if err != nil {
		return err
	}
	for digest, document := range documents {
		if len(liveIDs(document)) > 0 {
			continue
		}
		if err := e.store.PutDocument(ctx, progressPrefix+digest, nil); err != nil {
			return err
		}
	}
	return nil
}
