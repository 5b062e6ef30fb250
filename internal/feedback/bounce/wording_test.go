package bounce

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestAQuotedReplyOutweighsAnExplanation(t *testing.T) {
	const gloss = "收件方地址不存在，或暂时不可用"
	for _, explanation := range []string{gloss, "收件人不存在", "The address does not exist."} {
		for reply, want := range map[string]string{
			`550 The "From" header is missing or invalid`: Soft,
			"554 Transaction frowned upon":                Soft,
			"550 User not found":                          Hard,
		} {
			for _, layout := range []string{"%s|%s", "%s %s", "%s||%s", "%[2]s|%[1]s", "%[2]s||%[1]s"} {
				notice := daemon + "ada@example.com|" + fmt.Sprintf(layout, explanation, reply)
				got := Parse([]byte(strings.ReplaceAll(notice, "|", "\n"))).Recipients
				if len(got) != 1 || got[0].Kind != want {
					t.Errorf("%q gave %+v, want %s", notice, got, want)
				}
			}
		}
	}
	if IsHard("ada@example.com", "", gloss) {
		t.Error("an explanation that allows for a passing fault is hard")
	}
}

func TestWordingAroundAnAddress(t *testing.T) {
	for reply, want := range map[string]bool{
		"550 5.1.1 Message rejected":                 true,
		"550 Unknown host 192.0.2.1":                 false,
		"550 Host not found: [2001:db8::1]":          false,
		"550 IP address is unknown for this account": false,
		"550 IP地址不存在":                                false,
		"收件人邮件地址（b@example.net）不存在":                  true,
		"550 用户b@example.net不存在":                     true,
		"550 宛先「b@example.net」が見つかりません":              true,
		"550 User(b@example.net) not found":          true,
		"550 L'adresse b@example.net n'existe pas":   true,
		"550 发件人地址（b@example.net）不存在":                false,
		"550 地址（shop@example.com）不存在":                false,
	} {
		if IsHard("b@example.net", "", reply) != want {
			t.Errorf("%q is hard: %v", reply, !want)
		}
	}
	got := Parse([]byte(strings.ReplaceAll(daemon, "|", "\n") + "用户b@example.net不存在")).Recipients
	if len(got) != 1 || got[0].Address != "b@example.net" || got[0].Kind != Hard {
		t.Errorf("%+v", got)
	}
}

func TestSESBlamesNobodyWithoutCause(t *testing.T) {
	const (
		ada  = `{"emailAddress": "ada@example.com", "diagnosticCode": "smtp; 550 5.1.1 user unknown"}`
		both = ada + `, {"emailAddress": "bob@example.com"}`
	)
	heldBack := []string{`{"mail": {"destination": ["ada@example.com"]}, "reject": {"reason": "Bad content"}}`}
	for _, subtype := range neverTried {
		heldBack = append(heldBack,
			`{"bounce": {"bounceType": "Permanent", "bounceSubType": "`+subtype+`", "bouncedRecipients": [`+ada+`]}}`,
			`{"complaint": {"complaintSubType": "`+subtype+`", "complainedRecipients": [`+ada+`]}}`)
	}
	for _, message := range heldBack {
		got := ParseSES(message).Recipients
		if len(got) != 1 || got[0].Kind != Soft || !strings.HasPrefix(got[0].Reason, "not sent") {
			t.Errorf("%s gave %+v", message, got)
		}
	}
	got := ParseSES(`{"complaint": {"complainedRecipients": [` + both + `]}}`).Recipients
	if slices.ContainsFunc(got, func(r Recipient) bool { return r.Address != "" }) {
		t.Errorf("a complaint by one of two gave %+v", got)
	}
}

func TestAReplyIsFoundHoweverItIsQuoted(t *testing.T) {
	for _, notice := range []string{
		"收件人不存在，550 Frowned upon",
		"收件人不存在（550 Frowned upon）",
		"原因：550 Frowned upon|收件人不存在",
		"收件人不存在|5.7.1 Frowned upon",
		"The address does not exist.|SMTP error (550): Frowned upon",
		"The address does not exist.|Remote server said: Frowned upon",
		"The address does not exist (5.1.1).|550 Frowned upon",
		"原因：450 用户不存在",
		"The address may not exist",
	} {
		got := Parse([]byte(strings.ReplaceAll(daemon+"ada@example.com|"+notice, "|", "\n"))).Recipients
		if len(got) != 1 || got[0].Kind != Soft {
			t.Errorf("%q gave %+v", notice, got)
		}
	}
}

func TestWhatIsMissingMustBeTheRecipient(t *testing.T) {
	for reply, want := range map[string]bool{
		"550 Unknown host":                            false,
		"550 Unknown host mail.example.com":           false,
		"550 Domain example.com does not exist":       false,
		"550 Hostname not found":                      false,
		"550 SMTP account does not exist":             false,
		"550 Recipient not found in allow list":       false,
		"550 Mailbox database not found":              false,
		"554 5.5.1 Error: no valid recipients":        false,
		"550 User shop@example.com not found":         false,
		"550 5.1.1 <bob@example.net>: user unknown":   false,
		"550 5.1.1 <b@example.net.au>: user unknown":  false,
		"550 发信地址不存在":                                 false,
		"550 La plantilla no existe":                  false,
		"550 Domain example.net does not exist":       true,
		"550 b@example.net does not exist":            true,
		"550 <b@example.net>... unknown":              true,
		"550 信箱(b@example.net)不存在":                    true,
		"550 Адрес b@example.net не существует":       true,
		"550 No such user. Ask help@example.net, why": true,
	} {
		if IsHard("b@example.net", "", reply) != want {
			t.Errorf("%q is hard: %v", reply, !want)
		}
	}
}
