package header

import (
	"regexp"
	"slices"
	"strings"

	"github.com/mailpool/mailpool/internal/lazyregexp"
	"github.com/mailpool/mailpool/internal/mime/address"
)

// A Mailbox is one item of an address field. Unless it is Whole, its Addr is a
// name without a domain, such as root, or is malformed or empty.
type Mailbox struct {
	address.Address
	Whole bool
}

// LocalUser returns the name in root, in root@localhost, or in root at one of the hosts. For any other address it
// returns "".
func (m Mailbox) LocalUser(hosts ...string) string {
	user, domain, hasDomain := strings.Cut(m.Addr, "@")
	isDomain := func(host string) bool { return strings.EqualFold(domain, host) }
	if !hasDomain || isDomain("localhost") || slices.ContainsFunc(hosts, isDomain) {
		return user
	}
	return ""
}

// Mailboxes returns those of all the fields that have one of the names. A group gives its members.
func (h *Header) Mailboxes(names ...string) []Mailbox {
	var list []Mailbox
	for _, value := range h.Values(names...) {
		list = append(list, ParseMailboxes(value)...)
	}
	return list
}

// Recipients returns those that a message names. If it is being sent on, only its Resent- fields count.
func (h *Header) Recipients() []Mailbox {
	if resent := []string{"Resent-To", "Resent-Cc", "Resent-Bcc"}; h.Values(resent...) != nil {
		return h.latestResending().Mailboxes(resent...)
	}
	return h.Mailboxes("To", "Cc", "Bcc")
}

// latestResending cuts off the earlier blocks of Resent fields, which stand below (RFC 5322 §3.6.6).
func (h *Header) latestResending() *Header {
	if len(h.Values("Resent-From")) < 2 && len(h.Values("Resent-Date")) < 2 {
		return h
	}
	for at, f := range h.Fields {
		if f.Is("Resent-From", "Resent-Date", "Resent-To") && h.index(f.Name) < at {
			return &Header{Fields: h.Fields[:at]}
		}
	}
	return h
}

// listToken matches what may hide a separator, or else one.
var listToken = regexp.MustCompile(`"(?:\\.|[^"\\])*"|\((?:\\.|\([^()]*\)|[^()\\])*\)|<[^<>]*>|\[[^\[\]]*\]|` +
	`=\?[^?\s]+\?[bBqQ]\?[^?\s]*\?=|[,;:]`)

// These find a comma within a name, as in Doe, John <j@example.com>. A user such as root has no capital.
var (
	surname    = lazyregexp.New(`^\s*[\p{Lu}\p{Lo}][^@<"]{0,100}$`)
	restOfName = lazyregexp.New(`^,\s*[^\s@<",;:][^@<",;:]{0,100}<`)
)

// ParseMailboxes reads the value of an address field, however badly it is written.
func ParseMailboxes(value string) (list []Mailbox) {
	if item := strings.TrimSpace(value); strings.EqualFold(item, "undisclosed-recipients") {
		return nil
	} else if item != "" && !strings.ContainsAny(item, ",;:") {
		return []Mailbox{parseMailbox(item)}
	}
	start := 0
	for _, at := range append(listToken.FindAllStringIndex(value, -1), []int{len(value), len(value)}) {
		if at[1]-at[0] > 1 || surname().MatchString(value[start:at[0]]) && restOfName().MatchString(value[at[0]:]) {
			continue
		}
		if item := strings.TrimSpace(value[start:at[0]]); item != "" && value[at[0]:at[1]] != ":" {
			list = append(list, parseMailbox(item))
		}
		start = at[1]
	}
	return list
}

var (
	inBrackets  = regexp.MustCompile(`^(.*)<([^<>]*)>[^<>]*$`)
	encodedWord = regexp.MustCompile(`=\?[^?\s]+\?[BbQq]\?[^?]*\?=`)
	commented   = regexp.MustCompile(`^([^\s"()]*)\s*(?:\((.*)\))?$`)
)

func parseMailbox(item string) Mailbox {
	if a, err := address.Parse(item); err == nil {
		// RFC 2047 forbids encoded words between quotes or next to other text, so Parse leaves those as they are.
		// But many programs write them so, and readers decode them.
		if word := encodedWord.FindString(a.Name); word != "" && strings.Contains(item, word) {
			a.Name = address.DecodeWords(a.Name)
		}
		return Mailbox{a, true}
	}
	name, addr := item, ""
	if m := inBrackets.FindStringSubmatch(item); m != nil {
		name, addr = m[1], m[2]
	} else if m := commented.FindStringSubmatch(item); m != nil {
		name, addr = m[2], m[1]
	} else if strings.Contains(item, "@") && !strings.HasPrefix(item, `"`) {
		name, addr = "", item
	}
	if strings.HasPrefix(addr, "=?") {
		name, addr = addr, ""
	}
	decoded := address.DecodeWords(strings.Trim(name, ` "`))
	m := Mailbox{Address: address.Address{Name: decoded, Addr: strings.TrimSpace(addr)}}
	if a, err := address.Parse(addr); err == nil {
		m.Addr, m.Whole = a.Addr, true
	}
	return m
}
