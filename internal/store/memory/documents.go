package memory

import (
	"bytes"
	"context"
	"strings"
)

func (s *Store) Document(_ context.Context, name string) ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return bytes.Clone(s.documents[name]), nil
}

func (s *Store) DocumentsUnder(_ context.Context, prefix string) (map[string][]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	values := map[string][]byte{}
	for name, value := range s.documents {
		if rest, ok := strings.CutPrefix(name, prefix); ok {
			values[rest] = bytes.Clone(value)
		}
	}
	return values, nil
}

func (s *Store) PutDocument(_ context.Context, name string, value []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if value == nil {
		delete(s.documents, name)
	} else {
		s.documents[name] = bytes.Clone(value)
	}
	return nil
}

func (s *Store) AddDocument(_ context.Context, name string, value []byte) (added bool, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, taken := s.documents[name]; taken {
		return false, nil
	}
	s.documents[name] = bytes.Clone(value)
	return true, nil
}
