package config

import (
	"cmp"
	"fmt"
	"net"
	"strconv"
	"strings"

	"github.com/mailpool/mailpool/internal/config/notes"
)

// Redirect turns a resolved Config into a rehearsal: every server is the one at
// addr, without TLS or a login, and the queue is in memory. The limits stay.
//
// The result is built anew from the fields that are named in this file, so that
// a way out which is added later is off in a rehearsal until someone names it.
func Redirect(c Config, addr string) (Config, error) {
	host, portText, err := net.SplitHostPort(addr)
	if err != nil {
		return Config{}, fmt.Errorf("redirecting mail: %w", err)
	}
	port, err := strconv.ParseUint(portText, 10, 16)
	if err != nil || port == 0 {
		return Config{}, fmt.Errorf("redirecting mail: %q has no port number", addr)
	}
	host = cmp.Or(host, "127.0.0.1")
	if !isHost(host) {
		return Config{}, fmt.Errorf("redirecting mail: %q is not a host's name or address", host)
	}
	c = Clone(c)
	if s := c.Sandbox; s != nil {
		c.Sandbox = &Sandbox{Allow: s.Allow, RedirectTo: s.RedirectTo}
	}
	if s := c.Submission; s != nil {
		c.Submission = &Submission{
			Listen:   s.Listen,
			CertFile: s.CertFile,
			KeyFile:  s.KeyFile,
			TLS:      s.TLS,
			Model:    s.Model,
			Networks: s.Networks,
			Aliases:  s.Aliases,
		}
	}
	if u := c.Unsubscribe; u != nil { // its links work in a rehearsal, and nowhere else
		const mark = "for a rehearsal: "
		c.Unsubscribe = &Unsubscribe{URL: u.URL, Secret: mark + strings.TrimPrefix(u.Secret, mark)}
	}
	rehearsal := Config{
		Servers:      each(c.Servers, func(s Server) Server { return rehearsedServer(s, host, int(port)) }),
		Models:       each(c.Models, rehearsedModel),
		Defaults:     rehearsedModel(c.Defaults),
		Dir:          c.Dir,
		TemplateRoot: c.TemplateRoot,
		Brand:        c.Brand,
		Store:        StoreMemory,
		Retention:    c.Retention,
		Sandbox:      c.Sandbox,
		Submission:   c.Submission,
		Events:       KeepsEvents(c),
		Unsubscribe:  c.Unsubscribe,
		HTTP: HTTP{
			Listen: c.HTTP.Listen, PublicListen: c.HTTP.PublicListen,
			Tokens: each(c.HTTP.Tokens, rehearsedToken),
		},
	}
	notes.Of(&rehearsal).Private = notes.Of(&c).Private
	notes.Of(&rehearsal).MimicsDurable = notes.Of(&c).MimicsDurable || Durable(c)
	return rehearsal, nil
}

func rehearsedServer(s Server, host string, port int) Server {
	rehearsal := Server{
		Host: host, Port: port, Security: SecurityNone, Transport: TransportSMTP,

		Name: s.Name, Provider: s.Provider, Helo: s.Helo,
		Connections: s.Connections, Rate: s.Rate, RecipientRate: s.RecipientRate,
		MaxRecipients: s.MaxRecipients, MessagesPerConnection: s.MessagesPerConnection,
		Timeout: s.Timeout, IdleTimeout: s.IdleTimeout, Pipelining: orDefault(s.Pipelining, true), Window: s.Window,
	}
	notes.Of(&rehearsal).Derived = notes.Of(&s).Derived
	return rehearsal
}

func rehearsedModel(m Model) Model {
	var dkim *DKIM
	if d := m.DKIM; d != nil {
		dkim = &DKIM{Domain: d.Domain, Selector: d.Selector, KeyFile: d.KeyFile, KeyDir: d.KeyDir}
	}
	rehearsal := Model{
		Name:         m.Name,
		Servers:      m.Servers,
		From:         m.From,
		ReplyTo:      m.ReplyTo,
		EnvelopeFrom: m.EnvelopeFrom,
		Senders:      m.Senders,
		Bcc:          m.Bcc,
		Headers:      m.Headers,
		DKIM:         dkim,
		Suppress:     m.Suppress,
		List:         m.List,

		Subject:           m.Subject,
		Template:          m.Template,
		TextTemplate:      m.TextTemplate,
		SubjectTemplate:   m.SubjectTemplate,
		Layout:            m.Layout,
		Brand:             m.Brand,
		Content:           m.Content,
		Attachments:       m.Attachments,
		ContentType:       m.ContentType,
		Engine:            m.Engine,
		Encoding:          m.Encoding,
		Escape:            m.Escape,
		TextPart:          m.TextPart,
		InlineCSS:         m.InlineCSS,
		Locale:            m.Locale,
		TimeZone:          m.TimeZone,
		NumberFormat:      m.NumberFormat,
		DateFormat:        m.DateFormat,
		TimeFormat:        m.TimeFormat,
		DatetimeFormat:    m.DatetimeFormat,
		Params:            m.Params,
		DateParams:        m.DateParams,
		HTMLParams:        m.HTMLParams,
		Messages:          m.Messages,
		AutoImport:        m.AutoImport,
		AutoInclude:       m.AutoInclude,
		ClassicCompatible: m.ClassicCompatible,
		BooleanFormat:     m.BooleanFormat,
		TagSyntax:         m.TagSyntax,

		Workers:      m.Workers,
		Queue:        m.Queue,
		Scheduled:    m.Scheduled,
		QueueBytes:   m.QueueBytes,
		Rate:         m.Rate,
		PerRecipient: m.PerRecipient,
		Priority:     m.Priority,
		Expire:       m.Expire,
		InDoubt:      m.InDoubt,
		Keep:         m.Keep,
		Retry:        Retry{Attempts: m.Retry.Attempts, Backoff: m.Retry.Backoff, MaxBackoff: m.Retry.MaxBackoff},
	}
	notes.Of(&rehearsal).Derived = notes.Of(&m).Derived
	notes.Of(&rehearsal).Emptied = notes.Of(&m).Emptied
	return rehearsal
}

func rehearsedToken(t Token) Token {
	rehearsal := Token{
		Name: t.Name, Token: t.Token, Models: t.Models,
		Admin: t.Admin, Cancel: t.Cancel, Editor: t.Editor, TestTo: t.TestTo,
		Support: t.Support, Feedback: t.Feedback, Resend: t.Resend,
	}
	notes.Of(&rehearsal).Fault = notes.Of(&t).Fault
	return rehearsal
}
