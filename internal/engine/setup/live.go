package setup

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/config/notes"
	"github.com/mailpool/mailpool/internal/template/render"
)

// These values let an edit be noticed, and then seen twice more unchanged, within two seconds.
const (
	watchEvery   = 300 * time.Millisecond
	maxSkips     = 2
	brandRetries = 10
)

// Live is the setup in force. The zero Live has none yet.
type Live struct {
	current atomic.Pointer[Setup]

	changing sync.Mutex // guards the fields below, and is held to replace current
	base     *Setup     // as the files have it
	overlay  func(base *Setup) *Setup
}

// Load returns the setup in force.
func (l *Live) Load() *Setup { return l.current.Load() }

// Store puts another setup in force.
func (l *Live) Store(s *Setup) {
	l.changing.Lock()
	defer l.changing.Unlock()
	l.storeLocked(s)
}

// Overlay puts in force the result of applying lay to the files' setup, now and whenever that changes.
func (l *Live) Overlay(lay func(base *Setup) *Setup) {
	l.changing.Lock()
	defer l.changing.Unlock()
	l.overlay = lay
	l.storeLocked(l.base)
}

func (l *Live) storeLocked(base *Setup) {
	l.base = base
	if l.overlay != nil {
		base = l.overlay(base)
	}
	old := l.current.Swap(base)
	if old != nil {
		old.styles.Clear()
	}
}

// File is a config file, and the text of it that is in force.
type File struct {
	Path string
	Text []byte

	seen []byte // the text at the last read, which may be half saved
	// retries counts down while a new brand cannot be used, since its logo may be noticed later than the config.
	retries int
}

// Watch applies saved edits until ctx ends: those to the templates and, unless file is nil, those
// to each model's subject, content and brand. Any other change to the config waits for a reload.
func (l *Live) Watch(ctx context.Context, file *File, log *slog.Logger) {
	ticker := time.NewTicker(watchEvery)
	defer ticker.Stop()
	var scan *render.Scan
	skip := 0
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		skip--
		if skip < 0 {
			scan = render.NewScan(scan)
			skip = l.refresh(scan)
		}
		if file != nil {
			l.follow(file, log)
		}
	}
}

var errBrand = errors.New("the new brand cannot be used")

// follow applies an edit to the config file, if there is one. It tries again at later calls if the brand fails.
func (l *Live) follow(file *File, log *slog.Logger) {
	if file.edited() {
		file.retries = brandRetries
	}
	if file.retries == 0 {
		return
	}
	file.retries--
	err := l.reword(file)
	if !errors.Is(err, errBrand) {
		file.retries = 0
	}
	if err != nil && file.retries == 0 {
		log.Error("edited config not used; the last good subjects, contents and brand go on", "error", err)
	}
}

// rebrandLocked gives the models of s the brands of a resolved config.
func rebrandLocked(s *Setup, resolved config.Config) (err error) {
	for i, old := range s.Config.Models {
		at := slices.IndexFunc(resolved.Models,
			func(modelConfig config.Model) bool { return modelConfig.Name == old.Name })
		if at < 0 {
			continue
		}
		next := resolved.Models[at]
		if next.Brand == old.Brand && slices.Equal(notes.Of(&next).OwnBrand, notes.Of(&old).OwnBrand) {
			continue
		}
		model := *s.Models[old.Name]
		model.Brand = next.Brand
		// The notes say which of the brand's values are the model's own, and which it has taken from the config's.
		notes.Of(&model.Model).OwnBrand = notes.Of(&next).OwnBrand
		notes.Of(&model.Model).Derived = notes.Of(&next).Derived
		if brandErr := model.Renderer.SetBrand(model.Brand); brandErr != nil {
			err = fmt.Errorf("%w: %w", errBrand, brandErr)
			continue
		}
		s.Models[old.Name] = &model
		s.Config.Models[i] = model.Model
	}
	if err == nil {
		s.Config.Brand = resolved.Brand
	}
	return err
}

// refresh reloads the templates that have changed, and returns how many ticks may pass before the next call. That
// is none unless the files are so many that watching them would take a hundredth of a core.
func (l *Live) refresh(scan *render.Scan) (skip int) {
	l.changing.Lock()
	models := l.base.Models
	l.changing.Unlock()
	began := time.Now()
	changed := false
	settling := false
	for _, model := range models {
		reloaded, isSettling := model.Renderer.Refresh(scan)
		changed = changed || reloaded
		settling = settling || isSettling
	}
	if changed {
		l.changing.Lock()
		l.storeLocked(l.base)
		l.changing.Unlock()
	}
	if settling {
		return 0
	}
	return min(maxSkips, int(time.Since(began)/(watchEvery/100)))
}

// edited reports whether the file has changed. A change counts once two reads in a row agree, and so it is not half
// saved.
func (f *File) edited() bool {
	text, err := os.ReadFile(f.Path)
	settled := err == nil && len(text) > 0 && bytes.Equal(text, f.seen)
	f.seen = text
	if !settled || bytes.Equal(text, f.Text) {
		return false
	}
	f.Text = text
	return true
}

// reword puts the file's subjects, contents and brand in force, and notes the changes that must wait for a reload.
func (l *Live) reword(file *File) error {
	edited, err := config.Parse(file.Path, file.Text)
	l.changing.Lock()
	defer l.changing.Unlock()
	next := *l.base
	next.Models = maps.Clone(next.Models)
	next.Config.Models = slices.Clone(next.Config.Models)
	next.fileError = err
	next.unused = map[string][]string{}
	edited.Store = next.Config.Store // some defaults depend on it, and the file need not name it
	resolved, resolveErr := config.Resolve(edited)
	problems := []error{err}
	if err == nil && resolveErr == nil {
		problems = append(problems, rebrandLocked(&next, resolved))
	}
	for i, old := range next.Config.Models {
		at := slices.IndexFunc(resolved.Models,
			func(modelConfig config.Model) bool { return modelConfig.Name == old.Name })
		if at < 0 {
			continue
		}
		reworded, err := next.Models[old.Name].reworded(resolved.Models[at])
		next.Models[old.Name] = reworded
		next.Config.Models[i] = reworded.Model
		problems = append(problems, err)
		if err != nil {
			next.unused[old.Name] = []string{"the config's new subject is not in use: " + err.Error()}
		} else if !reflect.DeepEqual(resolved.Models[at], reworded.Model) {
			next.unused[old.Name] = []string{
				`the config has other changes to this model, which wait for "mailpool reload" or a restart`,
			}
		}
	}
	l.storeLocked(&next)
	return errors.Join(problems...)
}

// Unused says why edits to the config file do not show in a model's mail. The file's own
// error may mention other models, so it is included only if inDetail is set.
func (s *Setup) Unused(model string, inDetail bool) []string {
	const broken = "the config file has an error, so its last good text is in use"
	switch {
	case s.fileError == nil:
		return s.unused[model]
	case inDetail:
		return []string{broken + ": " + s.fileError.Error()}
	}
	return []string{broken}
}
