package render

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// frontMatter is the lines between two --- at the top of a Markdown file.
type frontMatter struct {
	// subject and preview are templates. Each is padded with line breaks and spaces up to its place in the
	// file, so that errors in it have the right line and column.
	subject, preview string
	// body is the file with those lines left blank.
	body string
}

// frontMatterLine captures a key and its value. It also allows the colon that a Chinese keyboard types.
var frontMatterLine = regexp.MustCompile(`^\s*([\pL_-]+)\s*[:：][ \t]*(.*?)\s*$`)

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// splitFrontMatter separates the front matter of a Markdown file from its body. A value is the rest of its
// line. Quotes around a whole value are a habit from YAML, and are dropped.
func splitFrontMatter(file, text string) (front frontMatter, _ error) {
	text = lineEnds.Replace(text)
	lines := strings.SplitAfter(text, "\n")
	isBlank := func(line string) bool { return strings.TrimSpace(line) == "" }
	isFence := func(line string) bool { return strings.TrimSpace(line) == "---" }
	first := slices.IndexFunc(lines, func(line string) bool { return !isBlank(line) })
	if first < 0 || !isFence(lines[first]) {
		return frontMatter{body: text}, nil
	}
	values := map[string]*string{"subject": &front.subject, "preview": &front.preview}
	for i := first + 1; i < len(lines); i++ {
		if isFence(lines[i]) {
			front.body = strings.Repeat("\n", i+1) + strings.Join(lines[i+1:], "")
			return front, nil
		}
		if isBlank(lines[i]) {
			continue
		}
		at := frontMatterLine.FindStringSubmatchIndex(lines[i])
		if at == nil {
			return front, fmt.Errorf(
				"%s:%d: this line is neither subject: nor preview:, and no --- ends those above it", file, i+1)
		}
		key := strings.ToLower(lines[i][at[2]:at[3]])
		value := lines[i][at[4]:at[5]]
		switch {
		case values[key] == nil:
			return front, fmt.Errorf("%s:%d: only subject and preview can stand between the --- lines, not %s",
				file, i+1, key)
		case *values[key] != "":
			return front, fmt.Errorf("%s:%d: the %s is given twice", file, i+1, key)
		case value != "":
			column := utf8.RuneCountInString(lines[i][:at[4]])
			*values[key] = strings.Repeat("\n", i) + strings.Repeat(" ", column) + unquoted(value)
		}
	}
	return front, fmt.Errorf("%s:%d: no second --- ends the subject and the preview", file, first+1)
}

var interpolation = regexp.MustCompile(`\$\{[^}]*\}|\{\{.*?\}\}`)

func unquoted(value string) string {
	for _, quote := range []string{`"`, "'"} {
		inner, starts := strings.CutPrefix(value, quote)
		inner, ends := strings.CutSuffix(inner, quote)
		if starts && ends && !strings.Contains(interpolation.ReplaceAllString(inner, ""), quote) {
			return inner
		}
	}
	return value
}
