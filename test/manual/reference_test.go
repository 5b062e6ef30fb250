package manual_test

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mailpool/mailpool/test/internal/harness"
)

// checkPage fails unless a page has the text that was made from the source. With -update it writes that text.
func checkPage(t *testing.T, page, text string) {
	t.Helper()
	text = "<!-- This page is made from the source. To change it, see CONTRIBUTING.md. -->\n\n" + text
	if *update {
		harness.Check(t, os.WriteFile(filepath.Join(root, page), []byte(text), 0o644))
	}
	if readFile(t, page) != text {
		t.Errorf("%s differs from the source. Run: go test ./test/manual -update", page)
	}
}

func TestTheCommandsPageIsTheirHelp(t *testing.T) {
	var page strings.Builder
	page.WriteString("# Commands\n\nThis is what `--help` prints for each command. " +
		"[The command line](cli.md) has the exit statuses and the finer rules.\n")
	describeCommand(t, &page)
	checkPage(t, "docs/reference/commands.md", page.String())
}

var (
	// commandList matches a heading such as "Available Commands:", and the list below it.
	commandList   = regexp.MustCompile(`(?m)^(\S.*):\n((?:  [a-z]+ +\S.*\n)+)`)
	inheritedPart = regexp.MustCompile(`(?m)^Global Flags:\n(?: .*\n)+|^Use ".*\n`)
)

// describeCommand writes the help of a command, and then that of each command within it.
func describeCommand(t *testing.T, page *strings.Builder, words ...string) {
	help := harness.Run(t, append([]string{"help"}, words...)...).Stdout()
	help = strings.TrimSpace(inheritedPart.ReplaceAllString(help, "")) + "\n"
	help = strings.ReplaceAll(help, "\n\n\n", "\n\n")
	title := strings.Join(append([]string{"mailpool"}, words...), " ")
	fmt.Fprintf(page, "\n## %s\n\n```text\n%s```\n", title, help)
	if slices.Equal(words, []string{"completion"}) { // its commands are cobra's own, one for each shell
		return
	}
	for _, list := range commandList.FindAllStringSubmatch(help, -1) {
		for line := range strings.Lines(list[2]) {
			name := strings.Fields(line)[0]
			if name != "mailpool" && name != "help" && list[1] != "Examples" {
				describeCommand(t, page, append(slices.Clone(words), name)...)
			}
		}
	}
}

// operation is the part of an OpenAPI operation that the page of routes shows.
type operation struct {
	Summary, Description string
	Parameters           []struct{ Name, In string }
	Responses            map[string]any
}

const routesIntroduction = `# Routes

` + "`GET /openapi.json`" + ` describes every parameter and field of these routes.
[The HTTP API](http.md) has the tokens and the errors.

| Route | Does | Query | Answers | Needs |
|---|---|---|---|---|
`

const otherRoutes = "\nThese are not in the OpenAPI document:\n\n| Route | Is |\n|---|---|\n" +
	"| `/` | [The dashboard](dashboard.md) |\n" +
	"| `/metrics` | [Prometheus metrics](service.md#metrics) |\n" +
	"| `/u/{token}` | [The unsubscribe page](feedback.md#unsubscribe) |\n" +
	"| `/hooks/{server}` | Where [providers report](feedback.md#reports-from-hosted-providers) |\n" +
	"| `/emails…` | [Resend's API](resend.md) |\n"

func TestTheRoutesPageIsTheOpenAPIDocument(t *testing.T) {
	config := filepath.Join(t.TempDir(), "mailpool.yaml")
	const settings = "{store: memory, servers: [{name: a, host: 127.0.0.1}], models: [{name: a, from: a@example.com}]}"
	harness.Check(t, os.WriteFile(config, []byte(settings), 0o600))
	var document struct {
		Paths map[string]map[string]operation
	}
	harness.Serve(t, config).Get("/openapi.json", &document)

	page := routesIntroduction
	for _, path := range slices.Sorted(maps.Keys(document.Paths)) {
		for _, method := range slices.Sorted(maps.Keys(document.Paths[path])) {
			page += routeRow(strings.ToUpper(method)+" "+path, document.Paths[path][method])
		}
	}
	checkPage(t, "docs/reference/routes.md", page+otherRoutes)
}

var neededToken = regexp.MustCompile(`Needs ([^.]+)\.`)

func routeRow(route string, op operation) string {
	var query, successes []string
	for _, parameter := range op.Parameters {
		if parameter.In == "query" {
			query = append(query, "`"+parameter.Name+"`")
		}
	}
	for _, status := range slices.Sorted(maps.Keys(op.Responses)) {
		if strings.HasPrefix(status, "2") {
			successes = append(successes, status)
		}
	}
	needs := ""
	if match := neededToken.FindStringSubmatch(op.Description); match != nil {
		needs = match[1]
	}
	details := strings.Fields(neededToken.ReplaceAllString(op.Description, ""))
	does := strings.Join(append([]string{op.Summary + "."}, details...), " ")
	return fmt.Sprintf("| `%s` | %s | %s | %s | %s |\n",
		route, does, strings.Join(query, ", "), strings.Join(successes, ", "), cmp.Or(needs, "no token"))
}

// These tables are written by hand, since the source has only the names.
func TestEachTableOfNamesMatchesTheSource(t *testing.T) {
	for _, c := range []struct {
		page, section string
		source        string
		// declared matches a name in the source, and listed matches one in the section's tables.
		declared, listed string
	}{
		{"http.md", "Errors", "httpapi/problem.go", `= \w+\{"(\w+)", http\.`, `^\| [\d, ]+ \| (.+?) \|`},
		{"library.md", "Errors", "errors.go", `(?m)^\t(Err\w+) = `, `^\| (.+?) \|`},
		{"messages.md", "Reasons", "queue/reason.go", `Reason = "(\w+)"`, `^\| (.+?) \|`},
	} {
		var declared, listed []string
		for _, match := range regexp.MustCompile(c.declared).FindAllStringSubmatch(readFile(t, c.source), -1) {
			declared = append(declared, "`"+match[1]+"`")
		}
		_, section, _ := strings.Cut(readFile(t, "docs/reference/"+c.page), "\n## "+c.section+"\n")
		section, _, _ = strings.Cut(section, "\n## ")
		for _, match := range regexp.MustCompile("(?m)"+c.listed).FindAllStringSubmatch(section, -1) {
			listed = append(listed, inlineCode.FindAllString(match[1], -1)...)
		}
		slices.Sort(declared)
		slices.Sort(listed)
		if len(declared) == 0 || !slices.Equal(declared, listed) {
			t.Errorf("%s has\n%s, but %s has\n%s", c.source, declared, c.page, listed)
		}
	}
}
