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
// The result is built anew from the fields that are named in this file. So a setting that
// is added later, and might contact the outside, is off in a rehearsal until it is named here.
func Redirect(cfg Config, addr string) (Config, error) {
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
	cfg = Clone(cfg)
	if cfg.Sandbox != nil {
		cfg.Sandbox = &Sandbox{Allow: cfg.Sandbox.Allow, RedirectTo: cfg.Sandbox.RedirectTo}
	}
	if cfg.Submission != nil {
		submission := cfg.Submission
		cfg.Submission = &Submission{
			Listen:   submission.Listen,
			CertFile: submission.CertFile,
			KeyFile:  submission.KeyFile,
			TLS:      submission.TLS,
			Model:    submission.Model,
			Networks: submission.Networks,
			Aliases:  submission.Aliases,
		}
	}
	if cfg.Unsubscribe != nil {
		// With a secret of their own, a rehearsal's links work in the rehearsal and nowhere else.
		const mark = "for a rehearsal: "
		secret := mark + strings.TrimPrefix(cfg.Unsubscribe.Secret, mark)
		cfg.Unsubscribe = &Unsubscribe{URL: cfg.Unsubscribe.URL, Secret: secret}
	}
	rehearsal := Config{
		Servers:      mapSlice(cfg.Servers, func(s Server) Server { return rehearsedServer(s, host, int(port)) }),
		Models:       mapSlice(cfg.Models, rehearsedModel),
		Defaults:     rehearsedModel(cfg.Defaults),
		Dir:          cfg.Dir,
		TemplateRoot: cfg.TemplateRoot,
		Brand:        cfg.Brand,
		Store:        StoreMemory,
		Retention:    cfg.Retention,
		Sandbox:      cfg.Sandbox,
		Submission:   cfg.Submission,
		Events:       KeepsEvents(cfg),
		Unsubscribe:  cfg.Unsubscribe,
		HTTP: HTTP{
			Listen: cfg.HTTP.Listen, PublicListen: cfg.HTTP.PublicListen,
			Tokens: mapSlice(cfg.HTTP.Tokens, rehearsedToken),
		},
	}
	notes.Of(&rehearsal).Private = notes.Of(&cfg).Private
	notes.Of(&rehearsal).MimicsDurable = notes.Of(&cfg).MimicsDurable || Durable(cfg)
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

func rehearsedModel(model Model) Model {
	var dkim *DKIM
	if model.DKIM != nil {
		d := model.DKIM
		dkim = &DKIM{Domain: d.Domain, Selector: d.Selector, KeyFile: d.KeyFile, KeyDir: d.KeyDir}
	}
	rehearsal := Model{
		Name:         model.Name,
		Servers:      model.Servers,
		From:         model.From,
		ReplyTo:      model.ReplyTo,
		EnvelopeFrom: model.EnvelopeFrom,
		Senders:      model.Senders,
		Bcc:          model.Bcc,
		Headers:      model.Headers,
		DKIM:         dkim,
		Suppress:     model.Suppress,
		List:         model.List,

		Subject:           model.Subject,
		Template:          model.Template,
		TextTemplate:      model.TextTemplate,
		SubjectTemplate:   model.SubjectTemplate,
		Layout:            model.Layout,
		Brand:             model.Brand,
		Content:           model.Content,
		Attachments:       model.Attachments,
		ContentType:       model.ContentType,
		Engine:            model.Engine,
		Encoding:          model.Encoding,
		Escape:            model.Escape,
		TextPart:          model.TextPart,
		InlineCSS:         model.InlineCSS,
		Locale:            model.Locale,
		TimeZone:          model.TimeZone,
		NumberFormat:      model.NumberFormat,
		DateFormat:        model.DateFormat,
		TimeFormat:        model.TimeFormat,
		DatetimeFormat:    model.DatetimeFormat,
		Params:            model.Params,
		DateParams:        model.DateParams,
		HTMLParams:        model.HTMLParams,
		Messages:          model.Messages,
		AutoImport:        model.AutoImport,
		AutoInclude:       model.AutoInclude,
		ClassicCompatible: model.ClassicCompatible,
		BooleanFormat:     model.BooleanFormat,
		TagSyntax:         model.TagSyntax,

		Workers:      model.Workers,
		Queue:        model.Queue,
		Scheduled:    model.Scheduled,
		QueueBytes:   model.QueueBytes,
		Rate:         model.Rate,
		PerRecipient: model.PerRecipient,
		Priority:     model.Priority,
		Expire:       model.Expire,
		InDoubt:      model.InDoubt,
		Keep:         model.Keep,
		Retry: Retry{
			Attempts:   model.Retry.Attempts,
			Backoff:    model.Retry.Backoff,
			MaxBackoff: model.Retry.MaxBackoff,
		},
	}
	notes.Of(&rehearsal).Derived = notes.Of(&model).Derived
	notes.Of(&rehearsal).Emptied = notes.Of(&model).Emptied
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
