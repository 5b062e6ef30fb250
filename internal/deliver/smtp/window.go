package smtp

import (
	"bytes"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/mailpool/mailpool/internal/mime/wire"
)

// restedAfter is how long a connection may lie idle before it is tried again
// with RSET. A window written to a dead one would be in doubt for nothing.
const restedAfter = 100 * time.Millisecond

// maxChunk is the largest message in a window. A larger one goes by DATA, a piece at a time.
const maxChunk = keepBuffer / 2

// chunkReplies counts the replies to a windowed transaction.
func chunkReplies(t *transaction) int {
	if t.afterReset {
		return replyCount(t) + 1
	}
	return replyCount(t)
}

// sendWindowed keeps up to a window of whole transactions in flight, starting with t.
func (c *conn) sendWindowed(t *transaction) error {
	if err := c.tryReset(); err != nil {
		c.finish(t, err)
		return err
	}
	if c.resets == fails {
		return c.sendPipelined(t, c.next)
	}
	for {
		var err error
		t, err = c.fillWindow(t)
		if err != nil {
			return c.abandon(t, err)
		}
		switch {
		case len(c.flight) > 0:
			if err := c.drainWindow(); err != nil {
				return c.abandon(t, err)
			}
		case c.ending != nil:
			return c.abandon(t, c.ending)
		case t != nil:
			return c.sendPipelined(t, func() *transaction { return nil })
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
		c.resets, c.justReset = works, true
	case err == nil:
		c.resets = fails
	}
	return err
}

// fillWindow writes t and what follows it, as one group, while there is room.
// It returns the transaction that must wait or go by DATA, if it met one.
func (c *conn) fillWindow(t *transaction) (waiting *transaction, err error) {
	first, owed, replies := len(c.flight), 0, 0
	for _, sent := range c.flight {
		owed += chunkReplies(sent)
	}
	var starts []int // where each one begins in the group, then where the last ends
	for len(c.flight) < c.window && len(c.out) < keepBuffer/2 && c.ending == nil {
		if t == nil {
			t = c.next()
			if t == nil {
				break
			}
		}
		// Exim allows one RSET for each message, and hangs up after ten more.
		t.afterReset = !c.justReset
		if owed+replies+chunkReplies(t) > maxOwed || t.content.Size > maxChunk || resemblesCommands(t.content) {
			break
		}
		starts = append(starts, len(c.out))
		c.bufferChunk(t)
		replies += chunkReplies(t)
		c.flight, t = append(c.flight, t), nil
	}
	if replies == 0 {
		return t, nil
	}
	starts = append(starts, len(c.out))
	written, err := c.flush(stepContent, replies)
	for i, sent := range c.flight[first:] {
		sent.started, sent.inDoubt = written > starts[i], written >= starts[i+1]
	}
	if err != nil {
		// The replies that did arrive lift the doubt from their messages.
		c.broken = err
		for len(c.flight) > 0 && c.flight[0].started {
			if drainErr := c.drainWindow(); drainErr != nil {
				return t, drainErr
			}
		}
	}
	return t, err
}

func (c *conn) bufferChunk(t *transaction) {
	if t.afterReset {
		c.out = append(c.out, "RSET\r\n"...)
	}
	c.bufferEnvelope(t)
	c.out = strconv.AppendInt(append(c.out, "BDAT "...), int64(t.content.Size), 10)
	c.out = append(c.out, " LAST\r\n"...)
	for lines := range t.content.All {
		c.out = append(c.out, lines...)
	}
}

// drainWindow finishes the oldest transaction, and any others whose replies
// are already here.
func (c *conn) drainWindow() error {
	for {
		t := c.flight[0]
		if err := c.awaitChunk(t); err != nil {
			return err
		}
		c.flight = slices.Delete(c.flight, 0, 1)
		c.finish(t, nil)
		if len(c.flight) == 0 || !c.repliesAtHand(chunkReplies(c.flight[0])) {
			return nil
		}
	}
}

func (c *conn) awaitChunk(t *transaction) error {
	if t.afterReset {
		if err := c.awaitReset(); err != nil {
			return err
		}
	}
	err := c.awaitEnvelope(t)
	if !t.undecided() {
		t.started, t.inDoubt = false, false
	}
	if err != nil {
		return err
	}
	if t.undecided() {
		return c.awaitVerdict(t)
	}
	r, err := c.await(stepContent)
	if r.positive() && t.replies[0].step == stepMail {
		return outOfStep(r)
	}
	return err
}

// awaitReset fails unless RSET was obeyed. A server that refuses it is hanging
// up, or else most likely answering the last chunk's lines; what follows tells which.
func (c *conn) awaitReset() error {
	r, err := c.await(stepReset)
	if err != nil || r.positive() {
		return err
	}
	if _, err := c.await(stepMail); err != nil {
		return err
	}
	return outOfStep(r)
}

// abandon finishes all that a broken connection still held.
func (c *conn) abandon(waiting *transaction, err error) error {
	// A server that announced its hang-up, and then made it, read nothing in
	// between. One that has been seen to read on may have, and lost the replies.
	unread := c.lastWords != nil &&
		errors.Is(err, c.lastWords) &&
		(c.lastWords.reply.code != codeClosing || !c.readsOn.Load())
	for _, t := range c.flight {
		if unread && t.undecided() {
			t.started, t.inDoubt = false, false
		}
		c.finish(t, err)
	}
	c.flight = nil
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
