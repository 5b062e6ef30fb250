package bounce

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// anyOf compiles at first use, since most programs never meet a bounce.
func anyOf(patterns ...string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(strings.Join(patterns, "|")) })
}

const mailbox = `(user|username|recipients?|mail ?box|address(ee)?|account|alias|local.part|rcpt)`

const addressLetter = `[^\s:;,()\[\]"“”«»\p{Han}\p{Hiragana}\p{Katakana}\x{3000}-\x{303f}\x{ff00}-\x{ffef}]`

// These are matched to a reply's words, in lower case and without its addresses.
var (
	noSuchMailbox = anyOf(
		`(unknown|invalid|non-?existent|no such|illegal|unrecogni[sz]ed|no valid|not a valid|`+
			`bad destination) (local |e-?mail |destination |final delivery )?`+mailbox,
		mailbox+
			`( name)?( is| was|:)? (unknown|invalid|not (found|known|listed|valid|present)|`+
			`(could ?n[o']t|can ?not) be found)`,
		`(`+mailbox+`|domain|host)\b.{0,40}\b(doe?s ?n[o']t|do not|not|no longer) exists?`,
		`no (mailbox|user|account) (here|by|found|with)`, `doesn't have an? \S+ account`, `recip(ient)?notfound`,
		`unroute?able address`, `unknown (user )?or illegal`, `(user|recipient) (has moved|no longer (on|at|with))`,
		`(was ?n[o']t|not) found at`, `not listed in .{0,30}(directory|address book)`,
		`not an? (known|active|local|existing) `+mailbox, `no (such person|one at this address|mail ?box available)`,
		`not our customer`, `no longer (a )?valid`, `(name|`+mailbox+`)\b.{0,30} (was |is )?not found`,
		`unknown (virtual|e-?mail) `, `(utilisateur|destinataire) inconnu`, `no existe|usuario desconocido`,
		`(adresse|utilisateur|destinataire) n'existe pas`, `(adresse|benutzer|postfach|empf\S+) existiert nicht`,
		`utente sconosciuto`, `(пользователь|получатель|ящик) не (найден|существует)`,
		`unbekannte[rs]? (benutzer|empf)`, `(benutzer|empf\S+) (ist )?unbekannt`,
		`(用户|邮箱|收件人|地址|[帐账][号户]).{0,12}不存在`, `[無无]此(用户|使用者|帳號)`, `(ユーザー?|アドレス|宛先).{0,20}(存在しません|見つか(りません|らない))`,
	)
	noSuchHost = anyOf(
		`(host|domain)( or domain)?( name| \S+\.\S+)? (is |was )?(unknown|not found|could ?n[o']t be found)`,
		`illegal host/domain`, `indicated no smtp service`,
		`(unknown|no such|non-?existent|unroute?able( mail)?) (host|domain)`, `nxdomain`, `5\.4\.4 invalid domain`,
		`(could ?n[o']t|can ?not|unable to) find (any|a mail exchanger|the) ?(host|domain|or ip)`, `null ?mx`,
		`(does ?n[o']t accept|accepts no) (e-?)?mail( \(|[.;]|$)`,
		`no mx (record|host)s? (found|for)`, `\b(556|521 5\.3\.2)\b.*not accept`, // RFC 7504
	)
	// providersOwn is how Microsoft 365, Outlook.com and Cisco's gateways say it.
	providersOwn = anyOf(`5\.4\.1 :? ?recipient address rejected: access denied`,
		`5\.5\.0 requested action not taken: mailbox unavailable`, `#5\.1\.0 address rejected`)
	plainlyUnknown = anyOf(`no such (user|recipient|mailbox)`, `(user|recipient) unknown`, `unknown (user|recipient)`,
		`no mailbox here`)
	aboutRecipient = anyOf(`user|recip|rcpt|mail ?box|account|directory|address(ee| unknown| book)|unknown address|` +
		`mail exchanger`)
	// These are the codes of a temporary failure or a login, and of a sender, a size, content or a policy.
	notTheAddress = anyOf(`(?:^|[\s:;(\['"])(4[0-7]\d|53[045])(?:$|[ -])`)
	notByStatus   = anyOf(`^5\.(1\.[78]|2\.[23]|3\.4|[67]\.\d+)$`)
	// aboutOthers overrules those: a server may say that it is the sender who does not exist.
	aboutOthers = anyOf(
		`sender`, `mail from`, `from["']?:?["']? (address|header|domain)`, `return.path`, `reverse`, `\bptr\b`,
		`\b(helo|ehlo)\b`, `client host`, `my name`,
		`your (ip|domain|host|(e-?mail |sending |return )?(address|account)\b( is| was| does|$))`, `\bin (the )?from\b`,
		`\br-?dns`, `credential`, `junk`, `unsolicited`,
		`relay(ing)? (access |is )?(denied|not|prohibited)`, `(not|unable to|no) relay`, `spam`, `block(ed|list)`,
		`black.?list`, `virus`, `\b(spf|dkim|dmarc)\b`,
		`(mail ?box|folder|disk) (is )?full`, `quota`, `storage`, `too (large|big|many)`, `authenticat`, `gr[ae]ylist`,
		`password`, `reply-to`, `verif(y|ication) failed`, `reputation`, `temporar`, `try (again )?later`,
		`sending (domain|address|host)|originator|for sending|(bounce|return|source) address|from unknown host`,
		`command died|lock (file|directory)`, `\bin .{0,16}header|contains an? (url|link)|message-id domain`,
		`absender|exp[eé]diteur|remitente|mittente|отправител|[发發寄送][件信送][人者方元]|差出人`, `[满滿満]|容量|垃圾|迷惑|黑名[单單]`,
	)
	// doubtful overrules a code, which many servers give to every refusal, and words that could be about anything.
	doubtful = anyOf(`policy`, `denied`, `relay`, `disabled`, `suspended`, `inactive`, `locked`, `frozen`, `filter`,
		`content`, `permi(ssion|tted)`, `not (allowed|authori)`, `loop`,
		`size`, `limit`, `\bspace\b`, `exceed`, `listed`, `\bip\b`, `(dns|r)bl`, `abuse`, `banned`, `phish`, `\btls\b`,
		`\bvoll\b`, `header`)
	// hedged is how a stock explanation offers a passing fault as the other possibility.
	hedged = anyOf(`[暂暫][时時]|一時的|временно|vorübergehend`)

	// Chinese and Japanese put no space around an address, so their letters end one as a space does.
	ownWords = anyOf(`<[^>\s]*>`, `https?://[!-~]+`, addressLetter+`+@`+addressLetter+`+`)
	// emptyPair is what an address leaves of the brackets or quotes around it.
	emptyPair = anyOf(`[(\["'（「【“«]\s+[)\]"'）」】”»]`)
	// machineAddress is an address that is no mailbox.
	machineAddress = anyOf(`\b(ip|ipv[46]|mac|client|server|network)[ -]?(address|adresse|地址|アドレス)`)
	ipAddress      = anyOf(`\b\d{1,3}(\.\d{1,3}){3}\b`, `\b[\da-f]{1,4}(:[\da-f]{0,4}){3,7}`, `[\da-f]::[\da-f]`)
	// A reply goes on over the lines that are indented or repeat its code, and over those that a notice has wrapped.
	replyLines = anyOf(`^.*(?:\n(?:[ \t]+\S|[45]\d\d[ -]|[a-z<(\[]).*)*`)
	// englishThenGloss finds where a provider's explanation follows an English reply on the same line.
	englishThenGloss = anyOf(`^([[:ascii:]]*[a-z]{2}[^a-z@]* [a-z]{2,}[[:ascii:]]*)[\p{Han}\p{Hiragana}\p{Katakana}]`)
	aWord            = anyOf(`\pL\pL`)

	hostName     = anyOf(`([a-z\d-]+\.)+[a-z][a-z\d-]+\.[a-z]{2,}\b|[a-z\d-]+\.(com|net|org)\b`)
	enhancedCode = anyOf(`(?:^|[^\d.])([45]\.\d\.\d{1,3})(?:$|[^\d.]|\.(?:\s|$))`)
	basicCode    = anyOf(`(?:^|[\s:;(\['"])[45][0-7]\d(?:$|[ -])`)
	lookedUp     = anyOf(`name service error for name=(\S+)`)
)

// byPolicy are codes that servers give to an unknown address too.
var byPolicy = []string{"5.7.0", "5.7.1", "5.7.17"}

// IsHard reports whether a refusal says that a recipient's address does not exist.
// status is an enhanced code that came apart from the text, if one did. In doubt it says no.
func IsHard(recipient, status, text string) bool {
	asWritten := strings.ReplaceAll(text, "’", "'")
	text, recipient = strings.ToLower(asWritten), strings.ToLower(recipient)
	// Any part of the text can speak for the address, but only the server's own reply against it.
	words, reply := wordsOf(text, recipient), wordsOf(quotedReply(asWritten, recipient), recipient)
	replies := func(phrases func() *regexp.Regexp) bool { return phrases().MatchString(reply) }
	reported, status := status, statusOf(status, words)
	says := func(phrases func() *regexp.Regexp) bool { return phrases().MatchString(words) }
	switch {
	case strings.HasPrefix(status, "4"), says(notTheAddress), says(aboutOthers), namesAnother(recipient, text):
		return false
	case replies(hedged):
		return false
	case slices.Contains(byPolicy, status): // a refusal by policy, unless it plainly says otherwise
		return replies(plainlyUnknown) || replies(noSuchMailbox) && strings.Contains(text, recipient)
	case notByStatus().MatchString(status), notByStatus().MatchString(reported) && !slices.Contains(byPolicy, reported):
		return false
	case says(providersOwn):
		return true
	case slices.Contains([]string{"5.1.1", "5.1.2", "5.1.6", "5.1.10"}, status) && !says(doubtful):
		return true
	}
	// A host that is named by its number is the one that connected, not the recipient's.
	missing := replies(noSuchMailbox) || replies(noSuchHost) && !replies(ipAddress)
	return missing && (!says(doubtful) || says(aboutRecipient))
}

// wordsOf returns a text in lower case, without the addresses and names that could be taken for words.
func wordsOf(text, recipient string) string {
	text = ownWords().ReplaceAllString(strings.ToLower(text), " ")
	if recipient != "" { // it may be in Chinese or Japanese itself
		text = strings.ReplaceAll(text, recipient, " ")
	}
	text = emptyPair().ReplaceAllString(text, " ")
	text = hostName().ReplaceAllString(text, "a.b")
	return machineAddress().ReplaceAllString(strings.Join(strings.Fields(text), " "), "$1")
}

// quotedReply returns the replies that a text quotes, without the explanations that a provider puts around them.
// If it quotes none that has words, that is the whole text.
func quotedReply(text, recipient string) string {
	var replies []string
	for rest := text; ; {
		at := basicCode().FindStringIndex(rest)
		if at == nil {
			break
		}
		rest = strings.TrimLeft(rest[at[0]:], "\n")
		reply := replyLines().FindString(rest)
		rest = rest[len(reply):]
		if m := englishThenGloss().FindStringSubmatch(wordsOf(reply, recipient)); m != nil {
			reply = m[1]
		}
		replies = append(replies, reply)
	}
	joined := strings.Join(replies, "\n")
	if !aWord().MatchString(wordsOf(joined, recipient)) {
		return text
	}
	return joined
}

// namesAnother is true of a refusal of the sender, of where a forwarder sent the mail, or of a relay's name.
func namesAnother(recipient, text string) bool {
	if m := lookedUp().FindStringSubmatch(text); m != nil {
		return !strings.HasSuffix(recipient, "@"+m[1])
	}
	at := basicCode().FindStringIndex(text)
	if at == nil {
		return false
	}
	reply := text[at[0]:]
	return setOffAddress().MatchString(reply) && !strings.Contains(reply, recipient)
}

// setOffAddress is one that a reply is about. One that it gives for questions stands bare, after a space.
var setOffAddress = anyOf(`<`+addressPattern+`>`, `[^[:ascii:]] ?[("]?`+addressPattern)

// statusOf prefers the code of the server that refused to that of the one which reports it.
func statusOf(reported, text string) string {
	if m := enhancedCode().FindStringSubmatch(text); m != nil && (reported == "" || !strings.HasSuffix(m[1], ".0.0")) {
		return m[1]
	}
	return reported
}

// StatusIn returns the enhanced code in a reply, or "".
func StatusIn(text string) string { return statusOf("", text) }
