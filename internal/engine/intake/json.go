package intake

import (
	"fmt"
	"strings"
)

// MaxValues bounds what JSON costs once decoded: a value of two bytes can take a hundred.
const MaxValues = 250_000

// CheckJSON refuses a text with too many values, without decoding any.
func CheckJSON(text []byte) error {
	if len(text) < 2*MaxValues {
		return nil
	}
	values, quoted, expected := 0, false, true
	for i := 0; i < len(text) && values <= MaxValues; i++ {
		switch c := text[i]; {
		case quoted && c == '\\':
			i++
		case quoted:
			quoted = c != '"'
		case c > ' ':
			if expected && c != ']' && c != '}' {
				values++
			}
			quoted, expected = c == '"', c == ',' || c == '[' || c == '{'
		}
	}
	if values > MaxValues {
		return fmt.Errorf("%w: the JSON has more than 250,000 values", ErrTooLarge)
	}
	return nil
}

// IsEmptyList is true of [], which is how PHP writes an empty object.
func IsEmptyList(text string) bool {
	inside, ok := strings.CutPrefix(strings.TrimSpace(text), "[")
	return ok && strings.TrimSpace(inside) == "]"
}
