package plaintext

import (
	"encoding/binary"
	"strings"

	"github.com/mailpool/mailpool/internal/html/css"
)

// Which elements a page opens and closes, and how they look, depends on its skeleton alone. A plan is a record of
// that, as a list of steps. To follow it is to lay out a mail's own words, with no tag to read.
//
// A step is one of these bytes, and then what its comment names. A part is a piece of the skeleton: its length,
// how many placeholders come before it, and its bytes.
const (
	stepPush = iota // the element's id, display, white space, invisibility, unreadability and face; a part
	stepPop
	stepText // a part
)

// pushLength is the length in bytes of a stepPush, without its part.
const pushLength = 1 + 5 + 8

// A recorder makes a plan. It leaves out the elements that are gone. A nil recorder does nothing.
type recorder struct {
	plan []byte
	// rest is the skeleton from the last part on, and placeholders counts those before that.
	rest         string
	placeholders int
}

// planOf converts a skeleton whose styles have been flattened, and returns the recorded plan.
func planOf(flatSkeleton string) []byte {
	c := newConverter(flatSkeleton, flattened)
	defer c.release()
	c.recorder = &recorder{rest: flatSkeleton}
	c.convert()
	return c.recorder.plan
}

func (r *recorder) push(e *element, detail []byte) {
	if r != nil && !e.gone {
		r.plan = append(r.plan, stepPush, byte(e.id), byte(e.display), byte(e.appearance.keep))
		r.plan = append(r.plan, asByte(e.invisible), asByte(e.unreadable()))
		r.plan = binary.LittleEndian.AppendUint64(r.plan, e.face)
		r.part(detail)
	}
}

func (r *recorder) pop(e *element) {
	if r != nil && !e.gone {
		r.plan = append(r.plan, stepPop)
	}
}

func (r *recorder) text(in *element, text []byte) {
	if r != nil && !in.gone {
		r.plan = append(r.plan, stepText)
		r.part(text)
	}
}

// part records a piece of the skeleton. Pieces must come from [tokenizer.next], and in that order, because a
// piece's place in the skeleton is worked out from its capacity.
func (r *recorder) part(text []byte) {
	r.plan = binary.AppendUvarint(r.plan, uint64(len(text)))
	if len(text) == 0 {
		return
	}
	start := len(r.rest) - cap(text)
	r.placeholders += strings.Count(r.rest[:start], string(rune(css.Placeholder)))
	r.rest = r.rest[start:]
	r.plan = binary.AppendUvarint(r.plan, uint64(r.placeholders))
	r.plan = append(r.plan, text...)
}

func asByte(set bool) byte {
	if set {
		return 1
	}
	return 0
}

// kindByID stands in for the kinds, of which only the id matters once the elements are known.
var kindByID = func() (byID [maxIDs]kind) {
	for id := range byID {
		byID[id].id = id
	}
	return byID
}()

// followPlan returns the text of a page with the skeleton that the plan was made from.
func followPlan(plan []byte, page *css.Document) string {
	c := newConverter("", flattened)
	defer c.release()
	for len(plan) > 0 {
		var part []byte
		switch plan[0] {
		case stepPush:
			e := element{kind: &kindByID[plan[1]], display: display(plan[2])}
			e.appearance = appearance{keep: whiteSpace(plan[3]), invisible: plan[4] == 1, tiny: plan[5] == 1}
			e.face = binary.LittleEndian.Uint64(plan[6:])
			part, plan = c.fillPart(plan[pushLength:], page)
			c.push(&e, part)
		case stepPop:
			plan = plan[1:]
			c.pop()
		case stepText:
			part, plan = c.fillPart(plan[1:], page)
			c.content(part)
		}
	}
	return string(c.buf)
}

// fillPart reads the part that plan starts with, and fills in its blanks from the page. The results pile up in
// c.source and are not overwritten, because a link's target is needed again when the link ends.
func (c *converter) fillPart(plan []byte, page *css.Document) (part, rest []byte) {
	length, read := binary.Uvarint(plan)
	plan = plan[read:]
	if length == 0 {
		return nil, plan
	}
	placeholders, read := binary.Uvarint(plan)
	plan = plan[read:]
	from := len(c.source)
	c.source = page.Fill(c.source, plan[:length], int(placeholders))
	return c.source[from:], plan[length:]
}
