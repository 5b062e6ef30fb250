package config

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/transform"

	"github.com/mailpool/mailpool/internal/config/notes"
	"github.com/mailpool/mailpool/internal/mime/charset"
)

// Load reads and checks a config file. See [Parse].
func Load(path string) (Config, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return Config{}, fmt.Errorf("reading the config: %w", err)
	}
	return Parse(path, data)
}

// Parse reads data as the XML or YAML that path's extension promises, expands
// ${NAME} and ${file:PATH}, and checks the result. Its error joins one
// [*Error] for each fault.
//
// Defaults are left for [Resolve], so that a caller may edit the Config first.
func Parse(path string, data []byte) (Config, error) {
	var (
		root  *node
		fault *Error
		ext   = strings.ToLower(filepath.Ext(path))
	)
	switch ext {
	case ".xml":
		root, fault = parseXML(data)
	case ".yaml", ".yml":
		root, fault = parseYAML(data)
	default:
		fault = &Error{Message: "a config file's name must end in .xml, .yaml or .yml"}
	}
	if fault != nil {
		fault.File = path
		return Config{}, fault
	}

	file, err := filepath.Abs(path)
	if err != nil {
		return Config{}, err
	}
	cfg := Config{Dir: filepath.Dir(file)}
	notes.Of(&cfg).Private = []string{file}
	faults := newReport(path)
	reader{section: faults.top(), xml: ext == ".xml"}.config(root, &cfg)
	check(cfg, faults)
	if err := faults.err(); err != nil {
		return Config{}, err
	}
	if cfg.Store == "" {
		// A command may have made the default store's files, even if this process uses memory.
		defaultStore := Config{Store: "sqlite:" + DefaultStoreFile(file)}
		notes.Of(&cfg).Private = union(notes.Of(&cfg).Private, storeFiles(defaultStore))
	}
	return cfg, nil
}

// node is a piece of a config file, in a shape that both formats share: text,
// or keyed fields, or a list. An empty node may be taken for any of them.
type node struct {
	key    string
	line   int
	text   string
	typed  bool // true if YAML reads the text as a number, a boolean or null
	fields []*node
	items  []*node // not nil for a YAML list, even an empty one
	// fault says why the value cannot be taken as it was written.
	fault string
}

// field returns the text of the first field with that key.
func (n *node) field(key string) string {
	for _, f := range n.fields {
		if f.key == key {
			return f.text
		}
	}
	return ""
}

// decode turns a file's bytes into UTF-8 with LF for line ends.
func decode(data []byte, encoding string) ([]byte, *Error) {
	enc, err := charset.Lookup(encoding)
	if err != nil {
		return nil, &Error{Line: 1, Message: err.Error()}
	}
	text, _, err := transform.Bytes(charset.Decoder(enc), data)
	if err != nil {
		return nil, &Error{Message: err.Error()}
	}
	text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	i := bytes.IndexAny(text, "\x00"+string(utf8.RuneError))
	if i >= 0 {
		return nil, &Error{
			Line:    1 + bytes.Count(text[:i], []byte("\n")),
			Message: fmt.Sprintf("this line is not %s text: save the file in that encoding", cmp.Or(encoding, "UTF-8")),
		}
	}
	return text, nil
}
