package sqlstore

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"github.com/klauspost/compress/s2"
	"golang.org/x/sync/singleflight"

	"github.com/mailpool/mailpool/internal/store"
)

// Mail is a mail in three parts: its body, its files under their
// digests, so that each is stored once, and the rest as JSON.
type Mail struct {
	Head  string
	Body  []byte
	Files []File // each once, in the order of their digests
}

// File is an attachment's content.
type File struct {
	Digest string // SHA-256, in hexadecimal
	Blob   store.Blob
}

// Content returns the file's bytes, which must not be changed.
func (f File) Content() []byte { return view(f.Blob.Data()) }

// view spares a copy of what may be many megabytes, for code that only reads.
func view(text string) []byte { return unsafe.Slice(unsafe.StringData(text), len(text)) }

type head struct {
	*store.Mail
	Attachments []attachment `json:"attachments,omitempty"`
	// Compressed says that the body is an S2 block.
	Compressed bool `json:"compressed,omitempty"`
	// Packing is set in place of that for mail that is kept.
	Packing *packing `json:"packing,omitempty"`
}

type attachment struct {
	Filename    string `json:"filename,omitempty"`
	ContentType string `json:"content_type,omitempty"`
	CID         string `json:"cid,omitempty"`
	Digest      string `json:"sha256,omitempty"` // none for an empty file
}

// codec encodes and decodes mail. It remembers the latest files, so that one
// sent to many people is hashed and read once. The zero codec is ready for use.
type codec struct {
	reading singleflight.Group // by digest

	mu     sync.Mutex
	recent []File
}

const (
	recentFiles = 16
	recentBytes = 32 << 20
)

// maxCompressed is the longest body that is compressed. A longer one is mostly
// base64, which would gain little and be held in memory twice.
const maxCompressed = 1 << 20

// encode takes a mail apart. A mail that is kept is made as small as it can be, and any other as quickly.
func (c *codec) encode(m *store.Mail, kept bool) (Mail, error) {
	h, encoded := head{Mail: m}, Mail{Body: view(m.Body)}
	addFile := func(content store.Blob) (digest string) {
		file := c.fileOf(content)
		at, listed := slices.BinarySearchFunc(encoded.Files, file, compareDigests)
		if !listed && file.Digest != "" {
			encoded.Files = slices.Insert(encoded.Files, at, file)
		}
		return file.Digest
	}
	if kept {
		withoutText := *m
		withoutText.Text = ""
		h.Mail = &withoutText
		encoded.Body, h.Packing = pack(m, addFile)
	} else if len(m.Body) <= maxCompressed {
		h.Compressed = true
		encoded.Body = s2.Encode(nil, encoded.Body)
	}
	for _, a := range m.Attachments {
		h.Attachments = append(h.Attachments, attachment{a.Filename, a.ContentType, a.CID, addFile(a.Content)})
	}
	text, err := json.Marshal(h)
	encoded.Head = string(text)
	return encoded, err
}

// fileOf gives a blob its digest. An empty one has none.
func (c *codec) fileOf(content store.Blob) File {
	file, known := c.find(func(f File) bool { return f.Blob == content })
	if known || content.Data() == "" {
		return file
	}
	return c.remember(File{digestOf(view(content.Data())), content})
}

func compareDigests(a, b File) int { return strings.Compare(a.Digest, b.Digest) }

// fileReader returns the content that is stored under a digest.
type fileReader func(digest string) ([]byte, error)

// errNotAtHand is how a mail fails to be decoded without a fileReader, if it has a file that is not remembered.
var errNotAtHand = errors.New("a file has yet to be read")

// decode puts a mail together, calling read for the files that it does not remember. read may be nil.
func (c *codec) decode(headText, body []byte, read fileReader) (*store.Mail, error) {
	h := head{Mail: &store.Mail{}}
	err := json.Unmarshal(headText, &h)
	if err == nil && h.Compressed {
		body, err = decompress(body)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", store.ErrDamaged, err)
	}
	blobOf := func(digest string) (store.Blob, error) { return c.blobOf(digest, read) }
	if h.Packing == nil {
		h.Body = string(body)
	} else {
		h.Body, h.Text, err = h.Packing.unpack(body, blobOf)
	}
	if err != nil {
		return nil, err
	}
	for _, a := range h.Attachments {
		content, err := blobOf(a.Digest)
		if err != nil {
			return nil, fmt.Errorf("attachment %q: %w", a.Filename, err)
		}
		h.Mail.Attachments = append(h.Mail.Attachments, store.Attachment{
			Filename: a.Filename, ContentType: a.ContentType, CID: a.CID, Content: content,
		})
	}
	return h.Mail, nil
}

func (c *codec) blobOf(digest string, read fileReader) (store.Blob, error) {
	file, known := c.find(func(f File) bool { return f.Digest == digest })
	if known || digest == "" {
		return file.Blob, nil
	}
	if read == nil {
		return store.Blob{}, errNotAtHand
	}
	file, err := c.readOnce(digest, read)
	return file.Blob, err
}

// decompress does not believe a damaged block that asks for gigabytes.
func decompress(block []byte) ([]byte, error) {
	length, err := s2.DecodedLen(block)
	if err != nil || length > maxCompressed {
		return nil, s2.ErrCorrupt
	}
	return s2.Decode(nil, block)
}

// readOnce has workers who want a file at the same time share one reading of it.
func (c *codec) readOnce(digest string, read fileReader) (File, error) {
	file, err, _ := c.reading.Do(digest, func() (any, error) {
		content, err := read(digest)
		if err != nil {
			return File{}, err
		} else if digestOf(content) != digest {
			return File{}, store.ErrDamaged
		}
		return c.remember(File{digest, store.NewBlob(content)}), nil
	})
	return file.(File), err
}

func digestOf(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}

func (c *codec) find(match func(File) bool) (File, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if i := slices.IndexFunc(c.recent, match); i >= 0 {
		return c.recent[i], true
	}
	return File{}, false
}

func (c *codec) remember(file File) File {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.recent = slices.Insert(c.recent, 0, file)
	size := 0
	for i, f := range c.recent {
		size += len(f.Blob.Data())
		if size > recentBytes || i == recentFiles {
			c.recent = slices.Delete(c.recent, i, len(c.recent))
			break
		}
	}
	return file
}
