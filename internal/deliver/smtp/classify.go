package smtp

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mailpool/mailpool/internal/deliver/transport"
	"github.com/mailpool/mailpool/internal/feedback/bounce"
	"github.com/mailpool/mailpool/internal/network/dial"
	"github.com/mailpool/mailpool/internal/network/oauth"
)

// verdicts says what a finished transaction means for each of its recipients.
func (c *conn) verdicts(tx *transaction) []transport.Verdict {
	verdicts := make([]transport.Verdict, len(tx.To))
	wornOut := c.proven && !tx.started && !slices.ContainsFunc(tx.replies, reply.given)
	for i, r := range tx.replies {
		verdict := &verdicts[i]
		switch {
		case r.positive():
			*verdict = transport.Verdict{
				Outcome: transport.Accepted, Scope: transport.Message, Code: r.code, Text: r.line(),
			}
			if id, ok := strings.CutPrefix(verdict.Text, "Ok "); ok && c.amazon {
				verdict.ProviderID = id
			} else if c.reporter != nil {
				verdict.ProviderID = c.reporter.ProviderID(verdict.Text)
			}
		case i > 0 && r == tx.replies[i-1] && !strings.Contains(r.text, "@"):
			// A reply that names nobody means the same for each recipient, and to read one is slow.
			*verdict = verdicts[i-1]
		case r.given() && c.amazon && c.easyDKIM.Learn(tx.content, r.text):
			// The next try leaves the signature out, so this one is not held against the mail.
			*verdict = transport.Verdict{
				Scope: transport.Connection, UsedUp: true, Code: r.code, Text: r.line(),
				Hint: transport.SignatureHint(r.text),
			}
		case r.given():
			*verdict = classify(r, tx.To[i], c.proven, slices.ContainsFunc(tx.replies, reply.positive))
			verdict.AtSender = r.step == stepMail
			if verdict.Scope == transport.Account && tx.hungUpOnAgain(r) && !r.wording().has(providerThrottle) {
				verdict.Scope = transport.Connection
			}
			if verdict.Scope != transport.Account {
				verdict.Hint = c.replyHint(r, tx.From)
			}
			verdict.UsedUp = verdict.Scope == transport.Connection && c.proven && r.wording().has(connectionUsedUp)
			if verdict.Scope == transport.Connection && !exceedsRecipients(r) && c.ending == nil {
				c.ending = refused(r)
			}
		case tx.inDoubt:
			*verdict = transport.Verdict{Outcome: transport.InDoubt, Scope: transport.Message, Text: tx.err.Error()}
		case tx.started:
			*verdict = transport.Verdict{Scope: transport.Message, Text: tx.err.Error()}
		case !wornOut:
			verdict.Text = tx.err.Error()
		}
	}
	c.retryOnNewConnection(tx, verdicts)
	c.proven = c.proven || slices.ContainsFunc(verdicts, func(v transport.Verdict) bool {
		return v.Code != 0 && v.Code != codeClosing && v.Scope != transport.Connection && v.Scope != transport.Account
	})
	return verdicts
}

// retryOnNewConnection gives a refused mail another try on a new connection, if this connection has accepted mail from
// the same sender and now refuses MAIL, or refuses a second mail in a row. The connection may have reached a limit,
// however the reply is worded. On the new connection, a refusal stands.
func (c *conn) retryOnNewConnection(tx *transaction, verdicts []transport.Verdict) {
	if slices.ContainsFunc(tx.replies, reply.positive) {
		c.lastSender = tx.From
		c.firstRefused = ""
		return
	}
	if tx.From != c.lastSender ||
		slices.ContainsFunc(verdicts, func(v transport.Verdict) bool { return v.Pattern == "" }) {
		return
	}
	reply := tx.replies[0]
	c.firstRefused = cmp.Or(c.firstRefused, tx.ID)
	if c.firstRefused != tx.ID || reply.step == stepMail || reply.wording().has(connectionUsedUp) {
		for i, v := range verdicts {
			verdicts[i] = transport.Verdict{Scope: transport.Connection, Code: v.Code, Text: v.Text, UsedUp: true}
		}
		c.ending = cmp.Or(c.ending, refused(reply))
	}
}

// classify says what a refusal means for one recipient. proven says whether the connection has served mail, and partly
// says whether this message was accepted for other recipients.
func classify(reply reply, recipient string, proven, partly bool) transport.Verdict {
	verdict := transport.Verdict{Code: reply.code, Text: reply.line()}
	words := reply.wording()
	if reply.permanent() && !words.has(saysTemporary) {
		verdict.Outcome = transport.Refused
	}
	named := reply.step != stepMail && strings.Contains(strings.ToLower(reply.text), strings.ToLower(recipient))
	switch {
	case named && reply.temporary() && !exceedsRecipients(reply) &&
		!words.has(providerThrottle) && !words.has(connectionUsedUp):
		verdict.Scope = transport.Recipient
		if throttles(reply, false) || mayBeAboutSender(reply, words, named) {
			verdict.Pattern = pattern(reply)
		}
	case throttles(reply, proven):
		verdict.Outcome, verdict.Scope = transport.TryLater, transport.Account
	case exceedsConnections(reply), refusesLogin(reply), endsSession(reply), exceedsRecipients(reply) && partly:
		verdict.Outcome, verdict.Scope = transport.TryLater, transport.Connection
	case exceedsRecipients(reply):
		verdict.Outcome, verdict.Scope = transport.TryLater, transport.Recipient
	case reply.permanent() && words.has(sendingStopped),
		reply.permanent() && reply.step != stepRcpt && !named && words.has(accountClosed):
		verdict.Outcome, verdict.Scope = transport.Refused, transport.Account
	case exceedsSize(reply):
		verdict.Outcome, verdict.Scope = transport.Refused, transport.Capability
	case reply.step == stepMail, reply.permanent() && words.has(namesSender):
		verdict.Scope, verdict.Pattern = transport.Message, pattern(reply)
	case reply.step == stepRcpt, named, words.has(badAddress):
		verdict.Scope = transport.Recipient
		if mayBeAboutSender(reply, words, named) {
			verdict.Pattern = pattern(reply)
		}
		verdict.NoSuchAddress = verdict.Outcome == transport.Refused &&
			(named || reply.step == stepRcpt) &&
			bounce.IsHard(recipient, "", verdict.String())
	default:
		verdict.Scope, verdict.Pattern = transport.Message, pattern(reply)
	}
	return verdict
}

// throttles reports whether a reply asks the whole account to slow down.
func throttles(reply reply, proven bool) bool {
	words := reply.wording()
	switch {
	case !reply.refusal() || exceedsConnections(reply):
		return false
	case words.has(providerThrottle):
		return true
	case !reply.temporary(), refusesLogin(reply), reply.step == stepRcpt && words.has(aboutMailbox):
		return false
	case reply.code == codeClosing && reply.step == stepRcpt && words.has(aboutDestination):
		return false
	case proven && (reply.code == codeClosing || words.has(connectionUsedUp)):
		return false // it may be this connection's limit; a new one will tell
	default:
		// Postfix defers a recipient with "454 Relay access denied".
		return words.has(slowDown) ||
			reply.code == 454 && reply.step != stepStartTLS && !strings.Contains(string(words), "relay")
	}
}

// exceedsConnections reports whether a reply says that we have too many connections.
func exceedsConnections(r reply) bool {
	changePassword := strings.HasPrefix(r.text, "4.7.12") // the other meaning of 432, from RFC 4954
	return r.refusal() && (r.code == 432 && !changePassword || r.wording().has(tooManyConnections))
}

// exceedsSize reports whether a message is too large for the server, and not just for one mailbox.
func exceedsSize(reply reply) bool {
	words := reply.wording()
	if reply.step == stepRcpt {
		return reply.permanent() && words.has(tooLargeForServer) && !words.has(aboutMailbox)
	}
	return reply.permanent() && words.has(tooLargeForServer) || reply.code == 552 && words.has(tooLarge)
}

func refusesLogin(r reply) bool {
	atLogin := r.step == stepAuth && r.code != codeClosing && !exceedsConnections(r)
	atMail := r.step == stepMail && (r.code == 530 || strings.HasPrefix(r.text, "5.7.30 "))
	return r.refusal() && (atLogin || atMail)
}

// exceedsRecipients reports whether the transaction has all the recipients that the
// server takes (RFC 5321 section 4.5.3.1.10).
func exceedsRecipients(r reply) bool {
	return r.step == stepRcpt && (r.code == 452 || r.code == 552) && r.wording().has(tooManyRecipients)
}

// endsSession reports whether a refusal is about the connection alone. A 421 to
// RCPT or to the content can also be a way to defer that one recipient or message.
func endsSession(reply reply) bool {
	words := reply.wording()
	switch {
	case reply.step == stepRcpt && (words.has(aboutMailbox) || words.has(tooManyRecipients)):
		return false
	case reply.temporary() && words.has(connectionUsedUp):
		return true
	case reply.code != codeClosing:
		return false
	case reply.step == stepRcpt:
		return !words.has(aboutDestination) && (words.has(shuttingDown) || words.has(slowDown))
	default:
		return reply.step != stepContent || words.has(slowDown)
	}
}

// mayBeAboutSender reports whether a refusal of RCPT, or one that names a recipient, may really be about the account. A
// permanent one may be, unless it speaks of the recipient or gives no reason.
func mayBeAboutSender(reply reply, words wording, named bool) bool {
	switch {
	case words.has(badAddress):
		return false
	case words.has(namesSender), words.has(aboutSender):
		return true
	case named && reply.step == stepRcpt, words.has(aboutMailbox):
		return false
	case reply.permanent(): // RFC 5321 has other codes than 554 and 53x for a bad address
		if words.has(byPolicy) || reply.code == 554 || reply.code/10 == 53 {
			return true
		}
		return reply.code == 550 && words.has(saysWhy) &&
			!words.has(saysTemporary) && !words.has(aboutDestination) && !words.has(aboutAddressee)
	}
	return reply.code == codeClosing && !words.has(aboutDestination)
}

// pattern returns a refusal's [transport.Verdict.Pattern]. It leaves out the text, which may hold
// an id that differs each time.
func pattern(r reply) string { return fmt.Sprint(r.step, r.code) }

// diagnose says what a connection that never served mail shows about the server.
func diagnose(err error) transport.Health {
	cause, ok := errors.AsType[*failure](err)
	switch {
	case ok && throttles(cause.reply, false):
		return transport.Throttled
	case ok && refusesLogin(cause.reply), errors.Is(err, oauth.ErrRefused):
		return transport.LoginRefused
	case dial.IsMisconfigured(err), ok && cause.step == stepTLS && dial.SharesNoTLS(err), errors.Is(err, errNoStartTLS),
		errors.Is(err, errNoMechanism):
		return transport.Misconfigured
	}
	return transport.Down
}

// endedSession reports whether the connection ends over this very mail. Some
// servers hang up on a recipient every time. That counts against the server
// once at most, or each retry would hold up everybody else's mail.
func (t *transaction) endedSession() bool {
	for i, r := range t.replies {
		scope := t.Verdicts[i].Scope
		if scope == transport.Recipient && r.code == codeClosing || scope != transport.Account && t.hungUpOnAgain(r) {
			return true
		}
	}
	cause, ok := errors.AsType[*failure](t.err)
	return ok && t.Repeat && cause.step == stepRcpt && !cause.reply.given()
}

// hungUpOnAgain reports whether r is a 421 to a mail that has had trouble before, once its recipient is known.
func (t *transaction) hungUpOnAgain(r reply) bool {
	return t.Repeat && r.code == codeClosing && r.step != stepMail
}

// withHealth wraps the error that ended a connection in use, with what it shows about the server's health.
func (c *conn) withHealth(err error) error {
	cause, ok := errors.AsType[*failure](err)
	if !ok {
		return err
	}
	health := diagnose(err)
	switch {
	case c.excused:
		health = transport.OK
	case exceedsConnections(cause.reply), throttles(cause.reply, c.proven):
	case c.proven: // one that has worked may end for any reason
		health = transport.OK
	case cause.step == stepReset && errors.Is(err, errNotSMTP) && c.depth() > 1:
		c.noWindow.Store(true)
		health = transport.OK
	}
	hint := c.replyHint(cause.reply, c.username)
	if hint != "" {
		err = fmt.Errorf("%w (%s)", err, hint)
	}
	return &transport.Error{Health: health, Err: err}
}
