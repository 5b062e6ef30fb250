package internal_test

import (
	"go/build"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/mailpool/mailpool"

// groups are the folders under internal/, from the bottom up.
// A package may reach its own group and earlier ones, but no later one. Tests may import anything.
var groups = []string{
	"testenv", "lazyregexp", "store", "html", "mime", "config", "network", "template",
	"inbox", "access", "feedback", "deliver", "engine", "batch", "submission",
}

// forbidden names what a package may not reach, though the order of the groups would allow it.
var forbidden = map[string][]string{
	"internal/config":       {"internal/mime/compose", "internal/store"},
	"internal/deliver/smtp": {"internal/mime/compose"},
}

func TestImportsRunOneWay(t *testing.T) {
	imports := readImports(t)
	for from := range imports {
		group := groupOf(from)
		if group == "" {
			continue
		}
		rank := slices.Index(groups, group)
		if rank < 0 {
			t.Errorf("%s: give %q its place in the list of groups", from, group)
			continue
		}
		for to, route := range reachable(imports, from) {
			if slices.Index(groups, groupOf(to)) > rank {
				t.Errorf("%s reaches the later group %s: %s", group, groupOf(to), route)
			}
		}
	}
}

func TestForbiddenPackagesAreNotReached(t *testing.T) {
	imports := readImports(t)
	for from, targets := range forbidden {
		routes := reachable(imports, from)
		for _, to := range targets {
			if imports[from] == nil || imports[to] == nil {
				t.Errorf("%s or %s has moved: update the rule", from, to)
			}
			if routes[to] != "" {
				t.Errorf("%s may not reach %s: %s", from, to, routes[to])
			}
		}
	}
}

// groupOf returns "" for a package that is not under internal/.
func groupOf(pkg string) string {
	rest, ok := strings.CutPrefix(pkg, "internal/")
	if !ok {
		return ""
	}
	group, _, _ := strings.Cut(rest, "/")
	return group
}

// reachable returns each package that from imports, directly or not, with a shortest chain of imports to it.
func reachable(imports map[string][]string, from string) map[string]string {
	routes := map[string]string{from: from}
	for queue := []string{from}; len(queue) > 0; queue = queue[1:] {
		for _, next := range imports[queue[0]] {
			if routes[next] == "" {
				routes[next] = routes[queue[0]] + " → " + next
				queue = append(queue, next)
			}
		}
	}
	return routes
}

// readImports returns, for each package of the module, those of the module that it imports. A package is
// named by its folder. The test reads the files itself, so that go test drops its cached result when one changes.
func readImports(t *testing.T) map[string][]string {
	t.Helper()
	imports := map[string][]string{}
	err := fs.WalkDir(os.DirFS(".."), ".", func(folder string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		if entry.Name() == "testdata" || folder != "." && strings.HasPrefix(entry.Name(), ".") {
			return fs.SkipDir
		}
		pkg, err := build.ImportDir(filepath.Join("..", folder), 0)
		if len(pkg.GoFiles) == 0 {
			return nil
		}
		imports[folder] = []string{}
		for _, path := range pkg.Imports {
			rest, ok := strings.CutPrefix(path, module)
			if ok {
				imports[folder] = append(imports[folder], filepath.ToSlash(filepath.Clean("./"+rest)))
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return imports
}
