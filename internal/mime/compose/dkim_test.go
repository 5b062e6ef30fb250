package compose

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/emersion/go-msgauth/dkim"

	"github.com/mailpool/mailpool/internal/store"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func pemOf(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

func pkcs8(key crypto.Signer) string {
	return pemOf("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(key)))
}

func keyFile(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "dkim.pem")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestSignature(t *testing.T) {
	rsaKey := must(rsa.GenerateKey(rand.Reader, 2048))
	rsaPublic := must(x509.MarshalPKIXPublicKey(rsaKey.Public()))
	rsaRecord := "v=DKIM1; k=rsa; p=" + base64.StdEncoding.EncodeToString(rsaPublic)
	edKey := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	edRecord := "v=DKIM1; k=ed25519; p=" + base64.StdEncoding.EncodeToString(edKey.Public().(ed25519.PublicKey))

	for name, c := range map[string]struct{ pem, record string }{
		"PKCS#1":             {pemOf("RSA PRIVATE KEY", x509.MarshalPKCS1PrivateKey(rsaKey)), rsaRecord},
		"PKCS#8":             {pkcs8(rsaKey), rsaRecord},
		"after a public key": {pemOf("PUBLIC KEY", rsaPublic) + pkcs8(rsaKey), rsaRecord},
		"Ed25519":            {pkcs8(edKey), edRecord},
		"saved by Notepad":   {"\ufeff" + withCRLF(pkcs8(edKey)), edRecord},
	} {
		t.Run(name, func(t *testing.T) {
			e := typicalEntry()
			e.Mail.AutoText = true
			e.Mail.Headers = []store.Header{{Name: "list-unsubscribe", Value: "<https://example.com/leave>"}}
			e.Mail.Attachments = []store.Attachment{file("large.bin", strings.Repeat("x", streamedBytes))}
			options := Options{Signer: must(LoadSigner("example.com", "mail", keyFile(t, c.pem)))}
			raw := string(build(t, e, options))
			verifies := func(message string) bool {
				results := must(dkim.VerifyWithOptions(strings.NewReader(message), &dkim.VerifyOptions{
					LookupTXT: func(string) ([]string, error) { return []string{c.record}, nil },
				}))
				return len(results) == 1 && results[0].Err == nil && results[0].Domain == "example.com"
			}
			expect(t, "as sent", verifies(raw), true)
			expect(t, "after a relay",
				verifies("Received: by a\r\n"+strings.Replace(raw, "To: ", "to:\r\n  ", 1)), true)
			expect(t, "with a second From", verifies("From: eve@example.com\r\n"+raw), false)
			expect(t, "with another link", verifies(strings.Replace(raw, "/leave", "/stay", 1)), false)
			expect(t, "with more body", verifies(raw+"more\r\n"), false)
		})
	}
}

func TestLoadSignerExplains(t *testing.T) {
	good := pkcs8(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	for _, c := range []struct{ domain, selector, pem, want string }{
		{"example.com", "s", "hello", "no private key"},
		{"example.com", "s", pemOf("PUBLIC KEY", []byte{1}), "no private key"},
		{"example.com", "s", pemOf("PRIVATE KEY", []byte{1}), "damaged"},
		{"example.com", "s", pemOf("ENCRYPTED PRIVATE KEY", []byte{1}), "passphrase"},
		{"example.com", "s", pkcs8(must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))), "RSA or Ed25519"},
		{"example.com; x=1", "s", good, "domain"},
		{"example.com", "s\r\n", good, "selector"},
	} {
		_, err := LoadSigner(c.domain, c.selector, keyFile(t, c.pem))
		if err == nil ||
			!strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}
