package delivery_test

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/inbox"
)

func ed25519Signature(t *testing.T) *mailpool.DKIMConfig {
	path := filepath.Join(t.TempDir(), "dkim.pem")
	der := must(x509.MarshalPKCS8PrivateKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))))
	must(0, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}), 0o600))
	return &mailpool.DKIMConfig{Domain: "example.com", Selector: "mail", KeyFile: path}
}

func TestSignatureLeavesOutWhatSESRewrites(t *testing.T) {
	t.Parallel()
	for provider, signsThem := range map[string]bool{"": true, "ses": false} {
		r, in := simple(t, inbox.Options{}, server{Provider: provider}, model{DKIM: ed25519Signature(t)})
		r.sentFirstTry(r.send(user(0)))
		signed := strings.ToLower(regexp.MustCompile(`\bh=[^;]*`).FindString(in.Messages()[0].Header.Get("DKIM-Signature")))
		if !strings.Contains(signed, "from") || strings.Contains(signed, "date") != signsThem || strings.Contains(signed, "message-id") != signsThem {
			t.Errorf("for the provider %q, the signature has %s", provider, signed)
		}
	}
}

func TestEd25519KeyDrawsAWarning(t *testing.T) {
	t.Parallel()
	r, _ := simple(t, inbox.Options{}, server{}, model{DKIM: ed25519Signature(t)})
	if warnings := r.Models()[0].Warnings; len(warnings) != 1 || !strings.Contains(warnings[0], "use an RSA key") {
		t.Errorf("the warnings are %q", warnings)
	}
}
