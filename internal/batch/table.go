package batch

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/width"

	"github.com/mailpool/mailpool"
)

// maxTitleLines is how many lines are searched for the header.
const maxTitleLines = 50

// table makes messages of a spreadsheet's rows.
type table struct {
	columns []column
	files   attachments
}

// column says where a column's cells go. Both names are empty for a column that is ignored.
type column struct {
	field string // a field of the message, from fields
	param string // a param of the template
}

// fields are the names of the columns that set a field of the message and not a param, as fold spells them.
var fields = []string{"to", "cc", "bcc", "attach", "key", "locale", "timezone"}

// fold makes "Order No", " order_no" and "orderNo" alike.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) || r == '_' || r == '-' {
			return -1
		}
		return unicode.ToLower(r)
	}, width.Fold.String(name))
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

func hasText(cells []string) bool {
	return slices.ContainsFunc(cells, func(cell string) bool { return cell != "" })
}

func (s *Source) isHeader(cells []string) bool {
	if s.isAddressList && slices.ContainsFunc(cells, isBareAddress) { // that row is data, and must not be dropped
		return false
	}
	return slices.ContainsFunc(cells, s.isToColumn)
}

func (s *Source) isToColumn(name string) bool {
	if s.isAddressList && s.ToColumn == "" {
		return slices.Contains(addressColumns, fold(name))
	}
	return fold(name) == fold(cmp.Or(s.ToColumn, "to"))
}

// wider returns the cells that have text if there are more of them than in widest, and otherwise widest.
func wider(widest, cells []string) []string {
	cells = slices.DeleteFunc(slices.Clone(cells), isBlank)
	if len(cells) > len(widest) {
		return cells
	}
	return widest
}

func (s *Source) errNoHeader(widest []string) error {
	if widest == nil {
		return errors.New("the file is empty")
	}
	if s.isAddressList && slices.ContainsFunc(widest, isBareAddress) {
		return fmt.Errorf(`no header stands above the row %.30q: add one that calls its column of addresses "address"`,
			widest)
	}
	usual := "to"
	if s.isAddressList {
		usual = addressColumns[0]
	}
	return fmt.Errorf("no column is named %q among %.30q: name the column of addresses with --to-column",
		cmp.Or(s.ToColumn, usual), widest)
}

func (s *Source) newTable(names []string) (*table, error) {
	columns := make([]column, len(names))
	for i, name := range names {
		col := column{param: name}
		folded := fold(name)
		at := slices.IndexFunc(s.Variables, func(v string) bool { return fold(v) == folded })
		if at >= 0 && !slices.Contains(s.Variables, name) {
			col.param = s.Variables[at]
		}
		switch {
		case s.isToColumn(name):
			col.field = "to"
		case slices.Contains(fields, folded) && folded != "to" && !s.isAddressList:
			col.field = folded
		}
		if col.field != "" && !slices.Contains(s.Variables, col.param) {
			col.param = ""
		}
		twin := slices.IndexFunc(columns[:i], col.clashes)
		if twin >= 0 && col.field == "" && !slices.Contains(s.Variables, col.param) {
			col.param = "" // the template uses neither of the two columns
		} else if twin >= 0 {
			return nil, fmt.Errorf("columns %d and %d are both named %q", twin+1, i+1, name)
		}
		columns[i] = col
	}
	return &table{columns, attachments{dir: filepath.Dir(s.Path)}}, nil
}

func (c column) clashes(other column) bool {
	return c.field != "" && c.field == other.field || c.param != "" && c.param == other.param
}

func (t *table) message(cells []string) (msg mailpool.Message, err error) {
	params := make(map[string]string, len(cells))
	for i, cell := range cells[:min(len(cells), len(t.columns))] {
		name := t.columns[i].param
		if name != "" {
			params[name] = cell
		}
		switch t.columns[i].field {
		case "to":
			msg.To = []string{cell}
		case "cc":
			msg.Cc = []string{cell}
		case "bcc":
			msg.Bcc = []string{cell}
		case "key":
			msg.Key = cell
		case "locale":
			msg.Locale = cell
		case "timezone":
			msg.TimeZone = strings.TrimSpace(cell)
		case "attach":
			msg.Attachments, err = t.files.read(cell)
			if err != nil {
				return msg, err
			}
		}
	}
	text, err := json.Marshal(params)
	msg.Params = json.RawMessage(text)
	return msg, err
}
