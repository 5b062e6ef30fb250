package access

import (
	"testing"

	"github.com/mailpool/mailpool/internal/config"
)

func TestATokenDecidesItsRights(t *testing.T) {
	orders := []string{"order"}
	tokens := []config.Token{
		{Name: "unset", Admin: true},
		{Token: "app"},
		{Token: "shop", Models: orders, Cancel: true},
		{Token: "desk", Models: orders, Support: true},
		{Token: "writer", Models: orders, Editor: true},
		{Token: "script", Models: orders, Feedback: true},
		{Token: "manager", Models: orders, Admin: true},
		{Token: "ops", Admin: true},
	}
	for secret, want := range map[string]Rights{
		"app":     Known | Read | Send | EveryModel,
		"shop":    Known | Read | Send | Cancel,
		"desk":    Known | Read | Support,
		"writer":  Known | Edit,
		"script":  Known | Report,
		"manager": All &^ (Report | EveryModel),
		"ops":     All,
		"":        0, "op": 0, "ops2": 0, "OPS": 0,
	} {
		c := Identify(tokens, secret)
		if c.Rights != want {
			t.Errorf("%q has the rights %b, want %b", secret, c.Rights, want)
		}
		if c.MaySend("order") != c.May(Send) || c.MaySend("news") != c.May(Send|EveryModel) {
			t.Errorf("%q may send order: %t, and news: %t", secret, c.MaySend("order"), c.MaySend("news"))
		}
	}
}

func TestHeadersThatNameTheSender(t *testing.T) {
	for header, want := range map[string]bool{
		"From": true, "SENDER": true, "Return-Path": true, "X-Original-From": true, "Resent-From": true,
		"Reply-To": false, "X-From-Shop": false, "List-Unsubscribe": false,
	} {
		if NamesSender(header) != want {
			t.Errorf("%s: want %t", header, want)
		}
	}
}
