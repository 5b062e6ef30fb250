package intake

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/mailpool/mailpool/internal/mime/charset"
)

// maxText is well over the largest message.
const maxText = 64 << 20

// ReadText reads UTF-8, or UTF-16 with a byte order mark. name is what its errors call the source.
func ReadText(in io.Reader, name string) ([]byte, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(in, charset.Decoder(unicode.UTF8)), maxText))
	if len(text) == maxText {
		return nil, fmt.Errorf("%s is over %d MB", name, maxText>>20)
	}
	at := bytes.IndexRune(text, utf8.RuneError)
	if at >= 0 {
		return nil, fmt.Errorf("%s:%d: the text is not UTF-8", name, lineAt(text, at))
	}
	return text, err
}

// ReadFile is ReadText for the file at path.
func ReadFile(path, name string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return ReadText(file, name)
}

// ParseParams checks that text is a JSON object.
func ParseParams(text []byte, name string) (json.RawMessage, error) {
	if err := CheckJSON(text); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if IsEmptyList(string(text)) {
		return json.RawMessage("{}"), nil
	}
	var object map[string]json.RawMessage
	err := json.Unmarshal(text, &object)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, fmt.Errorf("%s:%d: not JSON: %w", name, lineAt(text, max(0, int(syntax.Offset)-1)), err)
	}
	if object == nil {
		return nil, fmt.Errorf(`%s:1: params are a JSON object, such as {"name": "Ada"}`, name)
	}
	return text, nil
}

func lineAt(text []byte, offset int) int { return 1 + bytes.Count(text[:offset], []byte("\n")) }
