package httpapi

import (
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mailpool/mailpool/internal/engine"
)

func TestEveryWordIsInBothLanguages(t *testing.T) {
	matches := func(glob, pattern string) (words []string) {
		for _, name := range must(fs.Glob(dashboardFiles, glob)) {
			for _, match := range regexp.MustCompile(pattern).FindAllSubmatch(must(dashboardFiles.ReadFile(name)), -1) {
				words = append(words, string(match[1]))
			}
		}
		return words
	}
	used := append(matches("dashboard/*.js", `\bt\.(\w+)`), matches("dashboard/*/*.js", `\bt\.(\w+)`)...)
	slices.Sort(used)
	used = slices.Compact(used)
	for _, language := range []string{"en", "zh"} {
		defined := matches("dashboard/locales/"+language+".js", `(?m)^  (\w+):`)
		slices.Sort(defined)
		if len(used) == 0 || !slices.Equal(defined, used) {
			t.Errorf("%s defines\n%v\nand the pages use\n%v", language, defined, used)
		}
	}
}

func TestEveryReasonAndCauseIsInBothLanguages(t *testing.T) {
	codes := engine.RefusalCauses()
	source := must(os.ReadFile("../queue/reason.go"))
	for _, match := range regexp.MustCompile(`Reason = "(\w+)"`).FindAllSubmatch(source, -1) {
		codes = append(codes, string(match[1]))
	}
	for _, language := range []string{"en", "zh"} {
		words := string(must(dashboardFiles.ReadFile("dashboard/locales/" + language + ".js")))
		for _, code := range codes {
			if !strings.Contains(words, "\n    "+code+`: "`) || len(codes) < 20 {
				t.Errorf("%s lacks %s, of %d", language, code, len(codes))
			}
		}
	}
}
