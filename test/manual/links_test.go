package manual_test

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mailpool/mailpool/test/internal/harness"
)

var (
	inlineCode  = regexp.MustCompile("``.*?``|`[^`\n]*`")
	link        = regexp.MustCompile(`\]\(([^)\s]+)\)|src="([^"]+)"`)
	heading     = regexp.MustCompile(`(?m)^#+ (.+)$`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
)

// linksOf returns the page's links within the repository, as paths from its root with any #anchor.
func linksOf(t *testing.T, page string) (targets []string) {
	prose, _ := splitPage(readFile(t, page))
	for _, match := range link.FindAllStringSubmatch(inlineCode.ReplaceAllString(prose, ""), -1) {
		target := match[1] + match[2]
		switch {
		case strings.Contains(target, "://"):
		case strings.HasPrefix(target, "#"):
			targets = append(targets, page+target)
		default:
			targets = append(targets, path.Join(path.Dir(page), target))
		}
	}
	return targets
}

// anchorsOf returns the anchors that GitHub gives the page's headings.
func anchorsOf(t *testing.T, page string) (anchors []string) {
	prose, _ := splitPage(readFile(t, page))
	for _, match := range heading.FindAllStringSubmatch(prose, -1) {
		words := notInAnchor.ReplaceAllString(strings.ToLower(match[1]), "")
		anchors = append(anchors, strings.ReplaceAll(words, " ", "-"))
	}
	return anchors
}

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	for _, page := range glob(t, "*.md", "bench/*.md", "docs/*.md", "docs/*/*.md") {
		for _, target := range linksOf(t, page) {
			file, anchor, hasAnchor := strings.Cut(target, "#")
			_, err := os.Stat(filepath.Join(root, file))
			if err != nil || hasAnchor && !slices.Contains(anchorsOf(t, file), anchor) {
				t.Errorf("%s links to %s, which does not exist", page, target)
			}
		}
	}
}

func TestTheIndexListsEveryPage(t *testing.T) {
	const index = "docs/README.md"
	listed := linksOf(t, index)
	for _, page := range glob(t, "docs/*.md", "docs/*/*.md") {
		if page != index && !slices.Contains(listed, page) {
			t.Errorf("%s does not link to %s", index, page)
		}
	}
}

// eachGoFile calls visit with the path from the repository's root, and the text, of each Go file.
func eachGoFile(t *testing.T, visit func(file, text string)) {
	harness.Check(t, fs.WalkDir(os.DirFS(root), ".", func(file string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(file, ".go") {
			visit(file, readFile(t, file))
		}
		return err
	}))
}

func TestEveryPageThatTheCodeNamesExists(t *testing.T) {
	pagePath := regexp.MustCompile(`\bdocs/[\w/-]+\.md`)
	eachGoFile(t, func(file, text string) {
		for _, page := range pagePath.FindAllString(text, -1) {
			if _, err := os.Stat(filepath.Join(root, page)); err != nil {
				t.Errorf("%s names %s, which does not exist", file, page)
			}
		}
	})
}

func TestEveryTestThatAGuaranteeNamesExists(t *testing.T) {
	declaration := regexp.MustCompile(`(?m)^func (Test\w+)\(`)
	exists := map[string]bool{}
	eachGoFile(t, func(_, text string) {
		for _, match := range declaration.FindAllStringSubmatch(text, -1) {
			exists[match[1]] = true
		}
	})
	mention := regexp.MustCompile("`(Test\\w+)")
	for _, match := range mention.FindAllStringSubmatch(readFile(t, "docs/guarantees.md"), -1) {
		if !exists[match[1]] {
			t.Errorf("there is no %s", match[1])
		}
	}
}
