package config

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"iter"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mailpool/mailpool/internal/mime/charset"
)

// Reword returns a config file with a new subject or content, as key says, for one model.
// Comments and layout stay. It tries an edit at each place where the value may stand,
// and keeps the first that changes nothing but that value.
func Reword(path string, data []byte, model, key, text string) ([]byte, error) {
	parse := parseYAML
	encoding := ""
	rewrites := yamlRewrites
	if strings.EqualFold(filepath.Ext(path), ".xml") {
		parse = parseXML
		encoding = declaredEncoding(data)
		rewrites = xmlRewrites
	}
	old, fault := parse(data)
	if fault != nil {
		return nil, fault
	}
	source, _ := decode(data, encoding) // it has just been parsed
	isReworded := func(m Model) bool {
		return m.Name == model && (key == "subject" && m.Subject == text || key == "content" && m.Content == text)
	}
	for rewritten := range rewrites(string(source), key, text) {
		next, err := charset.EncodeLike(data, encoding, rewritten)
		if err != nil {
			continue
		}
		root, fault := parse(next)
		if fault == nil && old.differences(root) == 1 {
			c, err := Parse(path, next)
			if err == nil && slices.ContainsFunc(c.Models, isReworded) {
				return next, nil
			}
		}
	}
	return nil, fmt.Errorf("%s: the %s of model %q cannot be replaced alone, as when it comes from an anchor: "+
		"copy it from the dashboard by hand", path, key, model)
}

// differences counts the values in which two trees differ. For trees of different shapes, it is more than one.
func (n *node) differences(other *node) (count int) {
	ours := slices.Concat(n.fields, n.items)
	theirs := slices.Concat(other.fields, other.items)
	if n.key != other.key || len(ours) != len(theirs) {
		return 2
	}
	if n.text != other.text {
		count++
	}
	for i := range ours {
		count += ours[i].differences(theirs[i])
	}
	return count
}

var (
	notASCII   = regexp.MustCompile(`[^\x00-\x7f]`)
	notInCDATA = regexp.MustCompile(`\]\]>|[^\x00-\x7f]`)
)

// xmlRewrites yields source with text in place of a value of key, for each such value and each way to write text.
func xmlRewrites(source, key, text string) iter.Seq[string] {
	var escaped strings.Builder
	_ = xml.EscapeText(&escaped, []byte(text)) // a Builder cannot fail
	// The last two forms fit any encoding.
	mixed := notInCDATA.ReplaceAllStringFunc(text, func(char string) string {
		last, size := utf8.DecodeLastRuneInString(char)
		return fmt.Sprintf("%s]]>&#x%X;<![CDATA[", char[:len(char)-size], last)
	})
	forms := []string{
		text, "<![CDATA[" + text + "]]>", escaped.String(), "<![CDATA[" + mixed + "]]>",
		notASCII.ReplaceAllStringFunc(escaped.String(), func(char string) string {
			return fmt.Sprintf("&#x%X;", []rune(char)[0])
		}),
	}
	places := regexp.MustCompile(`(?s)<` + key + `\s*>(.*?)</` + key + `\s*>|` +
		`\s` + key + `\s*=\s*(?:"([^"]*)"|'([^']*)')`)
	return func(yield func(string) bool) {
		for _, at := range places.FindAllStringSubmatchIndex(source, -1) {
			value := slices.DeleteFunc(at[2:], func(i int) bool { return i < 0 })
			for _, form := range forms {
				if !yield(source[:value[0]] + form + source[value[1]:]) {
					return
				}
			}
		}
	}
}

// yamlRewrites is like xmlRewrites, for YAML.
func yamlRewrites(source, key, text string) iter.Seq[string] {
	var quoted bytes.Buffer
	encoder := json.NewEncoder(&quoted) // a JSON string is a YAML one
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string cannot fail
	return func(yield func(string) bool) {
		for _, at := range regexp.MustCompile(`["']?\b`+key+`["']?\s*:`).FindAllStringIndex(source, -1) {
			indent := strings.Repeat(" ", min(at[0]-strings.LastIndexByte(source[:at[0]], '\n'), 200))
			forms := []string{strings.TrimSpace(quoted.String())}
			lines, endsInNewline := strings.CutSuffix(text, "\n")
			if strings.Contains(text, "\n") {
				block := "|-"
				if endsInNewline {
					block = "|"
				}
				forms = slices.Insert(forms, 0, block+strings.ReplaceAll("\n"+lines, "\n", "\n "+indent))
			}
			// The old value is quoted, or plain up to a comment or a comma, or takes the indented lines too.
			valuePatterns := []string{
				`\s*"(?:\\(?s:.)|[^"\\])*"`, `\s*'(?:''|[^'])*'`, `(?: *[^\s#]\S*)+`, `[^,}\n]+`,
				`.*(?:\n+` + indent + `.*)*`,
			}
			for _, value := range valuePatterns {
				old := regexp.MustCompile(`^` + value).FindString(source[at[1]:])
				for _, form := range forms {
					if old != "" && !yield(source[:at[1]]+" "+form+source[at[1]+len(old):]) {
						return
					}
				}
			}
		}
	}
}
