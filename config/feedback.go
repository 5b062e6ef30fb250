package config

// Webhook is an endpoint to which each event is posted as JSON, at least once.
// The requests are signed as Standard Webhooks (https://www.standardwebhooks.com) specifies.
type Webhook struct {
	// Name identifies the endpoint in the store, which notes how far it has got. A new name starts at the next event.
	// It is required, and must be unique.
	Name string

	// URL is the HTTPS or HTTP address to post to. A redirect is not followed. It is required.
	URL string

	// Secret signs the requests. It is "whsec_" and then a key in base64, of 24 bytes or more. It is required.
	Secret string

	// Events lists the types to post, such as "message.failed", or families, such as "recipient.*".
	// Default: all.
	Events []string

	// Models names the models whose events are posted.
	// Default: all.
	Models []string

	endpointNotes `yaml:"-"`
}

// Unsubscribe says how the unsubscribe links in a list's mail are made.
type Unsubscribe struct {
	// URL is the public HTTPS address at which recipients reach the service. It is required.
	URL string

	// Secret seals the links, so that they show no address and cannot be forged. It is required.
	// "openssl rand -hex 32" makes one.
	Secret string

	// OldSecrets are earlier values of Secret, which keep the links in earlier mail working.
	// Default: none.
	OldSecrets []string
}

// Mailbox is an IMAP mailbox that is read for bounces and complaints. Nothing in it is changed or deleted.
// A program that has one imports package feedback/imap.
type Mailbox struct {
	// Name identifies the mailbox in logs and statistics. It is required, and must be unique.
	Name string

	// IMAP is the server's host, with its port unless that is 993. It is required.
	IMAP string

	// Folder is the folder to read.
	// Default: "INBOX".
	Folder string

	// Security is "tls" for TLS from the start, "starttls" for an upgrade to it, or on loopback "none".
	// Default: "starttls" on port 143, and "tls" on any other.
	Security string

	// CAFile is a PEM file of the certificate authorities to trust.
	// Default: the system's.
	CAFile string

	// TLSServerName is the name that the server's certificate must be for.
	// Default: the host in IMAP.
	TLSServerName string

	// TLSFingerprint is the SHA-256 of the one certificate to trust, as for a server.
	// Default: none.
	TLSFingerprint string

	// Proxy is a "socks5://" or "http://" URL, with any "USER:PASSWORD@", through which to connect.
	// Default: none.
	Proxy string

	// Username is the login. It needs one of Password, PasswordFile and OAuth2. It is required.
	Username string

	// Password is the password for Username.
	// Default: none.
	Password string

	// PasswordFile is a file that holds the password, in place of Password. No template can read it.
	// Default: none.
	PasswordFile string

	// OAuth2 logs in with tokens, in place of a password. Its key is oauth2.
	// Default: none.
	OAuth2 *OAuth2

	endpointNotes `yaml:"-"`
}
