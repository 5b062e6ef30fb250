package smtp

import (
	"bytes"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/mailpool/mailpool/internal/mime/wire"
)

// recheckAfterIdle is how long a connection may lie idle before it is tried again
// with RSET. A window written to a dead one would be in doubt for nothing.
const recheckAfterIdle = 100 * time.Millisecond

// maxChunk is the largest message in a window. A larger one goes by DATA, a piece at a time.
const maxChunk = keepBuffer / 2

// chunkReplies counts the replies to a windowed transaction.
func chunkReplies(tx *transaction) int {
	if tx.afterReset {
		return replyCount(tx) + 1
	}
	return replyCount(tx)
}

// sendWindowed keeps up to a window of whole transactions in flight, starting with tx.
func (c *conn) sendWindowed(tx *transaction) error {
	if err := c.tryReset(); err != nil {
		c.finish(tx, err)
		return err
	}
	if c.resets == fails {
		return c.sendPipelined(tx, c.next)
	}
	for {
		var err error
		tx, err = c.fillWindow(tx)
		if err != nil {
			return c.abandon(tx, err)
		}
		switch {
		case len(c.inFlight) > 0:
			if err := c.drainWindow(); err != nil {
				return c.abandon(tx, err)
			}
		case c.ending != nil:
			return c.abandon(tx, c.ending)
		case tx != nil:
			return c.sendPipelined(tx, func() *transaction { return nil })
		default:
			return nil
		}
	}
}

// tryReset learns whether the server honours RSET, which is all that
// keeps one windowed transaction's recipients from the next one's content.
func (c *conn) tryReset() error {
	if c.resets != untried {
		return nil
	}
	r, err := c.command(stepReset, "RSET")
	switch {
	case r.positive():
		c.resets = works
		c.justReset = true
	case err == nil:
		c.resets = fails
	}
	return err
}

// fillWindow writes tx and what follows it, as one group, while there is room.
// It returns the transaction that must wait or go by DATA, if it met one.
func (c *conn) fillWindow(tx *transaction) (waiting *transaction, err error) {
	first := len(c.inFlight)
	owed, replies := 0, 0
	for _, sent := range c.inFlight {
		owed += chunkReplies(sent)
	}
	var starts []int // where each one begins in the group, then where the last ends
	for len(c.inFlight) < c.window && len(c.out) < keepBuffer/2 && c.ending == nil {
		if tx == nil {
			tx = c.next()
			if tx == nil {
				break
			}
		}
		// Exim allows one RSET for each message, and hangs up after ten more.
		tx.afterReset = !c.justReset
		if owed+replies+chunkReplies(tx) > maxOwed || tx.content.Size > maxChunk || resemblesCommands(tx.content) {
			break
		}
		starts = append(starts, len(c.out))
		c.bufferChunk(tx)
		replies += chunkReplies(tx)
		c.inFlight = append(c.inFlight, tx)
		tx = nil
	}
	if replies == 0 {
		return tx, nil
	}
	starts = append(starts, len(c.out))
	written, err := c.flush(stepContent, replies)
	for i, sent := range c.inFlight[first:] {
		sent.started = written > starts[i]
		sent.inDoubt = written >= starts[i+1]
	}
	if err != nil {
		// A message whose replies did arrive is not in doubt.
		c.broken = err
		for len(c.inFlight) > 0 && c.inFlight[0].started {
			if drainErr := c.drainWindow(); drainErr != nil {
				return tx, drainErr
			}
		}
	}
	return tx, err
}

func (c *conn) bufferChunk(tx *transaction) {
	if tx.afterReset {
		c.out = append(c.out, "RSET\r\n"...)
	}
	c.bufferEnvelope(tx)
	c.out = strconv.AppendInt(append(c.out, "BDAT "...), int64(tx.content.Size), 10)
	c.out = append(c.out, " LAST\r\n"...)
	for lines := range tx.content.All {
		c.out = append(c.out, lines...)
	}
}

// drainWindow finishes the oldest transaction, and any others whose replies
// are already here.
func (c *conn) drainWindow() error {
	for {
		tx := c.inFlight[0]
		if err := c.awaitChunk(tx); err != nil {
			return err
		}
		c.inFlight = slices.Delete(c.inFlight, 0, 1)
		c.finish(tx, nil)
		if len(c.inFlight) == 0 || !c.repliesReady(chunkReplies(c.inFlight[0])) {
			return nil
		}
	}
}

func (c *conn) awaitChunk(tx *transaction) error {
	if tx.afterReset {
		if err := c.awaitReset(); err != nil {
			return err
		}
	}
	err := c.awaitEnvelope(tx)
	if !tx.undecided() {
		tx.started, tx.inDoubt = false, false
	}
	if err != nil {
		return err
	}
	if tx.undecided() {
		return c.awaitVerdict(tx)
	}
	r, err := c.await(stepContent)
	if r.positive() && tx.replies[0].step == stepMail {
		return outOfStep(r)
	}
	return err
}

// awaitReset fails unless RSET was obeyed. A server that refuses it is hanging
// up, or else most likely answering the last chunk's lines; what follows tells which.
func (c *conn) awaitReset() error {
	reply, err := c.await(stepReset)
	if err != nil || reply.positive() {
		return err
	}
	if _, err := c.await(stepMail); err != nil {
		return err
	}
	return outOfStep(reply)
}

// abandon finishes all that a broken connection still held.
func (c *conn) abandon(waiting *transaction, err error) error {
	// A server that announced its hang-up, and then made it, read nothing in
	// between. One that has been seen to read on may have, and lost the replies.
	unread := c.hangUpNotice != nil &&
		errors.Is(err, c.hangUpNotice) &&
		(c.hangUpNotice.reply.code != codeClosing || !c.readsOn.Load())
	for _, tx := range c.inFlight {
		if unread && tx.undecided() {
			tx.started, tx.inDoubt = false, false
		}
		c.finish(tx, err)
	}
	c.inFlight = nil
	c.finish(waiting, err)
	return err
}

// verbs are the first four letters of every command that a server might know.
var verbs = []string{"ATRN", "AUTH", "BDAT", "BURL", "DATA", "EHLO", "ETRN", "EXPN", "HELO", "HELP", "LHLO",
	"MAIL", "NOOP", "QUIT", "RCPT", "RSET", "SAML", "SEND", "SOML", "STAR", "TURN", "VRFY", "XCLI", "XFOR"}

// resemblesCommands reports whether a server that failed to discard a refused
// chunk could take one of its lines for a command.
func resemblesCommands(content wire.Content) bool {
	for lines := range content.All {
		for line := range bytes.Lines(lines) {
			if resemblesCommand(line) {
				return true
			}
		}
	}
	return false
}

func resemblesCommand(line []byte) bool {
	for len(line) > 0 && (line[0] == ' ' || line[0] == '\t') {
		line = line[1:]
	}
	if len(line) < 4 {
		return false
	}
	const toUpper = ^byte('a' - 'A')
	word := [4]byte{line[0] & toUpper, line[1] & toUpper, line[2] & toUpper, line[3] & toUpper}
	return slices.Contains(verbs, string(word[:]))
}
