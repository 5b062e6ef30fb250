package batch

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/engine/setup"
	"github.com/mailpool/mailpool/internal/mime/header"
)

// Source is a batch file, and how to read it.
type Source struct {
	Path     string
	Encoding string
	// ToColumn names a table's column of addresses. Default: "to".
	ToColumn string
	// Sheet names the workbook's sheet to read. Default: the only one with that column.
	Sheet string
	// Common is what every row starts from. Its Params are JSON, or nil.
	Common mailpool.Message
	// Variables are the variables of Common's model. Columns are matched to them by name.
	Variables []string
	// Locale decides how to show the formats that Excel leaves to the reader's region. Default: en-US.
	Locale string

	isAddressList bool // set by Addresses: the file is a list of addresses, not of mail
}

// row is one row of the file: a message, or the reason why it cannot be read.
type row struct {
	line    int
	message mailpool.Message
	err     error
}

// IsTable reports whether the file is a spreadsheet's, whose rows all have one model.
func (s *Source) IsTable() bool { return s.IsWorkbook() || s.hasExtension(".csv", ".tsv", ".txt") }

// IsWorkbook reports whether the file is in Excel's own format.
func (s *Source) IsWorkbook() bool { return s.hasExtension(".xlsx", ".xlsm") }

func (s *Source) isPipe() bool {
	info, err := os.Stat(s.Path)
	return err != nil || !info.Mode().IsRegular()
}

func (s *Source) hasExtension(extensions ...string) bool {
	return slices.Contains(extensions, strings.ToLower(filepath.Ext(s.Path)))
}

// each calls visit for every row, until visit returns false. The error is about the file as a whole.
func (s *Source) each(visit func(row) bool) error {
	switch {
	case s.hasExtension(".xls", ".xlsb", ".ods", ".et", ".numbers"):
		return fmt.Errorf("%s is a workbook of another kind: save it as .xlsx or CSV", s.Path)
	case !s.IsTable() && !s.hasExtension(".jsonl", ".ndjson", ".json"):
		return fmt.Errorf("%s: a batch file's name must end in .jsonl, .csv or .xlsx", s.Path)
	case s.IsTable() && s.Common.Model == "":
		return errors.New("a spreadsheet needs a model: mailpool send MODEL --batch FILE")
	case s.IsWorkbook():
		return s.eachInWorkbook(func(r row) bool {
			s.applyCommon(&r.message)
			return visit(r)
		})
	}
	lines, err := s.openLines()
	if err != nil {
		return err
	}
	defer lines.close()
	next := func() (row, bool) { return s.nextJSON(lines) }
	if s.IsTable() {
		csv, err := s.openCSV(lines)
		if err != nil {
			return err
		}
		next = csv.next
	} else if lines.startsWithJSONList() {
		return fmt.Errorf("%s: %w", s.Path, errNotJSONLines)
	}
	for r, ok := next(); ok; r, ok = next() {
		s.applyCommon(&r.message)
		if !visit(r) {
			break
		}
	}
	return lines.scanner.Err()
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

// applyCommon fills in from Common what a row leaves out.
func (s *Source) applyCommon(msg *mailpool.Message) {
	common := &s.Common
	msg.Model = cmp.Or(msg.Model, common.Model)
	msg.Subject = cmp.Or(msg.Subject, common.Subject)
	msg.Locale = cmp.Or(msg.Locale, common.Locale)
	msg.TimeZone = cmp.Or(msg.TimeZone, common.TimeZone)
	msg.From = cmp.Or(msg.From, common.From)
	msg.Content = cmp.Or(msg.Content, common.Content)
	msg.ReplyTo = cmp.Or(msg.ReplyTo, common.ReplyTo)
	msg.Replace = msg.Replace || common.Replace
	msg.Fixed = msg.Fixed || common.Fixed
	msg.Cc = append(msg.Cc, common.Cc...)
	msg.Bcc = append(msg.Bcc, common.Bcc...)
	msg.Attachments = append(msg.Attachments, common.Attachments...)
	if len(msg.Raw) > 0 {
		// All the recipients of ready-made mail go in To. The journal must know each of them, and if To were emptied
		// for having the mail already, the header's recipients would get it again.
		h, _ := header.CutMessage(string(msg.Raw))
		if len(msg.To) == 0 {
			for _, named := range h.Recipients() {
				msg.To = append(msg.To, cmp.Or(named.Addr, named.Name))
			}
		}
		msg.To = slices.Concat(msg.To, msg.Cc, msg.Bcc)
		msg.Cc = nil
		msg.Bcc = nil
	}
	msg.Tags = append(msg.Tags, common.Tags...)
	if msg.SendAt.IsZero() {
		msg.SendAt = common.SendAt
	}
	if msg.Content == common.Content {
		msg.ContentType = cmp.Or(msg.ContentType, common.ContentType)
	}
	if len(common.Headers) > 0 {
		merged := setup.MergeHeaders(setup.MergeHeaders(nil, common.Headers), msg.Headers)
		msg.Headers = make(map[string]string, len(merged))
		for _, h := range merged {
			msg.Headers[h.Name] = h.Value
		}
	}
	if commonParams, ok := common.Params.(json.RawMessage); ok {
		own, _ := msg.Params.(json.RawMessage)
		msg.Params = Overlay(commonParams, own)
	}
}

// Overlay joins two JSON objects, either of which may be nil. Keys keep their order. A key that is
// in both appears twice, and whoever reads the result takes the later value.
func Overlay(base, top json.RawMessage) json.RawMessage {
	var members [][]byte
	for _, object := range []json.RawMessage{base, top} {
		object = bytes.TrimSpace(object)
		if len(object) > 2 {
			inside := bytes.TrimSpace(object[1 : len(object)-1])
			if len(inside) > 0 {
				members = append(members, inside)
			}
		}
	}
	return slices.Concat([]byte("{"), bytes.Join(members, []byte(",")), []byte("}"))
}

// countLines estimates the number of rows, for the progress bar.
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
