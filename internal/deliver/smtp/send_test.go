package smtp

import (
	"strings"
	"testing"

	"github.com/mailpool/mailpool/internal/deliver/transport"
)

func two() []*transport.Delivery { return []*transport.Delivery{mail("one", "a"), mail("two", "b")} }

const (
	firstEnvelope = `
		> MAIL FROM:<me>
		> RCPT TO:<a>
		> DATA`
	secondEnvelope = `
		> MAIL FROM:<me>
		> RCPT TO:<b>
		> DATA`
	envelopeAccepted = `
		< 250 ok
		< 250 ok
		< 354 go on`
	secondContent = `
		> two
		> .
		< 250 queued` + goodbye
)

func TestPipelining(t *testing.T) {
	runSendCases(t, 1, []string{"PIPELINING"}, map[string]sendCase{
		"content travels with the next envelope": {two(), firstEnvelope + envelopeAccepted + `
			> one
			> .` + secondEnvelope + `
			< 250 queued` + envelopeAccepted + secondContent,
			[]string{"250", "250"}},

		"leading dots are doubled": {
			[]*transport.Delivery{mail(".\r\n.a\r\nb.", "a")},
			firstEnvelope + envelopeAccepted + `
			> ..
			> ..a
			> b.
			> .
			< 554 no` + goodbye,
			[]string{"554"},
		},

		"a refused DATA is followed by RSET": {two(), firstEnvelope + `
			< 250 ok
			< 250 ok
			< 451 not now
			> RSET
			< 250 ok` + secondEnvelope + envelopeAccepted + secondContent,
			[]string{"451", "250"}},

		"a refused RSET drops the connection": {two(), firstEnvelope + `
			< 250 ok
			< 550 no such user
			< 554 no recipients
			> RSET
			< 502 what`,
			[]string{"550"}},

		"a 354 with no recipient gets a lone dot": {two(), firstEnvelope + `
			< 250 ok
			< 550 no such user
			< 354 go on
			> .
			< 554 no recipients
			> RSET
			< 250 ok` + secondEnvelope + envelopeAccepted + secondContent,
			[]string{"550", "250"}},

		"a 354 after a refused MAIL gets no content": {two(), firstEnvelope + envelopeAccepted + `
			> one
			> .` + secondEnvelope + `
			< 451 not now
			< 503 nested MAIL
			< 250 ok
			< 354 go on`,
			[]string{"451", "0"}},

		"a reply unasked drops the connection": {two(), firstEnvelope + envelopeAccepted + `
			< 250 and another thing`,
			[]string{"0", "0"}},

		"a hang-up leaves one message in doubt": {two(), firstEnvelope + envelopeAccepted + `
			> one
			> .` + secondEnvelope + `
			hang up`,
			[]string{"in doubt", "0"}},
	})
}

func TestLockStep(t *testing.T) {
	runSendCases(t, 16, []string{"SIZE 20", "CHUNKING"}, map[string]sendCase{
		"each recipient has its own outcome": {[]*transport.Delivery{mail("one", "a", "b")}, `
			> MAIL FROM:<me> SIZE=5
			< 250 ok
			> RCPT TO:<a>
			< 550 no such user
			> RCPT TO:<b>
			< 250 ok
			> DATA
			< 354 go on
			> one
			> .
			< 250 queued` + goodbye,
			[]string{"550 250"}},

		"what the server cannot take is never offered": {
			[]*transport.Delivery{
				mail(strings.Repeat("x", 19), "a"),
				mail("one", "用户"),
				mail("one", "a>\r\nRCPT TO:<b"),
			},
			goodbye,
			[]string{"unfit", "unfit", "unfit"},
		},
	})
}

func TestWindow(t *testing.T) {
	const bothChunks = `
		> RSET
		< 250 ok
		> MAIL FROM:<me>
		> RCPT TO:<a>
		> BDAT 5 LAST
		> one
		> RSET
		> MAIL FROM:<me>
		> RCPT TO:<b>
		> BDAT 5 LAST
		> two`
	runSendCases(t, 2, []string{"PIPELINING", "CHUNKING"}, map[string]sendCase{
		"whole messages go without waiting": {two(), bothChunks + `
			< 250 ok
			< 550 no such user
			< 554 no recipients
			< 250 ok
			< 250 ok
			< 250 ok
			< 250 queued` + goodbye,
			[]string{"550", "250"}},

		"a hang-up leaves the whole window in doubt": {two(), bothChunks + `
			hang up`,
			[]string{"in doubt", "in doubt"}},

		"after a 421 and a hang-up, the rest was never read": {two(), bothChunks + `
			< 250 ok
			< 421 not now
			hang up`,
			[]string{"421", "0"}},

		"after a 421, a server that reads on is heard out": {two(), bothChunks + `
			< 250 ok
			< 421 not now
			< 503 no recipients
			< 250 ok
			< 250 ok
			< 250 ok
			< 250 queued`,
			[]string{"421", "250"}},

		"after a 421, a server that reads on and then hangs up leaves doubt": {two(), bothChunks + `
			< 250 ok
			< 421 not now
			< 503 no recipients
			hang up`,
			[]string{"421", "in doubt"}},

		"content that resembles a command goes by DATA": {[]*transport.Delivery{mail("quit", "a")}, `
			> RSET
			< 250 ok` + firstEnvelope + envelopeAccepted + `
			> quit
			> .
			< 250 queued` + goodbye,
			[]string{"250"}},

		"a server without RSET gets no window": {two()[1:], `
			> RSET
			< 502 what` + secondEnvelope + envelopeAccepted + secondContent,
			[]string{"250"}},
	})
}
