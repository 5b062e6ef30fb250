package config

import (
	"time"

	"github.com/mailpool/mailpool/queue"
)

// Server is an account with an SMTP server or a provider's API. All the models that use it share its limits.
//
// A field that belongs to another transport than the server's must be left zero.
type Server struct {
	// Name is what models call the server by. It is required, and must be unique.
	Name string

	// Provider names a preset, which gives defaults for the host, the port and the limits: "gmail",
	// "microsoft365", "ses", "mailgun", "postmark", "resend", "sendgrid", "qq", "exmail", "163" or "aliyun".
	// Default: none.
	Provider string

	// Transport is how mail is handed over: "smtp", "ses" for Amazon's API, or "graph" for Microsoft's.
	// In Go, a program imports package transport/ses or transport/graph for an API.
	// Default: "smtp".
	Transport string

	// Endpoint is the base URL of the API, for a national cloud or a test.
	// Default: the provider's own.
	Endpoint string

	// Region is the AWS region of the SES API, such as "eu-west-1".
	// Default: the one that the AWS SDK finds in its usual places.
	Region string

	// AccessKeyID and SecretAccessKey are the login to the SES API. Give both or neither.
	// Default: the credentials that the AWS SDK finds in its usual places.
	AccessKeyID, SecretAccessKey string

	// ConfigurationSet is the configuration set that each request to the SES API names.
	// Default: none.
	ConfigurationSet string

	// SNSTopic is the ARN of the SNS topic on which SES reports this server's bounces and complaints.
	// Reports from any other topic are refused.
	// Default: none.
	SNSTopic string

	// HookSecret turns on "/hooks/{server}", where the provider reports deliveries, bounces and complaints.
	// It is the password of Basic auth for "postmark", the signing key for "mailgun" and "resend",
	// and the verification key for "sendgrid". No other provider takes one.
	// Default: none.
	HookSecret string

	// Proxy is a "socks5://" or "http://" URL, with any "USER:PASSWORD@", through which to connect.
	// OAuth2 tokens are fetched through it too.
	// Default: none for SMTP. Requests to an API or for a token obey HTTPS_PROXY in the environment.
	Proxy string

	// Host is the SMTP server's name or address, without a port. SMTP requires it, unless Provider is set.
	Host string

	// Port is the SMTP server's port.
	// Default: the provider's, or else 587.
	Port int

	// Security is "tls" for TLS from the start, "starttls" for an upgrade to it, or "none".
	// With "starttls", a server that does not offer the upgrade gets no mail.
	// Default: "tls" on ports 465 and 994, and "starttls" on any other.
	Security string

	// CAFile is a PEM file of the certificate authorities to trust.
	// Default: the system's.
	CAFile string

	// TLSServerName is the name that the server's certificate must be for.
	// Default: Host.
	TLSServerName string

	// TLSFingerprint is the SHA-256, in hexadecimal, of the one certificate to trust. That certificate is
	// trusted whoever signed it, unless CAFile is set too. When the server renews it, mail waits until
	// this is changed.
	// Default: none.
	TLSFingerprint string

	// TLSLegacy allows TLS 1.0 and 1.1, and RSA key exchange, which are weak.
	// Default: false.
	TLSLegacy bool

	// Helo is the name that mailpool gives itself in EHLO.
	// Default: this machine's full name, or else its address.
	Helo string

	// ReplyEncoding is the character set of the server's replies, such as "GBK", so that errors can be read.
	// Default: "UTF-8".
	ReplyEncoding string

	// Username is the login. It needs one of Password, PasswordFile and OAuth2.
	// For Graph it is the mailbox that sends, and is required.
	// Default: no login.
	Username string

	// Password is the password for Username. It is never logged.
	// Default: none.
	Password string

	// PasswordFile is a file that holds the password, in place of Password. No template can read it.
	// Default: none.
	PasswordFile string

	// Auth is the mechanism of the login: "plain", "login", "cram-md5" or "xoauth2".
	// Default: "xoauth2" if OAuth2 is set, or else the best one that the server offers.
	Auth string

	// InsecureAuth allows a login without TLS to a host that is not loopback.
	// Anyone on the way can then read it.
	// Default: false.
	InsecureAuth bool

	// OAuth2 logs in with tokens, in place of a password. Graph requires it. Its key is oauth2.
	// Default: none.
	OAuth2 *OAuth2

	// Connections is the most connections that are open at once.
	// In Go, a negative number lifts a provider's limit.
	// Default: the provider's limit, or else none.
	Connections int

	// Rate limits how many messages are sent. All the rates in the list hold at once.
	// In Go, an empty list that is not nil lifts a provider's limit.
	// Default: the provider's limit, or else none.
	Rate []queue.Rate

	// RecipientRate is like Rate, but counts recipients.
	// Default: the provider's limit, or else none.
	RecipientRate []queue.Rate

	// MaxRecipients is the most recipients in one transaction. A message with more is split.
	// In Go, a negative number lifts a provider's limit.
	// Default: 50 for the SES API, 500 for Graph, and for SMTP the provider's limit, or else none.
	MaxRecipients int

	// MessagesPerConnection is how many messages a connection carries before it is replaced.
	// Default: no limit.
	MessagesPerConnection int

	// Timeout is how long one step may go without progress.
	// In SMTP, the reply to the end of a message gets ten times as long.
	// Default: 30 seconds.
	Timeout time.Duration

	// IdleTimeout is how long an unused connection stays open.
	// Default: 30 seconds; 5 for SES by SMTP, and 4 for an API.
	IdleTimeout time.Duration

	// Pipelining sends several SMTP commands without waiting for each reply, if the server allows that.
	// Default: true.
	Pipelining *bool

	// Window is how many whole messages may be in flight on a connection, if the server offers CHUNKING.
	// A larger window is faster over a long round trip, but if the connection dies, that many messages
	// may or may not have arrived.
	// Default: 1.
	Window int

	serverNotes `yaml:"-"`
}

// OAuth2 says how a server or a mailbox gets its access tokens.
type OAuth2 struct {
	// TokenURL is the HTTPS address that issues tokens. It is required.
	TokenURL string

	// ClientID names the application to the provider. It is required.
	ClientID string

	// ClientSecret is the application's secret. It is required unless RefreshToken is set.
	ClientSecret string

	// Scopes are the permissions to ask for.
	// Default: none, but Graph asks for the scope "/.default" of its endpoint.
	Scopes []string

	// RefreshToken stands for a user's consent, and is exchanged for access tokens.
	// Default: none, so the client credentials grant is used.
	RefreshToken string
}
