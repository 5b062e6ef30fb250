package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/feedback"
	"github.com/mailpool/mailpool/internal/network/oauth"
)

// probeServers connects to all the servers at once, prints what it finds, and reports whether every probe succeeded.
func (a *app) probeServers(ctx context.Context, m *mailpool.Mailer, servers []mailpool.ServerConfig) bool {
	reports := make([]mailpool.ServerReport, len(servers))
	errs := make([]error, len(servers))
	var probes sync.WaitGroup
	for i, server := range servers {
		probes.Go(func() { reports[i], errs[i] = m.Probe(ctx, server.Name) })
	}
	probes.Wait()
	for i, server := range servers {
		report := reports[i]
		fmt.Fprintf(a.stdout, "server %s (%s)\n", server.Name, report.Address)
		a.field("greeting", report.Greeting)
		if report.TLS != "" || errs[i] == nil {
			a.field("TLS", cmp.Or(report.TLS, "none: mail travels in clear"))
		}
		a.field("extensions", strings.Join(report.Extensions, ", "))
		for _, note := range report.Notes {
			a.field("note", note)
		}
		switch {
		case errs[i] != nil:
			a.field("FAILED", errs[i].Error())
		case report.Auth != "":
			a.field("login", fmt.Sprintf("ok, as %s, by %s", cmp.Or(server.Username, "the account"), report.Auth))
		default:
			a.field("login", "none is configured")
		}
	}
	return errors.Join(errs...) == nil
}

// probeMailboxes logs in to each mailbox, prints what it finds, and reports whether all can be read.
func (a *app) probeMailboxes(ctx context.Context, mailboxes []config.Mailbox, tokens *oauth.Keeper) (ok bool) {
	ok = true
	for _, mailboxConfig := range mailboxes {
		fmt.Fprintf(a.stdout, "feedback %s (%s)\n", mailboxConfig.Name, mailboxConfig.IMAP)
		mailbox, err := feedback.NewMailbox(mailboxConfig, tokens)
		if err == nil {
			err = mailbox.Probe(ctx)
		}
		ok = ok && err == nil
		if err != nil {
			a.field("FAILED", err.Error())
		} else {
			a.field("login", "ok, and "+mailbox.Folder+" can be read")
		}
	}
	return ok
}
