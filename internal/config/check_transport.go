package config

import (
	"maps"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/mailpool/mailpool/internal/config/notes"
	"github.com/mailpool/mailpool/internal/mime/address"
)

// checkTransport checks a server's transport, and refuses the keys that belong to a different transport.
func (s *section) checkTransport(server Server) {
	s.oneOf("transport", server.Transport, TransportSMTP, TransportSES, TransportGraph)
	for _, key := range []struct {
		name, transports string
		given            bool
	}{
		{"host", "smtp", server.Host != ""},
		{"port", "smtp", server.Port != 0},
		{"security", "smtp", server.Security != ""},
		{"helo", "smtp", server.Helo != ""},
		{"reply_encoding", "smtp", server.ReplyEncoding != ""},
		{"password", "smtp", server.Password != ""},
		{"password_file", "smtp", server.PasswordFile != ""},
		{"auth", "smtp", server.Auth != ""},
		{"insecure_auth", "smtp", server.InsecureAuth},
		{"pipelining", "smtp", server.Pipelining != nil},
		{"window", "smtp", server.Window > 1},
		{"username", "smtp or graph", server.Username != ""},
		{"oauth2", "smtp or graph", server.OAuth2 != nil},
		{"endpoint", "ses or graph", server.Endpoint != ""},
		{"sns_topic", "smtp or ses", server.SNSTopic != ""},
		{"region", "ses", server.Region != ""},
		{"configuration_set", "ses", server.ConfigurationSet != ""},
		{"access_key_id", "ses", server.AccessKeyID != ""},
		{"secret_access_key", "ses", server.SecretAccessKey != ""},
	} {
		if key.given && !s.faulty["transport"] && !strings.Contains(key.transports, transportOf(server)) {
			s.fail(key.name, "is for transport: %s, and this server's is %s", key.transports, transportOf(server))
		}
	}
	if server.SNSTopic != "" && server.HookSecret != "" {
		s.fail("sns_topic", "does not go with hook_secret: a server has one hook")
	} else if server.SNSTopic != "" && SNSHost(server.SNSTopic) == "" {
		s.fail("sns_topic", "%q is not a topic's ARN, such as arn:aws:sns:eu-west-1:123456789012:mail", server.SNSTopic)
	}
	// The URL stays out of the message: it may hold a password.
	if server.Proxy != "" && !notes.Of(&server).Unset.Holds(server.Proxy) && !isProxyURL(server.Proxy) {
		s.fail("proxy", "must be socks5://HOST:PORT or http://HOST:PORT, with any USER:PASSWORD@ percent-encoded")
	}
}

func isProxyURL(text string) bool {
	u, err := url.Parse(text)
	if err != nil || !slices.Contains([]string{"socks5", "socks5h", "http"}, u.Scheme) {
		return false
	}
	return u.Hostname() != "" && strings.Trim(u.Path, "/")+u.RawQuery+u.Fragment == ""
}

func (s *section) checkAPI(server Server) {
	endpoint, err := url.Parse(server.Endpoint)
	isUsable := err == nil && isPrivateURL(endpoint) && endpoint.User == nil && endpoint.RawQuery == ""
	if server.Endpoint != "" && !isUsable {
		s.fail("endpoint", "must be an https:// address, with no login or query")
	}
	provider := map[string]string{TransportSES: "ses", TransportGraph: "microsoft365"}[transportOf(server)]
	switch {
	case server.Provider != "" && !strings.EqualFold(server.Provider, provider):
		s.fail("provider", "can only be %s with this transport", provider)
	case provider == "ses" && server.AccessKeyID == "" && server.SecretAccessKey != "":
		s.fail("access_key_id", "is required with secret_access_key")
	case provider == "ses" && server.AccessKeyID != "" && server.SecretAccessKey == "":
		s.fail("secret_access_key", "is required with access_key_id")
	case provider == "ses":
	case server.Username == "":
		s.fail("username", "is required: the mailbox that sends")
	case server.OAuth2 == nil:
		s.fail("oauth2", "is required, for an app with the permission Mail.Send")
	default:
		s.checkOAuth2(*server.OAuth2, notes.Of(&server).Unset)
	}
}

// checkEnvelopeIsUsed refuses an envelope_from that no server of the model would use. Its owner would wait for
// bounces in a mailbox that never gets any.
func (s *section) checkEnvelopeIsUsed(model Model, servers []Server) {
	envelope, err := address.Parse(model.EnvelopeFrom)
	from, _ := address.Parse(model.From) // its fault has been reported
	if err != nil || strings.EqualFold(envelope.Addr, from.Addr) {
		return
	}
	onGraph := false
	for _, server := range servers {
		if len(model.Servers) > 0 && !slices.Contains(model.Servers, server.Name) {
			continue
		}
		mayBeTheMailbox := strings.EqualFold(server.Username, envelope.Addr) ||
			notes.Of(&server).Unset.Holds(server.Username)
		if transportOf(server) != TransportGraph || mayBeTheMailbox {
			return
		}
		onGraph = true
	}
	if onGraph {
		s.failNoEffect("envelope_from",
			"has no effect with transport: graph, whose bounces go to the mailbox that sends")
	}
}

func (s *section) checkListen(key, listen, example string) {
	_, port, _ := net.SplitHostPort(listen)
	_, err := strconv.ParseUint(port, 10, 16)
	if err != nil && listen != "" {
		s.fail(key, "%q is not an address such as %s", listen, example)
	}
}

func (s *section) checkSubmission(sub Submission, models []string) {
	s.checkListen("submission.listen", sub.Listen, DefaultSubmission)
	s.oneOf("submission.tls", sub.TLS, SecurityStartTLS, TLSImplicit)
	hasOnlyOneFile := (sub.CertFile == "") != (sub.KeyFile == "")
	lacksCertificate := sub.TLS != "" && sub.CertFile == ""
	if hasOnlyOneFile || lacksCertificate {
		s.fail("submission.cert_file", "and key_file are both required for TLS")
	}
	if sub.Model != "" {
		s.checkReferences("submission.model", "model", []string{sub.Model}, models)
	} else if len(sub.Networks) > 0 {
		s.fail("submission.model", "is required with networks: their mail comes without a login, which would name one")
	}
	for _, network := range sub.Networks {
		if _, err := ParseNetwork(network); err != nil {
			s.fail("submission.networks", "%q is neither an IP address nor a range such as 10.0.0.0/8", network)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(sub.Aliases)) {
		list, err := address.ParseList(sub.Aliases[name])
		if err != nil || len(list) == 0 {
			s.fail("submission.aliases."+name, "%q is not an address, or a list of them", sub.Aliases[name])
		} else if strings.ContainsAny(name, "@ ") {
			s.fail("submission.aliases."+name, "must be a name without a domain, such as root, or *")
		}
	}
}

// ParseNetwork reads a range of IP addresses, such as 10.0.0.0/8, or a single address.
func ParseNetwork(text string) (netip.Prefix, error) {
	ip, err := netip.ParseAddr(text)
	if err == nil {
		return ip.Unmap().Prefix(ip.Unmap().BitLen())
	}
	return netip.ParsePrefix(text)
}
