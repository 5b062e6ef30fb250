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

// view returns a string's bytes, for code that only reads them. It spares a copy of what may be many megabytes.
func view(text string) []byte { return unsafe.Slice(unsafe.StringData(text), len(text)) }

// head is the JSON part of a stored mail.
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

// encode takes a mail apart. A mail that is kept is compressed for size, and any other for speed.
func (c *codec) encode(mail *store.Mail, kept bool) (Mail, error) {
	stored := head{Mail: mail}
	encoded := Mail{Body: view(mail.Body)}
	addFile := func(content store.Blob) (digest string) {
		file := c.fileOf(content)
		at, listed := slices.BinarySearchFunc(encoded.Files, file, compareDigests)
		if !listed && file.Digest != "" {
			encoded.Files = slices.Insert(encoded.Files, at, file)
		}
		return file.Digest
	}
	if kept {
		withoutText := *mail
		withoutText.Text = ""
		stored.Mail = &withoutText
		encoded.Body, stored.Packing = pack(mail, addFile)
	} else if len(mail.Body) <= maxCompressed {
		stored.Compressed = true
		encoded.Body = s2.Encode(nil, encoded.Body)
	}
	for _, a := range mail.Attachments {
		digest := addFile(a.Content)
		stored.Attachments = append(stored.Attachments, attachment{a.Filename, a.ContentType, a.CID, digest})
	}
	text, err := json.Marshal(stored)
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

// errFileNotRead is how a mail fails to be decoded without a fileReader, if it has a file that is not remembered.
var errFileNotRead = errors.New("a file has yet to be read")

// decode puts a mail together, calling read for the files that it does not remember. read may be nil.
func (c *codec) decode(headText, body []byte, read fileReader) (*store.Mail, error) {
	stored := head{Mail: &store.Mail{}}
	err := json.Unmarshal(headText, &stored)
	if err == nil && stored.Compressed {
		body, err = decompress(body)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", store.ErrDamaged, err)
	}
	blobOf := func(digest string) (store.Blob, error) { return c.blobOf(digest, read) }
	if stored.Packing == nil {
		stored.Body = string(body)
	} else {
		stored.Body, stored.Text, err = stored.Packing.unpack(body, blobOf)
	}
	if err != nil {
		return nil, err
	}
	for _, a := range stored.Attachments {
		content, err := blobOf(a.Digest)
		if err != nil {
			return nil, fmt.Errorf("attachment %q: %w", a.Filename, err)
		}
		stored.Mail.Attachments = append(stored.Mail.Attachments, store.Attachment{
			Filename: a.Filename, ContentType: a.ContentType, CID: a.CID, Content: content,
		})
	}
	return stored.Mail, nil
}

func (c *codec) blobOf(digest string, read fileReader) (store.Blob, error) {
	file, known := c.find(func(f File) bool { return f.Digest == digest })
	if known || digest == "" {
		return file.Blob, nil
	}
	if read == nil {
		return store.Blob{}, errFileNotRead
	}
	file, err := c.readOnce(digest, read)
	return file.Blob, err
}

// decompress decodes an S2 block. It checks the length first, because a damaged block may claim gigabytes.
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
		}
		if digestOf(content) != digest {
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
	i := slices.IndexFunc(c.recent, match)
	if i >= 0 {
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
