package header

import (
	"regexp"
	"slices"
	"strings"

	"github.com/mailpool/mailpool/internal/lazyregexp"
	"github.com/mailpool/mailpool/internal/mime/address"
)

// A Mailbox is one item of an address field. Unless it is Valid, its Addr is a
// name without a domain, such as root, or is malformed or empty.
type Mailbox struct {
	address.Address
	Valid bool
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

// Mailboxes returns the mailboxes in all the fields that have one of the names. A group gives its members.
func (h *Header) Mailboxes(names ...string) []Mailbox {
	var list []Mailbox
	for _, value := range h.Values(names...) {
		list = append(list, ParseMailboxes(value)...)
	}
	return list
}

// Recipients returns the recipients that a message names. If it is being sent on, only its Resent- fields count.
func (h *Header) Recipients() []Mailbox {
	resent := []string{"Resent-To", "Resent-Cc", "Resent-Bcc"}
	if h.Values(resent...) != nil {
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

// listToken matches a separator, or a token within which a separator does not count.
var listToken = regexp.MustCompile(`"(?:\\.|[^"\\])*"|\((?:\\.|\([^()]*\)|[^()\\])*\)|<[^<>]*>|\[[^\[\]]*\]|` +
	`=\?[^?\s]+\?[bBqQ]\?[^?\s]*\?=|[,;:]`)

// surname and restOfName find a comma within a name, as in Doe, John <j@example.com>. A user such as root has no
// capital letter, and so is not taken for a surname.
var (
	surname    = lazyregexp.New(`^\s*[\p{Lu}\p{Lo}][^@<"]{0,100}$`)
	restOfName = lazyregexp.New(`^,\s*[^\s@<",;:][^@<",;:]{0,100}<`)
)

// ParseMailboxes reads the value of an address field, however badly it is written.
func ParseMailboxes(value string) (list []Mailbox) {
	trimmed := strings.TrimSpace(value)
	if strings.EqualFold(trimmed, "undisclosed-recipients") {
		return nil
	}
	if trimmed != "" && !strings.ContainsAny(trimmed, ",;:") {
		return []Mailbox{parseMailbox(trimmed)}
	}
	start := 0
	for _, at := range append(listToken.FindAllStringIndex(value, -1), []int{len(value), len(value)}) {
		isSeparator := at[1]-at[0] <= 1 // or the end of the value
		if !isSeparator {
			continue
		}
		isWithinName := surname().MatchString(value[start:at[0]]) && restOfName().MatchString(value[at[0]:])
		if isWithinName {
			continue
		}
		item := strings.TrimSpace(value[start:at[0]])
		if item != "" && value[at[0]:at[1]] != ":" {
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
	parsed, err := address.Parse(item)
	if err == nil {
		// RFC 2047 forbids encoded words between quotes or next to other text, so Parse leaves those as they are.
		// But many programs write them so, and readers decode them.
		word := encodedWord.FindString(parsed.Name)
		if word != "" && strings.Contains(item, word) {
			parsed.Name = address.DecodeWords(parsed.Name)
		}
		return Mailbox{Address: parsed, Valid: true}
	}
	name, addr := splitMalformed(item)
	if strings.HasPrefix(addr, "=?") {
		name, addr = addr, ""
	}
	decoded := address.DecodeWords(strings.Trim(name, ` "`))
	mailbox := Mailbox{Address: address.Address{Name: decoded, Addr: strings.TrimSpace(addr)}}
	parsed, err = address.Parse(addr)
	if err == nil {
		mailbox.Addr = parsed.Addr
		mailbox.Valid = true
	}
	return mailbox
}

// splitMalformed guesses the name and the address in an item that is not a valid mailbox.
func splitMalformed(item string) (name, addr string) {
	match := inBrackets.FindStringSubmatch(item)
	if match != nil {
		return match[1], match[2]
	}
	match = commented.FindStringSubmatch(item)
	if match != nil {
		return match[2], match[1]
	}
	if strings.Contains(item, "@") && !strings.HasPrefix(item, `"`) {
		return "", item
	}
	return item, ""
}
