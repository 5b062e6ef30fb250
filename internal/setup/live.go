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
	"github.com/mailpool/mailpool/internal/render"
)

// These let an edit be noticed, and then seen twice more unchanged, within two seconds.
const (
	watchEvery = 300 * time.Millisecond
	maxSkips   = 2
)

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
	var survey *render.Survey
	for skip := 0; ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if skip--; skip < 0 {
			survey = render.NewSurvey(survey)
			skip = l.refresh(survey)
		}
		if file != nil && file.edited() {
			if err := l.reword(file); err != nil {
				log.Error("edited config not used; the last good subjects and contents go on", "error", err)
			}
		}
	}
}

// refresh returns how many ticks may pass before the next. That is none unless
// the files are so many that watching them would take a hundredth of a core.
func (l *Live) refresh(survey *render.Survey) (skip int) {
	began, settling := time.Now(), false
	for _, model := range l.Load().Models {
		settling = model.Renderer.Refresh(survey) || settling
	}
	if settling {
		return 0
	}
	return min(maxSkips, int(time.Since(began)/(watchEvery/100)))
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
