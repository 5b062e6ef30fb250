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
func (e *Engine) SendTest(ctx context.Context, d *Draft) (id string, _ error) {
	d.Entry.Tags = []string{"test"}
	e.add(ctx, d)
	return d.ID, d.Err
}

// ExportEdits writes the published edits to the template files and the config file at path.
func (e *Engine) ExportEdits(ctx context.Context, path string, force bool, wrote func(item, path string)) error {
	return e.edits.Export(ctx, path, force, wrote)
}

// BorrowEdits has a rehearsal use what is published in the store at address, which it only reads.
func (e *Engine) BorrowEdits(ctx context.Context, address string) error {
	return e.edits.Borrow(ctx, address)
}
