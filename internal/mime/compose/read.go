package compose

import (
	"cmp"
	"io"
	"net/url"
	"regexp"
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
		a.ContentType = attachmentType(&a)
		a.CID = bareCID(a.CID)
		r.Attachments = append(r.Attachments, a)
	}
	var err error
	r.HTML, r.Text, err = Parts(e.Mail)
	return r, err
}

// addPart takes in a part of a ready-made mail, with all the parts within it.
func (r *Readable) addPart(h *header.Header, body string, depth int) {
	mediaType := mediaTypeOf(h)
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
	filename := cmp.Or(parameter(disposition, "filename"), parameter(h.Get("Content-Type"), "name"))
	filename = address.DecodeWords(filename)
	isBody := filename == "" && !strings.HasPrefix(strings.ToLower(disposition), "attachment")
	switch {
	case isBody && mediaType == typeHTML:
		r.HTML = appendLines(r.HTML, decodeText(h, content))
	case isBody && mediaType == typePlain:
		r.Text = appendLines(r.Text, decodeText(h, content))
	default:
		r.Attachments = append(r.Attachments, store.Attachment{
			Filename:    filename,
			ContentType: mediaType,
			CID:         bareCID(h.Get("Content-ID")),
			Content:     store.NewBlob([]byte(content)),
		})
	}
}

func mediaTypeOf(h *header.Header) string {
	given, _, _ := strings.Cut(h.Get("Content-Type"), ";")
	return cmp.Or(strings.ToLower(strings.TrimSpace(given)), typePlain)
}

// appendLines joins the texts that stand around an attachment.
func appendLines(text, more string) string {
	if text == "" {
		return more
	}
	return text + "\n" + more
}

var quotedPair = regexp.MustCompile(`\\(["\\])`)

// parameter returns the named parameter of a header field, or "". Unlike [mime.ParseMediaType], it reads what mail
// clients do: a value that lacks the quotes it needs, and one in any charset (RFC 2231).
func parameter(field, name string) string {
	var plain, extended, encoding string
	for _, match := range fieldParam.FindAllStringSubmatch(field, -1) {
		key := strings.ToLower(match[1])
		value := strings.TrimSpace(match[2])
		if strings.HasPrefix(value, `"`) {
			value = quotedPair.ReplaceAllString(strings.TrimSuffix(value[1:], `"`), "$1")
		}
		switch {
		case key == name:
			plain = value
		case !strings.HasPrefix(key, name+"*"):
		case !strings.HasSuffix(key, "*"):
			extended += value
		default:
			labelled := strings.SplitN(value, "'", 3) // a charset, a language and the text
			if len(labelled) == 3 && extended == "" {
				encoding = labelled[0]
				value = labelled[2]
			}
			unescaped, _ := url.PathUnescape(value) // a bad escape is shown as it stands
			extended += cmp.Or(unescaped, value)
		}
	}
	return cmp.Or(toUTF8(encoding, extended), plain)
}

// decodeText returns a part's text in UTF-8, with lines that end in LF.
func decodeText(h *header.Header, content string) string {
	return strings.ReplaceAll(toUTF8(parameter(h.Get("Content-Type"), "charset"), content), crlf, "\n")
}

// toUTF8 decodes text from the named encoding, with U+FFFD for what does not fit. An unknown encoding is taken for
// UTF-8.
func toUTF8(encoding, text string) string {
	decoder, err := charset.Reader(encoding, strings.NewReader(text))
	if err == nil {
		decoded, _ := io.ReadAll(decoder) // a string can always be read
		text = string(decoded)
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}
