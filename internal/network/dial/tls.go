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

// Trust holds the settings that a TLS config was made from, so that two configs can be compared.
type Trust struct {
	serverName, authorities, Fingerprint string
	Legacy                               bool
}

// TLS returns the config for a resolved server's connections.
func TLS(server config.Server) (Trust, *tls.Config, error) {
	trust := Trust{
		serverName:  cmp.Or(server.TLSServerName, server.Host),
		Fingerprint: server.TLSFingerprint,
		Legacy:      server.TLSLegacy,
	}
	secure := &tls.Config{ServerName: trust.serverName, ClientSessionCache: tls.NewLRUClientSessionCache(4)}
	if server.CAFile != "" {
		pem, err := os.ReadFile(server.CAFile)
		if err != nil {
			return trust, nil, fmt.Errorf("ca_file: %w", err)
		}
		trust.authorities = string(pem)
		secure.RootCAs = x509.NewCertPool()
		if !secure.RootCAs.AppendCertsFromPEM(pem) {
			return trust, nil, fmt.Errorf("ca_file: %s holds no PEM certificate", server.CAFile)
		}
	}
	if trust.Fingerprint != "" {
		secure.InsecureSkipVerify = server.CAFile == "" // the pin stands in for an authority
		secure.VerifyConnection = func(state tls.ConnectionState) error {
			got := Fingerprint(state.PeerCertificates[0])
			if got != trust.Fingerprint {
				return fmt.Errorf("%w: its SHA-256 is %s", errFingerprint, got)
			}
			return nil
		}
	}
	if trust.Legacy {
		secure.MinVersion = tls.VersionTLS10
		for _, suite := range slices.Concat(tls.CipherSuites(), tls.InsecureCipherSuites()) {
			if !strings.Contains(suite.Name, "RC4") { // which RFC 7465 forbids
				secure.CipherSuites = append(secure.CipherSuites, suite.ID)
			}
		}
	}
	return trust, secure, nil
}

// Fingerprint returns a certificate's SHA-256, in the form that the setting tls_fingerprint takes.
func Fingerprint(certificate *x509.Certificate) string {
	sum := sha256.Sum256(certificate.Raw)
	return hex.EncodeToString(sum[:])
}

// SharesNoTLS reports whether a handshake found no version or cipher that both
// sides have. crypto/tls tells that only in words.
func SharesNoTLS(err error) bool {
	phrases := []string{"protocol version", "handshake failure", "insufficient security", "unconfigured cipher"}
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(err.Error(), phrase) })
}

// IsMisconfigured reports whether a handshake failed for a reason that only a change of settings can cure.
func IsMisconfigured(err error) bool {
	_, unverified := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	return unverified || notTLS || errors.Is(err, errFingerprint)
}
