package batch

import (
	"encoding/json"
	"fmt"
)

// addressColumns are what lists of addresses, and other senders' exports, call that column.
var addressColumns = []string{"address", "email", "emailaddress", "to", "recipient", "邮箱", "邮箱地址"}

// Addresses calls f for each row of a table of addresses, until f returns false.
// cells has the columns reason, list and detail. Its error is about the file as a whole.
func (s *Source) Addresses(f func(line int, address string, cells map[string]string, err error) bool) error {
	if !s.IsTable() {
		return fmt.Errorf("%s: the file's name must end in .csv, .txt or .xlsx", s.Path)
	}
	s.ofAddresses, s.Variables, s.Common.Model = true, []string{"reason", "list", "detail"}, "any"
	return s.each(func(r row) bool {
		var cells map[string]string
		params, _ := r.message.Params.(json.RawMessage)
		_ = json.Unmarshal(params, &cells) // a bad row has none
		return f(r.line, append(r.message.To, "")[0], cells, r.err)
	})
}
