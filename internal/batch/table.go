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

// maxTitleLines is how far down a header is looked for.
const maxTitleLines = 50

// table makes messages of a spreadsheet's rows.
type table struct {
	columns []column
	files   attachments
}

// column says where its cells go. Both are empty for one without a name.
type column struct {
	field string // of the message
	param string
}

// fields are the columns that are no params, as fold spells them.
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
	if s.ofAddresses && slices.ContainsFunc(cells, isBareAddress) { // that row is data, and must not be dropped
		return false
	}
	return slices.ContainsFunc(cells, s.isToColumn)
}

func (s *Source) isToColumn(name string) bool {
	if s.ofAddresses && s.ToColumn == "" {
		return slices.Contains(addressColumns, fold(name))
	}
	return fold(name) == fold(cmp.Or(s.ToColumn, "to"))
}

// wider returns the cells that have text, if they are more than widest.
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
	if s.ofAddresses && slices.ContainsFunc(widest, isBareAddress) {
		return fmt.Errorf(`no header stands above the row %.30q: add one that calls its column of addresses "address"`,
			widest)
	}
	usual := "to"
	if s.ofAddresses {
		usual = addressColumns[0]
	}
	return fmt.Errorf("no column is named %q among %.30q: name the column of addresses with --to-column",
		cmp.Or(s.ToColumn, usual), widest)
}

func (s *Source) newTable(names []string) (*table, error) {
	columns := make([]column, len(names))
	for i, name := range names {
		c, folded := column{param: name}, fold(name)
		at := slices.IndexFunc(s.Variables, func(v string) bool { return fold(v) == folded })
		if at >= 0 && !slices.Contains(s.Variables, name) {
			c.param = s.Variables[at]
		}
		switch {
		case s.isToColumn(name):
			c.field = "to"
		case slices.Contains(fields, folded) && folded != "to" && !s.ofAddresses:
			c.field = folded
		}
		if c.field != "" && !slices.Contains(s.Variables, c.param) {
			c.param = ""
		}
		twin := slices.IndexFunc(columns[:i], c.clashes)
		if twin >= 0 && c.field == "" && !slices.Contains(s.Variables, c.param) {
			c.param = "" // nothing reads either
		} else if twin >= 0 {
			return nil, fmt.Errorf("columns %d and %d are both named %q", twin+1, i+1, name)
		}
		columns[i] = c
	}
	return &table{columns, attachments{dir: filepath.Dir(s.Path)}}, nil
}

func (c column) clashes(other column) bool {
	return c.field != "" && c.field == other.field || c.param != "" && c.param == other.param
}

func (t *table) message(cells []string) (m mailpool.Message, err error) {
	params := make(map[string]string, len(cells))
	for i, cell := range cells[:min(len(cells), len(t.columns))] {
		if name := t.columns[i].param; name != "" {
			params[name] = cell
		}
		switch t.columns[i].field {
		case "to":
			m.To = []string{cell}
		case "cc":
			m.Cc = []string{cell}
		case "bcc":
			m.Bcc = []string{cell}
		case "key":
			m.Key = cell
		case "locale":
			m.Locale = cell
		case "timezone":
			m.TimeZone = strings.TrimSpace(cell)
		case "attach":
			m.Attachments, err = t.files.read(cell)
			if err != nil {
				return m, err
			}
		}
	}
	text, err := json.Marshal(params)
	m.Params = json.RawMessage(text)
	return m, err
}
