package markdown

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/html"

	"github.com/mailpool/mailpool/internal/testenv"
)

const specPath = "/usr/local/libexec/mailpool-test/commonmark/node_modules/commonmark-spec/spec.txt"

var specExample = regexp.MustCompile("(?ms)^`{32} example\n(.*?)^\\.\n(.*?)^`{32}$")

func TestCommonMarkExamples(t *testing.T) {
	spec, err := os.ReadFile(specPath)
	if err != nil {
		testenv.Missing(t, "npm's commonmark-spec, as .ci/install leaves it")
	}
	// These have a link that only GitHub's Markdown finds.
	bareLinks := []int{602, 606, 608, 611, 612}
	indentedCode := regexp.MustCompile(`(?m)    |\t`)
	agreed := 0
	for i, example := range specExample.FindAllStringSubmatch(strings.ReplaceAll(string(spec), "→", "\t"), -1) {
		source, want := example[1], example[2]
		page, _, err := new(Converter).Append(nil, Mail{Body: source, Unframed: true})
		differsOnPurpose := slices.Contains(bareLinks, i+1) ||
			strings.Contains(want, "<pre><code>") && indentedCode.MatchString(source)
		switch {
		case err == nil && essenceOf(string(page)) == essenceOf(want):
			agreed++
		case !differsOnPurpose:
			t.Errorf("example %d, %q: %v\n got %s\nwant %s", i+1, source, err, essenceOf(string(page)), essenceOf(want))
		}
	}
	if agreed < 580 {
		t.Errorf("only %d examples agree", agreed)
	}
}

// essenceOf gives the text and the elements of some HTML, without what the theme adds or replaces.
func essenceOf(page string) string {
	page = strings.ReplaceAll(page, panelStart, "<blockquote>")
	themed := []string{"p", "br", "code", "table", "tr", "td"}
	var out strings.Builder
	for z := html.NewTokenizer(strings.NewReader(page)); z.Next() != html.ErrorToken; {
		token := z.Token()
		isStart := token.Type == html.StartTagToken || token.Type == html.SelfClosingTagToken
		switch {
		case token.Type == html.TextToken:
			out.WriteString(strings.Join(strings.Fields(token.Data), ""))
		case slices.Contains(themed, token.Data), !isStart && token.Data == "blockquote":
		default:
			token.Attr = slices.DeleteFunc(token.Attr, func(a html.Attribute) bool {
				return a.Key == "style" || a.Key == "class"
			})
			if isStart {
				token.Type = html.StartTagToken
			}
			out.WriteString(token.String())
		}
	}
	return out.String()
}
