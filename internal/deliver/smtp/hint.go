package smtp

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/mailpool/mailpool/internal/deliver/transport"
	"github.com/mailpool/mailpool/internal/network/dial"
	"github.com/mailpool/mailpool/internal/network/oauth"
)

// The functions here name the likely cure for a failure, or return "".

func (s *server) dialHint(err error) string {
	if errors.Is(err, oauth.ErrRefused) {
		return "check client_id, client_secret and scopes; a refresh_token may have expired or been revoked"
	}
	cause, ok := errors.AsType[*failure](err)
	switch {
	case !ok:
	case cause.step == stepConnect && s.proxy != "":
		return "check proxy, and that it allows this host and port"
	case cause.step == stepConnect:
		return connectHint(err)
	case cause.step == stepTLS:
		return s.tlsHint(err)
	case cause.step == stepGreeting && cause.err != nil && (s.tls == nil || s.startTLS):
		return "if this port expects TLS from the first byte, as 465 does, set security: tls"
	case errors.Is(err, errNoStartTLS):
		return "nothing is sent in clear: " +
			"use a port that has TLS, or set security: none for a server on a network you trust"
	default:
		return s.replyHint(cause.reply, "")
	}
	return ""
}

func connectHint(err error) string {
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return "check the spelling of host"
	}
	if cause, ok := errors.AsType[net.Error](err); ok && cause.Timeout() {
		return "a firewall may be in the way; many clouds block port 25"
	}
	return "check host and port, and that the server is running"
}

func (s *server) tlsHint(err error) string {
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return "this port does not start with TLS; set security: starttls, or use port 465"
	}
	unverified, ok := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case ok && s.Fingerprint == "":
		fingerprint := dial.Fingerprint(unverified.UnverifiedCertificates[0])
		return certificateHint(err) + "; or, once you know it to be the server's, trust it with tls_fingerprint: " +
			fingerprint
	case ok:
		return certificateHint(err)
	case s.Legacy:
	case dial.SharesNoTLS(err), closedByServer(err): // an old server may just hang up
		return "if the server has only TLS 1.0 or 1.1, or RSA key exchange, tls_legacy: true allows them"
	}
	return ""
}

func certificateHint(err error) string {
	if _, ok := errors.AsType[x509.HostnameError](err); ok {
		return "set host to a name that the certificate is for, or give that name as tls_server_name"
	}
	if _, ok := errors.AsType[x509.CertificateInvalidError](err); ok {
		return "the server's certificate needs renewing, or this machine's clock is wrong"
	}
	return "if the certificate comes from a private authority, name it in ca_file"
}

// replyHint returns the hints for a refusal. sender is the envelope's sender, if there was an envelope.
func (s *server) replyHint(reply reply, sender string) string {
	var hints []string
	senderRefused := reply.step == stepMail && reply.permanent() && reply.code != 552
	switch {
	case refusesLogin(reply):
		hints = append(hints, s.loginHint(reply))
	case senderRefused && s.username != "" && !strings.EqualFold(s.username, sender):
		hints = append(hints, fmt.Sprintf(
			"the sender %s is not the login %s, and many providers require that: change from, or set envelope_from",
			sender, s.username))
	}
	hint := transport.SignatureHint(reply.text)
	if hint != "" {
		hints = append(hints, hint)
	}
	if reply.garbled {
		hints = append(hints, "the reply is not UTF-8: to read it, set reply_encoding, to GBK for instance")
	}
	return strings.Join(hints, "; ")
}

func (s *server) loginHint(reply reply) string {
	text := strings.ToLower(reply.text)
	switch {
	case reply.temporary():
		return "the server takes no logins for now, perhaps after too many"
	case strings.Contains(text, "smtpclientauthentication is disabled"):
		return "SMTP is turned off there, whatever the login: " +
			"have the Microsoft 365 admin enable SMTP AUTH for this mailbox, or send through Microsoft Graph"
	case s.username == "":
		return "the server wants a login: set username and password"
	case s.tokens != nil:
		return "check that the token's scopes allow SMTP, and that it is for this username"
	case strings.Contains(text, "basic authentication is"), strings.HasPrefix(text, "5.7.30"):
		return "password login is turned off for this account; use OAuth2, with the key oauth2"
	case strings.ContainsAny(s.password, "\r\n"):
		return "the password holds a line break, which a file or a variable has probably added at its end: remove it"
	case strings.TrimSpace(s.password) != s.password:
		return "the password starts or ends with a space: remove it, unless it belongs there"
	case reply.untried != "":
		return "check username and password; if they are right, the server may offer CRAM-MD5 without being able " +
			"to check it: set auth: " + strings.ToLower(reply.untried) + ", with TLS or else insecure_auth: true"
	}
	return "check username and password; QQ and NetEase want an authorization code, and Gmail an app password"
}
