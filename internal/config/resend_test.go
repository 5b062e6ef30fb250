package config

import (
	"strings"
	"testing"
)

func TestATokensResendModelMustBeItsOwn(t *testing.T) {
	for keys, fault := range map[string]string{
		"resend: a":                            "",
		"resend: a, models: [a]":               "",
		"resend: a, support: true":             "",
		"resend: a, editor: true, admin: true": "",
		"resend: true":                         `there is no model "true"`,
		"resend: a, models: [b]":               "not one of the token's models",
		"resend: a, editor: true":              "does not go with editor",
		"resend: a, feedback: true":            "does not go with editor or feedback",
	} {
		_, err := Parse("c.yaml", []byte(`
servers: [{name: main, host: smtp.example.com}]
models: [{name: a, from: a@example.com}, {name: b, from: b@example.com}]
http: {tokens: [{name: app, token: t, `+keys+`}]}`))
		if (err == nil) != (fault == "") || err != nil && !strings.Contains(err.Error(), fault) {
			t.Errorf("%s: got %v, want %q", keys, err, fault)
		}
	}
}
