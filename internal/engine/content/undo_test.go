package content

import (
	"strings"
	"testing"
)

func TestUndoLines(t *testing.T) {
	lines := func(letters string) string { return strings.Join(strings.Split(letters, ""), "\n") }
	for _, test := range []struct{ before, after, now, want string }{
		{"abc", "aBc", "aBcd", "abcd"},
		{"abc", "Abc", "ABc", "aBc"},
		{"abcde", "aXbcE", "aXbCE", "abCde"},
		{"abc", "ac", "Xac", "Xabc"},
		{"abc", "aBc", "aXc", ""},
		{"abc", "ac", "aXc", ""},
		{"", "ab", "aB", ""},
		{"", "ab", "abc", ""},
		{"abc", "ab", "", ""},
		{"ab", "", "c", ""},
	} {
		got, ok := undoLines(lines(test.before), lines(test.after), lines(test.now))
		if got != lines(test.want) || ok != (test.want != "") {
			t.Errorf("%+v: got %q, %v", test, got, ok)
		}
	}
}
