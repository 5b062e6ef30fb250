package config

import (
	"time"

	"github.com/mailpool/mailpool/queue"
)

// Model is a kind of mail, such as a welcome or an invoice. It has its own queue and workers.
//
// A model with neither Template nor Content takes the body from each message.
type Model struct {
	// Name is what a send calls the model by. It is required, and must be unique.
	Name string

	// Servers names the servers to send through, in the order of fail-over. Its key is server.
	// Default: the config's only server. It is required if there are several.
	Servers []string

	// From is the sender's address, with or without a name. It is required.
	From string

	// ReplyTo is the address, or the list of addresses, to which replies go.
	// Default: none, so they go to From.
	ReplyTo string

	// EnvelopeFrom is the address to which bounces go.
	// Default: the address in From.
	EnvelopeFrom string

	// Senders lists who else a message may be from: addresses, and patterns such as "*@example.com".
	// So may anyone whose domain has a key in [DKIM.KeyDir]. A message from anyone else is refused or,
	// if it is ready-made, given the address in From.
	// Default: nobody else.
	Senders []string

	// Bcc lists addresses, such as an archive's, that get an unseen copy of every mail.
	// It cannot be set together with List. They do not count against PerRecipient.
	// They are the last of a status's recipients, and its "archives" says how many they are.
	// Default: none.
	Bcc []string

	// Headers are added to every mail. Those that mailpool writes itself, such as Date, are refused.
	// Default: none.
	Headers map[string]string

	// Suppress skips the addresses that have bounced hard, or that an operator has suppressed.
	// Default: false, but a model with a List always skips them.
	Suppress bool

	// List names the mailing list that the mail belongs to. Each mail then has one recipient and an
	// unsubscribe link, and those who have complained or left the list are skipped.
	// It needs [Config.Unsubscribe].
	// Default: none.
	List string

	// Subject is the subject line. It is a template in the language of Template, or literal text if the
	// model has no Template.
	// Default: none.
	Subject string

	// Template is the file from which the body is rendered.
	// Default: none.
	Template string

	// TextTemplate is the file from which the plain-text part of an HTML mail is rendered.
	// Default: none, so TextPart decides.
	TextTemplate string

	// SubjectTemplate is a file from which the subject is rendered, in place of Subject.
	// Default: none.
	SubjectTemplate string

	// Layout is a file that wraps the rendered body. It places the body with "${content}" in FreeMarker,
	// and by calling the template "content" in Go's language.
	// Default: none.
	Layout string

	// Brand overrules parts of the config's, for this model's mail in Markdown.
	// Default: the config's.
	Brand Brand

	// Content is a fixed body. It is literal text, not a template.
	// Default: none.
	Content string

	// Attachments lists the files that every mail carries. Ready-made mail is left without them.
	// One that the HTML shows by its file name, as in "cid:logo.png", is inline.
	// Default: none.
	Attachments []string

	// ContentType is the media type of the body, which must be a type of text.
	// A body of "text/markdown" is sent as HTML, in the theme.
	// Default: "text/plain" if Template ends in .txt, "text/markdown" if it ends in .md, or else "text/html".
	ContentType string

	// Engine is the language of the templates: "freemarker" or "go".
	// Default: "freemarker" if Template ends in .md, .ftl, .ftlh or .ftlx, or else "go".
	Engine string

	// Encoding is the character set of the template files, such as "GBK". Mail always leaves as UTF-8.
	// Default: "UTF-8".
	Encoding string

	// Escape turns on the escaping of params in an HTML body, even in a .ftl file.
	// False renders a .ftl file as Java does, where a param can add markup.
	// Default: true.
	Escape *bool

	// TextPart is "auto" to make a plain-text part from an HTML body, or "none" to send the HTML alone.
	// Default: "auto".
	TextPart string

	// InlineCSS moves the rules of "<style>" elements into style attributes, which more mail clients obey.
	// Default: false.
	InlineCSS bool

	// Locale picks the translations and the formats, for a message that names no locale.
	// Default: "en-US".
	Locale string

	// TimeZone is the zone in which templates show dates, such as "Asia/Shanghai".
	// Default: this machine's.
	TimeZone string

	// NumberFormat is how templates show numbers, written as FreeMarker's setting number_format is.
	// Default: FreeMarker's, for the locale.
	NumberFormat string

	// DateFormat is how templates show a date, such as "yyyy-MM-dd".
	// Default: FreeMarker's, for the locale.
	DateFormat string

	// TimeFormat is how templates show a time of day, such as "HH:mm".
	// Default: FreeMarker's, for the locale.
	TimeFormat string

	// DatetimeFormat is how templates show a date with its time, such as "yyyy-MM-dd HH:mm".
	// Default: FreeMarker's, for the locale.
	DatetimeFormat string

	// Params are values that the templates get unless a message gives its own.
	// Default: none.
	Params map[string]any

	// DateParams lists the params, by paths such as "items.*.at", that are turned into dates.
	// Their values are ISO 8601 text, or milliseconds since 1970.
	// Default: none.
	DateParams []string

	// HTMLParams lists the params, by their paths, that hold trusted HTML and are not escaped.
	// Never list one that a stranger can fill.
	// Default: none.
	HTMLParams []string

	// Messages is the base name of the files of translated messages, such as "i18n/mail".
	// Default: "messages".
	Messages string

	// AutoImport lists the FreeMarker libraries that every template has, each written as "lib/ui.ftl as ui".
	// The paths start at [Config.TemplateRoot].
	// Default: none.
	AutoImport []string

	// AutoInclude lists the FreeMarker files that run before every template.
	// The paths start at [Config.TemplateRoot].
	// Default: none.
	AutoInclude []string

	// ClassicCompatible makes FreeMarker take a missing value as empty, where it would otherwise fail.
	// Default: false.
	ClassicCompatible bool

	// BooleanFormat is how FreeMarker shows true and false: "c", or two words such as "yes,no".
	// Default: none.
	BooleanFormat string

	// TagSyntax is how FreeMarker's tags are written: "angle_bracket", "square_bracket" or "auto_detect".
	// Default: "angle_bracket".
	TagSyntax string

	// Workers is the most connections that the model uses at once.
	// Default: 4.
	Workers int

	// Queue is the most messages that may be unfinished at once, retries included.
	// A send beyond it is refused. 0 means no limit.
	// In Go, the refusal is mailpool.ErrQueueFull.
	// Default: 10,000.
	Queue *int

	// Scheduled is the most unfinished messages that were scheduled for a later time. On a durable store
	// they do not count against Queue. 0 means no limit.
	// Default: 1,000,000.
	Scheduled *int

	// QueueBytes is like Queue, but counts bytes.
	// Default: 1 GB, or no limit if Queue is 0 or the store is durable.
	QueueBytes *int64

	// Rate limits how many of the model's messages are sent, so that bulk mail leaves some of a server's
	// quota to other models. All the rates in the list hold at once.
	// Default: no limit.
	Rate []queue.Rate

	// PerRecipient limits how many messages one address gets. A send beyond it is refused.
	// In Go, the refusal is mailpool.ErrRateLimited.
	// Default: no limit.
	PerRecipient queue.Rate

	// Priority decides between models on a shared server. A higher number goes first, and equals take turns.
	// Default: 0.
	Priority int

	// Retry says how often, and how soon, a message is tried again after a temporary failure.
	// Default: 20 attempts, from 5 seconds to 30 minutes apart.
	Retry Retry

	// Expire is how long a message may wait, from when it is due, before it is given up.
	// Default: 72 hours.
	Expire time.Duration

	// InDoubt says what to do when the server's last reply is lost, so that the mail may have arrived.
	// "retry" sends it again with the same Message-ID, and risks a duplicate.
	// "stop" ends it in the state unknown, and risks a loss.
	// Default: "retry".
	InDoubt string

	// Keep is how long the content of a finished message can be read and sent again. Its status stays at least
	// as long. Whoever can read a kept reset link can use it. It needs a durable store.
	// Default: none, so the content is erased once the mail is sent.
	Keep time.Duration

	// DKIM names the key that signs the model's mail.
	// Default: none, so the mail is not signed.
	DKIM *DKIM

	modelNotes `yaml:"-"`
}

// Retry spaces the attempts at a message. The wait doubles after each one, with some random jitter.
type Retry struct {
	// Attempts is the most times that a message is tried. With 1, it is never tried again.
	// Default: 20.
	Attempts int

	// Backoff is the wait after the first attempt.
	// Default: 5 seconds, or MaxBackoff if that is shorter.
	Backoff time.Duration

	// MaxBackoff is the longest wait between two attempts.
	// Default: 30 minutes, or Backoff if that is longer.
	MaxBackoff time.Duration
}

// DKIM names the key that signs a model's mail. "mailpool dkim DOMAIN" makes one.
type DKIM struct {
	// Domain is the domain that signs, which is usually that of the model's From.
	// It is required with KeyFile.
	Domain string

	// Selector says where the public key is published: at "SELECTOR._domainkey.DOMAIN". It is required.
	Selector string

	// KeyFile is a PEM file with the private key, RSA or Ed25519. No template can read it.
	// It is required unless KeyDir is set.
	KeyFile string

	// KeyDir is a folder with a key for each of many domains, in files named "DOMAIN.pem". A message may be from
	// any address at those domains, and is signed with its domain's key. A key that is added, changed or
	// removed counts within two seconds. No template can read the folder.
	// Default: none.
	KeyDir string
}
