package config_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var statesDefault = regexp.MustCompile(`Default: |is required|requires it`)

func TestEveryFieldIsDescribedWithItsDefault(t *testing.T) {
	paths, err := filepath.Glob("*.go")
	if err != nil {
		t.Fatal(err)
	}
	checked := 0
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			object, ok := node.(*ast.StructType)
			if !ok {
				continue
			}
			for _, field := range object.Fields.List {
				if len(field.Names) == 0 || !field.Names[0].IsExported() {
					continue
				}
				checked++
				name := field.Names[0].Name
				comment := field.Doc.Text()
				if !strings.HasPrefix(comment, name+" ") || !statesDefault.MatchString(comment) {
					t.Errorf("%s: %s needs a comment that gives its default, or says that it is required", path, name)
				}
			}
		}
	}
	if checked == 0 {
		t.Error("found no fields")
	}
}
