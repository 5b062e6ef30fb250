// Package record turns entries and mail into the columns that the SQL stores
// keep. What it writes is part of their schemas, and changes only with their versions.
package record

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/mailpool/mailpool/queue"
)

// Mail is a mail in three parts: its body as it is, its files under their
// digests, so that each is stored once, and the rest as JSON.
type Mail struct {
	Head  string
	Body  []byte
	Files []File // each once, in the order of their digests
}

// File is an attachment's content.
type File struct {
	Digest string // SHA-256, in hexadecimal
	Blob   queue.Blob
}

type head struct {
	*queue.Mail
	Attachments []attachment `json:"attachments,omitempty"`
}

type attachment struct {
	Filename    string `json:"filename,omitempty"`
	ContentType string `json:"content_type,omitempty"`
	CID         string `json:"cid,omitempty"`
	Digest      string `json:"sha256,omitempty"` // none for an empty file
}

// Codec encodes and decodes mail. It remembers the latest files, so that one
// sent to many people is hashed and read once. The zero Codec is ready for use.
type Codec struct {
	mu     sync.Mutex
	recent []File
}

const (
	recentFiles = 16
	recentBytes = 32 << 20
)

// Encode takes a mail apart.
func (c *Codec) Encode(m *queue.Mail) (Mail, error) {
	h, encoded := head{Mail: m}, Mail{Body: []byte(m.Body)}
	for _, a := range m.Attachments {
		file, known := c.find(func(f File) bool { return f.Blob == a.Content })
		if !known && a.Content.Data() != "" {
			sum := sha256.Sum256([]byte(a.Content.Data()))
			file = c.remember(File{hex.EncodeToString(sum[:]), a.Content})
		}
		h.Attachments = append(h.Attachments, attachment{a.Filename, a.ContentType, a.CID, file.Digest})
		if at, listed := slices.BinarySearchFunc(encoded.Files, file, compareDigests); !listed && file.Digest != "" {
			encoded.Files = slices.Insert(encoded.Files, at, file)
		}
	}
	text, err := json.Marshal(h)
	encoded.Head = string(text)
	return encoded, err
}

func compareDigests(a, b File) int { return strings.Compare(a.Digest, b.Digest) }

// Decode puts a mail together, calling read for the files that it does not remember.
func (c *Codec) Decode(headText, body []byte, read func(digest string) ([]byte, error)) (*queue.Mail, error) {
	h := head{Mail: &queue.Mail{Body: string(body)}}
	if err := json.Unmarshal(headText, &h); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	for _, a := range h.Attachments {
		file, known := c.find(func(f File) bool { return f.Digest == a.Digest })
		if !known && a.Digest != "" {
			content, err := read(a.Digest)
			if err != nil {
				return nil, err
			}
			if sum := sha256.Sum256(content); hex.EncodeToString(sum[:]) != a.Digest {
				return nil, fmt.Errorf("%w: attachment %q is not as it was stored", ErrDamaged, a.Filename)
			}
			file = c.remember(File{a.Digest, queue.NewBlob(content)})
		}
		h.Mail.Attachments = append(h.Mail.Attachments, queue.Attachment{Filename: a.Filename, ContentType: a.ContentType, CID: a.CID, Content: file.Blob})
	}
	return h.Mail, nil
}

func (c *Codec) find(match func(File) bool) (File, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if i := slices.IndexFunc(c.recent, match); i >= 0 {
		return c.recent[i], true
	}
	return File{}, false
}

func (c *Codec) remember(file File) File {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.recent = slices.Insert(c.recent, 0, file)
	size := 0
	for i, f := range c.recent {
		if size += len(f.Blob.Data()); size > recentBytes || i == recentFiles {
			c.recent = slices.Delete(c.recent, i, len(c.recent))
			break
		}
	}
	return file
}
