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

// checkDNS prints the SPF, DKIM and DMARC findings for each distinct sender. It returns false if any check fails.
func (a *app) checkDNS(ctx context.Context, loaded *setup.Setup, resolver string) (ok bool) {
	checker := dnscheck.New(resolver)
	ok = true
	var seen []string
	for _, modelConfig := range loaded.Config.Models {
		model := loaded.Models[modelConfig.Name]
		// checkKeys reports a key that cannot be read.
		signer, _ := model.Keys.SignerFor(&store.Mail{FromDomain: compose.DomainOf(model.Domain)})
		sender := dnscheck.Sender{
			From:     model.Domain,
			Envelope: modelConfig.EnvelopeFrom[strings.LastIndexByte(modelConfig.EnvelopeFrom, '@')+1:],
			Signer:   signer,
		}
		key := fmt.Sprint(sender.From, " ", sender.Envelope, modelConfig.DKIM)
		if slices.Contains(seen, key) {
			continue
		}
		seen = append(seen, key)
		lookupCtx, cancel := context.WithTimeout(ctx, 30*time.Second)
		spf, dkim, dmarc := checker.Check(lookupCtx, sender)
		cancel()
		fmt.Fprintf(a.stdout, "sender %s (model %s)\n", sender.From, modelConfig.Name)
		for i, finding := range []dnscheck.Finding{spf, dkim, dmarc} {
			a.field([]string{"SPF", "DKIM", "DMARC"}[i], string(finding.Verdict)+": "+finding.Text)
			ok = ok && finding.Verdict != dnscheck.Fail
		}
	}
	return ok
}
