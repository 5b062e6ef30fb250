package dial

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

// Trust is what a TLS config was made from.
type Trust struct {
	serverName, authorities, Fingerprint string
	Legacy                               bool
}

// TLS returns the config for a resolved server's connections.
func TLS(c config.Server) (Trust, *tls.Config, error) {
	t := Trust{serverName: cmp.Or(c.TLSServerName, c.Host), Fingerprint: c.TLSFingerprint, Legacy: c.TLSLegacy}
	secure := &tls.Config{ServerName: t.serverName, ClientSessionCache: tls.NewLRUClientSessionCache(4)}
	if c.CAFile != "" {
		pem, err := os.ReadFile(c.CAFile)
		if err != nil {
			return t, nil, fmt.Errorf("ca_file: %w", err)
		}
		t.authorities, secure.RootCAs = string(pem), x509.NewCertPool()
		if !secure.RootCAs.AppendCertsFromPEM(pem) {
			return t, nil, fmt.Errorf("ca_file: %s holds no PEM certificate", c.CAFile)
		}
	}
	if t.Fingerprint != "" {
		secure.InsecureSkipVerify = c.CAFile == "" // the pin stands in for an authority
		secure.VerifyConnection = func(state tls.ConnectionState) error {
			if got := Fingerprint(state.PeerCertificates[0]); got != t.Fingerprint {
				return fmt.Errorf("%w: its SHA-256 is %s", errFingerprint, got)
			}
			return nil
		}
	}
	if t.Legacy {
		secure.MinVersion = tls.VersionTLS10
		for _, suite := range slices.Concat(tls.CipherSuites(), tls.InsecureCipherSuites()) {
			if !strings.Contains(suite.Name, "RC4") { // which RFC 7465 forbids
				secure.CipherSuites = append(secure.CipherSuites, suite.ID)
			}
		}
	}
	return t, secure, nil
}

// Fingerprint is what tls_fingerprint would be.
func Fingerprint(certificate *x509.Certificate) string {
	sum := sha256.Sum256(certificate.Raw)
	return hex.EncodeToString(sum[:])
}

// SharesNoTLS reports whether a handshake found no version or cipher that both
// sides have. crypto/tls tells that only in words.
func SharesNoTLS(err error) bool {
	return slices.ContainsFunc([]string{
		"protocol version",
		"handshake failure",
		"insufficient security",
		"unconfigured cipher",
	},
		func(words string) bool { return strings.Contains(err.Error(), words) })
}

// IsMisconfigured reports whether a handshake failed for a reason that only a change of settings can cure.
func IsMisconfigured(err error) bool {
	_, unverified := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	return unverified || notTLS || errors.Is(err, errFingerprint)
}
