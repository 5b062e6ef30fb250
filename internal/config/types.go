// Package config reads and checks mailpool's configuration, in XML or YAML, and fills in its defaults.
package config

import public "github.com/mailpool/mailpool/config"

// The public package defines and documents the types. With these aliases, other packages need only one import.
type (
	Config      = public.Config
	Server      = public.Server
	OAuth2      = public.OAuth2
	Model       = public.Model
	Retry       = public.Retry
	Brand       = public.Brand
	DKIM        = public.DKIM
	Sandbox     = public.Sandbox
	Submission  = public.Submission
	HTTP        = public.HTTP
	Token       = public.Token
	Webhook     = public.Webhook
	Unsubscribe = public.Unsubscribe
	Mailbox     = public.Mailbox
)

// DefaultSubmission is where the service takes mail by SMTP, and where sendmail looks for it.
const DefaultSubmission = "127.0.0.1:2525"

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
