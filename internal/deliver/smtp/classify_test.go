package smtp

import (
	"strconv"
	"testing"

	"github.com/mailpool/mailpool/internal/deliver/transport"
)

func parseReply(at step, text string) reply {
	code, _ := strconv.Atoi(text[:3])
	return reply{step: at, code: code, text: text[4:]}
}

// meaning is a verdict without its words.
type meaning struct {
	outcome transport.Outcome
	scope   transport.Scope
	// suspect is whether a run of such refusals pauses the server.
	suspect bool
}

var (
	badRecipient     = meaning{transport.Refused, transport.Recipient, false}
	laterRecipient   = meaning{transport.TryLater, transport.Recipient, false}
	laterSuspect     = meaning{transport.TryLater, transport.Recipient, true}
	suspectRecipient = meaning{transport.Refused, transport.Recipient, true}
	badMessage       = meaning{transport.Refused, transport.Message, true}
	laterMessage     = meaning{transport.TryLater, transport.Message, true}
	tooBig           = meaning{transport.Refused, transport.Capability, false}
	throttled        = meaning{transport.TryLater, transport.Account, false}
	accountRefused   = meaning{transport.Refused, transport.Account, false}
	redial           = meaning{transport.TryLater, transport.Connection, false}
)

func TestWhatRefusalsMean(t *testing.T) {
	for _, tc := range []struct {
		step  step
		reply string
		want  meaning
	}{
		{stepRcpt, "550 5.1.1 no such user", badRecipient},
		{stepRcpt, "550 Mailbox not found or access denied", badRecipient},
		{stepRcpt, "550 5.2.1 The account is disabled", badRecipient},
		{stepRcpt, "550 Unrouteable address", badRecipient},
		{stepRcpt, "550 no", badRecipient},
		{stepRcpt, "550 No such account", badRecipient},
		{stepRcpt, "550 5.7.1 <ada@example.com>: address is on your suppression list", badRecipient},
		{stepRcpt, "550 5.5.0 <ada@example.com> not found, check your spelling", badRecipient},
		{stepRcpt, "550 5.4.1 Recipient address rejected: Access denied", badRecipient},
		{stepContent, "554 Transaction failed: Illegal address", badRecipient},
		{stepData, "421 4.7.0 <ada@example.com> deferred", laterSuspect},
		{stepRcpt, "450 4.7.1 <ada@example.com> is receiving mail too quickly", laterSuspect},
		{stepContent, "550 5.1.1 no such user", badRecipient},
		{stepRcpt, "451 4.7.1 Greylisted, slow down", laterRecipient},
		{stepRcpt, "450 4.2.1 The user is receiving mail too quickly", laterRecipient},
		{stepRcpt, "452 4.5.3 Too many recipients", laterRecipient},
		{stepRcpt, "550 Not now\nTry again later", laterRecipient},
		{stepRcpt, "421 4.7.0 TLS required for RCPT domain", laterRecipient},
		{stepRcpt, "421 4.7.0 <ada@example.com> try again later", laterRecipient},

		// A refusal may quote an address, which says nothing about the server.
		{stepRcpt, "450 4.7.1 <throttle@example.com>: try later", laterRecipient},
		{stepRcpt, "550 5.1.1 <submissionquotaexceeded@example.com>: no such user", badRecipient},

		{stepRcpt, "554 5.7.1 <ada@example.com>: Relay access denied", suspectRecipient},
		{stepRcpt, "553 5.7.1 <shop@example.com>: Sender address rejected", badMessage},
		{stepRcpt, "553 5.1.8 Domain of sender address shop@example.com does not exist", badMessage},
		{stepContent, "554 5.7.1 Sending identity does not exist", badMessage},
		{stepContent, "554 5.7.1 Message to <ada@example.com> rejected: account suspended", suspectRecipient},
		{stepRcpt, "550 Access denied", suspectRecipient},
		{stepRcpt, "550 5.7.1 Recipient quota exceeded for this account", suspectRecipient},
		{stepRcpt, "550 5.7.1 Domain on hold", suspectRecipient},
		{stepRcpt, "550 Account frozen", suspectRecipient},
		{stepRcpt, "554 Compte bloqué", suspectRecipient},
		{stepRcpt, "550 Konto gesperrt", suspectRecipient},
		{stepRcpt, "550 Insufficient credits", suspectRecipient},
		{stepRcpt, "550 Too many recipients today for this login", suspectRecipient},
		{stepRcpt, "550 Domain example.com has exceeded the max emails per hour", suspectRecipient},
		{stepRcpt, "554 5.7.1 <ada@example.com>: Recipient address rejected: Access denied", badRecipient},
		{stepRcpt, "550 5.7.1 Mailbox unavailable", badRecipient},
		{stepRcpt, "550 5.2.1 Mailbox disabled: no login for 365 days", badRecipient},
		{stepRcpt, "550 5.7.1 Policy rejection on the target address", badRecipient},
		{stepRcpt, "501 Bad email", badRecipient},
		{stepRcpt, "550 MX lookup failed", badRecipient},
		{stepRcpt, "550 查无此人", badRecipient},
		{stepRcpt, "550 5.1.1 User unknown; error limit reached for this session", badRecipient},
		{stepContent, "552 5.3.4 Message size exceeds the limit for this session", tooBig},
		{stepRcpt, "450 4.7.1 Account on hold", laterSuspect},
		{stepRcpt, "550 Empfänger unbekannt", badRecipient},
		{stepRcpt, "550 5.7.1 Please try again\n5.7.1 later.", laterSuspect},
		{stepContent, "550 Please try again in 5 minutes", laterMessage},
		{stepContent, "554 5.3.4 Message too big for system", tooBig},
		{stepContent, "552 Message is too long.", tooBig},
		{stepRcpt, "552 5.3.4 Message size exceeds fixed limit", tooBig},
		{stepRcpt, "552 5.2.3 Message too large for this mailbox", badRecipient},
		{stepContent, "554 DT:SPM 163 smtp3", badMessage},
		{stepMail, "550 Ihr Konto wurde gesperrt", badMessage},
		{stepContent, "451 4.3.0 queue file write error", laterMessage},
		{stepContent, "552 5.3.4 Message too big", tooBig},

		{stepMail, "550 5.7.1 Account suspended", accountRefused},
		{stepContent, "554 Message rejected: Sending paused for this account", accountRefused},
		{stepContent, "550 5.2.251 Sender throttled", accountRefused},
		{stepRcpt, "550 5.7.1 Daily SMTP relay limit exceeded", accountRefused},

		{stepMail, "454 Throttling failure: Maximum sending rate exceeded.", throttled},
		{stepContent, "550 Connection frequency limited", throttled},
		{stepMail, "550 MI:STC 163 smtp7", throttled},
		{stepRcpt, "550 RP:QRC 163 smtp7", throttled},
		{stepData, "550 5.4.5 Daily user sending limit exceeded.", throttled},
		{stepContent, "554 5.2.0 STOREDRV.Submission.Exception:SubmissionQuotaExceededException", throttled},

		{stepMail, "421 too many messages in this connection", redial},
		{stepRcpt, "421 4.3.2 shutting down", redial},
		{stepContent, "432 4.3.2 Concurrent connections limit exceeded", redial},
		{stepMail, "530 5.7.0 Authentication required", redial},
	} {
		v := classify(parseReply(tc.step, tc.reply), "ada@example.com", true, false)
		got := meaning{v.Outcome, v.Scope, v.Pattern != ""}
		if got != tc.want {
			t.Errorf("%q to %s means %+v, want %+v", tc.reply, tc.step, got, tc.want)
		}
	}
}

func TestLikeRefusalsHaveOnePattern(t *testing.T) {
	of := func(text string) string {
		return classify(parseReply(stepContent, text), "ada@example.com", true, false).Pattern
	}
	one := of("554 5.7.1 Ref xkcdqz: blocked for <a@example.com> at 10:01")
	other := of("554 5.7.1 Ref 77c0de: blocked for <b@example.com> at 10:02")
	if one != other || one == of("550 5.7.1 looks like spam") {
		t.Errorf("patterns %q and %q", one, other)
	}
}

func TestWhatAFailedDialMeans(t *testing.T) {
	for _, tc := range []struct {
		step  step
		reply string
		want  transport.Health
	}{
		{stepGreeting, "421 4.3.2 service not available", transport.Down},
		{stepGreeting, "554 HL:IFQ 163 smtp7", transport.Throttled},
		{stepAuth, "535 5.7.8 Authentication failed", transport.LoginRefused},
		{stepAuth, "454 4.7.0 Too many login attempts", transport.LoginRefused},
		{stepMail, "530 5.7.0 Authentication required", transport.LoginRefused},
	} {
		got := diagnose(refused(parseReply(tc.step, tc.reply)))
		if got != tc.want {
			t.Errorf("%q to %s means %s, want %s", tc.reply, tc.step, got, tc.want)
		}
	}
}
