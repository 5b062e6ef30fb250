package bounce

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mailpool/mailpool/internal/mime/address"
	"github.com/mailpool/mailpool/internal/mime/header"
)

// This file reads notices that are written for people. Nearly all name each
// address at the start of a line, say why after it, and end with a copy of the mail.

const (
	maxNotice = 32 << 10
	// maxPassages bounds the searches through one notice.
	maxPassages = 100

	// A last label that starts in ASCII ends with it, since Chinese words may follow without a space.
	addressPattern = `[\w!#$%&*+/=?^~-][\w.!#$%&'*+/=?^~-]{0,63}@(?:[\pL\pN-]+\.)+(?:[\p{Latin}\d-]+|[\pL\pN-]+)`
)

var (
	systemSender = anyOf(`(?i)mailer.?daemon|post.?master|mail.?delivery|mail (sub)?system|` +
		`mail administrator|^\s*<>\s*$`)
	daemonSender  = anyOf(`(?i)mailer.?daemon`)
	bounceSubject = anyOf(`(?i)^\W*(undeliver|returned mail|` +
		`(mail |message )?delivery (status|fail|notif|error|has failed|problem|report)|failure (notice|delivery)|` +
		`mail (system error|failure|could not)|` +
		`non.?delivery|message (not delivered|delivery)|warning: (could not|message)|系统退信|退信|来自.*的退信)`)
	replySubject = anyOf(`(?i)^\W*((re|aw|fwd?|回复|答复|转发) *[:：]|auto(matic)?[ -]?(reply|response)|` +
		`out of (the )?office|自动[回答]复)`)
	delayWords = anyOf(`(?i)\bdelay|(is|as) (only )?a warning|warning (message )?only|`+
		`will (keep|continue|retry|try again|be (re)?tried)|still (being|trying)|attempts (will )?continue`,
		`(is|remains|still) (queued|deferred|in the queue)|not (yet been|yet) (delivered|sent)|`+
			`not (been )?(delivered|sent) yet|do not need to resend`)
	startOfCopy = anyOf(`(?im)^(?:[ >]*(?:received|return-path|dkim-signature):.*|` +
		`\W*(?:(?:this|below this line|here|included) is a copy of|` +
		`original (?:message|mail)\b(?: follows| headers| info)?\W*$|` +
		`message headers? follows?|unsent message follows|the header of the original).*)`)

	anAddress    = anyOf(addressPattern)
	startsLine   = anyOf(`(?m)^[ \t*>-]*(?:[45]\d\d[ -](?:[45]\.\d\.\d+ )?)?[<"]?(` + addressPattern + `)`)
	forwardedFor = anyOf(`(?i)(?:generated|expanded) from:? <?(` + addressPattern + `)`)
)

func isReply(h *header.Header) bool {
	return replySubject().MatchString(address.DecodeWords(h.Get("Subject")))
}

// isFromMailSystem reports whether a header looks like that of a mail server's notice. An automatic reply does not,
// whatever it says about the address.
func isFromMailSystem(h *header.Header) bool {
	if isReply(h) || h.Values("X-Autoreply", "X-Autorespond") != nil {
		return false
	}
	return h.Get("X-Failed-Recipients") != "" ||
		systemSender().MatchString(h.Get("From")) ||
		bounceSubject().MatchString(address.DecodeWords(h.Get("Subject")))
}

// cutCopy splits a notice from the copy of our own mail that follows it, so that our words are not taken for the
// server's.
func cutCopy(text string) (notice, copied string) {
	end := min(len(text), maxNotice)
	at := startOfCopy().FindStringIndex(text[:end])
	if at != nil {
		end = at[0]
	}
	return text[:end], text[end:]
}

// readNotice reads a notice in prose, and returns the recipients that it says have failed.
func readNotice(h *header.Header, notice, returned string) (list []Recipient) {
	// A person's auto-responder can have a postmaster's name, or echo a mail whose subject is about a delivery.
	// So a notice must show at least two signs of being a bounce.
	_, ourSubject, _ := strings.Cut(returned, "\nSubject:")
	ourSubject, _, _ = strings.Cut(ourSubject, "\n")
	ownSubject := bounceSubject().MatchString(address.DecodeWords(h.Get("Subject"))) &&
		!bounceSubject().MatchString(address.DecodeWords(ourSubject))
	signs := slices.DeleteFunc([]bool{
		daemonSender().MatchString(h.Get("From")),
		systemSender().MatchString(h.Get("From")),
		ownSubject,
		h.Get("X-Failed-Recipients") != "",
		strings.TrimSpace(returned) != "",
		basicCode().MatchString(notice) || StatusIn(notice) != "",
	}, func(seen bool) bool { return !seen })
	if len(signs) < 2 {
		return nil
	}
	named := failedRecipients(h, notice)
	if len(named) == 0 {
		named = soleRecipient(h, returned)
	}
	delayed := delayWords().MatchString(address.DecodeWords(h.Get("Subject")) + "\n" + notice)
	for _, addr := range named[:min(len(named), maxPassages)] {
		recipient := Recipient{Address: addr, Reason: passageAbout(notice, addr), Delayed: delayed}
		if StatusIn(recipient.Reason) == "" && !basicCode().MatchString(recipient.Reason) {
			if IsHard(addr, "", recipient.Reason) { // that may be only a provider's explanation of a reply
				recipient.Reason += replyApart(notice, addr)
			} else if len(named) == 1 {
				recipient.Reason = cmp.Or(causeIn(notice, addr), recipient.Reason)
			}
		}
		match := forwardedFor().FindStringSubmatch(recipient.Reason)
		if match != nil {
			recipient.ForwardedFor = match[1]
		}
		list = append(list, recipient.classified(recipient.Reason))
	}
	return list
}

// soleRecipient returns the returned mail's recipient, if it has only one. It returns none if the notice
// is from that recipient, since an address that writes back exists.
func soleRecipient(h *header.Header, returned string) []string {
	mail, _ := header.CutMessage(returned[max(0, strings.Index(returned, "\nTo:")+1):])
	to := mail.Mailboxes("To", "Cc")
	isRecipient := func(from header.Mailbox) bool { return strings.EqualFold(from.Addr, to[0].Addr) }
	if len(to) != 1 || slices.ContainsFunc(h.Mailboxes("From"), isRecipient) {
		return nil
	}
	return []string{to[0].Addr}
}

// failedRecipients returns the addresses that a notice is about. It takes the most reliable kind that it has: those
// in X-Failed-Recipients, else those that start a line, else any.
func failedRecipients(h *header.Header, notice string) (named []string) {
	var leading []string
	for _, m := range startsLine().FindAllStringSubmatch(notice, -1) {
		leading = append(leading, m[1])
	}
	ours := anAddress().FindAllString(strings.ToLower(h.Get("To")+" "+h.Get("From")), -1)
	failed := anAddress().FindAllString(strings.Join(h.Values("X-Failed-Recipients"), " "), -1)
	for _, candidates := range [][]string{failed, leading, anAddress().FindAllString(notice, -1)} {
		for _, addr := range candidates[:min(len(candidates), maxRecipients)] {
			folded := strings.ToLower(addr)
			if !slices.Contains(ours, folded) && !strings.HasPrefix(folded, "mailer-daemon@") {
				named = append(named, addr)
				ours = append(ours, folded)
			}
		}
		if len(named) > 0 {
			break
		}
	}
	return named
}

// passageAbout returns the paragraphs that name an address, each from there up to a line that starts with another.
func passageAbout(notice, addr string) string {
	var passage strings.Builder
	within := false
	addr = strings.ToLower(addr)
	for line := range strings.Lines(notice) {
		folded := strings.ToLower(line)
		switch {
		case strings.Contains(folded, addr) && slices.Contains(anAddress().FindAllString(folded, -1), addr):
			within = true
		case !within:
		case strings.TrimSpace(line) == "", startsLine().MatchString(line),
			strings.Contains(line, "... ") && basicCode().MatchString(line):
			// The last form is how sendmail lists recipients.
			within = false
		}
		if within {
			passage.WriteString(line)
		}
	}
	return passage.String()
}

// causeIn returns the paragraph that quotes a server or else says that there is no such address.
func causeIn(notice, addr string) string {
	paragraphs := strings.Split(notice, "\n\n")
	hasCode := func(p string) bool { return basicCode().MatchString(p) || StatusIn(p) != "" }
	saysHard := func(p string) bool { return IsHard(addr, "", p) }
	at := slices.IndexFunc(paragraphs, hasCode)
	if at >= 0 {
		return paragraphs[at]
	}
	at = slices.IndexFunc(paragraphs, saysHard)
	if at >= 0 && IsHard(addr, "", notice) {
		return paragraphs[at]
	}
	return ""
}

// replyApart returns the first paragraph that quotes a server and is not about another address.
func replyApart(notice, addr string) string {
	isAnother := func(other string) bool { return !strings.EqualFold(other, addr) }
	for paragraph := range strings.SplitSeq(notice, "\n\n") {
		at := basicCode().FindStringIndex(paragraph)
		if at != nil && !slices.ContainsFunc(anAddress().FindAllString(paragraph[:at[0]], -1), isAnother) {
			return paragraph
		}
	}
	return ""
}
