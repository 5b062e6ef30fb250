package content

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/mailpool/mailpool/internal/store"
)

// maxPlaces keeps hosts that come and go from growing the store for ever.
const maxPlaces = 50

// endings say where an edit's file has come to equal it. From then on the file may
// change freely. A place that still has the old file, as in the middle of a
// deployment, keeps the edit. What only a command saw holds only where it ran, since
// that may be a checkout which is never deployed. Each is an empty document, named EDIT/PLACE.
type endings struct {
	here string
	mark string // what this process writes: here, with byCommand after it unless it serves

	mu      sync.Mutex // guards the rest
	places  map[string][]string
	unsaved map[string]bool
}

const byCommand = "+command"

func newEndings(dir string, serves bool) *endings {
	host, _ := os.Hostname() // without it, the folder alone tells places apart
	es := &endings{
		here:    string(hashOf(host + " " + dir))[:16],
		places:  map[string][]string{},
		unsaved: map[string]bool{},
	}
	es.mark = es.here
	if !serves {
		es.mark += byCommand
	}
	return es
}

func endingKey(item string, e edit) string { return fmt.Sprintf("%d-%.16s/", e.Version, hashOf(item)) }

// hasEnded reports whether an edit has ended anywhere.
func (es *endings) hasEnded(item string, e edit) bool {
	es.mu.Lock()
	defer es.mu.Unlock()
	return len(es.places[endingKey(item, e)]) > 0
}

// judge reports whether an item's edit has ended, given what its file holds now.
func (es *endings) judge(item string, e edit, file hash) bool {
	es.mu.Lock()
	defer es.mu.Unlock()
	key := endingKey(item, e)
	if file == e.Text && !slices.Contains(es.places[key], es.mark) {
		if len(es.places[key]) < maxPlaces {
			es.unsaved[key] = true
		}
		es.places[key] = append(es.places[key], es.mark)
	}
	return slices.ContainsFunc(es.places[key], func(place string) bool {
		return strings.HasPrefix(place, es.here) || file != e.File && !strings.HasSuffix(place, byCommand)
	})
}

func (es *endings) read(ctx context.Context, docs documents) error {
	found, err := docs.DocumentsUnder(ctx, endingPrefix)
	es.mu.Lock()
	defer es.mu.Unlock()
	for name := range found {
		if key, place := path.Split(name); !slices.Contains(es.places[key], place) {
			es.places[key] = append(es.places[key], place)
		}
	}
	return err
}

func (es *endings) save(ctx context.Context, docs store.Documents) error {
	es.mu.Lock()
	keys := slices.Collect(maps.Keys(es.unsaved))
	es.mu.Unlock()
	for _, key := range keys {
		if _, err := docs.AddDocument(ctx, endingPrefix+key+es.mark, []byte{}); err != nil {
			return err
		}
		es.mu.Lock()
		delete(es.unsaved, key)
		es.mu.Unlock()
	}
	return nil
}
