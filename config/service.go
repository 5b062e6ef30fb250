package config

// HTTP sets where "mailpool serve" offers its API and dashboard, and who may use them.
type HTTP struct {
	// Listen is the address of the API and the dashboard. One beyond loopback needs Tokens.
	// Default: "127.0.0.1:8025".
	Listen string

	// PublicListen is a second address, which can be opened to the world.
	// It serves only the unsubscribe page and the hooks for providers' reports.
	// Default: none.
	PublicListen string

	// Tokens are the bearer tokens that callers present.
	// Default: none, so every program on this machine is an admin, and no other gets in.
	Tokens []Token
}

// Token is a bearer token, and what it may do. With no role set, it can send mail and read statuses.
type Token struct {
	// Name identifies the token in logs. It is required, and must be unique.
	Name string

	// Token is the secret itself, such as "openssl rand -hex 32" prints. It is required, and must be unique.
	Token string

	// Models names the models whose mail the token may send and see.
	// Default: all.
	Models []string

	// Admin also lets the token list, retry and cancel mail, read the metrics and use the dashboard.
	// Default: false.
	Admin bool

	// Cancel lets the token cancel its models' mail without being an admin.
	// Default: false.
	Cancel bool

	// Support lets the token search its models' mail, read what is kept of it, and retry or resend one message.
	// Unless Admin is set too, it can then send no other mail.
	// Default: false.
	Support bool

	// Feedback lets the token report bounces, complaints and deliveries of its models' mail.
	// Unless Admin is set too, it can then do nothing else.
	// Default: false.
	Feedback bool

	// Editor lets the token change its models' templates.
	// Unless Admin is set too, it can then neither read mail nor send any but tests.
	// Default: false.
	Editor bool

	// TestTo lists where an editor may send tests: addresses, and patterns such as "*@example.com".
	// An admin may send them anywhere.
	// Default: none.
	TestTo []string

	// Resend names one of the token's models, and lets the token use the API of the provider Resend, as that
	// provider's SDKs do. Mail that names no template goes as this model. It has nothing to do with sending mail again.
	// Default: none.
	Resend string

	tokenNotes `yaml:"-"`
}

// Submission sets where "mailpool serve" takes mail by SMTP, and from whom.
// A client logs in with a model's name, and with a [Token] as the password.
type Submission struct {
	// Listen is the address at which mail is taken.
	// Default: "127.0.0.1:2525".
	Listen string

	// CertFile and KeyFile are PEM files with a certificate and its private key. Give both or neither.
	// Default: no TLS, so a login is possible only from loopback.
	CertFile, KeyFile string

	// TLS is "starttls" to offer an upgrade to TLS, or "implicit" for TLS from the start. It needs CertFile.
	// Default: "starttls".
	TLS string

	// Model names the model for mail that comes without a login.
	// Default: none, so every client must log in.
	Model string

	// Networks lists who may omit the login: IP addresses, and ranges such as "10.0.0.0/8". It needs Model.
	// An empty list means nobody.
	// In Go, that list must not be nil.
	// Default: loopback, or nobody if the config has tokens.
	Networks []string

	// Aliases gives the addresses for names without a domain, such as "root". The name "*" matches any other.
	// Default: none.
	Aliases map[string]string
}
