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
	defer func() {
		c.feed = nil
		c.idleSince = time.Now()
	}()
	if c.resets == works && time.Since(c.idleSince) > recheckAfterIdle {
		c.resets = untried
	}
	for c.broken == nil {
		tx := c.next()
		if tx == nil {
			break
		}
		var err error
		switch {
		case c.depth() > 1:
			err = c.sendWindowed(tx)
		case c.pipelines():
			err = c.sendPipelined(tx, c.next)
		default:
			err = c.sendInLockStep(tx)
		}
		if err != nil {
			c.broken = err
		}
	}
	switch {
	case c.ending != nil:
		return c.withHealth(c.ending)
	case c.broken != nil:
		return c.withHealth(c.broken)
	}
	c.listen()
	return nil
}

// TakesSender sends only MAIL. The QUIT that follows ends the transaction (RFC 5321 section 4.1.1.10).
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
		delivery := c.feed.Next()
		if delivery == nil {
			break
		}
		t := &transaction{
			Delivery: delivery,
			content:  c.easyDKIM.Fit(delivery.Content),
			replies:  make([]reply, len(delivery.To)),
		}
		err := c.check(t)
		if err == nil {
			return t
		}
		refused := transport.Verdict{Outcome: transport.Refused, Scope: transport.Capability, Text: err.Error()}
		delivery.Verdicts = slices.Repeat([]transport.Verdict{refused}, len(delivery.To))
		c.feed.Done(delivery)
	}
	return nil
}

// finish gives a transaction its verdicts, and hands it back to the feed. err is what broke the
// connection, if anything did.
func (c *conn) finish(tx *transaction, err error) {
	if tx == nil {
		return
	}
	if tx.undecided() {
		tx.err = err
	} else {
		c.answered = true
	}
	tx.Verdicts = c.verdicts(tx)
	c.excused = c.excused || tx.endedSession()
	c.feed.Done(tx.Delivery)
}

func (c *conn) sendInLockStep(tx *transaction) error {
	r, err := c.offerInLockStep(tx)
	open, err := c.closeEnvelope(tx, r, err)
	if !open {
		return err
	}
	return c.sendContent(tx, nil)
}

// offerInLockStep returns the reply to DATA, or none if it did not come to that.
func (c *conn) offerInLockStep(tx *transaction) (reply, error) {
	c.bufferMail(tx)
	err := tx.noteMail(c.exchange(stepMail))
	for i := 0; i < len(tx.To) && err == nil && tx.undecided(); i++ {
		c.bufferRcpt(tx.To[i])
		r, replyErr := c.exchange(stepRcpt)
		err = tx.noteRcpt(i, r, replyErr)
	}
	if err != nil || !tx.undecided() {
		return reply{}, err
	}
	return c.command(stepData, "DATA")
}

// sendPipelined sends a transaction, and then each one that more returns. Each group on the wire is one message's
// content and the next one's envelope (RFC 2920 section 3.1).
func (c *conn) sendPipelined(tx *transaction, more func() *transaction) error {
	c.bufferEnvelope(tx)
	c.out = append(c.out, "DATA\r\n"...)
	if _, err := c.flush(stepMail, replyCount(tx)); err != nil {
		c.finish(tx, err)
		return err
	}
	for tx != nil {
		var reply reply
		err := c.awaitEnvelope(tx)
		if err == nil {
			reply, err = c.await(stepData)
		}
		open, err := c.closeEnvelope(tx, reply, err)
		if !open {
			return err
		}
		next := more()
		if err := c.sendContent(tx, next); err != nil {
			c.finish(next, err)
			return err
		}
		tx = next
	}
	return nil
}

// awaitEnvelope reads the replies to MAIL and to each RCPT.
func (c *conn) awaitEnvelope(tx *transaction) error {
	err := tx.noteMail(c.await(stepMail))
	for i := 0; i < len(tx.To) && err == nil; i++ {
		r, replyErr := c.await(stepRcpt)
		err = tx.noteRcpt(i, r, replyErr)
	}
	return err
}

// closeEnvelope acts on the reply to DATA, and reports whether tx's content is
// to follow. If not, tx is finished, and the server left with no transaction open.
func (c *conn) closeEnvelope(tx *transaction, data reply, err error) (open bool, _ error) {
	mailRefused := tx.replies[0].step == stepMail
	switch {
	case err != nil && data.refusal():
		tx.decide(data)
	case err != nil:
	case mailRefused && c.answered && tx.replies[0].code == codeBadSequence:
		err = outOfStep(tx.replies[0]) // the server has left an earlier transaction open
	case data.positive() || data.code/100 == 3 && (data.code != codeSendContent || mailRefused):
		// A 354 after a refused MAIL belongs to some earlier envelope.
		err = outOfStep(data)
	case data.code == codeSendContent && tx.undecided():
		return true, nil
	case data.code == codeSendContent:
		// Nobody was accepted: a lone dot ends it (RFC 2920 section 3.1).
		_, err = c.command(stepData, ".")
		if err == nil {
			err = c.reset()
		}
	default:
		tx.decide(data)
		err = c.reset()
	}
	if err != nil && c.mayBeMisattributed(tx, err) {
		clear(tx.replies)
	}
	c.finish(tx, err)
	return false, err
}

// mayBeMisattributed reports whether the refusals in tx may have been meant for something else, such as the notice with
// which a server closes an idle connection. That cannot happen on a new connection, so there a refusal stands, and no
// message is retried for ever.
func (c *conn) mayBeMisattributed(t *transaction, err error) bool {
	first := t.replies[0]
	oddReplyToMail := first.step == stepMail &&
		(first.temporary() || first.code == codeUnrecognized || first.code == codeBadSequence)
	return c.answered && (errors.Is(err, errUnasked) || oddReplyToMail)
}

func (c *conn) reset() error {
	r, err := c.command(stepReset, "RSET")
	if err == nil && !r.positive() {
		return refused(r)
	}
	c.justReset = true
	return err
}

// sendContent sends and finishes tx, which has had its 354. The envelope of
// next, if any, goes in the same group.
func (c *conn) sendContent(tx, next *transaction) error {
	if c.feed.Revoked() { // only a hang-up takes back a DATA command
		tx.Verdicts = make([]transport.Verdict, len(tx.To))
		c.feed.Done(tx.Delivery)
		return transport.ErrRevoked
	}
	err := c.bufferContent(tx)
	end := len(c.out)
	if err == nil {
		var replies, written int
		if next != nil {
			c.bufferEnvelope(next)
			c.out = append(c.out, "DATA\r\n"...)
			replies = replyCount(next)
		}
		written, err = c.flushContent(tx, replies)
		tx.inDoubt = written >= end
	}
	c.broken = err
	if tx.started {
		// Even after a failed write, the server may have said why it stopped reading.
		verdictErr := c.awaitVerdict(tx)
		if err == nil {
			err = verdictErr
		}
	}
	c.finish(tx, err)
	return err
}

// flushContent writes what is buffered of tx's content, and any commands after it, which call for replies.
func (c *conn) flushContent(tx *transaction, replies int) (written int, err error) {
	if !tx.started {
		replies++ // the reply to the content is owed from its first byte on, since a server may refuse early
	}
	written, err = c.flush(stepContent, replies)
	tx.started = tx.started || written > 0
	return written, err
}

// awaitVerdict reads the reply to the end of tx's content.
func (c *conn) awaitVerdict(tx *transaction) error {
	reply, err := c.await(stepContent)
	switch {
	case reply.refusal(), reply.positive() && tx.inDoubt:
		tx.decide(reply)
	case err == nil:
		err = outOfStep(reply)
	}
	return err
}
