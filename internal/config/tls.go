package config

import (
	"regexp"
	"strings"
)

// fingerprintPattern takes a SHA-256 in lower-case hexadecimal, with or without
// the colons and the label that `openssl x509 -fingerprint -sha256` prints.
var fingerprintPattern = regexp.MustCompile(`^(?:sha-?256 fingerprint=)?([0-9a-f]{64}|` +
	`[0-9a-f]{2}(?::[0-9a-f]{2}){31})$`)

// normalFingerprint returns 64 lower-case hex digits, or "" if text is no SHA-256.
func normalFingerprint(text string) string {
	m := fingerprintPattern.FindStringSubmatch(strings.ToLower(strings.TrimSpace(text)))
	if m == nil {
		return ""
	}
	return strings.ReplaceAll(m[1], ":", "")
}

func (s *section) checkTLS(server Server) {
	if strings.EqualFold(server.Security, "ssl") {
		s.fail("security", `what others call "ssl" is "tls" here`)
	}
	s.oneOf("security", server.Security, SecurityTLS, SecurityStartTLS, SecurityNone)

	needsTLS := func(key string, given bool) {
		if given && strings.EqualFold(server.Security, SecurityNone) {
			s.fail(key, "has no effect where security is none")
		}
	}
	needsTLS("ca_file", server.CAFile != "")
	needsTLS("tls_server_name", server.TLSServerName != "")
	needsTLS("tls_fingerprint", server.TLSFingerprint != "")
	needsTLS("tls_legacy", server.TLSLegacy)

	if server.TLSServerName != "" && !isHost(server.TLSServerName) {
		s.fail("tls_server_name", "%q is not a host's name or address alone, such as smtp.example.com",
			server.TLSServerName)
	}
	if server.TLSFingerprint != "" && normalFingerprint(server.TLSFingerprint) == "" {
		s.fail("tls_fingerprint",
			"must be the certificate's SHA-256: "+
				"64 hexadecimal digits, as `openssl x509 -noout -fingerprint -sha256` prints them")
	}
}
