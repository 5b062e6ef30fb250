package compose

import (
	"cmp"
	"io"
	"mime"
	"strings"

	"github.com/mailpool/mailpool/internal/mime/address"
	"github.com/mailpool/mailpool/internal/mime/charset"
	"github.com/mailpool/mailpool/internal/mime/header"
	"github.com/mailpool/mailpool/internal/store"
)

// Readable is a mail as a mail client shows it.
type Readable struct {
	// From is as its header has it.
	From string
	// HTML and Text are empty where the mail has no such part.
	HTML, Text  string
	Attachments []store.Attachment
}

// Read returns what an entry's recipients see.
func Read(e *store.Entry) (Readable, error) {
	if e.Mail.Raw {
		h, body := header.Cut(e.Mail.Body)
		r := Readable{From: h.Get("From")}
		r.addPart(h, body, 0)
		return r, nil
	}
	r := Readable{From: e.Mail.From}
	for _, a := range e.Mail.Attachments {
		a.ContentType, a.CID = attachmentType(&a), bareCID(a.CID)
		r.Attachments = append(r.Attachments, a)
	}
	var err error
	r.HTML, r.Text, err = Parts(e.Mail)
	return r, err
}

// addPart takes in a part of a ready-made mail, with all the parts within it.
func (r *Readable) addPart(h *header.Header, body string, depth int) {
	given, _, _ := strings.Cut(h.Get("Content-Type"), ";")
	mediaType := cmp.Or(strings.ToLower(strings.TrimSpace(given)), typePlain)
	if strings.HasPrefix(mediaType, "multipart/") && depth < maxNesting {
		for _, piece := range h.CutParts(body) {
			if piece.IsPart {
				partHeader, partBody := header.Cut(piece.Text)
				r.addPart(partHeader, partBody, depth+1)
			}
		}
		return
	}
	content := header.DecodeTransfer(strings.ToLower(h.Get("Content-Transfer-Encoding")), body)
	disposition := h.Get("Content-Disposition")
	filename := address.DecodeWords(cmp.Or(parameter(disposition, "filename"), parameter(h.Get("Content-Type"), "name")))
	isBody := filename == "" && !strings.HasPrefix(strings.ToLower(disposition), "attachment")
	switch {
	case isBody && mediaType == typeHTML && r.HTML == "":
		r.HTML = decodeText(h, content)
	case isBody && mediaType == typePlain && r.Text == "":
		r.Text = decodeText(h, content)
	default:
		r.Attachments = append(r.Attachments, store.Attachment{
			Filename:    filename,
			ContentType: mediaType,
			CID:         bareCID(h.Get("Content-ID")),
			Content:     store.NewBlob([]byte(content)),
		})
	}
}

// parameter returns one of a header field's, or "".
func parameter(field, name string) string {
	_, parameters, _ := mime.ParseMediaType(field) // a mail client, too, shows a part whose label is wrong
	return parameters[name]
}

// decodeText returns a part's text in UTF-8, with lines that end in LF.
func decodeText(h *header.Header, content string) string {
	decoder, err := charset.Reader(parameter(h.Get("Content-Type"), "charset"), strings.NewReader(content))
	if err == nil {
		decoded, _ := io.ReadAll(decoder) // what does not fit becomes U+FFFD
		content = string(decoded)
	}
	return strings.ReplaceAll(strings.ToValidUTF8(content, "\uFFFD"), crlf, "\n")
}
