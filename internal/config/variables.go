package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/mailpool/mailpool/internal/config/notes"
	"github.com/mailpool/mailpool/internal/mime/charset"
)

// variable matches $${, and a ${ with all that belongs to it: NAME or file:PATH, and then any :-default.
var variable = regexp.MustCompile(`\$\$\{|\$\{(?:(?:([A-Za-z_]\w*)|file:([^}-][^}]*?))(:-[^}]*)?\})?`)

// maxVariableFile is far more than any secret needs, and keeps a wrong path from filling the memory.
const maxVariableFile = 1 << 20

var errBadVariable = errors.New("${ must start ${NAME}, ${NAME:-default} or ${file:PATH}; " +
	"write $${ for the characters themselves")

// expand fills in the variables of s, a value in c. If any of them has no value, missing says which and why.
func expand(c *Config, s string) (expanded, missing string, err error) {
	var unset, unreadable []string
	expanded = variable.ReplaceAllStringFunc(s, func(match string) string {
		groups := variable.FindStringSubmatch(match)
		name, path := groups[1], groups[2]
		fallback, hasFallback := strings.CutPrefix(groups[3], ":-")
		switch {
		case match == "$${":
			return "${"
		case name != "":
			value, isSet := os.LookupEnv(name)
			if !isSet && !hasFallback {
				unset = append(unset, name)
			}
			return cmp.Or(value, fallback)
		case path != "":
			value, err := readVariableFile(c, path)
			if err != nil && (!hasFallback || !errors.Is(err, os.ErrNotExist)) {
				unreadable = append(unreadable, err.Error())
			}
			return cmp.Or(value, fallback)
		}
		err = errBadVariable
		return match
	})
	return expanded, strings.Join(append(describeUnset(unset), unreadable...), "; "), err
}

func describeUnset(names []string) []string {
	switch len(names) {
	case 0:
		return nil
	case 1:
		return []string{"the environment variable " + names[0] + " is not set"}
	}
	return []string{"the environment variables " + strings.Join(names, ", ") + " are not set"}
}

// readVariableFile returns a file's text without its last line end, and makes the file private.
func readVariableFile(c *Config, path string) (string, error) {
	path = pathIn(*c, path)
	notes.Of(c).Private = union(notes.Of(c).Private, []string{path})
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(file, charset.Decoder(unicode.UTF8)), maxVariableFile))
	switch {
	case err != nil:
		return "", err
	case len(data) == maxVariableFile:
		return "", fmt.Errorf("%s is over 1 MB", path)
	case bytes.ContainsAny(data, "\x00\uFFFD"):
		return "", fmt.Errorf("%s is not text in UTF-8", path)
	}
	return strings.TrimSuffix(strings.TrimSuffix(string(data), "\n"), "\r"), nil
}
