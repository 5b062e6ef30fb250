package store

import (
	"context"
	"strings"
	"sync"
)

// localDocuments stand in for those of a store that has none. They last as long as the process.
type localDocuments struct{ values sync.Map }

func (l *localDocuments) Document(_ context.Context, name string) ([]byte, error) {
	found, _ := l.values.Load(name)
	value, _ := found.([]byte)
	return value, nil
}

func (l *localDocuments) DocumentsUnder(_ context.Context, prefix string) (map[string][]byte, error) {
	values := map[string][]byte{}
	for name, value := range l.values.Range {
		if rest, ok := strings.CutPrefix(name.(string), prefix); ok && value.([]byte) != nil {
			values[rest] = value.([]byte)
		}
	}
	return values, nil
}

func (l *localDocuments) PutDocument(_ context.Context, name string, value []byte) error {
	l.values.Store(name, value)
	return nil
}

func (l *localDocuments) AddDocument(_ context.Context, name string, value []byte) (added bool, _ error) {
	_, taken := l.values.LoadOrStore(name, value)
	return !taken, nil
}

// Constant returns a document that never changes. If there is none yet, first becomes it.
func Constant(ctx context.Context, docs Documents, name, first string) ([]byte, error) {
	if value, err := docs.Document(ctx, name); value != nil || err != nil {
		return value, err
	} else if _, err := docs.AddDocument(ctx, name, []byte(first)); err != nil {
		return nil, err
	}
	return docs.Document(ctx, name)
}
