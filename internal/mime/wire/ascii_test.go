package wire

import (
	"bytes"
	"testing"
)

func TestOneHighByteAnywhereCounts(t *testing.T) {
	for size := range 26 {
		text := bytes.Repeat([]byte{0x7f}, size)
		if !IsASCII(text) || !IsASCII(string(text)) {
			t.Errorf("%q is ASCII", text)
		}
		for at := range text {
			text[at] = 0x80
			if IsASCII(text) || IsASCII(string(text)) {
				t.Errorf("%q is not ASCII", text)
			}
			text[at] = 0x7f
		}
	}
}
