package smtp

import (
	"regexp"
	"slices"
	"strings"
)

// wording is a reply's own words, in lower case. The addresses that it quotes
// are left out, or anyone could pause a server by signing up as throttle@example.com.
type wording string

var (
	quotedAddress = regexp.MustCompile(`<[^>]*>|\S+@\S+`)
	// repeatedStatus starts each further line, perhaps in the middle of a phrase.
	repeatedStatus = regexp.MustCompile(` +[45]\.\d\.\d+ +`)
)

func (r reply) wording() wording {
	text := strings.ToLower(r.line())
	if strings.Contains(r.text, "\n") {
		text = repeatedStatus.ReplaceAllString(text, " ")
	}
	if strings.ContainsAny(text, "<@") {
		text = quotedAddress.ReplaceAllString(text, " ")
	}
	return wording(text)
}

// phrases are the ways in which servers say one thing. Each pattern starts with
// literal text or an anchor where it can, which lets regexp skip ahead.
type phrases []*regexp.Regexp

func anyOf(patterns ...string) (p phrases) {
	for _, pattern := range patterns {
		p = append(p, regexp.MustCompile(pattern))
	}
	return p
}

func (w wording) has(p phrases) bool {
	return slices.ContainsFunc(p, func(phrase *regexp.Regexp) bool { return phrase.MatchString(string(w)) })
}

// About the server or the connection.
var (
	// providerThrottle is how providers say "slow down", whatever the code.
	// Each names the sender's account or address, never one recipient.
	providerThrottle = anyOf(
		// QQ
		`connection frequency limited`, `ip frequency limited`, `sender frequency limited`, `domain frequency limited`,
		`mi:(stc|sfq|dmc|cel)\b`, `rp:(qrc|drc|trc)\b`, `hl:ifq\b`, // NetEase
		`^5\.4\.5\b`,                                 // Gmail's daily quota
		`submissionquotaexceeded`, `submission rate`, // Microsoft
		`sending rate exceeded`, `daily (message|sending) quota`, // SES
	)
	// slowDown is how others say it. It counts only in a 4xx reply.
	slowDown = anyOf(`throttl`, `rate.?limit`, `sending rate`, `too (fast|quickly)`, `slow down`,
		`too (many|much) (messages|mails?|e-?mails)`, `server busy`, `^4\.7\.28\b`)

	tooManyConnections = anyOf(`too many (concurrent |simultaneous )?(smtp )?(connections|sessions)`,
		`concurrent connections`, `thread limit`, `hl:icc\b`)
	// connectionUsedUp is a limit that a new connection starts afresh.
	connectionUsedUp = anyOf(`(messages|mails?|transactions|limit)\b.* (this|one|per|single|same|`+
		`a) (smtp )?(connection|session)`, `please reconnect`, `, reconnect`)
	// shuttingDown is how a 421 says that it has nothing to do with the command that it answers.
	shuttingDown = anyOf(`^4\.3\.2\b`, `^4\.4\.2\b`, `shutting down`, `service (not |un)available`, `closing`,
		`time ?out`, `too many errors`, `try again later`)
	// tooManyErrors comes just before a hang-up, whatever the code.
	tooManyErrors = anyOf(`too many [a-z ]*(errors|commands)`)
)

// About the account. No list of these will be complete; see [transport.Verdict.Pattern].
var (
	sendingStopped = anyOf(`sending (is )?(paused|suspended)`, `sender throttled`, `^5\.2\.25[1-3]\b.*throttl`,
		`relay limit exceeded`, `bad outbound sender`)
	// accountClosed could be about the recipient's account, if it comes in a reply to RCPT.
	accountClosed = anyOf(`account (is |has been )?(suspended|disabled|locked)`)
	// namesSender is how Postfix and Exim refuse a sender, for they wait until RCPT to do it.
	namesSender = anyOf(`^[45]\.1\.[78]\b`, `sender('s)? (address|domain|verif)`, `sending (domain|identity)`,
		`client host`)
	// aboutSender is weaker evidence that the sender is refused, and byPolicy is weaker still.
	aboutSender = anyOf(`sender`, `relay`, `authenticat`, `your (account|ip|domain|quota|limit)`, `for this account`,
		`^5\.7\..*(account suspended|policy rejection)`, `sending`, `outbound`, `outgoing`, `daily`, `hourly`,
		`mails per (hour|day)`, `this login`, `sasl`, `^4\.7\.\d+ account`)
	byPolicy = anyOf(`^5\.7\.`, `account`, `policy`, `blocked`, `denied`, `spam`, `abuse`, `quota`, `limit`)
)

// About a recipient or a message.
var (
	// badAddress is clear even in the reply to a message's content.
	badAddress = anyOf(`^[45]\.1\.([1-36]|10)\b`, `no such `,
		`(user|mailbox|recipient|address|account) (unknown|not found)`,
		`(unknown|invalid|illegal|bad) (user|mailbox|recipient|address|destination)`, `user does(n't| not) have`,
		`target address`, `invalid rcpt`, `suppress`,
		`not exist`, `non-?existent`, `不存在`, `gr[ae]ylist`)
	// aboutMailbox marks a limit that is one recipient's own.
	aboutMailbox = anyOf(`^[45]\.2\.\d\b`, `^4\.1\.\d`, `mailbox`, `recipient`, `gr[ae]ylist`)
	// aboutDestination is weaker evidence, because a throttle may name the sender's user or domain.
	aboutDestination = anyOf(`rcpt`, `domain`, `user`, `address`, `destination`)

	// aboutAddressee is the weakest evidence that a refusal is about the recipient, and covers more languages.
	aboutAddressee = anyOf(`^5\.[124]\.`,
		`unknown|valid|found|exist|\bhere\b|callout|deliver|action not taken|alias|name|person|customer|inbox|full|`+
			`storage|syntax|\bmx\b|\bdns|host|rout`,
		`\bad+res|destinat|inconnu|utilisateur|unbekannt|empf|benutzer|postfach|usu[aá]ri|direcci|utente|casella|`+
			`gebruiker|ontvanger|bo[iî]te`,
		`此人|用户|邮箱|收件|地址|使用者|宛先|ユーザ|アドレス|пользовател|получател|адрес|ящик`)
	// saysWhy matches a reply that has at least two words, or three Chinese characters.
	saysWhy = anyOf(`\pL{2}\PL+\pL{2}|\p{Han}{3}`)

	tooManyRecipients = anyOf(`^[45]\.5\.3\b`, `too many recipients`)
	tooLarge          = anyOf(`^5\.3\.4\b`, `^5\.2\.3\b`, `too (large|big)`, `size`)
	// tooLargeForServer needs no 552 to be understood.
	tooLargeForServer = anyOf(`^5\.3\.4\b`, `message (is )?too (large|big|long)`, `message size exceeds`)
	// saysTemporary marks a 5xx reply whose words say that it is temporary.
	saysTemporary = anyOf(`^4\.\d\.\d`, `try (again )?later`, `try again (in|after) (\d|a |an |some )`,
		`temporarily deferred`, `稍后[再重]试`)
)
