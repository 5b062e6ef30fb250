package access

import (
	"testing"

	"github.com/mailpool/mailpool/internal/config"
)

func TestATokenDecidesRoleAndModels(t *testing.T) {
	tokens := []config.Token{
		{Name: "unset", Admin: true},
		{Name: "app", Token: "app-token"},
		{Name: "shop", Token: "shop-token", Models: []string{"order"}},
		{Name: "desk", Token: "desk-token", Models: []string{"order"}, Admin: true},
		{Name: "ops", Token: "ops-token", Admin: true},
	}
	type rights struct {
		name        string
		role        Role
		order, news bool
	}
	for secret, want := range map[string]rights{
		"app-token":  {"app", Sender, true, true},
		"shop-token": {"shop", Sender, true, false},
		"desk-token": {"desk", Admin, true, false},
		"ops-token":  {"ops", FullAdmin, true, true},
		"":           {}, "ops": {}, "ops-token2": {}, "OPS-TOKEN": {},
	} {
		c := Identify(tokens, secret)
		if got := (rights{c.Name, c.Role, c.MayUse("order"), c.MayUse("news")}); got != want {
			t.Errorf("%q: got %+v, want %+v", secret, got, want)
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
