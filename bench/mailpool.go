package main

import (
	"context"
	"testing/fstest"
	"time"

	"github.com/mailpool/mailpool"
	_ "github.com/mailpool/mailpool/queue/postgres"
	_ "github.com/mailpool/mailpool/queue/sqlite"
)

// handlers is how many goroutines send at once, each one mail at a time, as an application's request handlers would.
const handlers = 64

// timeout ends a run that has stalled.
const timeout = 2 * time.Minute

func openMailpool(j job) (*sender, error) {
	store, err := newStore(j.store, j.dir)
	if err != nil {
		return nil, err
	}
	return openMailpoolOn(store, j)
}

func openMailpoolOn(store string, j job) (*sender, error) {
	server := mailpool.ServerConfig{Name: "sink", Host: loopback, Port: j.port, Security: "none", Window: j.window}
	model := mailpool.ModelConfig{
		Name:      "order",
		From:      from,
		Subject:   subject,
		Template:  "mail.html",
		InlineCSS: j.design().hasSheet,
		Keep:      j.keep,
		Queue:     new(0),
		TextPart:  "none",
		Workers:   connections,
	}
	var attachments []mailpool.Attachment
	if j.server.TLS {
		server.Security = "starttls"
		server.CAFile = j.server.CAFile
	}
	if j.withText {
		model.TextPart = "auto"
	}
	if j.signed {
		model.DKIM = &mailpool.DKIMConfig{Domain: domain, Selector: selector, KeyFile: j.keyFile}
	}
	if j.withAttachment {
		attachments = []mailpool.Attachment{{Filename: attachmentName, Content: j.attachment}}
	}
	cfg := mailpool.Config{
		Servers: []mailpool.ServerConfig{server},
		Models:  []mailpool.ModelConfig{model},
		Store:   store,
	}
	files := fstest.MapFS{model.Template: {Data: []byte(j.design().source)}}
	m, err := mailpool.New(cfg, mailpool.WithFS(files))
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	s := &sender{
		flush: func() error { return m.Flush(ctx) },
		close: func() error {
			defer cancel()
			return m.Close(ctx)
		},
	}
	for range handlers {
		s.callers = append(s.callers, func(n int) error {
			_, err := m.Send(ctx, mailpool.Message{
				Model:       model.Name,
				To:          []string{recipient(n)},
				Params:      params(n),
				Attachments: attachments,
			})
			return err
		})
	}
	return s, nil
}
