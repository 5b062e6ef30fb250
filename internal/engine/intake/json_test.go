package intake

import (
	"errors"
	"strings"
	"testing"
)

func TestOnlyValuesCountAgainstTheLimit(t *testing.T) {
	for _, value := range []string{`0`, `{}`, ` [ ] `, `"a,[{"`, `"\\"`, `"\",["`, "\n\tnull"} {
		list := func(values int) []byte {
			return []byte(`{"a,":[` + strings.Repeat(value+",", values-3) + value + "]}")
		}
		if err := CheckJSON(list(MaxValues)); err != nil {
			t.Errorf("%s, at the limit: %v", value, err)
		}
		if err := CheckJSON(list(MaxValues + 1)); !errors.Is(err, ErrTooLarge) {
			t.Errorf("%s, past the limit: %v", value, err)
		}
	}
}
