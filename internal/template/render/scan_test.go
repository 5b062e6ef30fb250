package render

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"testing"
	"testing/synctest"
	"time"
)

func TestAnEditThatKeepsSizeAndTimeIsSeenAmongManyFilesAtRest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, files{"layout.html": `a{{template "content" .}}`})
		var renderers []*Renderer
		for i := range manyFiles + 1 {
			s.save(files{fmt.Sprint(i, ".html"): "b"})
		}
		for i := range manyFiles + 1 {
			renderers = append(renderers, s.open(fmt.Sprint("layout: layout.html, template: ", i, ".html")))
		}
		var scan *Scan
		look := func(times int) {
			for range times {
				time.Sleep(restTime)
				scan = NewScan(scan)
				for _, r := range renderers {
					r.Refresh(scan)
				}
			}
		}
		look(5)
		layout := scan.files[renderers[0].cache.tree.locationOf("layout.html")]
		if runtime.GOOS != "windows" && layout.readAt.Equal(time.Now()) {
			t.Error("a file at rest was read again")
		}

		path := filepath.Join(s.Dir, "layout.html")
		before, _ := os.Stat(path)
		// Repeat until the real clock has ticked.
		for tries, after := 0, before; tries < 1000 && reflect.DeepEqual(before.Sys(), after.Sys()); tries++ {
			s.save(files{"layout.html": `c{{template "content" .}}`})
			_ = os.Chtimes(path, time.Time{}, before.ModTime())
			after, _ = os.Stat(path)
		}
		look(settleCalls)
		for _, r := range renderers {
			wantBody(t, r, nil, "", "cb")
		}
	})
}
