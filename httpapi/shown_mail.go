package httpapi

import (
	"encoding/base64"
	"strings"

	"github.com/mailpool/mailpool/internal/mime/address"
)

// shownMail is a mail in the form that the dashboard's viewer shows. It may be from the inbox, or a kept one.
type shownMail struct {
	From        string      `json:"from"`
	HTML        string      `json:"html"`
	Text        string      `json:"text"`
	Attachments []shownFile `json:"attachments"`
	// Images maps the cid of each inline image to a data: URL.
	Images map[string]string `json:"images"`
}

type shownFile struct {
	Filename string `json:"filename"`
	CID      string `json:"cid"`
	Size     int    `json:"size"`
}

// newShownMail returns a mail without attachments. from is the From header, with its words still encoded.
func newShownMail(from, html, text string) shownMail {
	return shownMail{
		From:        address.DecodeWords(from),
		HTML:        html,
		Text:        text,
		Attachments: []shownFile{},
		Images:      map[string]string{},
	}
}

func (m *shownMail) attach(filename, contentType, cid string, content []byte) {
	if cid != "" && strings.HasPrefix(contentType, "image/") {
		m.Images[cid] = "data:" + contentType + ";base64," + base64.StdEncoding.EncodeToString(content)
	}
	m.Attachments = append(m.Attachments, shownFile{filename, cid, len(content)})
}
