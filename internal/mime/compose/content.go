package compose

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/mailpool/mailpool/internal/mime/header"
	"github.com/mailpool/mailpool/internal/mime/wire"
	"github.com/mailpool/mailpool/internal/store"
)

const (
	// streamedBytes is the size from which an attachment is encoded as it is read,
	// so that it is held once however many workers send it.
	streamedBytes = 512 << 10
	// streamStep is how much of it is encoded at a time.
	streamStep = 1024 * base64LineBytes
)

// hole marks the place in a writer's buffer where a large attachment belongs. Its data is encoded only as the
// message is read, into whole lines of base64.
type hole struct {
	at   int
	data string
}

// Content returns the whole message, which lives in *buffer until that is used again.
// Its lines end in CRLF, hold at most 998 bytes and are not dot-stuffed. It is ASCII,
// except for UTF-8 addresses and what EightBit allows. Every call gives the same bytes,
// except for the time in a signature.
func Content(buffer *[]byte, entry *store.Entry, opts Options) (wire.Content, error) {
	if entry.Mail == nil {
		return wire.Content{}, errors.New("the message's content is gone")
	}
	w := writer{buf: (*buffer)[:0], styles: opts.Styles, base64: opts.Base64, messageID: entry.MessageID}
	defer func() { *buffer = w.buf }()
	fields := entry.Mail.Headers
	if entry.Mail.Raw {
		fields = w.readyMade(entry, opts)
	} else {
		w.addedHeaders(opts.Added, fields)
		rest := w.idHeader(opts.IDField, entry.ID, fields)
		w.topHeaders(entry, rest)
		w.mixed(entry.Mail)
	}
	if w.err != nil {
		return wire.Content{}, w.err
	}
	if w.buf[len(w.buf)-1] != '\n' {
		w.write(crlf)
	}
	if opts.Signer != nil {
		signature, err := opts.Signer.sign(w.content(), fields, opts.Unsigned)
		if err != nil {
			return wire.Content{}, err
		}
		w.buf = slices.Insert(w.buf, 0, []byte(signature)...)
		for i := range w.holes {
			w.holes[i].at += len(signature)
		}
	}
	return w.content(), nil
}

// addedHeaders writes those of the added fields that are not among the mail's own.
func (w *writer) addedHeaders(added map[string]string, own []store.Header) {
	if len(added) == 0 {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(added)) {
		if !slices.ContainsFunc(own, func(h store.Header) bool { return strings.EqualFold(h.Name, name) }) {
			w.customHeader(name, added[name])
		}
	}
}

// idHeader writes the field with a message's id, if there is one. It returns the mail's own fields, without
// those that it has merged into that.
func (w *writer) idHeader(field *header.IDField, id string, own []store.Header) (rest []store.Header) {
	if field == nil {
		return own
	}
	var values []string
	for _, h := range own {
		if strings.EqualFold(h.Name, field.Name) {
			values = append(values, h.Value)
		} else {
			rest = append(rest, h)
		}
	}
	w.write(field.Text(id, values))
	return rest
}

// Bytes is like [Content], but returns the message in one piece.
func Bytes(e *store.Entry, o Options) (message []byte, _ error) {
	content, err := Content(new([]byte), e, o)
	if err != nil {
		return nil, err
	}
	return content.Bytes(), nil
}

// encodeFile writes data in base64, but leaves a hole for most of a large file.
func (w *writer) encodeFile(data string) {
	if len(data) >= streamedBytes {
		whole := (len(data) - 1) / base64LineBytes * base64LineBytes
		w.holes = append(w.holes, hole{at: len(w.buf), data: data[:whole]})
		data = data[whole:]
	}
	w.buf = appendBase64(w.buf, data)
}

func (w *writer) content() wire.Content {
	content := wire.NewContent(w.buf)
	content.EightBit = w.eightBit
	if len(w.holes) == 0 {
		return content
	}
	buf := w.buf
	holes := w.holes
	start := len(content.Header)
	for _, h := range holes {
		content.Size += len(h.data) / base64LineBytes * (base64Columns + len(crlf))
	}
	content.Body = func(yield func([]byte) bool) {
		var lines []byte
		from := start
		for _, h := range holes {
			if !yield(buf[from:h.at]) {
				return
			}
			for at := 0; at < len(h.data); at += streamStep {
				end := min(at+streamStep, len(h.data))
				lines = appendBase64(lines[:0], h.data[at:end])
				lines = append(lines, crlf...)
				if !yield(lines) {
					return
				}
			}
			from = h.at
		}
		yield(buf[from:])
	}
	return content
}
