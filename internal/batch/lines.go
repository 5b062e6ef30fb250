package batch

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/text/transform"

	"github.com/mailpool/mailpool/internal/mime/charset"
)

const (
	// maxLine has room for the largest message, in base64.
	maxLine = 40 << 20
	// headBytes is how much of a file is looked at before any row is sent.
	headBytes = 64 << 10
	// lostLine stands for a line that was too long to keep. No real line contains a line end.
	lostLine = "\n"
)

var (
	errLongLine     = errors.New("the line is over 40 MB")
	errNotJSONLines = errors.New("a batch is JSON Lines: one whole message on each line, and no list around them")
)

// lines reads a file's lines as UTF-8, whether they end in LF, CRLF or CR.
type lines struct {
	file     *os.File
	scanner  *bufio.Scanner
	encoding string
	number   int      // the number of the last line that was returned
	unread   []string // returned again before any more are scanned
	overlong bool     // the line being scanned has lost its start
	searched int      // how many bytes of that line are known to hold no line end
}

// openLines opens the file as text. The caller must close what it returns.
func (s *Source) openLines() (*lines, error) {
	enc, err := charset.Lookup(s.Encoding)
	if err != nil {
		return nil, fmt.Errorf("--encoding: %w", err)
	}
	file, err := os.Open(s.Path)
	if err != nil {
		return nil, err
	}
	raw := bufio.NewReaderSize(file, headBytes)
	head, _ := raw.Peek(headBytes) // the scanner will report any error
	if charset.IsMislabelledUTF8(s.Encoding, head[:bytes.LastIndexByte(head, '\n')+1]) {
		file.Close()
		return nil, fmt.Errorf("%s is UTF-8, not %s: leave out --encoding", s.Path, s.Encoding)
	}
	decoded := transform.NewReader(raw, charset.Decoder(enc))
	l := &lines{file: file, scanner: bufio.NewScanner(decoded), encoding: cmp.Or(s.Encoding, "UTF-8")}
	l.scanner.Buffer(make([]byte, headBytes), 2*maxLine)
	l.scanner.Split(l.split)
	return l, nil
}

func (l *lines) close() { l.file.Close() }

// split is the scanner's bufio.SplitFunc. It drops the start of a line that is over maxLine.
func (l *lines) split(data []byte, atEOF bool) (advance int, line []byte, _ error) {
	from := l.searched
	end := len(data)
	l.searched = 0
	lf := bytes.IndexByte(data[from:], '\n')
	if lf >= 0 {
		end = from + lf
	}
	cr := bytes.IndexByte(data[from:end], '\r')
	if cr >= 0 && from+cr < end-1 {
		return from + cr + 1, data[:from+cr], nil
	}
	switch {
	case end < len(data), atEOF && len(data) > 0:
		return min(end+1, len(data)), bytes.TrimSuffix(data[:end], []byte("\r")), nil
	case len(data) > maxLine:
		l.overlong = true
		return len(data) - 1, nil, nil
	}
	l.searched = max(0, len(data)-1) // the last byte may be a CR
	return 0, nil, nil
}

// next returns the next line. The error says that the line was too long, or is not text in the file's encoding.
func (l *lines) next() (line string, ok bool, _ error) {
	l.overlong = false
	switch {
	case len(l.unread) > 0:
		line = l.unread[0]
		l.unread = l.unread[1:]
	case l.scanner.Scan():
		line = l.scanner.Text()
		if l.overlong {
			line = lostLine
		}
	default:
		return "", false, nil
	}
	l.number++
	if line == lostLine {
		return line, true, errLongLine
	}
	if strings.Contains(line, "\uFFFD") || strings.Contains(line, "\x00") {
		return line, true, fmt.Errorf("the line is not %s text: name the file's encoding, as in --encoding GBK",
			l.encoding)
	}
	return line, true, nil
}

// putBack undoes the reading of the last lines.
func (l *lines) putBack(last []string) {
	l.unread = slices.Concat(last, l.unread)
	l.number -= len(last)
}

// startsWithJSONList reports whether the file is a JSON list of messages, which is refused whole. If it were read
// by lines, only its last message would be sent, since only that has no comma after it.
func (l *lines) startsWithJSONList() bool {
	var seen []string
	defer func() { l.putBack(seen) }()
	for {
		line, ok, _ := l.next()
		if !ok {
			return false
		}
		seen = append(seen, line)
		line = strings.TrimSpace(line)
		if line != "" {
			rest, isList := strings.CutPrefix(line, "[")
			return isList && (rest == "" || strings.TrimSpace(rest)[0] == '{')
		}
	}
}
