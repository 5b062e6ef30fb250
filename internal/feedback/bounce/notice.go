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

// isFromMailSystem is false of an automatic reply, whatever it says of the address.
func isFromMailSystem(h *header.Header) bool {
	return !isReply(h) && h.Values("X-Autoreply", "X-Autorespond") == nil &&
		(h.Get("X-Failed-Recipients") != "" ||
			systemSender().MatchString(h.Get("From")) ||
			bounceSubject().MatchString(address.DecodeWords(h.Get("Subject"))))
}

// cutCopy keeps the words of our own mail from being taken for the server's.
func cutCopy(text string) (notice, copied string) {
	end := min(len(text), maxNotice)
	if at := startOfCopy().FindStringIndex(text[:end]); at != nil {
		end = at[0]
	}
	return text[:end], text[end:]
}

func readNotice(h *header.Header, notice, returned string) (list []Recipient) {
	// A person's robot can have a postmaster's name, or echo a mail with a subject about a delivery.
	// It has no second sign.
	_, ours, _ := strings.Cut(returned, "\nSubject:")
	ours, _, _ = strings.Cut(ours, "\n")
	ownSubject := bounceSubject().MatchString(address.DecodeWords(h.Get("Subject"))) &&
		!bounceSubject().MatchString(address.DecodeWords(ours))
	signs := slices.DeleteFunc([]bool{
		daemonSender().MatchString(h.Get("From")), systemSender().MatchString(h.Get("From")), ownSubject,
		h.Get("X-Failed-Recipients") != "", strings.TrimSpace(returned) != "",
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
		r := Recipient{Address: addr, Reason: passageAbout(notice, addr), Delayed: delayed}
		if StatusIn(r.Reason) == "" && !basicCode().MatchString(r.Reason) {
			if IsHard(addr, "", r.Reason) { // that may be only a provider's explanation of a reply
				r.Reason += replyApart(notice, addr)
			} else if len(named) == 1 {
				r.Reason = cmp.Or(causeIn(notice, addr), r.Reason)
			}
		}
		if m := forwardedFor().FindStringSubmatch(r.Reason); m != nil {
			r.ForwardedFor = m[1]
		}
		list = append(list, r.judged(r.Reason))
	}
	return list
}

// soleRecipient returns the returned mail's, if it has only one and the notice is not from them:
// whoever writes, exists.
func soleRecipient(h *header.Header, returned string) []string {
	mail, _ := header.CutMessage(returned[max(0, strings.Index(returned, "\nTo:")+1):])
	to := mail.Mailboxes("To", "Cc")
	isRecipient := func(from header.Mailbox) bool { return strings.EqualFold(from.Addr, to[0].Addr) }
	if len(to) != 1 || slices.ContainsFunc(h.Mailboxes("From"), isRecipient) {
		return nil
	}
	return []string{to[0].Addr}
}

// failedRecipients takes the surest kind of mention that the notice has.
func failedRecipients(h *header.Header, notice string) (named []string) {
	var leading []string
	for _, m := range startsLine().FindAllStringSubmatch(notice, -1) {
		leading = append(leading, m[1])
	}
	ours := anAddress().FindAllString(strings.ToLower(h.Get("To")+" "+h.Get("From")), -1)
	failed := anAddress().FindAllString(strings.Join(h.Values("X-Failed-Recipients"), " "), -1)
	for _, candidates := range [][]string{failed, leading, anAddress().FindAllString(notice, -1)} {
		for _, addr := range candidates[:min(len(candidates), maxRecipients)] {
			if folded := strings.ToLower(addr); !slices.Contains(ours, folded) &&
				!strings.HasPrefix(folded, "mailer-daemon@") {
				named, ours = append(named, addr), append(ours, folded)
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
	within, addr := false, strings.ToLower(addr)
	for line := range strings.Lines(notice) {
		switch folded := strings.ToLower(line); {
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
	if at := slices.IndexFunc(paragraphs, hasCode); at >= 0 {
		return paragraphs[at]
	} else if at := slices.IndexFunc(paragraphs, saysHard); at >= 0 && IsHard(addr, "", notice) {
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
