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

// checkTransport refuses the keys that belong to another.
func (s *section) checkTransport(server Server) {
	s.oneOf("transport", server.Transport, TransportSMTP, TransportSES, TransportGraph)
	for _, key := range []struct {
		name, of string
		given    bool
	}{
		{"host", "smtp", server.Host != ""}, {"port", "smtp", server.Port != 0},
		{"security", "smtp", server.Security != ""}, {"helo", "smtp", server.Helo != ""},
		{"reply_encoding", "smtp", server.ReplyEncoding != ""},
		{"password", "smtp", server.Password != ""}, {"password_file", "smtp", server.PasswordFile != ""},
		{"auth", "smtp", server.Auth != ""}, {"insecure_auth", "smtp", server.InsecureAuth},
		{"pipelining", "smtp", server.Pipelining != nil}, {"window", "smtp", server.Window > 1},
		{"username", "smtp or graph", server.Username != ""}, {"oauth2", "smtp or graph", server.OAuth2 != nil},
		{"endpoint", "ses or graph", server.Endpoint != ""}, {"sns_topic", "smtp or ses", server.SNSTopic != ""},
		{"region", "ses", server.Region != ""}, {"configuration_set", "ses", server.ConfigurationSet != ""},
		{"access_key_id", "ses", server.AccessKeyID != ""}, {"secret_access_key", "ses", server.SecretAccessKey != ""},
	} {
		if key.given && !s.faulty["transport"] && !strings.Contains(key.of, transportOf(server)) {
			s.fail(key.name, "is for transport: %s, and this server's is %s", key.of, transportOf(server))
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
	u, err := url.Parse(server.Endpoint)
	if server.Endpoint != "" && (err != nil || !isPrivateURL(u) || u.User != nil || u.RawQuery != "") {
		s.fail("endpoint", "must be an https:// address, with no login or query")
	}
	switch own := map[string]string{TransportSES: "ses", TransportGraph: "microsoft365"}[transportOf(server)]; {
	case server.Provider != "" && !strings.EqualFold(server.Provider, own):
		s.fail("provider", "can only be %s with this transport", own)
	case own == "ses" && server.AccessKeyID == "" && server.SecretAccessKey != "":
		s.fail("access_key_id", "is required with secret_access_key")
	case own == "ses" && server.AccessKeyID != "" && server.SecretAccessKey == "":
		s.fail("secret_access_key", "is required with access_key_id")
	case own == "ses":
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
func (s *section) checkEnvelopeIsUsed(m Model, servers []Server) {
	envelope, err := address.Parse(m.EnvelopeFrom)
	from, _ := address.Parse(m.From) // its fault has been reported
	if err != nil || strings.EqualFold(envelope.Addr, from.Addr) {
		return
	}
	onGraph := false
	for _, server := range servers {
		if len(m.Servers) > 0 && !slices.Contains(m.Servers, server.Name) {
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
		s.failIdle("envelope_from", "has no effect with transport: graph, whose bounces go to the mailbox that sends")
	}
}

func (s *section) checkListen(key, listen, example string) {
	_, port, _ := net.SplitHostPort(listen)
	if _, err := strconv.ParseUint(port, 10, 16); err != nil && listen != "" {
		s.fail(key, "%q is not an address such as %s", listen, example)
	}
}

func (s *section) checkSubmission(sub Submission, models []string) {
	s.checkListen("submission.listen", sub.Listen, DefaultSubmission)
	s.oneOf("submission.tls", sub.TLS, SecurityStartTLS, TLSImplicit)
	if (sub.CertFile == "") != (sub.KeyFile == "") || sub.TLS != "" && sub.CertFile == "" {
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
		if list, err := address.ParseList(sub.Aliases[name]); err != nil || len(list) == 0 {
			s.fail("submission.aliases."+name, "%q is not an address, or a list of them", sub.Aliases[name])
		} else if strings.ContainsAny(name, "@ ") {
			s.fail("submission.aliases."+name, "must be a name without a domain, such as root, or *")
		}
	}
}

// ParseNetwork reads a range of addresses, or one.
func ParseNetwork(text string) (netip.Prefix, error) {
	if ip, err := netip.ParseAddr(text); err == nil {
		return ip.Unmap().Prefix(ip.Unmap().BitLen())
	}
	return netip.ParsePrefix(text)
}
