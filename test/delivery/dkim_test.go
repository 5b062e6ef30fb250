package delivery_test

import (
	"bytes"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/emersion/go-msgauth/dkim"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/inbox"
)

func ed25519Signature(t *testing.T) *mailpool.DKIMConfig {
	path := filepath.Join(t.TempDir(), "dkim.pem")
	der := must(x509.MarshalPKCS8PrivateKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))))
	check(os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}), 0o600))
	return &mailpool.DKIMConfig{Domain: "example.com", Selector: "mail", KeyFile: path}
}

func TestSignatureLeavesOutWhatSESRewrites(t *testing.T) {
	t.Parallel()
	for provider, signsThem := range map[string]bool{"": true, "ses": false} {
		r, in := openOne(t, inbox.Options{}, server{Provider: provider}, model{DKIM: ed25519Signature(t)})
		r.sentFirstTry(r.send(user(0)))
		signature := in.Messages()[0].Header.Get("DKIM-Signature")
		signed := strings.ToLower(regexp.MustCompile(`\bh=[^;]*`).FindString(signature))
		if !strings.Contains(signed, "from") || strings.Contains(signed, "date") != signsThem ||
			strings.Contains(signed, "message-id") != signsThem {
			t.Errorf("for the provider %q, the signature has %s", provider, signed)
		}
	}
}

func TestReadyMadeMailIsSignedAsItLeaves(t *testing.T) {
	t.Parallel()
	public := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)).Public().(ed25519.PublicKey)
	keys := &dkim.VerifyOptions{LookupTXT: func(string) ([]string, error) {
		return []string{"v=DKIM1; k=ed25519; p=" + base64.StdEncoding.EncodeToString(public)}, nil
	}}
	for extension, keepsBytes := range map[string]bool{inbox.EightBitMIME: true, inbox.Pipelining: false} {
		r, in := openOne(t, inbox.Options{Extensions: []string{extension}}, server{}, model{DKIM: ed25519Signature(t)})
		msg := mailpool.Message{
			Model: r.Config().Models[0].Name,
			Raw:   []byte("To: ada@example.com\nSubject: ${x}\n\n世界 {{.x}}\n"),
		}
		r.sentFirstTry(must(r.Send(t.Context(), msg)))
		mail := in.Messages()[0]
		signatures, err := dkim.VerifyWithOptions(bytes.NewReader(mail.Raw), keys)
		if err != nil || len(signatures) != 1 || signatures[0].Err != nil || len(in.Violations()) > 0 ||
			mail.Subject != "${x}" || mail.Text != "世界 {{.x}}\n" ||
			bytes.Contains(mail.Raw, []byte("世界")) != keepsBytes {
			t.Errorf("with %s: %v, %v\n%s", extension, err, in.Violations(), mail.Raw)
		}
	}
}

func TestEd25519KeyDrawsAWarning(t *testing.T) {
	t.Parallel()
	r, _ := openOne(t, inbox.Options{}, server{}, model{DKIM: ed25519Signature(t)})
	if warnings := r.Models()[0].Warnings; len(warnings) != 1 || !strings.Contains(warnings[0], "use an RSA key") {
		t.Errorf("the warnings are %q", warnings)
	}
}
