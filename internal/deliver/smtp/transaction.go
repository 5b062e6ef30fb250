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
	// content is the delivery's, as this server takes it.
	content wire.Content
	// replies holds the deciding reply for each of To. A zero one means that the
	// connection failed first, for the reason in err.
	replies []reply
	err     error

	international bool
	afterReset    bool // in a window, it opens with a RSET of its own
	started       bool // some of the content was sent
	inDoubt       bool // all of it was, and no verdict came
}

// check turns away what the server has said that it cannot take.
func (c *conn) check(t *transaction) error {
	t.international = !wire.IsASCII(t.content.Header) || !wire.IsASCII(t.From) ||
		slices.ContainsFunc(t.To, func(to string) bool { return !wire.IsASCII(to) })
	switch {
	case breaksLine(t.From) || slices.ContainsFunc(t.To, breaksLine):
		return errors.New("an address holds a line break")
	case replyCount(t)+1 > maxOwed:
		return fmt.Errorf("%d recipients are too many for one transaction", len(t.To))
	case t.international && !c.offers.utf8:
		return errors.New("an address is not ASCII, and the server does not offer SMTPUTF8")
	case c.offers.maxSize > 0 && t.content.Size > c.offers.maxSize:
		return fmt.Errorf("the message is %d bytes, over the server's SIZE limit of %d",
			t.content.Size, c.offers.maxSize)
	}
	return nil
}

func breaksLine(s string) bool { return strings.ContainsAny(s, "\r\n") }

// replyCount is for MAIL, each RCPT, and DATA or BDAT.
func replyCount(t *transaction) int { return len(t.To) + 2 }

func (c *conn) bufferMail(t *transaction) {
	c.justReset = false
	c.out = append(append(append(c.out, "MAIL FROM:<"...), t.From...), '>')
	if c.offers.size {
		c.out = strconv.AppendInt(append(c.out, " SIZE="...), int64(t.content.Size), 10)
	}
	if (t.international || t.content.EightBit) && c.offers.eightBit {
		c.out = append(c.out, " BODY=8BITMIME"...)
	}
	if t.international {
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
func (c *conn) bufferContent(t *transaction) error {
	for lines := range t.content.All {
		for len(lines) > 0 {
			if len(c.out) >= keepBuffer/4 {
				if _, err := c.flushContent(t, 0); err != nil {
					return err
				}
			}
			n := min(len(lines), writeSlice)
			n += bytes.IndexByte(lines[n-1:], '\n')
			c.out, lines = appendStuffed(c.out, lines[:n]), lines[n:]
		}
	}
	c.out = append(c.out, ".\r\n"...)
	return nil
}

func appendStuffed(out, lines []byte) []byte {
	copied := 0
	for at := 0; ; at++ { // from dot to dot, which are rarer than lines: base64 has none
		skip := bytes.IndexByte(lines[at:], '.')
		if skip < 0 {
			return append(out, lines[copied:]...)
		}
		at += skip
		if at == 0 || lines[at-1] == '\n' {
			out, copied = append(append(out, lines[copied:at]...), '.'), at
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
func (t *transaction) noteMail(r reply, err error) error {
	if r.refusal() {
		t.decide(r)
	}
	return expectVerdict(r, err)
}

func (t *transaction) noteRcpt(i int, r reply, err error) error {
	if r.refusal() && !t.replies[i].given() {
		t.replies[i] = r
	}
	return expectVerdict(r, err)
}

// expectVerdict catches a 3xx reply where only yes or no makes sense.
func expectVerdict(r reply, err error) error {
	if err != nil || r.positive() || r.refusal() {
		return err
	}
	return outOfStep(r)
}

// outOfStep leaves the reply's text out: a confused server may quote content.
func outOfStep(r reply) error {
	return &failure{step: r.step, err: fmt.Errorf("%w: got %d", errOutOfStep, r.code)}
}
