// Package javatext treats UTF-8 strings as Java treats its own: it counts, cuts, orders and
// matches them by Java's rules.
package javatext

import (
	"strings"
	"unicode"
	"unicode/utf16"
)

// Len returns the length of s in UTF-16 units.
func Len(s string) int {
	n := 0
	for _, c := range s {
		n += utf16.RuneLen(c)
	}
	return n
}

// Offset returns the byte offset of a UTF-16 index, which is clamped to s. An index between
// the halves of a character moves to the character's end, so that no cut leaves half of one.
func Offset(text string, index int) int {
	for offset, c := range text {
		if index <= 0 {
			return offset
		}
		index -= utf16.RuneLen(c)
	}
	return len(text)
}

// Slice returns the part of s between two UTF-16 indexes.
func Slice(s string, from, to int) string { return s[Offset(s, from):Offset(s, to)] }

// Trim removes spaces and control characters from both ends, as String.trim does.
func Trim(s string) string { return strings.TrimFunc(s, func(c rune) bool { return c <= ' ' }) }

// IsWhitespace is Character.isWhitespace, for which the no-break spaces are not white space.
func IsWhitespace(c rune) bool {
	switch c {
	case '\u0085', '\u00a0', '\u2007', '\u202f':
		return false
	}
	return unicode.IsSpace(c) || '\x1c' <= c && c <= '\x1f'
}
