package markdown

import (
	"errors"
	"fmt"
	"strings"
)

// The limits on a piece of Markdown, without its params. No author comes near the last three. The parser's time
// grows with their square, so they are checked before it starts.
const (
	maxSource       = 1 << 20
	maxNesting      = 100
	maxLinksInALine = 200
	maxDefinitions  = 2000
)

// maxHTML is the most HTML that one mail's Markdown may turn into.
const maxHTML = 10 << 20

// ErrLimit is matched by the error for Markdown that is past a limit.
var ErrLimit = errors.New("the Markdown is too large")

var (
	errTooMuchHTML = fmt.Errorf("%w: it makes more than %d MB of HTML", ErrLimit, maxHTML>>20)
	errTooDeep     = fmt.Errorf("%w: it is nested more than %d deep", ErrLimit, maxNesting)
)

func checkLimits(source string) error {
	if len(source) > maxSource {
		return fmt.Errorf("%w: it has more than %d MB", ErrLimit, maxSource>>20)
	}
	if strings.Count(source, "]:") > maxDefinitions {
		return fmt.Errorf("%w: it defines more than %d links", ErrLimit, maxDefinitions)
	}
	for line := range strings.Lines(source) {
		if strings.Count(line, "](") > maxLinksInALine {
			return fmt.Errorf("%w: a line has more than %d links", ErrLimit, maxLinksInALine)
		}
		// Each quotation or list that a line opens takes a > or a space.
		markers := strings.TrimSpace(line[:len(line)-len(strings.TrimLeft(line, ">-+*0123456789.) \t"))])
		if strings.Count(markers, ">")+len(strings.Fields(markers)) > 2*maxNesting {
			return errTooDeep
		}
	}
	return nil
}
