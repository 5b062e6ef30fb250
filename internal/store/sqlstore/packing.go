package sqlstore

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/mailpool/mailpool/internal/store"
)

// Mail that is kept stays for weeks, so it is worth packing tightly. Its body and its text part make one
// Zstandard frame. Ready-made mail has its attachments inside its body, as base64. Those are cut out
// and stored as files, so that one which goes to many people is stored once.

// packing says how to unpack a body.
type packing struct {
	// TextBytes is how much of the frame's end is the text part.
	TextBytes int       `json:"text_bytes,omitempty"`
	Excerpts  []excerpt `json:"excerpts,omitempty"`
}

// excerpt is a run of full lines of base64 that has been cut out of a body.
type excerpt struct {
	// At is its place in what is left of the body.
	At int `json:"at"`
	// Columns is the length of each line, without its CRLF.
	Columns int    `json:"columns"`
	Digest  string `json:"sha256"`
}

const (
	// minExcerpt leaves a short run in the body, where it is likely to be the mail's own text.
	minExcerpt = 32 << 10
	// maxUnpacked is well over the largest mail. A damaged frame may ask for far more.
	maxUnpacked = 256 << 20
)

var (
	packer = sync.OnceValue(func() *zstd.Encoder {
		encoder, _ := zstd.NewWriter(nil, zstd.WithWindowSize(256<<10)) // the options are valid
		return encoder
	})
	unpacker = sync.OnceValue(func() *zstd.Decoder {
		decoder, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(maxUnpacked)) // the options are valid
		return decoder
	})
)

// pack returns a mail's frame. It gives each excerpt to addFile, which returns its digest.
func pack(mail *store.Mail, addFile func(store.Blob) string) (frame []byte, _ *packing) {
	p := &packing{TextBytes: len(mail.Text)}
	body := mail.Body
	if mail.Raw {
		body = p.cutExcerpts(body, addFile)
	}
	return packer().EncodeAll(view(body+mail.Text), nil), p
}

// cutExcerpts returns what is left of the body.
func (p *packing) cutExcerpts(body string, addFile func(store.Blob) string) string {
	var left strings.Builder
	for body != "" {
		data, length, columns := leadingBase64(body)
		if len(data) >= minExcerpt {
			p.Excerpts = append(p.Excerpts, excerpt{left.Len(), columns, addFile(store.NewBlob(data))})
		} else {
			left.WriteString(body[:length])
		}
		body = body[length:]
	}
	return left.String()
}

// leadingBase64 decodes the lines at the start of a text for as long as they are base64 without
// padding, and all of one length. Only those are sure to be encoded again as they were.
// The length that it returns is that of those lines, or of the first if there is none.
func leadingBase64(text string) (data []byte, length, columns int) {
	columns = strings.Index(text, "\r\n")
	if columns < 0 {
		return nil, len(text), 0
	}
	for rest := text; columns > 0 && len(rest) >= columns+2 && rest[columns:columns+2] == "\r\n"; rest = text[length:] {
		longer, err := base64.StdEncoding.AppendDecode(data, view(rest[:columns]))
		if err != nil || (len(longer)-len(data))*4 != columns*3 {
			break
		}
		data = longer
		length += columns + 2
	}
	return data, max(length, columns+2), columns
}

// unpack undoes pack. blobOf returns the file with a digest.
func (p *packing) unpack(frame []byte, blobOf func(string) (store.Blob, error)) (body, text string, _ error) {
	packed, err := unpacker().DecodeAll(frame, nil)
	if err != nil {
		return "", "", fmt.Errorf("%w: %w", store.ErrDamaged, err)
	}
	textAt := len(packed) - p.TextBytes
	if textAt < 0 || textAt > len(packed) {
		return "", "", store.ErrDamaged
	}
	var whole strings.Builder
	from := 0
	for _, cut := range p.Excerpts {
		lineBytes := cut.Columns / 4 * 3
		if cut.At < from || cut.At > textAt || lineBytes <= 0 {
			return "", "", store.ErrDamaged
		}
		blob, err := blobOf(cut.Digest)
		if err != nil {
			return "", "", err
		}
		whole.Write(packed[from:cut.At])
		var line []byte
		for data := range slices.Chunk(view(blob.Data()), lineBytes) {
			line = append(base64.StdEncoding.AppendEncode(line[:0], data), "\r\n"...)
			whole.Write(line)
		}
		from = cut.At
	}
	whole.Write(packed[from:textAt])
	return whole.String(), string(packed[textAt:]), nil
}
