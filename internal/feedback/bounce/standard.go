package bounce

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/mailpool/mailpool/internal/mime/header"
)

var (
	statusField = anyOf(`(?im)^(final|original)-recipient *:`)
	// A field goes on over indented lines, and over a reply's further lines, which some servers do not indent.
	anyField = anyOf(`(?m)^([A-Za-z-]+) *:(.*(?:\n(?:[ \t]+\S|[45]\d\d[ -]).*)*)`)
)

// readStatus reads the fields of RFC 3464. It does not rely on the empty line between two recipients.
func readStatus(text, notice string) (list []Recipient) {
	groups := []map[string]string{{}}
	for _, match := range anyField().FindAllStringSubmatchIndex(text, 10*maxRecipients) {
		name := strings.ToLower(text[match[2]:match[3]])
		value := strings.TrimSpace(text[match[4]:match[5]])
		last := groups[len(groups)-1]
		_, again := last[name]
		afterEmptyLine := strings.HasSuffix(text[:match[0]], "\n\n") && last["action"] != ""
		if afterEmptyLine || again && (strings.HasSuffix(name, "-recipient") || name == "action") {
			last = map[string]string{}
			groups = append(groups, last)
		}
		last[name] = value
	}
	for _, fields := range groups[:min(len(groups), maxRecipients+1)] {
		action := strings.ToLower(fields["action"])
		recipient := Recipient{
			Address:      typedAddress(fields["final-recipient"]),
			ForwardedFor: typedAddress(xtext.Replace(fields["original-recipient"])),
			Status:       StatusIn(fields["status"]),
			Reason:       untyped(fields["diagnostic-code"]),
			Delayed:      strings.HasPrefix(action, "delay"),
		}
		if fields["final-recipient"] == "" {
			recipient.Address = recipient.ForwardedFor
		}
		hasFailed := strings.HasPrefix(action, "fail") || action == "expired" || action == "" && recipient.Status != ""
		if recipient.Address+recipient.ForwardedFor == "" || !recipient.Delayed && !hasFailed {
			continue // a success, or a read receipt
		}
		var passage string
		if len(list) < maxPassages {
			passage = passageAbout(notice, recipient.Address)
		}
		recipient.Reason = cmp.Or(recipient.Reason, passage, fields["status"])
		list = append(list, recipient.classified(passage))
	}
	return list
}

// A server that accepts a recipient, and calls it unknown only after the content, is most likely filtering.
// checksLate matches the exceptions, Yahoo and Mail.ru, which do check their recipients that late.
var (
	afterContent = anyOf(`(?i)(reply\s+to|after)\s+(end\s+of\s+)?data`)
	checksLate   = anyOf(`doesn't have a`, `Local\s+mailbox\s+\S+\s+is\s+unavailable:\s+user\s+not\s+found`)
)

var afterSender = anyOf(`(?i)(reply\s+to|after)\s+(pipelined\s+)?mail\s+from`)

// classified returns r with its Kind filled in. passage is what a notice says about the recipient.
func (r Recipient) classified(passage string) Recipient {
	r.Reason = r.Reason[:min(len(r.Reason), 4*maxReason)]
	r.Kind = Soft
	if !r.Delayed && !strings.HasPrefix(r.Status, "4") && IsHard(r.Address, r.Status, r.Reason) {
		r.Kind = Hard
	}
	r.Status = statusOf(r.Status, r.Reason)
	looksFiltered := afterContent().MatchString(passage) &&
		!strings.HasPrefix(r.Status, "5.1.") && !checksLate().MatchString(r.Reason)
	if looksFiltered || afterSender().MatchString(passage) {
		r.Kind = Soft
	}
	return r
}

var valueType = anyOf(`^[\w-]+ *; *`)

// untyped drops the type in "smtp; 550 …" and "rfc822; ada@example.com".
func untyped(value string) string { return valueType().ReplaceAllString(value, "") }

var (
	// xtext undoes the escapes of RFC 3461, which some servers leave in.
	xtext = strings.NewReplacer("+2B", "+", "+3D", "=")
	// codePoint matches an escape of RFC 6533.
	codePoint = anyOf(`\\x\{[[:xdigit:]]{2,6}\}`)
)

// typedAddress reads the address in a field such as "rfc822; ada@example.com". It returns "" for a pipe or a file.
func typedAddress(value string) string {
	value = codePoint().ReplaceAllStringFunc(untyped(value), func(escape string) string {
		r, _ := strconv.ParseInt(escape[len(`\x{`):len(escape)-1], 16, 32) // the pattern makes it a number
		return string(rune(r))
	})
	if strings.HasPrefix(value, "|") || strings.HasPrefix(value, "/") {
		return ""
	}
	return cmp.Or(envelopeForm(value), anAddress().FindString(value))
}

// isJunkReport recognises Outlook.com's complaint, which has the mail but none of the fields of RFC 5965.
func isJunkReport(h *header.Header) bool {
	return strings.HasPrefix(strings.ToLower(h.Get("Subject")), "complaint about message from") && !isReply(h)
}

var firstWord = anyOf(`[\w-]+`)

var redacted = anyOf(`(?i)redacted|^(x{3,}|[0-9a-f]{20,})@|\*{3}|undisclosed`)

// isComplaint reports whether a feedback type is a complaint. Some types say only that a mail is not spam, or
// failed a check.
func isComplaint(feedbackType string) bool {
	return slices.Contains([]string{"abuse", "fraud", "other", "opt-out"}, feedbackType)
}

// readComplaint reads the fields of RFC 5965.
func readComplaint(text, returned string) (list []Recipient) {
	fields, _ := header.Cut(strings.Join(anyField().FindAllString(text, 10*maxRecipients), "\n"))
	kind := strings.ToLower(firstWord().FindString(fields.Get("Feedback-Type")))
	if strings.TrimSpace(text) == "" {
		kind = "abuse"
	} else if !isComplaint(kind) {
		return nil
	}
	mail, _ := header.CutMessage(strings.TrimSpace(returned))
	named := append(fields.Mailboxes("Original-Rcpt-To", "Removal-Recipient"),
		mail.Mailboxes("X-HmXmrOriginalRecipient")...)
	to := mail.Mailboxes("To", "Cc")
	if len(named) == 0 && len(to) == 1 {
		named = to
	}
	named = slices.DeleteFunc(named, func(m header.Mailbox) bool { return !m.Valid })
	if len(named) == 0 {
		named = []header.Mailbox{{}}
	}
	for _, m := range named {
		hidden := !m.Valid || redacted().MatchString(m.Addr)
		list = append(list, Recipient{Address: m.Addr, Kind: Complaint, Reason: kind, Hidden: hidden})
	}
	return list
}
