package render

import (
	"errors"
	"fmt"
	"html"
	"net/url"
	"path"
	"slices"

	"golang.org/x/text/unicode/norm"

	"github.com/mailpool/mailpool/internal/mime/compose"
	"github.com/mailpool/mailpool/internal/store"
)

// maxAttached leaves room for a body in the 25 MB that a message may have.
const maxAttached = 24 << 20

// Attachments returns the files that each of the model's mails carries. The caller must not change the list.
func (r *Renderer) Attachments() []store.Attachment {
	if r.base != nil {
		return r.base.Attachments()
	}
	return r.current.Load().attachments
}

// loadAttachments reads the model's files. An overlay cannot change them, so its version has no copy.
func (v *version) loadAttachments() error {
	if v.overlay != nil {
		return nil
	}
	size := 0
	for _, name := range v.attached {
		data, err := v.files.binary(name)
		if err == nil && len(data) == 0 {
			err = errEmpty
		}
		if err == nil {
			err = compose.CheckAttachment(path.Base(name), "", "")
		}
		if err != nil {
			return fmt.Errorf("attachments: %s: %w", name, err)
		}
		size += len(data)
		if size > maxAttached {
			return errors.New("attachments: together they are over 24 MB, and a whole message may have only 25")
		}
		v.attachments = append(v.attachments, store.Attachment{Filename: path.Base(name), Content: store.NewBlob(data)})
	}
	return nil
}

// attaches reports whether a cid: link, as HTML writes it, names one of the model's files.
func (s *settings) attaches(id string) bool {
	id = html.UnescapeString(id)
	decoded, err := url.PathUnescape(id)
	if err == nil {
		id = decoded
	}
	return slices.ContainsFunc(s.attached, func(name string) bool {
		return norm.NFC.String(path.Base(name)) == norm.NFC.String(id)
	})
}
