package bounce

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
)

// mailbox matches the words by which servers refer to a recipient.
const mailbox = `(user|username|recipients?|mail ?box|address(ee)?|account|alias|local.part|rcpt)`

const doesNotExist = `\b.{0,40}\b(doe?s ?n[o']t|do not|not|no longer) exists?`

// addressLetter matches a character that can be part of an address in a reply.
const addressLetter = `[^\s:;,()\[\]"“”«»\p{Han}\p{Hiragana}\p{Katakana}\x{3000}-\x{303f}\x{ff00}-\x{ffef}]`

// beforeCode is what may stand before a reply's code. Chinese and Japanese have punctuation of their own, and no space.
const beforeCode = `(?:^|[\s:;(\['"]|[^[:ascii:]])`

// These are matched to a reply's words, in lower case and without its addresses.
var (
	noSuchMailbox = phrasesOf(
		`(unknown|invalid|non-?existent|no such|illegal|unrecogni[sz]ed|no valid|not a valid|`+
			`bad destination) (local |e-?mail |destination |final delivery )?`+mailbox,
		mailbox+
			`( name)?( is| was|:)? (unknown|invalid|not (found|known|listed|valid|present)|`+
			`(could ?n[o']t|can ?not) be found)`,
		mailbox+doesNotExist,
		`no (mailbox|user|account) (here|by|found|with)`, `doesn't have an? \S+ account`, `recip(ient)?notfound`,
		`unroute?able address`, `unknown (user )?or illegal`, `(user|recipient) (has moved|no longer (on|at|with))`,
		`(was ?n[o']t|not) found at`, `not listed in .{0,30}(directory|address book)`,
		`not an? (known|active|local|existing) `+mailbox, `no (such person|one at this address|mail ?box available)`,
		`not our customer`, `no longer (a )?valid`, `(\bname|`+mailbox+`)\b.{0,30} (was |is )?not found`,
		`unknown (virtual|e-?mail) `, `(utilisateur|destinataire) inconnu`, `usuario desconocido`,
		`(usuario|direcci[oó]n|buz[oó]n|cuenta|destinatario|correo).{0,30} no existe`,
		`(usuário|utilizador|endereço|destinatário) não existe`, `(utente|indirizzo|casella) non esiste`,
		`(adresse|utilisateur|destinataire) n'existe pas`, `(adresse|benutzer|postfach|empf\S+) existiert nicht`,
		`utente sconosciuto`, `(пользователь|получатель|ящик|адрес) не (найден|существует)`,
		`unbekannte[rs]? (benutzer|empf)`, `(benutzer|empf\S+|adresse) (ist )?unbekannt`,
		`(用[户戶]|使用者|[邮郵信]箱|收件人|地址|[帐账帳][号户號戶]).{0,12}不存在`, `[無无]此(用户|使用者|帳號)`,
		`(사용자|수신자|주소).{0,12}존재하지 않`, `(ユーザー?|アドレス|宛先).{0,20}(存在しません|見つか(りません|らない))`,
	)
	// isMissing is matched to what follows the recipient's address, in a reply that has no other word for it.
	isMissing = anyOf(`^[>)"'）」]?[\s:.]*((is |was )?(unknown|not found)|does ?n[o']t exist|no existe|` +
		`不存在|は存在しません)\pP*\s*$`)
	noSuchHost = phrasesOf(
		`(host|domain)( or domain)?( name| \S+\.\S+)? (is |was )?(unknown|not found|could ?n[o']t be found)`,
		`(domain|host)`+doesNotExist, `illegal host/domain`, `indicated no smtp service`,
		`(unknown|no such|non-?existent|unroute?able( mail)?) (host|domain)`, `nxdomain`, `5\.4\.4 invalid domain`,
		`(could ?n[o']t|can ?not|unable to) find (any|a mail exchanger|the) ?(host|domain|or ip)`, `null ?mx`,
		`(does ?n[o']t accept|accepts no) (e-?)?mail( \(|[.;]|$)`,
		`no mx (record|host)s? (found|for)`, `\b(556|521 5\.3\.2)\b.*not accept`, // RFC 7504
	)
	// providersOwn is how Microsoft 365, Outlook.com and Cisco's gateways say it.
	providersOwn = phrasesOf(`5\.4\.1 :? ?recipient address rejected: access denied`,
		`5\.5\.0 requested action not taken: mailbox unavailable`, `#5\.1\.0 address rejected`)
	plainlyUnknown = phrasesOf(`no such (user|recipient|mailbox)`, `(user|recipient) unknown`,
		`unknown (user|recipient)`, `no mailbox here`)
	aboutRecipient = phrasesOf(`user|recip|rcpt|mail ?box|account|directory|address(ee| unknown| book)|` +
		`unknown address|mail exchanger`)
	// aboutDestination shows that a missing host is the recipient's. The last form is sendmail's.
	aboutDestination = phrasesOf(`recip|rcpt|destination|mail exchanger|\bmx\b|nullmx|unroute?able|accept`,
		`\b5\.(1\.2|4\.4)\b`, `\d host unknown\W*$`)
	// notTheAddress matches the codes of a temporary failure or a refused login.
	notTheAddress = phrasesOf(beforeCode + `(4[0-7]\d|53[045])(?:$|[ -]|\)?: )`)
	// notByStatus matches the enhanced codes that are about the sender, a size, the content or a policy.
	notByStatus = anyOf(`^5\.(1\.[78]|2\.[23]|3\.4|[67]\.\d+)$`)
	// aboutOthers overrules every sign of a missing address: a server may say that it is the sender who does not exist.
	aboutOthers = phrasesOf(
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
		`absender|exp[eé]diteur|remitente|mittente|отправител|[发發寄送][件信送][人者方元]|差出人`,
		`[满滿満]|容量|垃圾|迷惑|黑名[单單]`,
	)
	// aboutSomethingElse overrules words, but not a code: these too can be unknown, invalid or not found.
	aboutSomethingElse = phrasesOf(
		`\blog-?in\b|smtp (account|user)|(api|public) key|for (this|your) (account|ip)|envelope address|not verified`,
		`(allow|white|safe).?list|(authori[sz]ed|allowed|approved) recipients`,
		`template|certificate|attachment|user.agent|recipient count|mailbox format|unknown user error`,
		`(database|server|table|file) (is |was )?not found`,
		`\d (error: )?no valid recipients`, // the answer to DATA, whatever RCPT was refused for
		`mx ?[记記][录錄]|([发發]信|[来來]源|退信|回[复覆]|[认認][证證]|登[录錄入])(地址|用[户戶]|[邮郵]箱|[帐账帳])|[签簽]名|模板|[内內]容`,
	)
	// doubtful overrules a code, which many servers give to every refusal, and words that could be about anything.
	doubtful = phrasesOf(`policy`, `denied`, `relay`, `disabled`, `suspended`, `inactive`, `locked`, `frozen`, `filter`,
		`content`, `permi(ssion|tted)`, `not (allowed|authori)`, `loop`,
		`size`, `limit`, `\bspace\b`, `exceed`, `listed`, `\bip\b`, `(dns|r)bl`, `abuse`, `banned`, `phish`, `\btls\b`,
		`\bvoll\b`, `header`)
	// hedged matches a stock explanation that offers a temporary fault as the other possibility.
	hedged = phrasesOf(`[暂暫][时時]|可能不存在|不存在[，,]?或|一時的|временно|vorübergehend`,
		`\b(may|might) not exist`)

	// addressesAndLinks matches the parts of a reply that are not the server's words.
	// Chinese and Japanese put no space around an address, so their letters end one as a space does.
	addressesAndLinks = anyOf(`<[^>\s]*>`, `https?://[!-~]+`, addressLetter+`+@`+addressLetter+`+`)
	// emptyPair is what an address leaves of the brackets or quotes around it.
	emptyPair = anyOf(`[(\["'（「【“«]\s+[)\]"'）」】”»]`)
	// machineAddress is an address that is no mailbox.
	machineAddress = anyOf(`\b(ip|ipv[46]|mac|client|server|network)[ -]?(address|adresse|地址|アドレス)`)
	ipAddress      = phrasesOf(`\b\d{1,3}(\.\d{1,3}){3}\b`, `\b[\da-f]{1,4}(:[\da-f]{0,4}){3,7}`, `[\da-f]::[\da-f]`)
	// uncodedReply finds the start of a reply that is quoted without its three digits.
	uncodedReply = anyOf(`(?m)^[ \t]*[45]\.\d\.\d{1,3} `, `(?i)\b(server|host) (said|replied|responded|returned):\s*`)
	// replyLines matches a whole reply. It goes on over the lines that are indented or repeat its code, and over
	// those that a notice has wrapped.
	replyLines = anyOf(`^.*(?:\n(?:[ \t]+\S|[45]\d\d[ -]|[a-z<(\[]).*)*`)
	// englishThenGloss finds where a provider's explanation follows an English reply on the same line.
	englishThenGloss = anyOf(`^([[:ascii:]]*[a-z]{2}[^a-z@]* [a-z]{2,}[[:ascii:]]*)[\p{Han}\p{Hiragana}\p{Katakana}]`)
	aWord            = anyOf(`\pL\pL`)

	hostName     = anyOf(`([a-z\d-]+\.)+[a-z][a-z\d-]+\.[a-z]{2,}\b|[a-z\d-]+\.(com|net|org)\b`)
	enhancedCode = anyOf(`(?:^|[^\d.])([45]\.\d\.\d{1,3})(?:$|[^\d.]|\.(?:\s|$))`)
	basicCode    = anyOf(beforeCode + `[45][0-7]\d(?:$|[ -]|\)?: )`)
	lookedUp     = anyOf(`name service error for name=(\S+)`)
)

// policyCodes are the codes of a refusal by policy, which some servers also give for an unknown address.
var policyCodes = []string{"5.7.0", "5.7.1", "5.7.17"}

// badAddressCodes are the codes that by themselves say that an address is bad (RFC 3463, RFC 7505).
var badAddressCodes = []string{"5.1.1", "5.1.2", "5.1.6", "5.1.10"}

// IsHard reports whether a refusal says that a recipient's address does not exist.
// status is an enhanced code that came separately from the text, if one did. When in doubt, it returns false.
func IsHard(recipient, status, text string) bool {
	asWritten := strings.ReplaceAll(text, "’", "'")
	text = strings.ToLower(asWritten)
	recipient = strings.ToLower(recipient)
	// Any part of the text can show that the address is good, but only the server's own reply can show that it is bad.
	quoted := strings.ToLower(quotedReply(asWritten, recipient))
	words := wordsOf(text, recipient)
	reply := words
	if quoted != "" && quoted != text {
		reply = wordsOf(quoted, recipient)
	}
	if !aWord().MatchString(reply) { // a code alone does not outweigh an explanation
		quoted = ""
		reply = words
	}
	replyHas := func(p phrases) bool { return p.occurIn(reply) }
	reported := status
	status = statusOf(reported, words)
	textHas := func(p phrases) bool { return p.occurIn(words) }
	switch {
	case strings.HasPrefix(status, "4"), textHas(notTheAddress), textHas(aboutOthers), namesAnother(recipient, text):
		return false
	case replyHas(hedged):
		return false
	case slices.Contains(policyCodes, status): // a refusal by policy, unless it plainly says otherwise
		return replyHas(plainlyUnknown) || replyHas(noSuchMailbox) && strings.Contains(text, recipient)
	case notByStatus().MatchString(status),
		notByStatus().MatchString(reported) && !slices.Contains(policyCodes, reported):
		return false
	case textHas(providersOwn):
		return true
	case slices.Contains(badAddressCodes, statusOf(reported, reply)) && !textHas(doubtful):
		return true
	case replyHas(aboutSomethingElse):
		return false
	}
	// The host that a server does not know may be the one that connected to it.
	domain := recipient[strings.LastIndexByte(recipient, '@')+1:]
	isTheirHost := !replyHas(ipAddress) &&
		(quoted == "" || strings.Contains(quoted, domain) || replyHas(aboutDestination))
	rest, _ := cutAfter(cmp.Or(quoted, text), recipient)
	missing := replyHas(noSuchMailbox) || replyHas(noSuchHost) && isTheirHost || isMissing().MatchString(rest)
	return missing && (!textHas(doubtful) || textHas(aboutRecipient))
}

// cutAfter returns what follows an address in a text. A longer address that ends or starts with it does not count.
func cutAfter(text, addr string) (rest string, found bool) {
	for from := 0; addr != ""; {
		at := strings.Index(text[from:], addr)
		if at < 0 {
			break
		}
		start := from + at
		end := from + at + len(addr)
		startsHere := start == 0 || !strings.ContainsRune(localLetters, rune(text[start-1]))
		if startsHere && !moreOfDomain().MatchString(text[end:]) {
			return text[end:], true
		}
		from = end
	}
	return "", false
}

const localLetters = "abcdefghijklmnopqrstuvwxyz0123456789._+-"

var moreOfDomain = anyOf(`^[.-]?[a-z\d]`)

// wordsOf returns a text in lower case, without the addresses and host names that could be mistaken for words.
func wordsOf(text, recipient string) string {
	text = addressesAndLinks().ReplaceAllString(strings.ToLower(text), " ")
	if recipient != "" { // it may be in Chinese or Japanese itself
		text = strings.ReplaceAll(text, recipient, " ")
	}
	text = emptyPair().ReplaceAllString(text, " ")
	text = hostName().ReplaceAllString(text, "a.b")
	return machineAddress().ReplaceAllString(strings.Join(strings.Fields(text), " "), "$1")
}

// quotedReply returns the replies that a text quotes, without the explanations that a provider puts around them.
// If it quotes none, it returns "".
func quotedReply(text, recipient string) string {
	var replies []string
	start := basicCode()
	if !start.MatchString(text) {
		start = uncodedReply()
	}
	rest := text
	for {
		at := start.FindStringIndex(rest)
		if at == nil {
			break
		}
		rest = strings.TrimLeftFunc(rest[at[0]:], func(r rune) bool { return r == '\n' || r > unicode.MaxASCII })
		reply := replyLines().FindString(rest)
		rest = rest[len(reply):]
		replies = append(replies, withoutGloss(reply, recipient))
	}
	return strings.Join(replies, "\n")
}

// withoutGloss drops a provider's explanation in Chinese or Japanese from the end of an English reply.
func withoutGloss(reply, recipient string) string {
	if !strings.ContainsFunc(reply, func(r rune) bool { return r > unicode.MaxASCII }) {
		return reply
	}
	m := englishThenGloss().FindStringSubmatch(wordsOf(reply, recipient))
	if m != nil {
		return m[1]
	}
	return reply
}

// namesAnother reports whether a refusal is about something other than the recipient: the sender, the address to
// which a forwarder sent the mail, or a relay's name.
func namesAnother(recipient, text string) bool {
	m := lookedUp().FindStringSubmatch(text)
	if m != nil {
		return !strings.HasSuffix(recipient, "@"+m[1])
	}
	at := basicCode().FindStringIndex(text)
	if at == nil {
		return false
	}
	reply := text[at[0]:]
	_, namesRecipient := cutAfter(reply, recipient)
	return setOffAddress().MatchString(reply) && !namesRecipient
}

// setOffAddress matches an address that a reply is about, which is set off by brackets or follows a code. An
// address that a reply gives for questions stands bare in a sentence, and does not match.
var setOffAddress = anyOf(`<`+addressPattern+`>`, `[^[:ascii:]] ?[("]?`+addressPattern,
	`(?:\d|\b`+mailbox+`:?) [("']?`+addressPattern)

// statusOf returns a failure's enhanced code. It prefers the one in the text, which is the refusing server's, to
// the one that was reported.
func statusOf(reported, text string) string {
	m := enhancedCode().FindStringSubmatch(text)
	if m != nil && (reported == "" || !strings.HasSuffix(m[1], ".0.0")) {
		return m[1]
	}
	return reported
}

// StatusIn returns the enhanced code in a reply, or "".
func StatusIn(text string) string { return statusOf("", text) }
