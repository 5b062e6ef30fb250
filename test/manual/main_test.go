// Package manual_test keeps the manual true: it checks its links, makes its reference from the source,
// and follows its tutorials.
package manual_test

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mailpool/mailpool/test/internal/harness"
)

var update = flag.Bool("update", false, "write the pages that are made from the source")

func TestMain(m *testing.M) { harness.Main(m) }

// root is the repository's folder.
const root = "../.."

// readFile takes a path from the repository's root. The text's lines end in LF.
func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(root, path))
	harness.Check(t, err)
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

// glob returns paths from the repository's root.
func glob(t *testing.T, patterns ...string) (paths []string) {
	t.Helper()
	for _, pattern := range patterns {
		matches, err := filepath.Glob(filepath.Join(root, pattern))
		harness.Check(t, err)
		if len(matches) == 0 {
			t.Fatalf("no file matches %s", pattern)
		}
		for _, match := range matches {
			path, err := filepath.Rel(root, match)
			harness.Check(t, err)
			paths = append(paths, filepath.ToSlash(path))
		}
	}
	return paths
}

// codeBlock is a fenced block of a page.
type codeBlock struct {
	// language and role are the first two words after the opening fence.
	language, role string
	text           string
}

// splitPage parts a page's code blocks from the rest of its text.
func splitPage(page string) (prose string, blocks []codeBlock) {
	isInBlock := false
	for line := range strings.Lines(page) {
		words, isFence := strings.CutPrefix(strings.TrimSpace(line), "```")
		switch {
		case isFence && isInBlock:
			isInBlock = false
		case isFence:
			isInBlock = true
			language, role, _ := strings.Cut(words, " ")
			blocks = append(blocks, codeBlock{language: language, role: role})
		case isInBlock:
			blocks[len(blocks)-1].text += line
		default:
			prose += line
		}
	}
	return prose, blocks
}
