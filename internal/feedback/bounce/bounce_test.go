package bounce

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestOnlyAnAddressThatDoesNotExistIsHard(t *testing.T) {
	for want, replies := range map[bool][]string{
		true: {
			"550 5.1.1 <a@example.com>: Recipient address rejected: User unknown in relay recipient table",
			"550 5.1.1 Addressee unknown, relay=[192.0.2.1]",
			"host mx.spamfilter.example.com said: 550 5.1.1 User unknown",
			"554 RCPT dosn't exist",
			"550 Benutzer unbekannt",
			"550 sorry, no mailbox here by that name (#5.7.17)",
			"550 5.1.1 nope",
			"550 5.7.1 No such user!",
			"550 Mailbox not found",
			"550 用户不存在",
			"556 5.1.10 null MX",
			"550 Unrouteable address",
			"550 5.4.1 Recipient address rejected: Access denied",
			"550 5.1.1 Check the address for typos or unnecessary spaces",
			"Sorry, I couldn't find a mail exchanger or IP address",
			"550 5.5.0 Requested action not taken: mailbox unavailable",
			"Name service error for name=example.com type=A: Host not found",
		},
		false: {
			"550",
			"550 mailbox unavailable",
			"450 4.1.1 User unknown",
			"451 no such user",
			"552 5.2.2 mailbox full",
			"550 5.2.1 the account is disabled",
			"554 5.7.1 Relay access denied",
			"550 5.1.1 relaying denied",
			"550 5.1.1 blocked as spam",
			"550 5.1.1 rejected by policy",
			"550 5.1.0 Sender address rejected: User unknown",
			"553 5.1.8 Domain not found",
			"550 Client host rejected: cannot find your hostname",
			"554 5.6.0 bad content <user-unknown@example.com>",
			"550 see https://example.com/no-such-user 15.1.1.9",
			"501 Invalid domain name",
			"550 发件人地址不存在",
			"550 5.7.1 Connection refused: unknown host 192.0.2.7",
			"554 5.7.25 NXDOMAIN for 192.0.2.7",
			"550 5.7.27 Domain example.org has null MX",
			"550 5.7.1 Invalid account: it has been suspended",
			"535 Invalid username",
			"550 5.6.0 Invalid address in a header",
			"521 5.2.1 We will not accept this message",
			"550 5.1.1 <old@example.org>: User unknown",
			"550 5.1.1 out of storage space",
			"Name service error for name=relay.example.org type=A: Host not found",
			"550 发信人地址不存在",
			"550 送信者アドレスが存在しません",
			"550 Your email address is not valid",
			"550 Invalid address in From",
			"550 rDNS host not found for 192.0.2.1",
			"550 Relay refused for unknown domain",
			"550 Invalid account credentials",
			"550 Mail rejected by policy: address not listed as permitted",
			"550 Mailbox storage exceeded: no mailbox available space",
			"550 5.1.1 Message rejected as junk mail",
			"550 5.1.1 邮箱已满",
			"550 Sending domain does not exist",
			"550 Bounce address does not exist",
			"550 Syntax error in 'Cc' header: invalid address",
			"554 Connection refused from unknown host",
			"554 Message content rejected: a link points to an unknown domain",
		},
	} {
		for _, reply := range replies {
			if IsHard("a@example.com", "", reply) != want {
				t.Errorf("%q is hard: %v", reply, !want)
			}
		}
	}
}

const daemon = "From: Mail Delivery System <MAILER-DAEMON@example.com>|To: shop@example.com|Subject: Failure||"

func report(kind, fields string) string {
	return "Content-Type: multipart/report; boundary=b||--b||Sorry.|--b|Content-Type: message/" + kind + "||" + fields +
		"|--b|Content-Type: message/rfc822||To: ada@example.com|Message-ID: <1@example.com>||" +
		"bob@example.com: user unknown|--b--|"
}

// reports are what each message says, with | for a line end.
var reports = []struct{ message, want string }{
	{
		report(
			"delivery-status",
			"Final-Recipient: RFC822;<ada@example.com>|Action: failed|Status: 5.0.0|"+"Diagnostic-Code: smtp; "+
				"550-5.1.1 sorry|550 gone|"+"Final-Recipient: rfc822; bob@example.com|Action: delayed|"+
				"Status: 5.1.1||Action: relayed|Final-Recipient: rfc822; cy@example.com",
		),
		"ada hard 5.1.1, bob soft 5.1.1",
	},
	{
		report(
			"delivery-status",
			"Original-Recipient: rfc822;ada@example.com|Final-Recipient: rfc822;home@example.com|"+
				"Action: failed|Status: 5.1.1",
		),
		"home hard 5.1.1 for ada",
	},
	{
		report("delivery-status",
			"Final-Recipient: rfc822; ada@example.com|Action: failed|Status: 4.4.7|Diagnostic-Code: X; user unknown"),
		"ada soft 4.4.7",
	},
	{
		report(
			"delivery-status",
			"Final-Recipient: rfc822; ada@example.com|Action: failed|Status: 5.2.2|"+
				"Diagnostic-Code: smtp; 550 5.1.1 Unavailable",
		),
		"ada soft 5.1.1",
	},
	{
		report(
			"delivery-status",
			"Action: delayed|Final-Recipient: rfc822; ada@example.com|Status: 4.4.1|Action: failed|"+
				"Final-Recipient: rfc822; bob@example.com|Status: 5.1.1",
		),
		"ada soft 4.4.1, bob hard 5.1.1",
	},
	{
		report("delivery-status", `Final-Recipient: utf-8; j\x{F6}rg@example.com|Action: failed|Status: 5.1.1`),
		"jörg hard 5.1.1",
	},
	{
		report(
			"delivery-status",
			"Original-Recipient: rfc822;a+2Bb@example.com|Final-Recipient: rfc822;a+b@example.com|"+
				"Action: failed|Status: 5.1.1",
		),
		"a+b hard 5.1.1",
	},
	{report("feedback-report", "Version: 1||Feedback-Type: not-spam"), ""},
	{report("feedback-report", "Version: 1||Feedback-Type: abuse (user)"), "ada complaint"},
	{
		report("disposition-notification",
			"Final-Recipient: rfc822; ada@example.com|Disposition: manual-action/MDN-sent-manually; displayed"),
		"",
	},
	{report("feedback-report", "Feedback-Type: abuse"), "ada complaint"},
	{
		report("feedback-report", "Feedback-Type: Abuse|Original-Rcpt-To: <bob@example.com>"),
		"bob complaint",
	},
	{report("feedback-report", "Feedback-Type: auth-failure"), ""},

	{
		daemon + "These failed:||  ada@example.com|    550 5.1.1 unknown|  bob@example.com|    mailbox is full",
		"ada hard 5.1.1, bob soft",
	},
	{
		daemon + "  home@example.com|    (generated from ada@example.com)|    Unrouteable address",
		"home hard for ada",
	},
	{
		daemon + "<ada@example.com>:|It would not go.||--- Below this line is a copy of the message.||" +
			"Your account does not exist yet",
		"ada soft",
	},
	{
		daemon + "550 Host unknown||--- Below this line is a copy of the message.||From: shop@example.com|" +
			"To: ada@example.com",
		"ada hard",
	},
	{daemon + "This is only a warning.||ada@example.com: host not found", "ada soft"},
	{
		daemon + "Your mail to ada@example.com was not delivered.||The server said:|550 no such user",
		"ada hard",
	},
	{daemon + "<ada@example.com>: 550 Unknown user (in reply to end of DATA command)", "ada soft"},
	{
		daemon + "<ada@example.com>: 550 5.1.1 User unknown (in reply to MAIL FROM command)",
		"ada soft 5.1.1",
	},
	{
		daemon + "ada@example.com|" +
			"  after end of data: 550 invalid mailbox. Local mailbox ada@example.com is unavailable: user not found",
		"ada hard",
	},
	{
		daemon + "Your mail is queued, and delivery attempts continue:||ada@example.com|  Host not found",
		"ada soft",
	},
	{
		"From: ada@example.com|Subject: Delivery notification||Room 550 is my old address, no longer valid.||" +
			"--Original Message--|From: shop@example.com|To: ada@example.com",
		"",
	},
	{
		"From: ada.l@example.com|Subject: Delivery notification||That address is no longer valid.||" +
			"--Original Message--|To: ada@example.com|Subject: Delivery notification",
		"",
	},
	{
		"From: help@example.com|Subject: Delivery problem with order 7||" +
			"ada@example.com: if your account does not exist, call us",
		"",
	},
	{
		"From: postmaster@example.com|Subject: 退信|Content-Type: text/html; charset=GBK|" +
			"Content-Transfer-Encoding: base64||PHA+YWRhQGV4YW1wbGUuY29tINPDu6eyu7Tm1No8L3A+",
		"ada hard",
	},
	{
		"From: ada@example.com|Subject: Out of office|Auto-Submitted: auto-replied||" +
			"ada@example.com: this address does not exist any more",
		"",
	},
	{"From: postmaster@example.com|Subject: Re: Undeliverable||ada@example.com: user unknown", ""},
}

func TestParse(t *testing.T) {
	for _, test := range reports {
		message, want := test.message, test.want
		for _, lineEnd := range []string{"\r\n", "\n", "\r"} {
			raw := []byte("\uFEFF" + strings.ReplaceAll(message, "|", lineEnd))
			var got []string
			for _, r := range Parse(raw).Recipients {
				if r.ForwardedFor != "" {
					r.Status += " for " + r.ForwardedFor
				}
				got = append(got, strings.Join(strings.Fields(fmt.Sprintln(r.Address, r.Kind, r.Status)), " "))
			}
			if got := strings.ReplaceAll(strings.Join(got, ", "), "@example.com", ""); got != want {
				t.Errorf("%q\ngave %q, want %q", raw, got, want)
			}
		}
		head, _, _ := strings.Cut(message, "||")
		if want != "" && !MayBeReport([]byte(strings.ReplaceAll(head+"||", "|", "\r\n"))) {
			t.Errorf("%q would not be fetched", head)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, test := range reports {
		f.Add([]byte(strings.ReplaceAll(test.message, "|", "\n")))
	}
	f.Add([]byte("From: no-reply@sns.amazonaws.com\n\n" +
		`{"bounce": {"bouncedRecipients": [{"emailAddress": "a@example.com"}]}}`))
	f.Fuzz(func(t *testing.T, raw []byte) {
		for _, r := range Parse(raw).Recipients {
			if text := r.Address + r.Reason + r.Status; len(r.Reason) > maxReason || !utf8.ValidString(text) ||
				strings.ContainsAny(text, "\r\n\x00") ||
				r.Kind == "" {
				t.Errorf("%#v", r)
			}
		}
	})
}
