package batch

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/mailpool/mailpool"
)

const maxAttachment = 25 << 20

// attachments reads the files that an attach column names. It caches the
// latest ones, so that a file that is sent to everybody is read once.
type attachments struct {
	dir    string
	recent map[string]mailpool.Attachment
	bytes  int
}

// read reads the files that a cell names. Paths are separated by semicolons, and relative to the batch file's folder.
func (a *attachments) read(cell string) (files []mailpool.Attachment, err error) {
	for name := range strings.FieldsFuncSeq(cell, func(r rune) bool { return r == ';' || r == '；' || r == '\n' }) {
		name = filepath.FromSlash(strings.ReplaceAll(strings.TrimSpace(name), `\`, "/"))
		if name == "" {
			continue
		}
		if !filepath.IsAbs(name) {
			name = filepath.Join(a.dir, name)
		}
		file, known := a.recent[name]
		if !known {
			file, err = ReadAttachment(name)
			if err != nil {
				return nil, err
			}
			a.bytes += len(file.Content) + 1024
			if a.recent == nil || a.bytes > maxAttachment {
				a.recent = map[string]mailpool.Attachment{}
				a.bytes = len(file.Content)
			}
			a.recent[name] = file
		}
		files = append(files, file)
	}
	return files, nil
}

// ReadAttachment reads a file, unless it is too large for any message.
func ReadAttachment(path string) (mailpool.Attachment, error) {
	file, err := os.Open(path)
	if err != nil {
		return mailpool.Attachment{}, fmt.Errorf("attachment: %w", err)
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxAttachment+1))
	switch {
	case err != nil:
		return mailpool.Attachment{}, fmt.Errorf("attachment: %w", err)
	case len(content) > maxAttachment:
		return mailpool.Attachment{}, fmt.Errorf("%w: %s is over the limit of 25 MB", mailpool.ErrTooLarge, path)
	}
	return mailpool.Attachment{Filename: filepath.Base(path), Content: content}, nil
}
