// Package wire has the forms that mail takes on the wire: a whole message in
// CRLF lines, and header text that is safe to put in one.
package wire

import (
	"bytes"
	"iter"
)

// Content is a MIME message, whose lines all end in CRLF.
type Content struct {
	// Header ends with the empty line.
	Header []byte
	// Body yields whole lines, some at a time. Each slice is valid until the next is yielded. It can be read again.
	Body iter.Seq[[]byte]
	// Size is the length in bytes of the header and the body together.
	Size int
	// EightBit is set if the body is not ASCII.
	EightBit bool
}

// NewContent returns the content of a message that is in memory, without copying it.
func NewContent(message []byte) Content {
	_, body, _ := bytes.Cut(message, []byte("\r\n\r\n"))
	return Content{
		Header: message[:len(message)-len(body)],
		Body:   func(yield func([]byte) bool) { yield(body) },
		Size:   len(message),
	}
}

// Bytes returns the message in one piece.
func (c Content) Bytes() []byte {
	message := make([]byte, 0, c.Size)
	for lines := range c.All {
		message = append(message, lines...)
	}
	return message
}

// All yields the header, and then the body.
func (c Content) All(yield func([]byte) bool) {
	if yield(c.Header) {
		c.Body(yield)
	}
}
