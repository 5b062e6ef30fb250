package batch

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/mailpool/mailpool/internal/mime/address"
)

// mangled has the signs that a spreadsheet has damaged a cell, and the likely cause of each.
var mangled = []struct {
	mark  *regexp.Regexp
	cause string
}{
	{
		regexp.MustCompile(`^-?\d([.,]\d+)?E\+\d\d$`),
		"a spreadsheet has shortened a long number; format the column as text",
	},
	{
		regexp.MustCompile(`^[1-9]\d{14}0{1,6}$`),
		"a spreadsheet keeps 15 digits, and may have turned the rest to zeros; format the column as text",
	},
	{
		regexp.MustCompile(`^[345]\d{4}\.\d{6,}$`),
		"a spreadsheet shows that for a date and time that has lost its format",
	},
	{
		regexp.MustCompile(`^#(#{2,}|N/A|REF!|VALUE!|DIV/0!|NAME\?|NUM!|NULL!|SPILL!)$`),
		"a spreadsheet shows that for a cell that it cannot work out or fit",
	},
	{regexp.MustCompile(`^\?{2,}$`), "its characters may have been lost in saving; save the file as UTF-8"},
}

// warningsFor returns what looks wrong in a row that would be sent. Only the reader calls it.
func (b *Batch) warningsFor(r *row) (found []string) {
	params, _ := r.message.Params.(json.RawMessage)
	check := func(name, cell string) {
		for _, m := range mangled {
			if len(cell) < 100 && m.mark.MatchString(cell) {
				found = append(found, fmt.Sprintf("%s is %s: %s", name, cell, m.cause))
			}
		}
	}
	check("key", r.message.Key)
	for name, value := range gjson.ParseBytes(params).ForEach {
		check(name.Str, value.Str)
	}
	for i, list := range slices.Concat(r.message.To, r.message.Cc, r.message.Bcc) {
		addresses, _ := address.ParseList(list)
		for _, to := range addresses {
			domain := to.Addr[strings.LastIndexByte(to.Addr, '@')+1:]
			typo := domainTypo(strings.ToLower(domain))
			if typo != "" {
				found = append(found, to.Addr+" may be mistyped: "+typo)
			}
			if i >= len(r.message.To) {
				continue // many rows may copy one person
			}
			id := addressDigest(r.message.Model + " " + to.Addr)
			if b.firstLines[id] == 0 {
				b.firstLines[id] = r.line
			} else if b.firstLines[id] != r.line {
				found = append(found, fmt.Sprintf("%s is also on line %d", to.Addr, b.firstLines[id]))
			}
		}
	}
	return found
}

var (
	usualDomains = strings.Fields("gmail.com hotmail.com outlook.com yahoo.com icloud.com foxmail.com aliyun.com " +
		"docomo.ne.jp yahoo.co.jp")
	// lookalikes are real domains, though one typo away from a usual one.
	lookalikes      = strings.Fields("mail.com email.com ymail.com cloud.com")
	mistypedEndings = strings.Fields("con cmo ocm comm coom c0m vom xom cim ner nte ogr")
)

func domainTypo(domain string) string {
	dot := strings.LastIndexByte(domain, '.')
	switch {
	case domain == "localhost" || domain[0] == '[' || slices.Contains(lookalikes, domain):
		return ""
	case dot < 0:
		return "its domain has no dot"
	case slices.Contains(mistypedEndings, domain[dot+1:]):
		return "no domain ends in " + domain[dot:]
	}
	for _, usual := range usualDomains {
		if oneTypoApart(domain, usual) {
			return "its domain is nearly " + usual
		}
	}
	return ""
}

// oneTypoApart reports whether two strings differ by one letter that is added, lost, changed, or swapped with the next.
func oneTypoApart(a, b string) bool {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for a != "" && b != "" && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	swapped := len(a) == 2 && len(b) == 2 && a[0] == b[1] && a[1] == b[0]
	return swapped || max(len(a), len(b)) == 1
}
