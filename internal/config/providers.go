package config

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/mailpool/mailpool/queue"
)

// providers holds the defaults that the provider key stands for. A limit is
// here only if it holds for every customer: a quota that depends on the plan is
// left to the user. docs/providers.md shows this table.
//
// Hosts and ports without another source are those of Nodemailer's list of
// well-known services, which its users keep.
var providers = map[string]Server{
	"gmail": {
		Host: "smtp.gmail.com", Port: 587, // the standard port for submission (RFC 6409)
		MaxRecipients: 100, // users' reports of Google's limit for SMTP
	},
	"microsoft365": {
		Host: "smtp.office365.com", Port: 587,
		// All three: learn.microsoft.com/exchange/troubleshoot/send-emails/smtp-submission-improvements
		Connections:   3,
		Rate:          []queue.Rate{{Count: 30, Per: time.Minute}},
		RecipientRate: []queue.Rate{{Count: 10_000, Per: 24 * time.Hour}},
	},
	"ses": {
		// The port: docs.aws.amazon.com/ses/latest/dg/smtp-connect.html
		Host: "email-smtp.us-east-1.amazonaws.com", Port: 587,
		MaxRecipients: 50,              // Amazon's documented quota
		IdleTimeout:   5 * time.Second, // half of the 10 s or so that Amazon documents
	},
	"qq":     {Host: "smtp.qq.com", Port: 465},
	"exmail": {Host: "smtp.exmail.qq.com", Port: 465},
	"163":    {Host: "smtp.163.com", Port: 465},
	"aliyun": {
		// Direct Mail. The host and port are users' reports.
		Host: "smtpdm.aliyun.com", Port: 465,
		MaxRecipients: 100, // help.aliyun.com/zh/direct-mail/product-overview/limits
	},
}

// withPreset fills in what s leaves to its provider.
func withPreset(s Server) Server {
	s.Provider = strings.ToLower(s.Provider)
	if preset, ok := providers[s.Provider]; ok {
		s.Host = cmp.Or(s.Host, preset.Host)
		s.Port = cmp.Or(s.Port, portFor(s.Security), preset.Port)
		s.Connections = cmp.Or(s.Connections, preset.Connections)
		s.MaxRecipients = cmp.Or(s.MaxRecipients, preset.MaxRecipients)
		s.IdleTimeout = cmp.Or(s.IdleTimeout, preset.IdleTimeout)
		if s.Rate == nil {
			s.Rate = slices.Clone(preset.Rate)
		}
		if s.RecipientRate == nil {
			s.RecipientRate = slices.Clone(preset.RecipientRate)
		}
	}
	s.Connections = max(s.Connections, 0)
	s.MaxRecipients = max(s.MaxRecipients, 0)
	s.MessagesPerConnection = max(s.MessagesPerConnection, 0)
	return s
}

// portFor returns the usual port for a kind of security, or 0.
func portFor(security string) int {
	switch strings.ToLower(security) {
	case SecurityTLS:
		return 465
	case SecurityStartTLS:
		return 587
	}
	return 0
}
