package intake

import (
	"fmt"
	"strings"
)

// MaxValues bounds the memory that JSON takes once it is decoded: a value of two bytes can take a hundred.
const MaxValues = 250_000

// CheckJSON refuses a text with too many values, without decoding any.
func CheckJSON(text []byte) error {
	if len(text) < 2*MaxValues {
		return nil
	}
	values := 0
	inString := false
	valueMayStart := true
	for i := 0; i < len(text) && values <= MaxValues; i++ {
		c := text[i]
		switch {
		case inString && c == '\\':
			i++
		case inString:
			inString = c != '"'
		case c > ' ':
			if valueMayStart && c != ']' && c != '}' {
				values++
			}
			inString = c == '"'
			valueMayStart = c == ',' || c == '[' || c == '{'
		}
	}
	if values > MaxValues {
		return fmt.Errorf("%w: the JSON has more than 250,000 values", ErrTooLarge)
	}
	return nil
}

// IsEmptyList reports whether text is [], which is how PHP writes an empty object.
func IsEmptyList(text string) bool {
	inside, ok := strings.CutPrefix(strings.TrimSpace(text), "[")
	return ok && strings.TrimSpace(inside) == "]"
}
