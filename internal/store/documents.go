package store

import "context"

// Documents keeps small values by name, such as a model's pause or a webhook's cursor.
type Documents interface {
	// Document returns nil for a name that has no value.
	Document(ctx context.Context, name string) ([]byte, error)

	// DocumentsUnder returns the values whose names start with prefix, by the rest of their names.
	DocumentsUnder(ctx context.Context, prefix string) (map[string][]byte, error)

	// PutDocument replaces a value. A nil value removes it.
	PutDocument(ctx context.Context, name string, value []byte) error

	// AddDocument gives a value to a name that has none. Of several who try at once, one succeeds.
	AddDocument(ctx context.Context, name string, value []byte) (added bool, err error)
}

// Constant returns a document that never changes. If there is none yet, first becomes it.
func Constant(ctx context.Context, docs Documents, name, first string) ([]byte, error) {
	value, err := docs.Document(ctx, name)
	if value != nil || err != nil {
		return value, err
	}
	if _, err := docs.AddDocument(ctx, name, []byte(first)); err != nil {
		return nil, err
	}
	return docs.Document(ctx, name)
}
