package smtp

import (
	"errors"
	"slices"
	"time"

	"github.com/mailpool/mailpool/internal/deliver/transport"
	"github.com/mailpool/mailpool/internal/mime/wire"
)

func (c *conn) Traits() transport.Traits {
	// In a window, a server that fails to discard a refused chunk reads it as commands.
	traits := transport.Traits{Depth: c.depth(), Base64: c.depth() > 1, EightBit: c.offers.eightBit}
	if c.amazon {
		traits.Replaced = transport.ReplacedByAmazon
		traits.OneSignature = true
	}
	if c.postmark {
		// Otherwise Postmark replaces the Message-ID, which replies refer to and our signature covers.
		traits.Added = map[string]string{"X-PM-KeepID": "true"}
	}
	if c.reporter != nil {
		traits.IDField = &c.reporter.IDField
	}
	return traits
}

func (c *conn) Send(feed transport.Feed) error {
	c.feed = feed
	defer func() { c.feed, c.idleSince = nil, time.Now() }()
	if c.resets == works && time.Since(c.idleSince) > restedAfter {
		c.resets = untried
	}
	for c.broken == nil {
		t := c.next()
		if t == nil {
			break
		}
		var err error
		switch {
		case c.depth() > 1:
			err = c.sendWindowed(t)
		case c.pipelines():
			err = c.sendPipelined(t, c.next)
		default:
			err = c.sendInLockStep(t)
		}
		if err != nil {
			c.broken = err
		}
	}
	switch {
	case c.ending != nil:
		return c.blame(c.ending)
	case c.broken != nil:
		return c.blame(c.broken)
	}
	c.listen()
	return nil
}

// TakesSender gives MAIL alone. The QUIT that follows ends the transaction (RFC 5321 section 4.1.1.10).
func (c *conn) TakesSender(from string) bool {
	line := "MAIL FROM:<" + from + ">"
	if !wire.IsASCII(from) {
		line += " SMTPUTF8"
	}
	c.feed = emptyFeed{}
	r, err := c.command(stepMail, line)
	c.broken = err
	return err == nil && r.positive()
}

// emptyFeed is the feed of a connection that gives a command with no mail to send.
type emptyFeed struct{}

func (emptyFeed) Next() *transport.Delivery { return nil }
func (emptyFeed) Revoked() bool             { return false }
func (emptyFeed) Done(*transport.Delivery)  {}
func (emptyFeed) Overlap()                  {}

// depth is how many whole messages this connection may have in flight.
func (c *conn) depth() int {
	if c.pipelines() && c.offers.chunking && c.resets != fails {
		return max(c.window, 1)
	}
	return 1
}

func (c *conn) pipelines() bool { return c.pipelining && c.offers.pipelining }

// next returns the feed's next delivery that this server can take.
func (c *conn) next() *transaction {
	for c.ending == nil {
		d := c.feed.Next()
		if d == nil {
			break
		}
		t := &transaction{Delivery: d, content: c.easyDKIM.Fit(d.Content), replies: make([]reply, len(d.To))}
		err := c.check(t)
		if err == nil {
			return t
		}
		refused := transport.Verdict{Outcome: transport.Refused, Scope: transport.Capability, Text: err.Error()}
		d.Verdicts = slices.Repeat([]transport.Verdict{refused}, len(d.To))
		c.feed.Done(d)
	}
	return nil
}

// finish hands t back. err is what broke the connection, if anything did.
func (c *conn) finish(t *transaction, err error) {
	if t == nil {
		return
	}
	if t.undecided() {
		t.err = err
	} else {
		c.answered = true
	}
	t.Verdicts = c.verdicts(t)
	c.excused = c.excused || t.endedSession()
	c.feed.Done(t.Delivery)
}

func (c *conn) sendInLockStep(t *transaction) error {
	r, err := c.offerInLockStep(t)
	if open, err := c.closeEnvelope(t, r, err); !open {
		return err
	}
	return c.sendContent(t, nil)
}

// offerInLockStep returns the reply to DATA, or none if it did not come to that.
func (c *conn) offerInLockStep(t *transaction) (reply, error) {
	c.bufferMail(t)
	err := t.noteMail(c.exchange(stepMail))
	for i := 0; i < len(t.To) && err == nil && t.undecided(); i++ {
		c.bufferRcpt(t.To[i])
		r, replyErr := c.exchange(stepRcpt)
		err = t.noteRcpt(i, r, replyErr)
	}
	if err != nil || !t.undecided() {
		return reply{}, err
	}
	return c.command(stepData, "DATA")
}

// sendPipelined sends t and whatever more supplies. Each group on the wire is
// one message's content and the next one's envelope (RFC 2920 section 3.1).
func (c *conn) sendPipelined(t *transaction, more func() *transaction) error {
	c.bufferEnvelope(t)
	c.out = append(c.out, "DATA\r\n"...)
	if _, err := c.flush(stepMail, replyCount(t)); err != nil {
		c.finish(t, err)
		return err
	}
	for t != nil {
		var r reply
		err := c.awaitEnvelope(t)
		if err == nil {
			r, err = c.await(stepData)
		}
		if open, err := c.closeEnvelope(t, r, err); !open {
			return err
		}
		next := more()
		if err := c.sendContent(t, next); err != nil {
			c.finish(next, err)
			return err
		}
		t = next
	}
	return nil
}

// awaitEnvelope reads the replies to MAIL and to each RCPT.
func (c *conn) awaitEnvelope(t *transaction) error {
	err := t.noteMail(c.await(stepMail))
	for i := 0; i < len(t.To) && err == nil; i++ {
		r, replyErr := c.await(stepRcpt)
		err = t.noteRcpt(i, r, replyErr)
	}
	return err
}

// closeEnvelope acts on the reply to DATA, and reports whether t's content is
// to follow. If not, t is finished, and the server left with no transaction open.
func (c *conn) closeEnvelope(t *transaction, data reply, err error) (open bool, _ error) {
	mailRefused := t.replies[0].step == stepMail
	switch {
	case err != nil && data.refusal():
		t.decide(data)
	case err != nil:
	case mailRefused && c.answered && t.replies[0].code == codeBadSequence:
		err = outOfStep(t.replies[0]) // the server has left an earlier transaction open
	case data.positive() || data.code/100 == 3 && (data.code != codeSendContent || mailRefused):
		// A 354 after a refused MAIL belongs to some earlier envelope.
		err = outOfStep(data)
	case data.code == codeSendContent && t.undecided():
		return true, nil
	case data.code == codeSendContent:
		// Nobody was accepted: a lone dot ends it (RFC 2920 section 3.1).
		_, err = c.command(stepData, ".")
		if err == nil {
			err = c.reset()
		}
	default:
		t.decide(data)
		err = c.reset()
	}
	if err != nil && c.misread(t, err) {
		clear(t.replies)
	}
	c.finish(t, err)
	return false, err
}

// misread reports whether the refusals in t may have been meant for something
// else: an idle connection's parting words, say. A new connection has no such
// past, so its refusals stand and no message goes round for ever.
func (c *conn) misread(t *transaction, err error) bool {
	first := t.replies[0]
	return c.answered && (errors.Is(err, errUnasked) ||
		first.step == stepMail &&
			(first.temporary() || first.code == codeUnrecognized || first.code == codeBadSequence))
}

func (c *conn) reset() error {
	r, err := c.command(stepReset, "RSET")
	if err == nil && !r.positive() {
		return refused(r)
	}
	c.justReset = true
	return err
}

// sendContent sends and finishes t, which has had its 354. The envelope of
// next, if any, goes in the same group.
func (c *conn) sendContent(t, next *transaction) error {
	if c.feed.Revoked() { // only a hang-up takes back a DATA command
		t.Verdicts = make([]transport.Verdict, len(t.To))
		c.feed.Done(t.Delivery)
		return transport.ErrRevoked
	}
	err := c.bufferContent(t)
	if end := len(c.out); err == nil {
		var replies, written int
		if next != nil {
			c.bufferEnvelope(next)
			c.out = append(c.out, "DATA\r\n"...)
			replies = replyCount(next)
		}
		written, err = c.flushContent(t, replies)
		t.inDoubt = written >= end
	}
	c.broken = err
	if t.started {
		// Even after a failed write, the server may have said why it stopped reading.
		if verdictErr := c.awaitVerdict(t); err == nil {
			err = verdictErr
		}
	}
	c.finish(t, err)
	return err
}

// flushContent writes what is buffered of t's content, and any commands after it, which call for replies.
func (c *conn) flushContent(t *transaction, replies int) (written int, err error) {
	if !t.started {
		replies++ // its own is owed from the first byte on, since a server may refuse early
	}
	written, err = c.flush(stepContent, replies)
	t.started = t.started || written > 0
	return written, err
}

// awaitVerdict reads the reply to the end of t's content.
func (c *conn) awaitVerdict(t *transaction) error {
	r, err := c.await(stepContent)
	switch {
	case r.refusal(), r.positive() && t.inDoubt:
		t.decide(r)
	case err == nil:
		err = outOfStep(r)
	}
	return err
}
