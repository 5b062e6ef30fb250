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
func (c *conn) verdicts(t *transaction) []transport.Verdict {
	verdicts := make([]transport.Verdict, len(t.To))
	wornOut := c.proven && !t.started && !slices.ContainsFunc(t.replies, reply.given)
	for i, r := range t.replies {
		v := &verdicts[i]
		switch {
		case r.positive():
			*v = transport.Verdict{Outcome: transport.Accepted, Scope: transport.Message, Code: r.code, Text: r.line()}
			if id, ok := strings.CutPrefix(v.Text, "Ok "); ok && c.amazon {
				v.ProviderID = id
			} else if c.reporter != nil {
				v.ProviderID = c.reporter.ProviderID(v.Text)
			}
		case i > 0 && r == t.replies[i-1] && !strings.Contains(r.text, "@"):
			// A reply that names nobody means the same for each recipient, and to read one is slow.
			*v = verdicts[i-1]
		case r.given() && c.amazon && c.easyDKIM.Learn(t.content, r.text):
			// The next try leaves the signature out, so this one is not held against the mail.
			*v = transport.Verdict{
				Scope: transport.Connection, UsedUp: true, Code: r.code, Text: r.line(),
				Hint: transport.SignatureHint(r.text),
			}
		case r.given():
			*v = classify(r, t.To[i], c.proven, slices.ContainsFunc(t.replies, reply.positive))
			v.AtSender = r.step == stepMail
			if v.Scope == transport.Account && t.hungUpOnAgain(r) && !r.wording().has(providerThrottle) {
				v.Scope = transport.Connection
			}
			if v.Scope != transport.Account {
				v.Hint = c.replyHint(r, t.From)
			}
			v.UsedUp = v.Scope == transport.Connection && c.proven && r.wording().has(connectionUsedUp)
			if v.Scope == transport.Connection && !overflows(r) && c.ending == nil {
				c.ending = refused(r)
			}
		case t.inDoubt:
			*v = transport.Verdict{Outcome: transport.InDoubt, Scope: transport.Message, Text: t.err.Error()}
		case t.started:
			*v = transport.Verdict{Scope: transport.Message, Text: t.err.Error()}
		case !wornOut:
			v.Text = t.err.Error()
		}
	}
	c.doubtConnection(t, verdicts)
	c.proven = c.proven || slices.ContainsFunc(verdicts, func(v transport.Verdict) bool {
		return v.Code != 0 && v.Code != codeClosing && v.Scope != transport.Connection && v.Scope != transport.Account
	})
	return verdicts
}

// doubtConnection gives a mail another try on a new connection, if this one took
// its sender's mail and now refuses MAIL, or a second mail running. It may have
// reached a limit, in whatever words. On the new one, a refusal stands.
func (c *conn) doubtConnection(t *transaction, verdicts []transport.Verdict) {
	if slices.ContainsFunc(t.replies, reply.positive) {
		c.lastSender, c.firstRefused = t.From, ""
		return
	} else if t.From != c.lastSender ||
		slices.ContainsFunc(verdicts, func(v transport.Verdict) bool { return v.Pattern == "" }) {
		return
	}
	r := t.replies[0]
	c.firstRefused = cmp.Or(c.firstRefused, t.ID)
	if c.firstRefused != t.ID || r.step == stepMail || r.wording().has(connectionUsedUp) {
		for i, v := range verdicts {
			verdicts[i] = transport.Verdict{Scope: transport.Connection, Code: v.Code, Text: v.Text, UsedUp: true}
		}
		c.ending = cmp.Or(c.ending, refused(r))
	}
}

// classify says what a refusal means for the recipient that it decides. proven
// is whether the connection has served mail, and partly whether this message
// was accepted for others.
func classify(r reply, recipient string, proven, partly bool) transport.Verdict {
	v, words := transport.Verdict{Code: r.code, Text: r.line()}, r.wording()
	if r.permanent() && !words.has(notForGood) {
		v.Outcome = transport.Refused
	}
	named := r.step != stepMail && strings.Contains(strings.ToLower(r.text), strings.ToLower(recipient))
	switch {
	case named && r.temporary() && !overflows(r) && !words.has(providerThrottle) && !words.has(connectionUsedUp):
		v.Scope = transport.Recipient
		if throttles(r, false) || mayBeAboutSender(r, words, named) {
			v.Pattern = pattern(r)
		}
	case throttles(r, proven):
		v.Outcome, v.Scope = transport.TryLater, transport.Account
	case crowded(r), refusesLogin(r), endsSession(r), overflows(r) && partly:
		v.Outcome, v.Scope = transport.TryLater, transport.Connection
	case overflows(r):
		v.Outcome, v.Scope = transport.TryLater, transport.Recipient
	case r.permanent() && (words.has(sendingStopped) || r.step != stepRcpt && !named && words.has(accountClosed)):
		v.Outcome, v.Scope = transport.Refused, transport.Account
	case exceedsSize(r):
		v.Outcome, v.Scope = transport.Refused, transport.Capability
	case r.step == stepMail, r.permanent() && words.has(namesSender):
		v.Scope, v.Pattern = transport.Message, pattern(r)
	case r.step == stepRcpt, named, words.has(badAddress):
		v.Scope = transport.Recipient
		if mayBeAboutSender(r, words, named) {
			v.Pattern = pattern(r)
		}
		v.NoSuchAddress = v.Outcome == transport.Refused &&
			(named || r.step == stepRcpt) &&
			bounce.IsHard(recipient, "", v.String())
	default:
		v.Scope, v.Pattern = transport.Message, pattern(r)
	}
	return v
}

// throttles reports whether a reply asks the whole account to slow down.
func throttles(r reply, proven bool) bool {
	switch words := r.wording(); {
	case !r.refusal() || crowded(r):
		return false
	case words.has(providerThrottle):
		return true
	case !r.temporary(), refusesLogin(r), r.step == stepRcpt && words.has(aboutMailbox):
		return false
	case r.code == codeClosing && r.step == stepRcpt && words.has(aboutDestination):
		return false
	case proven && (r.code == codeClosing || words.has(connectionUsedUp)):
		return false // it may be this connection's limit; a new one will tell
	default:
		// Postfix defers a recipient with "454 Relay access denied".
		return words.has(slowDown) ||
			r.code == 454 && r.step != stepStartTLS && !strings.Contains(string(words), "relay")
	}
}

// crowded reports whether a reply says that we have too many connections.
func crowded(r reply) bool {
	return r.refusal() && (r.code == 432 && !strings.HasPrefix(r.text, "4.7.12") || // RFC 4954: change the password
		r.wording().has(tooManyConnections))
}

// exceedsSize reports whether a message is too large for the server, and not just for one mailbox.
func exceedsSize(r reply) bool {
	words := r.wording()
	if r.step == stepRcpt {
		return r.permanent() && words.has(tooLargeForServer) && !words.has(aboutMailbox)
	}
	return r.permanent() && words.has(tooLargeForServer) || r.code == 552 && words.has(tooLarge)
}

func refusesLogin(r reply) bool {
	return r.refusal() && (r.step == stepAuth && r.code != codeClosing && !crowded(r) ||
		r.step == stepMail && (r.code == 530 || strings.HasPrefix(r.text, "5.7.30 ")))
}

// overflows reports whether the transaction has all the recipients that the
// server takes (RFC 5321 section 4.5.3.1.10).
func overflows(r reply) bool {
	return r.step == stepRcpt && (r.code == 452 || r.code == 552) && r.wording().has(tooManyRecipients)
}

// endsSession reports whether a refusal is about the connection alone. A 421 to
// RCPT or to the content can also be a way to defer that one recipient or message.
func endsSession(r reply) bool {
	switch words := r.wording(); {
	case r.step == stepRcpt && (words.has(aboutMailbox) || words.has(tooManyRecipients)):
		return false
	case r.temporary() && words.has(connectionUsedUp):
		return true
	case r.code != codeClosing:
		return false
	case r.step == stepRcpt:
		return !words.has(aboutDestination) && (words.has(shuttingDown) || words.has(slowDown))
	default:
		return r.step != stepContent || words.has(slowDown)
	}
}

// mayBeAboutSender is for a refusal of RCPT, or one that names a recipient. A
// permanent one may be the account's, unless it speaks of the recipient or gives no reason.
func mayBeAboutSender(r reply, words wording, named bool) bool {
	switch {
	case words.has(badAddress):
		return false
	case words.has(namesSender), words.has(aboutSender):
		return true
	case named && r.step == stepRcpt, words.has(aboutMailbox):
		return false
	case r.permanent(): // RFC 5321 has other codes than 554 and 53x for a bad address
		return words.has(byPolicy) || r.code == 554 || r.code/10 == 53 ||
			r.code == 550 &&
				words.has(saysWhy) &&
				!words.has(notForGood) &&
				!words.has(aboutDestination) &&
				!words.has(aboutAddressee)
	}
	return r.code == codeClosing && !words.has(aboutDestination)
}

// pattern leaves out a refusal's words, among which may be an id that differs each time.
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

// blame says what the end of a connection in use shows about the server.
func (c *conn) blame(err error) error {
	cause, ok := errors.AsType[*failure](err)
	if !ok {
		return err
	}
	health := diagnose(err)
	switch {
	case c.excused:
		health = transport.OK
	case crowded(cause.reply), throttles(cause.reply, c.proven):
	case c.proven: // one that has worked may end for any reason
		health = transport.OK
	case cause.step == stepReset && errors.Is(err, errNotSMTP) && c.depth() > 1:
		c.noWindow.Store(true)
		health = transport.OK
	}
	if hint := c.replyHint(cause.reply, c.username); hint != "" {
		err = fmt.Errorf("%w (%s)", err, hint)
	}
	return &transport.Error{Health: health, Err: err}
}
