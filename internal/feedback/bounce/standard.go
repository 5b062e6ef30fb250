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
	for _, m := range anyField().FindAllStringSubmatchIndex(text, 10*maxRecipients) {
		name, value := strings.ToLower(text[m[2]:m[3]]), strings.TrimSpace(text[m[4]:m[5]])
		last := groups[len(groups)-1]
		_, again := last[name]
		parted := strings.HasSuffix(text[:m[0]], "\n\n") && last["action"] != ""
		if parted || again && (strings.HasSuffix(name, "-recipient") || name == "action") {
			last = map[string]string{}
			groups = append(groups, last)
		}
		last[name] = value
	}
	for _, fields := range groups[:min(len(groups), maxRecipients+1)] {
		action := strings.ToLower(fields["action"])
		r := Recipient{
			Address:      typedAddress(fields["final-recipient"]),
			ForwardedFor: typedAddress(xtext.Replace(fields["original-recipient"])),
			Status:       StatusIn(fields["status"]),
			Reason:       untyped(fields["diagnostic-code"]),
			Delayed:      strings.HasPrefix(action, "delay"),
		}
		if fields["final-recipient"] == "" {
			r.Address = r.ForwardedFor
		}
		if r.Address+r.ForwardedFor == "" ||
			!r.Delayed &&
				!strings.HasPrefix(action, "fail") &&
				action != "expired" &&
				(action != "" || r.Status == "") {
			continue // a success, or a read receipt
		}
		var passage string
		if len(list) < maxPassages {
			passage = passageAbout(notice, r.Address)
		}
		r.Reason = cmp.Or(r.Reason, passage, fields["status"])
		list = append(list, r.judged(passage))
	}
	return list
}

// A server that has taken the recipient, and then calls it unknown, is most likely filtering.
// Yahoo and Mail.ru are not.
var (
	afterContent = anyOf(`(?i)(reply\s+to|after)\s+(end\s+of\s+)?data`)
	checksLate   = anyOf(`doesn't have a`, `Local\s+mailbox\s+\S+\s+is\s+unavailable:\s+user\s+not\s+found`)
)

var afterSender = anyOf(`(?i)(reply\s+to|after)\s+(pipelined\s+)?mail\s+from`)

// judged fills in the kind. passage is what a notice says about the recipient.
func (r Recipient) judged(passage string) Recipient {
	r.Reason = r.Reason[:min(len(r.Reason), 4*maxReason)]
	r.Kind = Soft
	if !r.Delayed && !strings.HasPrefix(r.Status, "4") && IsHard(r.Address, r.Status, r.Reason) {
		r.Kind = Hard
	}
	r.Status = statusOf(r.Status, r.Reason)
	if afterSender().MatchString(passage) ||
		afterContent().MatchString(passage) &&
			!strings.HasPrefix(r.Status, "5.1.") &&
			!checksLate().MatchString(r.Reason) {
		r.Kind = Soft
	}
	return r
}

var valueType = anyOf(`^[\w-]+ *; *`)

// untyped drops the type in "smtp; 550 …" and "rfc822; ada@example.com".
func untyped(value string) string { return valueType().ReplaceAllString(value, "") }

// These are the escapes of RFC 3461, which some servers leave in, and of RFC 6533.
var xtext, codePoint = strings.NewReplacer("+2B", "+", "+3D", "="), anyOf(`\\x\{[[:xdigit:]]{2,6}\}`)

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

// isJunkReport is true of Outlook.com's, which has the mail and no fields.
func isJunkReport(h *header.Header) bool {
	return strings.HasPrefix(strings.ToLower(h.Get("Subject")), "complaint about message from") && !isReply(h)
}

var firstWord = anyOf(`[\w-]+`)

var redacted = anyOf(`(?i)redacted|^(x{3,}|[0-9a-f]{20,})@|\*{3}|undisclosed`)

// isComplaint is false of the types which say that a mail is not spam, or failed a check.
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
	if to := mail.Mailboxes("To", "Cc"); len(named) == 0 && len(to) == 1 {
		named = to
	}
	named = slices.DeleteFunc(named, func(m header.Mailbox) bool { return !m.Whole })
	if len(named) == 0 {
		named = []header.Mailbox{{}}
	}
	for _, m := range named {
		hidden := !m.Whole || redacted().MatchString(m.Addr)
		list = append(list, Recipient{Address: m.Addr, Kind: Complaint, Reason: kind, Hidden: hidden})
	}
	return list
}
