package upgrade

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"testing"
	"time"
)

var formatToWrite = flag.Int("write-format", 0, "write the fixtures of this format, by running its release")

// TestWriteFixtures is the generator of testdata. To add a format, add its commit to releases, have the scenes store
// what is new in it, and run:
//
//	go test ./test/upgrade -run TestWriteFixtures -write-format 3 -parallel 5
//
// It does nothing without that flag.
func TestWriteFixtures(t *testing.T) {
	for _, old := range releases {
		if old.format != *formatToWrite {
			continue
		}
		for _, kind := range durableStores {
			writeFixture(t, old, serviceScene, kind, (*fixture).playService)
		}
		for _, kind := range []storeKind{memory, sqlite, postgres} {
			writeFixture(t, old, batchScene, kind, (*fixture).playBatch)
		}
	}
}

func writeFixture(t *testing.T, old release, scene string, kind storeKind, play func(*fixture)) {
	inParallel(t, scene+"-"+string(kind), func(t *testing.T) {
		f := &fixture{site: newSite(t, kind), old: old}
		f.useFaultyServer()
		play(f)
		if t.Failed() {
			return
		}
		f.Due = time.Now().Add(2 * backoff).UTC().Truncate(time.Second)

		folder := fixtureFolder(old, scene, kind)
		check(os.RemoveAll(folder))
		check(os.MkdirAll(folder, 0o755))
		f.saveStore(folder)
		if scene == batchScene {
			for _, name := range batchFiles {
				check(os.WriteFile(filepath.Join(folder, name), must(os.ReadFile(f.path(name))), 0o644))
			}
		}

		var expected bytes.Buffer
		encoder := json.NewEncoder(&expected)
		encoder.SetEscapeHTML(false)
		encoder.SetIndent("", "\t")
		check(encoder.Encode(f))
		check(os.WriteFile(filepath.Join(folder, "expected.json"), expected.Bytes(), 0o644))
	})
}
