package smtp

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mailpool/mailpool/internal/deliver/transport"
	"github.com/mailpool/mailpool/internal/mime/wire"
)

// transaction is a delivery on its way through a connection.
type transaction struct {
	*transport.Delivery
	// content is the delivery's content, without its signature if this server adds its own.
	content wire.Content
	// replies holds the deciding reply for each of To. A zero one means that the
	// connection failed first, for the reason in err.
	replies []reply
	err     error

	international bool
	afterReset    bool // in a window, it opens with a RSET of its own
	started       bool // some of the content was sent
	inDoubt       bool // all of the content was sent, and no verdict came
}

// check turns away what the server has said that it cannot take.
func (c *conn) check(tx *transaction) error {
	tx.international = !wire.IsASCII(tx.content.Header) || !wire.IsASCII(tx.From) ||
		slices.ContainsFunc(tx.To, func(to string) bool { return !wire.IsASCII(to) })
	switch {
	case breaksLine(tx.From) || slices.ContainsFunc(tx.To, breaksLine):
		return errors.New("an address holds a line break")
	case replyCount(tx)+1 > maxOwed:
		return fmt.Errorf("%d recipients are too many for one transaction", len(tx.To))
	case tx.international && !c.offers.utf8:
		return errors.New("an address is not ASCII, and the server does not offer SMTPUTF8")
	case c.offers.maxSize > 0 && tx.content.Size > c.offers.maxSize:
		return fmt.Errorf("the message is %d bytes, over the server's SIZE limit of %d",
			tx.content.Size, c.offers.maxSize)
	}
	return nil
}

func breaksLine(s string) bool { return strings.ContainsAny(s, "\r\n") }

// replyCount returns how many replies an envelope calls for: to MAIL, to each RCPT, and to DATA or BDAT.
func replyCount(t *transaction) int { return len(t.To) + 2 }

func (c *conn) bufferMail(tx *transaction) {
	c.justReset = false
	c.out = append(append(append(c.out, "MAIL FROM:<"...), tx.From...), '>')
	if c.offers.size {
		c.out = strconv.AppendInt(append(c.out, " SIZE="...), int64(tx.content.Size), 10)
	}
	if (tx.international || tx.content.EightBit) && c.offers.eightBit {
		c.out = append(c.out, " BODY=8BITMIME"...)
	}
	if tx.international {
		c.out = append(c.out, " SMTPUTF8"...)
	}
	c.out = append(c.out, "\r\n"...)
}

func (c *conn) bufferRcpt(to string) {
	c.out = append(append(append(c.out, "RCPT TO:<"...), to...), ">\r\n"...)
}

func (c *conn) bufferEnvelope(t *transaction) {
	c.bufferMail(t)
	for _, to := range t.To {
		c.bufferRcpt(to)
	}
}

// bufferContent doubles each leading dot and adds the final one (RFC 5321
// section 4.5.2). It flushes whenever the buffer has grown long.
func (c *conn) bufferContent(tx *transaction) error {
	for lines := range tx.content.All {
		for len(lines) > 0 {
			if len(c.out) >= keepBuffer/4 {
				if _, err := c.flushContent(tx, 0); err != nil {
					return err
				}
			}
			n := min(len(lines), writeSlice)
			n += bytes.IndexByte(lines[n-1:], '\n')
			c.out = appendStuffed(c.out, lines[:n])
			lines = lines[n:]
		}
	}
	c.out = append(c.out, ".\r\n"...)
	return nil
}

// appendStuffed appends whole lines to out, and doubles each leading dot.
func appendStuffed(out, lines []byte) []byte {
	copied := 0
	for at := 0; ; at++ { // from dot to dot, which are rarer than lines: base64 has none
		skip := bytes.IndexByte(lines[at:], '.')
		if skip < 0 {
			return append(out, lines[copied:]...)
		}
		at += skip
		if at == 0 || lines[at-1] == '\n' {
			out = append(append(out, lines[copied:at]...), '.')
			copied = at
		}
	}
}

// undecided reports whether some recipient has not been refused.
func (t *transaction) undecided() bool {
	return slices.ContainsFunc(t.replies, func(r reply) bool { return r.code == 0 })
}

// decide gives a reply to every recipient who has none.
func (t *transaction) decide(r reply) {
	for i := range t.replies {
		if t.replies[i].code == 0 {
			t.replies[i] = r
		}
	}
	t.inDoubt = false
}

// noteMail records the reply to MAIL, and noteRcpt that to one RCPT. Only a
// refusal decides anything.
func (t *transaction) noteMail(reply reply, err error) error {
	if reply.refusal() {
		t.decide(reply)
	}
	return expectVerdict(reply, err)
}

func (t *transaction) noteRcpt(i int, reply reply, err error) error {
	if reply.refusal() && !t.replies[i].given() {
		t.replies[i] = reply
	}
	return expectVerdict(reply, err)
}

// expectVerdict catches a 3xx reply where only yes or no makes sense.
func expectVerdict(reply reply, err error) error {
	if err != nil || reply.positive() || reply.refusal() {
		return err
	}
	return outOfStep(reply)
}

// outOfStep leaves the reply's text out: a confused server may quote content.
func outOfStep(r reply) error {
	return &failure{step: r.step, err: fmt.Errorf("%w: got %d", errOutOfStep, r.code)}
}
