package setup

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"maps"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mailpool/mailpool/internal/config"
)

// watchEvery lets an edit be seen twice, unchanged, well within two seconds.
const watchEvery = 300 * time.Millisecond

// Live is the setup in force. The zero Live has none yet.
type Live struct {
	current  atomic.Pointer[Setup]
	changing sync.Mutex
}

// Load returns the setup in force.
func (l *Live) Load() *Setup { return l.current.Load() }

// Store puts another setup in force.
func (l *Live) Store(s *Setup) {
	l.changing.Lock()
	defer l.changing.Unlock()
	l.current.Store(s)
}

// File is a config file, and the text of it that is in force.
type File struct {
	Path string
	Text []byte

	seen []byte
}

// Watch takes up saved edits until ctx ends: to the templates and, unless file
// is nil, to each model's subject and content. All else waits for a reload.
func (l *Live) Watch(ctx context.Context, file *File, log *slog.Logger) {
	ticker := time.NewTicker(watchEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		for _, model := range l.Load().Models {
			model.Renderer.Refresh()
		}
		if file != nil && file.edited() {
			if err := l.reword(file); err != nil {
				log.Error("edited config not used; the last good subjects and contents go on", "error", err)
			}
		}
	}
}

// edited reports a change once it has been read twice alike, and so is not half saved.
func (f *File) edited() bool {
	text, err := os.ReadFile(f.Path)
	settled := err == nil && len(text) > 0 && bytes.Equal(text, f.seen)
	if f.seen = text; !settled || bytes.Equal(text, f.Text) {
		return false
	}
	f.Text = text
	return true
}

func (l *Live) reword(file *File) error {
	edited, err := config.Parse(file.Path, file.Text)
	if err != nil {
		return err
	}
	l.changing.Lock()
	defer l.changing.Unlock()
	s := *l.Load()
	s.Models, s.Config.Models = maps.Clone(s.Models), slices.Clone(s.Config.Models)
	var problems []error
	for i, old := range s.Config.Models {
		at := slices.IndexFunc(edited.Models, func(mc config.Model) bool { return mc.Name == old.Name })
		if at < 0 {
			continue
		}
		reworded, err := s.Models[old.Name].reworded(edited.Models[at])
		s.Models[old.Name], s.Config.Models[i] = reworded, reworded.Model
		problems = append(problems, err)
	}
	l.current.Store(&s)
	return errors.Join(problems...)
}
