// Package config has the types of mailpool's configuration, and says what each field does.
//
// A program need not import it, since package mailpool has an alias for each type: mailpool.Config is
// [Config], mailpool.ServerConfig is [Server], mailpool.ModelConfig is [Model], and so on.
// mailpool.LoadConfig reads a Config from a file. mailpool.New checks one, and fills in its defaults.
//
// The types mirror a config file. A field's key is its name in snake case, such as reply_to for ReplyTo,
// unless its comment says otherwise. A field that is left zero takes its default. Where zero has a meaning
// of its own, the field is a pointer. A relative path starts at [Config.Dir].
//
// The manual's list of keys is made from the fields' comments. It leaves out each line that starts with "In Go".
//
// A value that holds secrets hides them when it is printed with package fmt or logged with package slog.
package config

import (
	"time"

	"github.com/mailpool/mailpool/internal/config/notes"
)

// The types embed their notes under these names, which keep them out of the API.
// Each such field is tagged, because YAML encoders do not pass over an embedded field that is unexported.
type (
	configNotes   = notes.Holder[notes.Config]
	serverNotes   = notes.Holder[notes.Server]
	modelNotes    = notes.Holder[notes.Model]
	endpointNotes = notes.Holder[notes.Endpoint]
	tokenNotes    = notes.Holder[notes.Token]
)

// Config is a whole configuration: the accounts to send through, the kinds of mail, and what they share.
type Config struct {
	// Servers are the accounts that mail is sent through. At least one is required.
	Servers []Server

	// Models are the kinds of mail that can be sent. At least one is required.
	Models []Model

	// Defaults holds the settings that every model has unless it sets its own. It has no Name.
	// A model's list, map or DKIM replaces the default one whole, while Retry and Brand are merged part by part.
	// A default that would have no effect on some model is left out of that model.
	// In a file, a model can overrule a default with false or an empty value.
	// In Go, a zero field takes the default, but a list, map or DKIM that is empty and not nil overrules it.
	// Default: none.
	Defaults Model

	// Dir is the folder where relative paths start. It has no key in a file.
	// Default: the config file's folder, or the working directory if there is no file.
	Dir string

	// TemplateRoot is the folder where an include of "/a.ftl" starts. No include may leave it.
	// In Go, the default is Dir.
	// Default: the config file's folder.
	TemplateRoot string

	// Brand is how mail in Markdown looks. A model may overrule any part of it.
	// Default: a plain look, without a name.
	Brand Brand

	// Store says where the queue is kept: "memory", "sqlite:PATH" or "postgres://…".
	// In Go, a program imports package queue/sqlite or queue/postgres for the last two.
	// In Go, a config whose models have List, Suppress or Keep must set it.
	// Default: for the mailpool command, a SQLite file that is named after the config.
	// For a Go program, "memory", which loses its mail when the process ends.
	Store string

	// Retention is how long the status and the idempotency key of a finished message are kept.
	// A message keeps the retention of the config that queued it. Memory keeps the last 10,000 at most.
	// Default: 72 hours.
	Retention time.Duration

	// HTTP sets the address and the tokens of the HTTP API and the dashboard.
	// Default: loopback only, with no tokens.
	HTTP HTTP

	// Sandbox lets mail go only to the addresses that it allows. It holds for the mail that this config queues,
	// whoever delivers that, and for all the mail that this config delivers.
	// Default: none, so anyone can be mailed.
	Sandbox *Sandbox

	// Submission makes "mailpool serve" take mail from other programs by SMTP.
	// Default: it takes none.
	Submission *Submission

	// Events makes the store record events, for the library and the HTTP API to read.
	// Default: they are recorded only if there is a webhook.
	Events bool

	// Webhooks are the endpoints to which events are posted.
	// Default: none.
	Webhooks []Webhook

	// Unsubscribe says how unsubscribe links are made. It is required if a model has a List.
	Unsubscribe *Unsubscribe

	// Feedback lists the mailboxes that are read for bounces and complaints.
	// Default: none.
	Feedback []Mailbox

	configNotes `yaml:"-"`
}

// Brand says whose mail it is, for the theme of mail in Markdown.
type Brand struct {
	// Name stands above the mail, unless there is a Logo.
	// Default: none.
	Name string

	// URL is where the name or the logo leads.
	// Default: nowhere.
	URL string

	// Logo is a PNG, JPEG or GIF file, which travels inside the mail, or an https:// link to an image.
	// Default: none.
	Logo string

	// Color is the colour of buttons and links, such as "#1a7f5a".
	// Default: a blue.
	Color string

	// Footer is a Markdown template for the small print below the mail.
	// Default: none.
	Footer string
}

// Sandbox keeps a test system from mailing real people. It covers Cc and Bcc too.
type Sandbox struct {
	// Allow lists who may be mailed: addresses, and patterns such as "*@corp.example".
	// Default: nobody.
	Allow []string

	// RedirectTo is one address, which gets the mail of everyone who is not allowed.
	// Default: none, so those recipients are skipped and shown as suppressed.
	RedirectTo string
}
