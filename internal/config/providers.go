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
	"mailgun":  {Host: "smtp.mailgun.org", Port: 587},
	"postmark": {Host: "smtp.postmarkapp.com", Port: 587, MaxRecipients: 50}, // Postmark's documented limit
	"resend":   {Host: "smtp.resend.com", Port: 465},
	"sendgrid": {Host: "smtp.sendgrid.net", Port: 587},
	"qq":       {Host: "smtp.qq.com", Port: 465},
	"exmail":   {Host: "smtp.exmail.qq.com", Port: 465},
	"163":      {Host: "smtp.163.com", Port: 465},
	"aliyun": {
		// Direct Mail. The host and port are users' reports.
		Host: "smtpdm.aliyun.com", Port: 465,
		MaxRecipients: 100, // help.aliyun.com/zh/direct-mail/product-overview/limits
	},
}

// apiRecipients are Amazon's quota, and the default of a mailbox in Exchange Online.
var apiRecipients = map[string]int{TransportSES: 50, TransportGraph: 500}

func transportOf(s Server) string { return cmp.Or(strings.ToLower(s.Transport), TransportSMTP) }

// IsSES reports whether a resolved server is Amazon SES, by its API or by SMTP.
func IsSES(s Server) bool {
	return s.Transport == TransportSES || s.Provider == "ses" ||
		strings.HasPrefix(strings.ToLower(s.Host), "email-smtp")
}

// withPreset fills in what s leaves to its provider.
func withPreset(s Server) Server {
	s.Provider, s.Transport = strings.ToLower(s.Provider), transportOf(s)
	if s.Transport != TransportSMTP {
		s.MaxRecipients = cmp.Or(s.MaxRecipients, apiRecipients[s.Transport])
		// A request that meets the server's closing of an idle connection is in doubt.
		s.IdleTimeout = cmp.Or(s.IdleTimeout, 4*time.Second)
	}
	if preset, ok := providers[s.Provider]; ok {
		if s.Transport == TransportSMTP {
			s.Host, s.Port = cmp.Or(s.Host, preset.Host), cmp.Or(s.Port, portFor(s.Security), preset.Port)
		}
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
