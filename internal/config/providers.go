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
// left to the user. docs/reference/providers.md shows this table.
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

// apiRecipients is the default of max_recipients for each API: Amazon's quota for SES, and for Graph the default of
// a mailbox in Exchange Online.
var apiRecipients = map[string]int{TransportSES: 50, TransportGraph: 500}

func transportOf(s Server) string { return cmp.Or(strings.ToLower(s.Transport), TransportSMTP) }

// IsSES reports whether a resolved server is Amazon SES, by its API or by SMTP.
func IsSES(s Server) bool {
	return s.Transport == TransportSES || s.Provider == "ses" ||
		strings.HasPrefix(strings.ToLower(s.Host), "email-smtp")
}

// withPreset fills in the keys that server leaves empty from its provider's preset.
func withPreset(server Server) Server {
	server.Provider = strings.ToLower(server.Provider)
	server.Transport = transportOf(server)
	if server.Transport != TransportSMTP {
		server.MaxRecipients = cmp.Or(server.MaxRecipients, apiRecipients[server.Transport])
		// Close an idle connection before the server does. If the server closed it just as a request was sent, that
		// request's outcome would be unknown.
		server.IdleTimeout = cmp.Or(server.IdleTimeout, 4*time.Second)
	}
	if preset, ok := providers[server.Provider]; ok {
		if server.Transport == TransportSMTP {
			server.Host = cmp.Or(server.Host, preset.Host)
			server.Port = cmp.Or(server.Port, portFor(server.Security), preset.Port)
		}
		server.Connections = cmp.Or(server.Connections, preset.Connections)
		server.MaxRecipients = cmp.Or(server.MaxRecipients, preset.MaxRecipients)
		server.IdleTimeout = cmp.Or(server.IdleTimeout, preset.IdleTimeout)
		if server.Rate == nil {
			server.Rate = slices.Clone(preset.Rate)
		}
		if server.RecipientRate == nil {
			server.RecipientRate = slices.Clone(preset.RecipientRate)
		}
	}
	server.Connections = max(server.Connections, 0)
	server.MaxRecipients = max(server.MaxRecipients, 0)
	server.MessagesPerConnection = max(server.MessagesPerConnection, 0)
	return server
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
