package compose

import (
	"encoding/base64"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/mailpool/mailpool/internal/mime/wire"
)

const (
	// maxPlainLine stays clear of 998, since some relays break lines sooner.
	maxPlainLine = 900

	base64Columns   = 76 // RFC 2045 §6.8
	base64LineBytes = base64Columns / 4 * 3

	as7bit   = "Content-Transfer-Encoding: 7bit" + crlf + crlf
	asBase64 = "Content-Transfer-Encoding: base64" + crlf + crlf
)

// textPart writes a body. What is not plain goes as base64, which costs a
// fraction of quoted-printable to make and is smaller for Chinese.
func (w *writer) textPart(mediaType, text string) {
	if mediaType == "" {
		mediaType = typePlain
	}
	w.write("Content-Type: ", w.oneLine("Content-Type", mediaType), "; charset=utf-8"+crlf)
	if w.canGoPlain(text) {
		w.write(as7bit)
		w.buf = appendCRLF(slices.Grow(w.buf, len(text)*21/20), text)
		return
	}
	w.write(asBase64)
	// Text is encoded in its CRLF form (RFC 2045 §6.8). The end of buf serves
	// as scratch space for that, and the encoding then moves down over it.
	start := len(w.buf)
	w.buf = appendCRLF(slices.Grow(w.buf, len(text)*5/2), text)
	end := len(w.buf)
	w.buf = appendBase64(w.buf, w.buf[start:end])
	w.buf = append(w.buf[:start], w.buf[end:]...)
}

// canGoPlain reports whether text would reach its reader intact unencoded.
func (w *writer) canGoPlain(text string) bool {
	if w.base64 || !wire.IsASCII(text) {
		return false
	}
	lineStart := 0
	for i := range len(text) {
		c := text[i]
		switch {
		case ' ' <= c && c <= '~', c == '\t':
		case (c == '\n' || c == '\r') && i-lineStart <= maxPlainLine:
			lineStart = i + 1
		default:
			return false
		}
	}
	return len(text)-lineStart <= maxPlainLine && !w.holdsBoundary(text)
}

// appendCRLF appends text with each CRLF, lone LF and lone CR as CRLF.
func appendCRLF(dst []byte, text string) []byte {
	if strings.Contains(text, "\r") && strings.Count(text, "\r") != strings.Count(text, crlf) {
		text = strings.ReplaceAll(strings.ReplaceAll(text, crlf, "\n"), "\r", "\n")
	}
	for {
		end := strings.IndexByte(text, '\n')
		if end < 0 {
			return append(dst, text...)
		}
		dst = append(dst, strings.TrimSuffix(text[:end], "\r")...)
		dst = append(dst, crlf...)
		text = text[end+1:]
	}
}

// appendBase64 appends data in lines, the last of them unterminated.
func appendBase64[T string | []byte](dst []byte, data T) []byte {
	const lineSize = base64Columns + len(crlf)
	dst = slices.Grow(dst, (len(data)/base64LineBytes+1)*lineSize)
	for ; len(data) > base64LineBytes; data = data[base64LineBytes:] {
		line := dst[len(dst) : len(dst)+base64Columns]
		bytes := data[:base64LineBytes]
		for from, to := 0, 0; from < base64LineBytes-7 && to < base64Columns-7; from, to = from+6, to+8 {
			b := bytes[from : from+8] // one load, of which six bytes are used
			bits := uint64(b[0])<<56 | uint64(b[1])<<48 | uint64(b[2])<<40 | uint64(b[3])<<32 |
				uint64(b[4])<<24 | uint64(b[5])<<16 | uint64(b[6])<<8 | uint64(b[7])
			binary.LittleEndian.PutUint64(line[to:], uint64(base64Quad(bits>>40))|uint64(base64Quad(bits>>16))<<32)
		}
		b := bytes[base64LineBytes-3:]
		binary.LittleEndian.PutUint32(line[base64Columns-4:], base64Quad(uint64(b[0])<<16|uint64(b[1])<<8|uint64(b[2])))
		dst = append(dst[:len(dst)+base64Columns], crlf...)
	}
	return base64.StdEncoding.AppendEncode(dst, []byte(data))
}

// base64Quad returns the four characters for the lowest 24 bits.
func base64Quad(bits uint64) uint32 {
	return uint32(base64Pairs[bits>>12&0xfff]) | uint32(base64Pairs[bits&0xfff])<<16
}

// base64Pairs holds the two characters for each twelve bits. Encoding is most
// of the cost of a message, and this halves the standard encoder's look-ups.
var base64Pairs = func() (pairs [1 << 12]uint16) {
	const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
	for i := range pairs {
		pairs[i] = uint16(alphabet[i>>6]) | uint16(alphabet[i&63])<<8
	}
	return pairs
}()
