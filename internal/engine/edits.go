package engine

import (
	"context"
	"encoding/json"

	"github.com/mailpool/mailpool/internal/access"
	"github.com/mailpool/mailpool/internal/engine/content"
)

// Workspace returns the published edits, as one editor may see and change them.
func (e *Engine) Workspace(
	ctx context.Context, editor access.Caller, samples map[string]json.RawMessage,
) (*content.Workspace, error) {
	return e.edits.Workspace(ctx, editor, samples)
}

// SendTest queues a mail that a workspace has made. A refusal is not counted against its model.
func (e *Engine) SendTest(ctx context.Context, draft *Draft) (id string, _ error) {
	draft.Entry.Tags = []string{"test"}
	e.add(ctx, draft)
	return draft.ID, draft.Err
}

// ExportEdits writes the published edits to the template files and the config file at path.
func (e *Engine) ExportEdits(ctx context.Context, path string, force bool, wrote func(item, path string)) error {
	return e.edits.Export(ctx, path, force, wrote)
}

// ReadEditsFrom makes a rehearsal use the edits that are published in the store at address. It only reads that store.
func (e *Engine) ReadEditsFrom(ctx context.Context, address string) error {
	return e.edits.ReadEditsFrom(ctx, address)
}
