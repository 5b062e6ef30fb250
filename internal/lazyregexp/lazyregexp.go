// Package lazyregexp compiles a regexp when it is first used. It is for those that most runs never use: one that
// is compiled at start-up delays every command, above all if it has a Unicode class or a counted repeat.
package lazyregexp

import (
	"regexp"
	"sync"
)

// New returns a function that compiles expr at its first call, as [regexp.MustCompile] does.
func New(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}
