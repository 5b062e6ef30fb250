// Package config reads and checks mailpool's configuration, in XML or YAML.
package config

import (
	"time"

	"github.com/mailpool/mailpool/queue"
)

// Config mirrors a config file. A zero field takes its default; where zero
// means something else, the field is a pointer.
type Config struct {
	Servers []Server
	Models  []Model
	// Dir is where relative paths start: the config file's folder, or else
	// the working directory.
	Dir string
	// TemplateRoot is the folder that no include may leave. Default: Dir.
	TemplateRoot string
	// Store is "memory" (the default), "sqlite:PATH" or "postgres://…".
	Store string
	// Retention is how long outcomes and keys are kept. Default: 72h.
	Retention time.Duration
	HTTP      HTTP
	// Sandbox, if set, keeps all mail from the addresses that it does not allow.
	Sandbox *Sandbox
	// Submission, if set, has the service take mail by SMTP.
	Submission *Submission
	// Events has the store keep them, as any of Webhooks does.
	Events   bool
	Webhooks []Webhook
	// Unsubscribe is required if a model has a List.
	Unsubscribe *Unsubscribe
	// Feedback are the mailboxes to which bounces and complaints come.
	Feedback []Mailbox

	unset   pending
	private []string // see [PrivateFiles]
	// mimicsDurable keeps, in a rehearsal, the defaults of the store that it replaced.
	mimicsDurable bool
	// These are set by [Narrowed].
	narrowed, notesBounces bool
}

// Sandbox keeps a test system from mailing real people.
type Sandbox struct {
	// Allow holds addresses, and patterns such as *@corp.example.
	Allow []string
	// RedirectTo gets the mail for all others. Without it, they are suppressed.
	RedirectTo string
}

// DefaultSubmission is where the service takes mail by SMTP, and where sendmail looks for it.
const DefaultSubmission = "127.0.0.1:2525"

// Submission says who may hand the service mail by SMTP.
type Submission struct {
	Listen            string // default 127.0.0.1:2525
	CertFile, KeyFile string
	// TLS is "starttls" (the default) or "implicit".
	TLS string
	// Model is for mail that comes without a login.
	Model string
	// Networks may omit the login. If nil, that is loopback, or nobody if there are tokens.
	Networks []string
	// Aliases give addresses for names without a domain. "*" is any other.
	Aliases map[string]string
}

// Server is an SMTP server or an API, and a login to it, with the limits that all its models share.
type Server struct {
	Name string
	// Provider names a preset that gives defaults for the other fields.
	Provider string
	// Transport is "smtp" (the default), "ses" or "graph". A program imports the packages of those two.
	Transport string
	// Endpoint is another base URL for an API.
	Endpoint string
	// These are SES's. Without keys, the AWS SDK looks in its usual places.
	Region, AccessKeyID, SecretAccessKey, ConfigurationSet string
	// SNSTopic is the one topic whose reports on this server's mail are believed.
	SNSTopic string
	// Proxy is a socks5:// or http:// URL.
	Proxy string

	Host string
	Port int // default 587
	// Security is "tls", "starttls" or "none". Default: "tls" on ports 465
	// and 994, else "starttls".
	Security string
	CAFile   string // default: the system's roots
	// TLSServerName is the name that the certificate must be for. Default: Host.
	TLSServerName string
	// TLSFingerprint pins the certificate by its SHA-256, in hexadecimal. It is
	// then trusted whoever signed it, unless CAFile is given too.
	TLSFingerprint string
	// TLSLegacy allows TLS 1.0 and 1.1, and RSA key exchange.
	TLSLegacy bool
	Helo      string // default: the host's full name, or its address
	// ReplyEncoding is that of the server's replies, such as GBK. Default: UTF-8.
	ReplyEncoding string

	Username     string
	Password     string
	PasswordFile string
	// Auth is "plain", "login", "cram-md5" or "xoauth2". Default: the best
	// one offered.
	Auth string
	// InsecureAuth allows a login without TLS to a host that is not loopback.
	InsecureAuth bool
	OAuth2       *OAuth2

	// These five are unlimited when zero, unless Provider sets them. To lift
	// a provider's cap, give a negative number, or an empty list that is not nil.
	Connections           int
	Rate                  []queue.Rate
	RecipientRate         []queue.Rate
	MaxRecipients         int
	MessagesPerConnection int

	Timeout     time.Duration // one step without progress; default 30s
	IdleTimeout time.Duration // an unused connection; default 30s
	Pipelining  *bool         // default true
	// Window is how many whole messages may be in flight on a connection.
	// Above the default of 1, that many are in doubt if the connection dies.
	Window int

	unset   pending
	derived *derived
}

// OAuth2 says how to get tokens for XOAUTH2. Without a RefreshToken, the
// client credentials grant is used.
type OAuth2 struct {
	TokenURL     string
	ClientID     string
	ClientSecret string
	Scopes       []string
	RefreshToken string
}

// Model is a kind of mail, with its own queue and workers.
type Model struct {
	Name string
	// Servers are tried in order. Default: the only one.
	Servers      []string
	From         string
	ReplyTo      string
	EnvelopeFrom string // default: the address in From
	// Senders are who else ready-made mail may be from: addresses, and patterns such as *@example.com.
	Senders []string
	// Bcc gets a copy of every mail, as an archive does.
	Bcc     []string
	Headers map[string]string
	// Suppress skips the addresses that have bounced hard. A List also skips
	// those who have complained or left it, and gives each mail a link to leave by.
	Suppress bool
	List     string

	// Subject is a template in the language of Template, or literal without one.
	Subject         string
	Template        string
	TextTemplate    string
	SubjectTemplate string
	Layout          string
	// Content is the fixed body. It is literal.
	Content     string
	ContentType string // default "text/html"; "text/plain" for a .txt template
	Engine      string // "freemarker" or "go"; default: by Template's extension
	Encoding    string // of the template files; default UTF-8
	Escape      *bool  // default true
	TextPart    string // "auto" (the default) or "none"
	InlineCSS   bool

	Locale         string // default en-US
	TimeZone       string // default: the machine's
	NumberFormat   string
	DateFormat     string
	TimeFormat     string
	DatetimeFormat string

	// Params are defaults under every message's params.
	Params map[string]any
	// DateParams are paths, such as items.*.at, whose ISO 8601 text or epoch milliseconds become dates.
	DateParams []string
	// HTMLParams are paths whose values are trusted HTML.
	HTMLParams []string
	// Messages is the base name of the message files. Default: "messages".
	Messages string

	// These are FreeMarker's settings. An import is written "lib/ui.ftl as ui".
	AutoImport        []string
	AutoInclude       []string
	ClassicCompatible bool
	BooleanFormat     string
	TagSyntax         string // "angle_bracket" (the default), "square_bracket" or "auto_detect"

	// Workers is the most connections this model uses at once. Default: 4.
	Workers int
	// Queue bounds the messages that are not final. Default: 10000. Zero is
	// unbounded.
	Queue *int
	// QueueBytes is the same bound in bytes. Default: 1 GB, or none where
	// Queue is zero or the store is durable.
	QueueBytes   *int64
	Rate         []queue.Rate
	PerRecipient queue.Rate
	// Priority decides who goes first on a shared server: the higher.
	Priority int
	Retry    Retry
	Expire   time.Duration // counted from when a message is due; default 72h
	// InDoubt is what to do when the final reply is lost: "retry" (the
	// default) or "stop".
	InDoubt string
	DKIM    *DKIM

	derived *derived
}

// Retry spaces the attempts at a message: doubling, with jitter.
type Retry struct {
	Attempts   int           // default 20; 1 is fire and forget
	Backoff    time.Duration // default 5s
	MaxBackoff time.Duration // default 30m
}

// DKIM names the key that signs a model's mail: RSA or Ed25519, in PEM.
type DKIM struct {
	Domain   string
	Selector string
	KeyFile  string
}

// HTTP configures the service.
type HTTP struct {
	Listen string // default 127.0.0.1:8025
	// PublicListen serves only the unsubscribe page and SES's hook.
	PublicListen string
	Tokens       []Token
}

// Token is a bearer token, and what it may do.
type Token struct {
	Name  string
	Token string
	// Models limits what the token may send and read. Default: all.
	Models []string
	// Admin adds listing, retry, cancel, metrics and the dashboard.
	Admin bool
	// Cancel lets a token that is not an admin's cancel its models' mail.
	Cancel bool
	// Editor lets a token change its models' templates. Unless it is an admin's too, it can
	// neither read nor send mail, but for tests to TestTo: patterns such as *@example.com.
	Editor bool
	TestTo []string

	unset *Error // why Token is empty
}

// The values of the keys that choose among a few words.
const (
	TransportSMTP  = "smtp"
	TransportSES   = "ses"
	TransportGraph = "graph"

	TLSImplicit = "implicit"

	SecurityTLS      = "tls"
	SecurityStartTLS = "starttls"
	SecurityNone     = "none"

	AuthPlain   = "plain"
	AuthLogin   = "login"
	AuthCRAMMD5 = "cram-md5"
	AuthXOAuth2 = "xoauth2"

	EngineFreeMarker = "freemarker"
	EngineGo         = "go"

	TextPartAuto = "auto"
	TextPartNone = "none"

	InDoubtRetry = "retry"
	InDoubtStop  = "stop"

	StoreMemory = "memory"
)
