package bounce

import (
	"regexp"
	"strings"
	"sync"
)

// anyOf compiles at first use, since most programs never meet a bounce.
func anyOf(patterns ...string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(strings.Join(patterns, "|")) })
}

const mailbox = `(user|username|recipients?|mail ?box|address(ee)?|account|alias|local.part|rcpt)`

// These are matched to a reply's words, in lower case and without its addresses.
var (
	noSuchMailbox = anyOf(
		`(unknown|invalid|non-?existent|no such|illegal|unrecogni[sz]ed|no valid|not a valid|bad destination) (local |e-?mail |destination |final delivery )?`+mailbox,
		mailbox+`( name)?( is| was|:)? (unknown|invalid|not (found|known|listed|valid|present)|(could ?n[o']t|can ?not) be found)`,
		`(`+mailbox+`|domain|host)\b.{0,40}\b(does ?n[o']t|do not|not|no longer) exists?`,
		`no (mailbox|user|account) (here|by|found|with)`, `doesn't have an? \S+ account`, `recip(ient)?notfound`, `unroute?able address`,
		`unknown (user )?or illegal`, `(user|recipient) (has moved|no longer (on|at|with))`, `(was ?n[o']t|not) found at`, `not listed in .{0,30}(directory|address book)`,
		`(用户|邮箱|收件人|地址|[帐账][号户]).{0,12}不存在`, `[無无]此(用户|使用者|帳號)`, `(ユーザー?|アドレス|宛先).{0,20}(存在しません|見つか(りません|らない))`,
	)
	noSuchHost = anyOf(
		`(host|domain)( or domain)?( name)? (is )?(unknown|not found)`, `(unknown|no such|non-?existent|unroute?able( mail)?) (host|domain)`, `nxdomain`, `5\.4\.4 invalid domain`,
		`(could ?n[o']t|can ?not|unable to) find (any|a mail exchanger|the) ?(host|domain|or ip)`, `null ?mx`, `(does ?n[o']t accept|accepts no) (e-?)?mail( \(|[.;]|$)`,
		`no mx (record|host)s? (found|for)`, `\b(521|556)\b.*not accept`, // RFC 7504
	)
	// notInDirectory is how Microsoft 365 and Cisco's gateways say it, by their own manuals.
	notInDirectory = anyOf(`5\.4\.1 :? ?recipient address rejected: access denied`, `#5\.1\.0 address rejected`)
	// aboutOthers overrules those: a server may say that it is the sender who does not exist.
	aboutOthers = anyOf(
		`sender`, `mail from`, `from:? (address|header|domain)`, `return.path`, `reverse`, `\bptr\b`, `\b(helo|ehlo)\b`, `client host`, `my name`, `your (ip|domain|host)`,
		`relay(ing)? (access |is )?(denied|not|prohibited)`, `(not|unable to|no) relay`, `spam`, `block(ed|list)`, `black.?list`, `virus`, `\b(spf|dkim|dmarc)\b`,
		`(mail ?box|folder|disk) (is )?full`, `quota`, `too (large|big|many)`, `authenticat`, `gr[ae]ylist`, `temporar`, `try (again )?later`, `发件人`,
	)
	// doubtful overrules only a code, which many servers give to every refusal.
	doubtful = anyOf(`policy`, `denied`, `relay`, `disabled`, `suspended`, `inactive`, `locked`, `frozen`, `filter`, `content`, `permi(ssion|tted)`, `not (allowed|authori)`, `loop`)

	ownWords     = anyOf(`<[^>\s]*>|\S+@\S+|https?://\S+`)
	enhancedCode = anyOf(`(?:^|[^\d.])([45]\.\d\.\d{1,3})(?:$|[^\d.]|\.(?:\s|$))`)
	basicCode    = anyOf(`(?:^|[\s:;(\['"])([45])[0-7]\d(?:$|[ -])`)
)

// IsHard reports whether a refusal says that the recipient's address does not exist.
// status is an enhanced code that came apart from the text, if one did. In doubt it says no.
func IsHard(status, text string) bool {
	words := strings.Join(strings.Fields(ownWords().ReplaceAllString(strings.ReplaceAll(strings.ToLower(text), "’", "'"), " ")), " ")
	status = statusOf(status, words)
	if basic := basicCode().FindStringSubmatch(words); strings.HasPrefix(status, "4") || basic != nil && basic[1] == "4" {
		return false
	}
	switch status {
	case "5.1.7", "5.1.8", "5.2.2", "5.2.3", "5.3.4":
		return false
	case "5.1.1", "5.1.2", "5.1.6", "5.1.10":
		if !doubtful().MatchString(words) {
			return !aboutOthers().MatchString(words)
		}
	}
	return (noSuchMailbox().MatchString(words) || noSuchHost().MatchString(words) || notInDirectory().MatchString(words)) && !aboutOthers().MatchString(words)
}

// statusOf prefers the code of the server that refused to that of the one which reports it.
func statusOf(reported, text string) string {
	if m := enhancedCode().FindStringSubmatch(text); m != nil && (reported == "" || !strings.HasSuffix(m[1], ".0.0")) {
		return m[1]
	}
	return reported
}

// StatusIn returns the enhanced code in a reply, or "".
func StatusIn(text string) string { return statusOf("", text) }
