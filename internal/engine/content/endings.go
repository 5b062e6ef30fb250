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

// endings records which edits have ended. An edit ends when its file has come to hold the same
// text, as after an export. From then on the file may change freely.
//
// An ending is recorded for a place, which is a host and a config's folder. A place that still
// has the old file, as in the middle of a deployment, keeps the edit. An ending that only a command
// saw holds only where that command ran, since that may be a checkout which is never deployed.
//
// In the store, each ending is an empty document named EDIT/PLACE.
type endings struct {
	here string // this process's place
	mark string // what this process records: here, followed by byCommand unless it is a service

	mu      sync.Mutex          // guards the fields below
	places  map[string][]string // the marks of the places at which an edit has ended, by endingKey
	unsaved map[string]bool     // the keys of the endings that this process has seen but not yet stored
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

// observe takes what an item's file holds now, and records an ending if that is the edit's text.
// It reports whether the edit has ended for this process.
func (es *endings) observe(item string, change edit, file hash) bool {
	es.mu.Lock()
	defer es.mu.Unlock()
	key := endingKey(item, change)
	if file == change.Text && !slices.Contains(es.places[key], es.mark) {
		if len(es.places[key]) < maxPlaces {
			es.unsaved[key] = true
		}
		es.places[key] = append(es.places[key], es.mark)
	}
	return slices.ContainsFunc(es.places[key], func(place string) bool {
		if strings.HasPrefix(place, es.here) {
			return true
		}
		// A service's ending elsewhere counts once the file here has changed too.
		return file != change.File && !strings.HasSuffix(place, byCommand)
	})
}

func (es *endings) read(ctx context.Context, docs documents) error {
	found, err := docs.DocumentsUnder(ctx, endingPrefix)
	es.mu.Lock()
	defer es.mu.Unlock()
	for name := range found {
		key, place := path.Split(name)
		if !slices.Contains(es.places[key], place) {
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
