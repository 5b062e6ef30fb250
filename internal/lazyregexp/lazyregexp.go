// Package lazyregexp is for regexps that most runs never use. One that is compiled
// at init delays every command, by most if it has a Unicode class or a counted repeat.
package lazyregexp

import (
	"regexp"
	"sync"
)

// New returns a function that compiles expr at its first call, as [regexp.MustCompile] does.
func New(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}
