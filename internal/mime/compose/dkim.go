package compose

import (
	"bytes"
	"cmp"
	"crypto"
	"crypto/ed25519"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/emersion/go-msgauth/dkim"
	"golang.org/x/net/idna"

	"github.com/mailpool/mailpool/internal/mime/wire"
	"github.com/mailpool/mailpool/internal/store"
)

// minRSABits is the least that RFC 8301 lets a verifier accept.
const minRSABits = 1024

var (
	// alwaysSigned names a header once more than it occurs where a reader would
	// trust a second one, so that none can be added (RFC 6376 §8.15).
	alwaysSigned = []string{
		"From", "From", "To", "To", "Cc", "Cc", "Reply-To", "Reply-To", "Subject", "Subject", "Date", "Date",
		"Message-ID", "MIME-Version", "Content-Type", "Content-Type", "Content-Transfer-Encoding",
	}
	// signedIfPresent may be added by a relay without breaking the signature.
	// One-click unsubscription works only when its two are signed (RFC 8058).
	signedIfPresent = []string{
		"List-Unsubscribe", "List-Unsubscribe-Post", "List-Id", "List-Help", "List-Subscribe", "List-Post",
		"List-Owner", "List-Archive", "Sender", "In-Reply-To", "References", "Feedback-ID", "Auto-Submitted",
	}
)

// Signer signs messages with one DKIM key. It is safe for concurrent use.
type Signer struct {
	domain, selector string
	key              crypto.Signer
}

// Keys are the DKIM keys that may sign a model's mail. Either may be nil.
type Keys struct {
	Own *Signer
	Dir *KeyDir
}

// SignerFor returns the key of a mail's domain or, if that has none and needs none, the model's own.
func (k Keys) SignerFor(m *store.Mail) (*Signer, error) {
	signer, err := k.Dir.Signer(m.FromDomain)
	switch {
	case signer != nil || err != nil:
		return signer, err
	case m.NeedsKey:
		return nil, fmt.Errorf("the DKIM key for %s is no longer in key_dir", m.FromDomain)
	}
	return k.Own, nil
}

// LoadSigner reads an RSA or Ed25519 private key from a PEM file.
func LoadSigner(domain, selector, keyFile string) (*Signer, error) {
	asciiDomain, err := idna.Lookup.ToASCII(domain)
	if err != nil || !isDNSName(asciiDomain) {
		return nil, fmt.Errorf("dkim: domain %q is not a domain name", domain)
	}
	if err := checkSelector(selector); err != nil {
		return nil, err
	}
	data, err := os.ReadFile(keyFile)
	if err != nil {
		return nil, fmt.Errorf("dkim: %w", err)
	}
	key, err := parseKey(data)
	if err != nil {
		return nil, fmt.Errorf("dkim: %s: %w", keyFile, err)
	}
	return &Signer{domain: asciiDomain, selector: selector, key: key}, nil
}

func checkSelector(selector string) error {
	if !isDNSName(selector) {
		return fmt.Errorf("dkim: selector %q must be letters, digits, hyphens and dots", selector)
	}
	return nil
}

// Warnings returns the likely mistakes in the choice of key. A nil Signer has none.
func (s *Signer) Warnings() []string {
	if s == nil {
		return nil
	}
	if _, ok := s.key.(ed25519.PrivateKey); !ok {
		return nil
	}
	return []string{
		"the DKIM key is Ed25519, which Gmail and many others ignore, so that the mail counts as unsigned there: " +
			"use an RSA key of 2048 bits",
	}
}

// Record returns the DNS name at which the public key belongs, and the values of that record's k and p tags.
func (s *Signer) Record() (name, kind, key string) {
	name = s.selector + "._domainkey." + s.domain
	kind = "ed25519"
	public, ok := s.key.Public().(ed25519.PublicKey)
	if !ok {
		kind = "rsa"
		public, _ = x509.MarshalPKIXPublicKey(s.key.Public()) // it knows RSA
	}
	return name, kind, base64.StdEncoding.EncodeToString(public)
}

// Matches reports whether a record's k and p are this key's. Verifiers take an RSA key in either of its forms.
func (s *Signer) Matches(kind, key string) bool {
	_, ourKind, ours := s.Record()
	public, isRSA := s.key.Public().(*rsa.PublicKey)
	return cmp.Or(kind, "rsa") == ourKind &&
		(key == ours || isRSA && key == base64.StdEncoding.EncodeToString(x509.MarshalPKCS1PublicKey(public)))
}

func isDNSName(s string) bool {
	return s != "" &&
		len(s) <= maxLabel &&
		!slices.ContainsFunc([]byte(s), func(c byte) bool { return !isUnreserved(c) })
}

func parseKey(data []byte) (crypto.Signer, error) {
	block, rest := pem.Decode(bytes.TrimPrefix(data, []byte("\ufeff")))
	for block != nil && !strings.HasSuffix(block.Type, "PRIVATE KEY") {
		block, rest = pem.Decode(rest)
	}
	if block == nil {
		return nil, errors.New(`no private key in it: want PEM, from "-----BEGIN PRIVATE KEY-----" on`)
	}
	if block.Type == "ENCRYPTED PRIVATE KEY" || block.Headers["DEK-Info"] != "" {
		return nil, errors.New("the key has a passphrase: remove it with `openssl pkey`")
	}

	var parsed crypto.PrivateKey
	var err error
	switch block.Type {
	case "RSA PRIVATE KEY":
		parsed, err = x509.ParsePKCS1PrivateKey(block.Bytes)
	case "PRIVATE KEY":
		parsed, err = x509.ParsePKCS8PrivateKey(block.Bytes)
	}
	if err != nil {
		return nil, fmt.Errorf("the key is damaged: %w", err)
	}
	switch key := parsed.(type) {
	case ed25519.PrivateKey:
		return key, nil
	case *rsa.PrivateKey:
		bits := key.N.BitLen()
		if bits < minRSABits {
			return nil, fmt.Errorf("receivers reject an RSA key of %d bits: make one of 2048", bits)
		}
		return key, nil
	}
	return nil, errors.New("DKIM needs an RSA or Ed25519 key, as `openssl genpkey` writes it")
}

// sign returns the DKIM-Signature header for a message with these extra headers.
func (s *Signer) sign(message wire.Content, extra []store.Header, unsigned []string) (string, error) {
	isUnsigned := func(name string) bool { return slices.Contains(unsigned, name) }
	signed := slices.DeleteFunc(slices.Clone(alwaysSigned), isUnsigned)
	for _, name := range signedIfPresent {
		present := slices.ContainsFunc(extra, func(h store.Header) bool { return strings.EqualFold(h.Name, name) })
		if present && !isUnsigned(name) {
			signed = append(signed, name)
		}
	}
	signer, err := dkim.NewSigner(&dkim.SignOptions{
		Domain:                 s.domain,
		Selector:               s.selector,
		Signer:                 s.key,
		HeaderCanonicalization: dkim.CanonicalizationRelaxed,
		BodyCanonicalization:   dkim.CanonicalizationRelaxed,
		HeaderKeys:             signed,
	})
	if err != nil {
		return "", err
	}
	for lines := range message.All {
		_, err = signer.Write(lines)
		if err != nil {
			break
		}
	}
	if err := errors.Join(err, signer.Close()); err != nil {
		return "", fmt.Errorf("dkim: %w", err)
	}
	return signer.Signature(), nil
}
