// Package address reads e-mail addresses as people type them, and writes them
// as headers and envelopes need them.
package address

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/mail"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/idna"

	"github.com/mailpool/mailpool/internal/mime/charset"
)

const (
	// maxAddr is the longest path of RFC 5321 §4.5.3.1.3, less its brackets.
	maxAddr = 254
	// maxMailbox lets a name and its address share one line with any field name.
	maxMailbox = 980
	maxLabel   = 63
)

// Address is a mailbox.
type Address struct {
	// Name is the display name, decoded. It may be empty.
	Name string
	// Addr is ready for the envelope: the domain is in punycode, and the local
	// part, which may be UTF-8, is quoted if it has to be.
	Addr string
}

// Parse reads exactly one address, with or without a name.
func Parse(s string) (Address, error) {
	if isBare(s) {
		return Address{Addr: s}, nil
	}
	list, err := ParseList(s)
	if err != nil {
		return Address{}, err
	}
	if len(list) != 1 {
		return Address{}, fmt.Errorf("want one address, but %.100q holds %d", s, len(list))
	}
	return list[0], nil
}

// ParseList reads addresses separated by commas or semicolons, in ASCII or
// full width. Empty items are skipped, so a blank string gives none.
func ParseList(text string) ([]Address, error) {
	if isBare(text) {
		return []Address{{Addr: text}}, nil
	}
	if strings.ContainsAny(text, "\r\n") {
		return nil, fmt.Errorf("bad address %.100q: it holds a line break", text)
	}
	var list []Address
	for text != "" {
		var item string
		item, text = cutItem(text)
		item = strings.TrimSpace(item)
		if item == "" {
			continue
		}
		parsed, err := parseMailbox(item)
		if err != nil {
			return nil, fmt.Errorf("bad address %.100q: %w", item, err)
		}
		list = append(list, parsed)
	}
	return list, nil
}

// dotted matches what is more likely an address without its @ than a surname.
var dotted = regexp.MustCompile(`\w\.\w\w`)

// cutItem cuts off the first mailbox. Outlook leaves the comma in Doe, Jane <jane@example.com> unquoted.
func cutItem(s string) (item, rest string) {
	item, rest = cutAtSeparator(s)
	// mayBeSurname is true of an item that is neither an address nor the start of one.
	mayBeSurname := func(part string) bool {
		return !strings.ContainsAny(part, `@"<`) && strings.TrimSpace(part) != "" && !dotted.MatchString(part)
	}
	part, after := item, rest
	for mayBeSurname(part) {
		before := s[:len(s)-len(after)]
		endsInComma := strings.HasSuffix(before, ",") || strings.HasSuffix(before, "，")
		if !endsInComma || len(before) > maxMailbox {
			break
		}
		part, after = cutAtSeparator(after)
		name, _, hasAddress := strings.Cut(part, "<")
		if hasAddress && strings.TrimSpace(name) != "" && !strings.ContainsAny(name, `@"`) {
			return before + part, after
		}
	}
	return item, rest
}

// cutAtSeparator cuts s at the first comma or semicolon that is outside quotes and comments.
func cutAtSeparator(s string) (item, rest string) {
	var quoted, escaped bool
	var comments int
	for i, r := range s {
		switch {
		case escaped:
			escaped = false
		case r == '\\' && (quoted || comments > 0):
			escaped = true
		case r == '"' && comments == 0:
			quoted = !quoted
		case quoted:
		case r == '(':
			comments++
		case r == ')' && comments > 0:
			comments--
		case comments == 0 && strings.ContainsRune(",;，；", r):
			return s[:i], s[i+utf8.RuneLen(r):]
		}
	}
	return s, ""
}

func parseMailbox(text string) (Address, error) {
	if len(text) > 2 && text[0] == '\'' && text[len(text)-1] == '\'' { // Outlook's quotes
		text = text[1 : len(text)-1]
	}
	if isBare(text) {
		return Address{Addr: text}, nil
	}
	if !utf8.ValidString(text) {
		return Address{}, errors.New("it is not UTF-8")
	}
	if !strings.Contains(text, "@") {
		return Address{}, errors.New("it has no @ (if it is part of a name, put the name in double quotes)")
	}
	text = quoteLooseName(text)
	parsed, err := parser.Parse(text)
	if err != nil {
		parsed, err = parser.Parse(quoteLooseDots(text))
	}
	if err != nil {
		return Address{}, fmt.Errorf("want name@example.com or Name <name@example.com> (%s)",
			strings.TrimPrefix(err.Error(), "mail: "))
	}
	if strings.ContainsAny(parsed.Name, "\r\n\x00") || !utf8.ValidString(parsed.Name) {
		return Address{}, errors.New("the name holds a line break or bytes that are not text")
	}
	addr, err := envelopeForm(parsed.Address)
	if err != nil {
		return Address{}, err
	}
	a := Address{Name: parsed.Name, Addr: addr}
	if len(a.appendTo(nil)) > maxMailbox {
		return Address{}, errors.New("the name is too long for a header line")
	}
	return a, nil
}

// quoteLooseName adds the quotes that people leave out of names such as
// "Shop [EU]". A name that holds another address is left to fail, since a
// separator is probably missing.
func quoteLooseName(s string) string {
	name, rest, ok := strings.Cut(s, "<")
	name = strings.TrimSpace(name)
	if !ok || name == "" || strings.Contains(name, `"`) || strings.Contains(name, "=?") {
		return s
	}
	if strings.Contains(name, "@") && !strings.EqualFold(strings.Trim(name, "'")+">", rest) {
		return s
	}
	return string(appendQuoted(nil, name)) + " <" + rest
}

// looseDots matches a local part with two dots in a row, or one at an end. Japanese carriers gave those out.
var looseDots = regexp.MustCompile(`(^|<)([\w.+-]*(?:\.\.[\w.+-]*|\.)|\.[\w.+-]+)(@[^@<]*$)`)

func quoteLooseDots(s string) string { return looseDots.ReplaceAllString(s, `$1"$2"$3`) }

var parser = mail.AddressParser{WordDecoder: &mime.WordDecoder{CharsetReader: charset.Reader}}

// tolerantDecoder reads a charset that it does not know, such as mutt's unknown-8bit, if the bytes are UTF-8.
var tolerantDecoder = mime.WordDecoder{CharsetReader: func(name string, input io.Reader) (io.Reader, error) {
	reader, err := charset.Reader(name, input)
	if err == nil {
		return reader, nil
	}
	text, _ := io.ReadAll(input) // it is in memory
	if !utf8.Valid(text) {
		return nil, err
	}
	return bytes.NewReader(text), nil
}}

var unpaddedWord = regexp.MustCompile(`=\?[\w*-]+\?[Bb]\?[A-Za-z\d+/]+\?=`)

// padWord adds the padding that some programs leave off base64.
func padWord(word string) string {
	word = strings.TrimSuffix(word, "?=")
	digits := len(word) - strings.LastIndexByte(word, '?') - 1
	return word + strings.Repeat("=", (4-digits%4)%4) + "?="
}

// DecodeWords returns header text with its encoded words decoded. If one cannot be decoded, it returns the text
// unchanged.
func DecodeWords(text string) string {
	if !strings.Contains(text, "=?") {
		return text
	}
	decoded, err := tolerantDecoder.DecodeHeader(unpaddedWord.ReplaceAllStringFunc(text, padWord))
	if err != nil {
		return text
	}
	return decoded
}

// IsStrict reports whether a list of addresses is written as RFC 5322 has it.
func IsStrict(list string) bool {
	_, err := parser.ParseList(list)
	return err == nil
}

// envelopeForm turns an address that net/mail has unquoted into SMTP's form.
func envelopeForm(addr string) (string, error) {
	if strings.ContainsFunc(addr, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return "", errors.New("it holds an invisible character")
	}
	at := strings.LastIndexByte(addr, '@')
	domain := addr[at+1:]
	literal := strings.HasPrefix(domain, "[")
	if !literal && !isHostName(domain) {
		ascii, err := idna.Lookup.ToASCII(domain)
		if err != nil || !isHostName(ascii) {
			return "", fmt.Errorf("%.100q is not a domain name", domain)
		}
		domain = ascii
	}
	bracketed := (&mail.Address{Address: addr[:at+1] + domain}).String()
	addr = bracketed[1 : len(bracketed)-1]
	if len(addr) > maxAddr {
		return "", fmt.Errorf("it is longer than %d bytes", maxAddr)
	}
	return addr, nil
}

// isBare recognises the usual case, a lone ASCII address that needs no change.
func isBare(s string) bool {
	local, domain, _ := strings.Cut(s, "@")
	return len(s) <= maxAddr && isDotted(local, &atomBytes, maxAddr) && isHostName(domain)
}

func isHostName(s string) bool { return isDotted(s, &labelBytes, maxLabel) }

// isDotted reports whether s is runs of 1 to maxRun allowed bytes, joined by dots.
func isDotted(s string, allowed *[256]bool, maxRun int) bool {
	run := 0
	for i := range len(s) {
		switch {
		case allowed[s[i]] && run < maxRun:
			run++
		case s[i] == '.' && run > 0:
			run = 0
		default:
			return false
		}
	}
	return run > 0
}

var (
	atomBytes  = alphanumericAnd("!#$%&'*+-/=?^_`{|}~")
	labelBytes = alphanumericAnd("-_")
)

func alphanumericAnd(others string) (set [256]bool) {
	for _, c := range "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789" + others {
		set[c] = true
	}
	return set
}
