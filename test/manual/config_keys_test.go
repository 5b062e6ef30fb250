package manual_test

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mailpool/mailpool/test/internal/harness"
)

// configSections gives each struct of package config its heading, and says where it stands in a file.
var configSections = []struct{ structName, title, place string }{
	{"Config", "The top level", ""},
	{"Server", "A server", "Each of `servers`."},
	{"OAuth2", "OAuth2", "The `oauth2` of a server or a mailbox."},
	{"Model", "A model", "Each of `models`, and `defaults`."},
	{"Retry", "Retry", "A model's `retry`. The wait doubles after each attempt, with some random jitter."},
	{"DKIM", "DKIM", "A model's `dkim`."},
	{"Brand", "Brand", "`brand`, at the top level or in a model."},
	{"HTTP", "HTTP", "`http`."},
	{"Token", "A token", "Each of `http.tokens`."},
	{"Submission", "Submission", "`submission`."},
	{"Sandbox", "Sandbox", "`sandbox`."},
	{"Webhook", "A webhook", "Each of `webhooks`."},
	{"Unsubscribe", "Unsubscribe", "`unsubscribe`."},
	{"Mailbox", "A mailbox", "Each of `feedback`."},
}

// The page is made from the comments in package config. TestEveryFieldHasAKey ties those fields to
// what a file may hold.
func TestTheConfigKeysPageIsTheFieldsComments(t *testing.T) {
	structs := configStructs(t)
	if len(structs) != len(configSections) {
		t.Fatalf("package config has %d structs, but configSections has %d", len(structs), len(configSections))
	}
	var fieldNames []string
	for _, fields := range structs {
		for _, field := range fields {
			for _, name := range field.Names {
				fieldNames = append(fieldNames, name.Name)
			}
		}
	}
	page := "# Config keys\n\nThese are all the keys of a config. " +
		"[The config file](config.md) says how values are written.\n"
	for _, section := range configSections {
		page += "\n## " + section.title + "\n\n"
		if section.place != "" {
			page += section.place + "\n\n"
		}
		page += "| Key | Meaning | Default |\n|---|---|---|\n"
		for _, field := range structs[section.structName] {
			page += keyRow(field, fieldNames)
		}
	}
	checkPage(t, "docs/reference/config-keys.md", page)
}

// configStructs returns the fields of each exported struct of package config.
func configStructs(t *testing.T) map[string][]*ast.Field {
	structs := map[string][]*ast.Field{}
	for _, path := range glob(t, "config/*.go") {
		file, err := parser.ParseFile(token.NewFileSet(), path, readFile(t, path), parser.ParseComments)
		harness.Check(t, err)
		for node := range ast.Preorder(file) {
			declared, isType := node.(*ast.TypeSpec)
			if !isType || !declared.Name.IsExported() {
				continue
			}
			if fields, isStruct := declared.Type.(*ast.StructType); isStruct {
				structs[declared.Name.Name] = fields.Fields.List
			}
		}
	}
	return structs
}

var (
	// forGoOnly matches the lines of a comment that say nothing about a file.
	forGoOnly = regexp.MustCompile(`(?m)^In Go[, ].*\n`)
	otherKey  = regexp.MustCompile(` Its key is (\w+)\.`)
	// goName matches a quoted value, or a word that may be a field's name, alone or as [Type.Field].
	goName    = regexp.MustCompile(`"[^"]*"|\[\w+\.\w+\]|(?:^|[.] )?\b[A-Z]\w+`)
	wordStart = regexp.MustCompile(`([a-z])([A-Z])|([A-Z])([A-Z][a-z])`)
	// properNames are fields' names that comments use as ordinary words.
	properNames = []string{"TLS", "URL", "HTTP", "IMAP", "OAuth2", "Resend"}
)

// keyRow returns a field's row of the table, or "" if a file has no key for it.
func keyRow(field *ast.Field, fieldNames []string) string {
	comment := forGoOnly.ReplaceAllString(field.Doc.Text(), "")
	if len(field.Names) == 0 || strings.Contains(comment, "It has no key in a file.") {
		return ""
	}
	comment = strings.Join(strings.Fields(comment), " ")
	var names, keys []string
	for _, name := range field.Names {
		names = append(names, name.Name)
		keys = append(keys, "`"+snakeCase(name.Name)+"`")
	}
	if match := otherKey.FindStringSubmatch(comment); match != nil {
		keys = []string{"`" + match[1] + "`"}
		comment = strings.Replace(comment, match[0], "", 1)
	}

	// "Port is the server's port" becomes "The server's port", and "Events lists the types" becomes "Lists the types".
	comment = strings.TrimPrefix(comment, strings.Join(names, " and ")+" ")
	comment = strings.TrimPrefix(strings.TrimPrefix(comment, "is "), "are ")
	comment = goName.ReplaceAllStringFunc(comment, func(word string) string { return asInAFile(word, fieldNames) })
	comment = strings.ToUpper(comment[:1]) + comment[1:]
	meaning, byDefault, _ := strings.Cut(comment, " Default: ")
	return fmt.Sprintf(
		"| %s | %s | %s |\n",
		strings.Join(keys, ", "),
		meaning,
		cmp.Or(strings.TrimSuffix(byDefault, "."), "–"),
	)
}

// asInAFile rewrites a match of goName as a file would have it. A word that starts a sentence is left alone.
func asInAFile(word string, fieldNames []string) string {
	if strings.HasPrefix(word, `"`) {
		return "`" + strings.Trim(word, `"`) + "`"
	}
	if strings.HasPrefix(word, "[") {
		_, name, _ := strings.Cut(strings.Trim(word, "[]"), ".")
		return "`" + snakeCase(name) + "`"
	}
	if slices.Contains(fieldNames, word) && !slices.Contains(properNames, word) {
		return "`" + snakeCase(word) + "`"
	}
	return word
}

func snakeCase(name string) string {
	return strings.ToLower(wordStart.ReplaceAllString(name, "${1}${3}_${2}${4}"))
}
