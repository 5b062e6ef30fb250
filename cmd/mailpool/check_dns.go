package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mailpool/mailpool/internal/deliver/dnscheck"
	"github.com/mailpool/mailpool/internal/engine/setup"
	"github.com/mailpool/mailpool/internal/mime/compose"
	"github.com/mailpool/mailpool/internal/store"
)

// checkDNS describes each sender once, and reports whether none has failed.
func (a *app) checkDNS(ctx context.Context, s *setup.Setup, resolver string) (ok bool) {
	checker, ok := dnscheck.New(resolver), true
	var seen []string
	for _, mc := range s.Config.Models {
		model := s.Models[mc.Name]
		signer, _ := model.Keys.SignerFor(&store.Mail{FromDomain: compose.DomainOf(model.Domain)}) // checkKeys says why
		sender := dnscheck.Sender{
			From:     model.Domain,
			Envelope: mc.EnvelopeFrom[strings.LastIndexByte(mc.EnvelopeFrom, '@')+1:],
			Signer:   signer,
		}
		key := fmt.Sprint(sender.From, " ", sender.Envelope, mc.DKIM)
		if slices.Contains(seen, key) {
			continue
		}
		seen = append(seen, key)
		asking, cancel := context.WithTimeout(ctx, 30*time.Second)
		spf, dkim, dmarc := checker.Check(asking, sender)
		cancel()
		fmt.Fprintf(a.stdout, "sender %s (model %s)\n", sender.From, mc.Name)
		for i, f := range []dnscheck.Finding{spf, dkim, dmarc} {
			a.field([]string{"SPF", "DKIM", "DMARC"}[i], string(f.Verdict)+": "+f.Text)
			ok = ok && f.Verdict != dnscheck.Fail
		}
	}
	return ok
}
