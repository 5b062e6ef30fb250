package batch

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/transform"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/engine/setup"
	"github.com/mailpool/mailpool/internal/mime/charset"
	"github.com/mailpool/mailpool/internal/mime/header"
)

// Source is a batch file, and how to read it.
type Source struct {
	Path     string
	Encoding string
	// ToColumn names a table's column of addresses. Default: "to".
	ToColumn string
	// Sheet names one of a workbook's. Default: the only one with that column.
	Sheet string
	// Common is what every row starts from. Its Params are JSON, or nil.
	Common mailpool.Message
	// Variables are those of Common's model, which columns are matched to.
	Variables []string
	// Locale decides those of a workbook's formats that Excel leaves to the reader's region. Default: en-US.
	Locale string

	ofAddresses bool // see Addresses
}

// row is a message, or why its line holds none.
type row struct {
	line    int
	message mailpool.Message
	err     error
}

// IsTable reports whether the file is a spreadsheet's, whose rows all have one model.
func (s *Source) IsTable() bool { return s.IsWorkbook() || s.hasExtension(".csv", ".tsv", ".txt") }

// IsWorkbook reports whether it is in Excel's own format.
func (s *Source) IsWorkbook() bool { return s.hasExtension(".xlsx", ".xlsm") }

func (s *Source) isPipe() bool {
	info, err := os.Stat(s.Path)
	return err != nil || !info.Mode().IsRegular()
}

func (s *Source) hasExtension(extensions ...string) bool {
	return slices.Contains(extensions, strings.ToLower(filepath.Ext(s.Path)))
}

// each calls f for every row, until f returns false. Its error is about the
// file as a whole.
func (s *Source) each(f func(row) bool) error {
	switch {
	case s.hasExtension(".xls", ".xlsb", ".ods", ".et", ".numbers"):
		return fmt.Errorf("%s is a workbook of another kind: save it as .xlsx or CSV", s.Path)
	case !s.IsTable() && !s.hasExtension(".jsonl", ".ndjson", ".json"):
		return fmt.Errorf("%s: a batch file's name must end in .jsonl, .csv or .xlsx", s.Path)
	case s.IsTable() && s.Common.Model == "":
		return errors.New("a spreadsheet needs a model: mailpool send MODEL --batch FILE")
	case s.IsWorkbook():
		return s.eachInWorkbook(func(r row) bool {
			s.complete(&r.message)
			return f(r)
		})
	}
	lines, err := s.openLines()
	if err != nil {
		return err
	}
	defer lines.close()
	next := func() (row, bool) { return s.nextJSON(lines) }
	if s.IsTable() {
		t, err := s.openCSV(lines)
		if err != nil {
			return err
		}
		next = t.next
	} else if lines.startJSONList() {
		return fmt.Errorf("%s: %w", s.Path, errNotJSONLines)
	}
	for r, ok := next(); ok; r, ok = next() {
		s.complete(&r.message)
		if !f(r) {
			break
		}
	}
	return lines.scanner.Err()
}

const (
	// maxLine has room for the largest message, in base64.
	maxLine = 40 << 20
	// headBytes is how much of a file is looked at before any row is sent.
	headBytes = 64 << 10
	// lostLine stands for a line that was too long to keep. No other holds a line end.
	lostLine = "\n"
)

var (
	errLongLine     = errors.New("the line is over 40 MB")
	errNotJSONLines = errors.New("a batch is JSON Lines: one whole message on each line, and no list around them")
)

// lines are a file's lines as UTF-8, however they end.
type lines struct {
	file     *os.File
	scanner  *bufio.Scanner
	encoding string
	number   int      // of the last one returned
	unread   []string // returned again before any more are scanned
	overlong bool     // the line being scanned has lost its start
	searched int      // how much of it is known to hold no line end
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
	head, _ := raw.Peek(headBytes) // the scanner meets any error again
	if charset.MislabelsUTF8(s.Encoding, head[:bytes.LastIndexByte(head, '\n')+1]) {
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

func (l *lines) split(data []byte, atEOF bool) (advance int, line []byte, _ error) {
	from, end := l.searched, len(data)
	l.searched = 0
	if lf := bytes.IndexByte(data[from:], '\n'); lf >= 0 {
		end = from + lf
	}
	if cr := bytes.IndexByte(data[from:end], '\r'); cr >= 0 && from+cr < end-1 {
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

// next returns the next line, and an error if it is not whole text.
func (l *lines) next() (line string, ok bool, _ error) {
	l.overlong = false
	switch {
	case len(l.unread) > 0:
		line, l.unread = l.unread[0], l.unread[1:]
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

// startJSONList tells a list of messages, which is refused whole: read by
// lines, its last one alone would be sent, for having no comma after it.
func (l *lines) startJSONList() bool {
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

func (s *Source) nextJSON(lines *lines) (row, bool) {
	for {
		line, ok, err := lines.next()
		r := row{line: lines.number, err: err}
		line = strings.TrimSpace(line)
		switch {
		case !ok, err != nil:
		case line == "":
			continue
		case line[0] == '[' || line == "{":
			r.err = errNotJSONLines
		default:
			r.err = r.message.UnmarshalJSON([]byte(line))
		}
		return r, ok
	}
}

// complete fills in what a row leaves to Common.
func (s *Source) complete(m *mailpool.Message) {
	c := &s.Common
	m.Model, m.Subject, m.Locale = cmp.Or(m.Model, c.Model), cmp.Or(m.Subject, c.Subject), cmp.Or(m.Locale, c.Locale)
	m.TimeZone, m.From = cmp.Or(m.TimeZone, c.TimeZone), cmp.Or(m.From, c.From)
	m.Replace = m.Replace || c.Replace
	m.Content, m.Fixed, m.ReplyTo = cmp.Or(m.Content, c.Content), m.Fixed || c.Fixed, cmp.Or(m.ReplyTo, c.ReplyTo)
	m.Cc, m.Bcc, m.Attachments = append(m.Cc, c.Cc...), append(m.Bcc, c.Bcc...), append(m.Attachments, c.Attachments...)
	if len(m.Raw) > 0 { // the journal must know every recipient, and to drop To must not bring the header's back
		if h, _ := header.CutMessage(string(m.Raw)); len(m.To) == 0 {
			for _, named := range h.Recipients() {
				m.To = append(m.To, cmp.Or(named.Addr, named.Name))
			}
		}
		m.To, m.Cc, m.Bcc = slices.Concat(m.To, m.Cc, m.Bcc), nil, nil
	}
	m.Tags = append(m.Tags, c.Tags...)
	if m.SendAt.IsZero() {
		m.SendAt = c.SendAt
	}
	if m.Content == c.Content {
		m.ContentType = cmp.Or(m.ContentType, c.ContentType)
	}
	if len(c.Headers) > 0 {
		merged := setup.MergeHeaders(setup.MergeHeaders(nil, c.Headers), m.Headers)
		m.Headers = make(map[string]string, len(merged))
		for _, h := range merged {
			m.Headers[h.Name] = h.Value
		}
	}
	if common, ok := c.Params.(json.RawMessage); ok {
		own, _ := m.Params.(json.RawMessage)
		m.Params = Overlay(common, own)
	}
}

// Overlay joins two JSON objects, of which either may be nil. Keys keep their
// order, and one in both stands twice: readers take the later.
func Overlay(base, top json.RawMessage) json.RawMessage {
	var members [][]byte
	for _, object := range []json.RawMessage{base, top} {
		object = bytes.TrimSpace(object)
		if len(object) > 2 {
			if inside := bytes.TrimSpace(object[1 : len(object)-1]); len(inside) > 0 {
				members = append(members, inside)
			}
		}
	}
	return slices.Concat([]byte("{"), bytes.Join(members, []byte(",")), []byte("}"))
}

// countLines is for the progress bar, where near enough will do.
func (s *Source) countLines() (n int) {
	if s.IsWorkbook() {
		return s.countRows()
	}
	file, err := os.Open(s.Path)
	if err != nil {
		return 0
	}
	defer file.Close()
	for buffer := make([]byte, headBytes); err == nil; {
		var read int
		read, err = file.Read(buffer)
		n += bytes.Count(buffer[:read], []byte("\n"))
	}
	return n
}
