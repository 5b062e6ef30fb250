package smtp

import (
	"cmp"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/mailpool/mailpool/internal/config"
)

var errFingerprint = errors.New("the server's certificate does not match tls_fingerprint")

// trust is what a TLS config was made from.
type trust struct {
	serverName, authorities, fingerprint string
	legacy                               bool
}

func newTLS(c config.Server) (trust, *tls.Config, error) {
	t := trust{serverName: cmp.Or(c.TLSServerName, c.Host), fingerprint: c.TLSFingerprint, legacy: c.TLSLegacy}
	secure := &tls.Config{ServerName: t.serverName, ClientSessionCache: tls.NewLRUClientSessionCache(4)}
	if c.CAFile != "" {
		pem, err := os.ReadFile(c.CAFile)
		if err != nil {
			return t, nil, fmt.Errorf("ca_file: %w", err)
		}
		if t.authorities, secure.RootCAs = string(pem), x509.NewCertPool(); !secure.RootCAs.AppendCertsFromPEM(pem) {
			return t, nil, fmt.Errorf("ca_file: %s holds no PEM certificate", c.CAFile)
		}
	}
	if t.fingerprint != "" {
		secure.InsecureSkipVerify = c.CAFile == "" // the pin stands in for an authority
		secure.VerifyConnection = func(state tls.ConnectionState) error {
			if got := fingerprint(state.PeerCertificates[0]); got != t.fingerprint {
				return fmt.Errorf("%w: its SHA-256 is %s", errFingerprint, got)
			}
			return nil
		}
	}
	if t.legacy {
		secure.MinVersion = tls.VersionTLS10
		for _, suite := range slices.Concat(tls.CipherSuites(), tls.InsecureCipherSuites()) {
			if !strings.Contains(suite.Name, "RC4") { // which RFC 7465 forbids
				secure.CipherSuites = append(secure.CipherSuites, suite.ID)
			}
		}
	}
	return t, secure, nil
}

func fingerprint(certificate *x509.Certificate) string {
	sum := sha256.Sum256(certificate.Raw)
	return hex.EncodeToString(sum[:])
}

// sharesNoTLS reports whether a handshake found no version or cipher that both
// sides have. crypto/tls tells that only in words.
func sharesNoTLS(err error) bool {
	return slices.ContainsFunc([]string{"protocol version", "handshake failure", "insufficient security", "unconfigured cipher"},
		func(words string) bool { return strings.Contains(err.Error(), words) })
}
