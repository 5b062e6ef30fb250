package transports

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mailpool/mailpool"
)

// waysToSES has, by kind of provider, the keys that make it SES.
var waysToSES = map[string]string{"ses": "", "smtp": ", provider: ses"}

// signing writes a private key to a file, and returns the YAML that has a model sign with it.
func signing(t *testing.T) string {
	key := must(x509.MarshalPKCS8PrivateKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))))
	path := filepath.Join(t.TempDir(), "dkim.pem")
	check(os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
	return fmt.Sprintf("dkim: {domain: example.com, selector: ours, key_file: %q}", path)
}

func TestSESNeverGetsTwoSignatures(t *testing.T) {
	t.Parallel()
	const raw = "DKIM-Signature: s=broken; h=from:date\r\n" +
		"DKIM-Signature: s=first; h=from\r\n" +
		"DKIM-Signature: s=second; h=from\r\n" +
		"From: shop@example.com\r\n" +
		"To: ada@example.com\r\n" +
		"Date: Fri, 1 Jan 2027 09:00:00 +0000\r\n" +
		"\r\n" +
		"Hi\r\n"
	for model, want := range map[string]string{signing(t): "s=ours", "": "s=first"} {
		for kind, more := range waysToSES {
			p := newProvider(t, kind)
			open(t, model, "", p.keys+more).deliver(mailpool.Message{Raw: []byte(raw)}, mailpool.StateSent)
			got := p.arrivals()[0].header["Dkim-Signature"]
			if len(got) != 1 || !strings.Contains(got[0], want) {
				t.Errorf("%s: want only %s, got %q", kind, want, got)
			}
		}
	}
}

func TestADuplicateSignatureNamesItsCure(t *testing.T) {
	t.Parallel()
	for kind, more := range waysToSES {
		p := newProvider(t, kind)
		p.set(func() { p.lasting = refuseSignature })
		status := open(t, signing(t), "", p.keys+more).deliver(mailpool.Message{}, mailpool.StateFailed)
		if !strings.Contains(fmt.Sprintf("%+v", status), "Easy DKIM") {
			t.Errorf("%s: %+v", kind, status)
		}
	}
}

func TestMailLeavesUnsignedWhereSESSignsIt(t *testing.T) {
	t.Parallel()
	for kind, more := range waysToSES {
		p := newProvider(t, kind)
		p.set(func() { p.easyDKIM = true })
		s := open(t, signing(t), "", p.keys+more)
		s.deliver(mailpool.Message{To: []string{"ada@example.com", "bob@example.com"}}, mailpool.StateSent)
		s.deliver(mailpool.Message{Raw: []byte("To: ada@example.com\r\n\r\nHi")}, mailpool.StateSent)
		var tries int
		p.set(func() { tries = len(p.tried) })
		got := p.arrivals()
		if tries != 3 || len(got) != 2 || got[0].header.Get("Subject") != "News" {
			t.Errorf("%s: %d tries brought %+v", kind, tries, got)
		}
	}
}

func TestAUsersGraphTokenMustListMailSend(t *testing.T) {
	t.Parallel()
	for scopes, enough := range map[string]bool{"User.Read Mail.Send": true, "User.Read Mail.Read": false} {
		graph := newProvider(t, "graph")
		graph.set(func() { graph.claims = fmt.Sprintf(`{"scp": %q}`, scopes) })
		_, err := open(t, "", "", graph.keys).Probe(t.Context(), "s0")
		if enough && err != nil || !enough && !strings.Contains(fmt.Sprint(err), "scopes that the user grants") {
			t.Errorf("%s: %v", scopes, err)
		}
	}
}

func TestGraphSignsOnlyWhatSurvives(t *testing.T) {
	t.Parallel()
	graph := newProvider(t, "graph")
	automatic := mailpool.Message{Headers: map[string]string{"Auto-Submitted": "auto-generated"}}
	open(t, signing(t), "", graph.keys).deliver(automatic, mailpool.StateSent)
	signature := strings.ReplaceAll(graph.arrivals()[0].header.Get("DKIM-Signature"), " ", "")
	if !strings.Contains(signature, "Subject") || strings.Contains(signature, "Auto-Submitted") {
		t.Errorf("the signature is %q", signature)
	}
}

func TestGraphRefusesAnEnvelopeThatItWouldIgnore(t *testing.T) {
	t.Parallel()
	graph := newProvider(t, "graph")
	const model = "envelope_from: bounces@example.com"
	open(t, model, "", graph.keys, newProvider(t, "smtp").keys) // the backup uses it

	path := filepath.Join(t.TempDir(), "mailpool.yaml")
	text := fmt.Sprintf(`servers: [{name: s, %s}]
models: [{name: m, from: shop@example.com, %s}]`, graph.keys, model)
	check(os.WriteFile(path, []byte(text), 0o600))
	_, err := mailpool.Open(path)
	if !strings.Contains(fmt.Sprint(err), "has no effect with transport: graph") {
		t.Errorf("got %v", err)
	}
}

func TestPostmarkKeepsTheIDAndTakesFiftyRecipients(t *testing.T) {
	t.Parallel()
	postmark := newProvider(t, "smtp")
	s := open(t, "", "", postmark.keys+", provider: postmark")
	var many []string
	for i := range 51 {
		many = append(many, fmt.Sprintf("reader%d@example.com", i))
	}
	s.deliver(mailpool.Message{To: many}, mailpool.StateSent)
	s.deliver(mailpool.Message{Raw: []byte("To: ada@example.com\r\n\r\nHi")}, mailpool.StateSent)
	s.deliver(mailpool.Message{Headers: map[string]string{"x-pm-keepid": "true"}}, mailpool.StateSent)
	for _, a := range postmark.arrivals() {
		if fmt.Sprint(a.header["X-Pm-Keepid"]) != "[true]" {
			t.Errorf("the header is %v", a.header)
		}
	}
	if got := len(postmark.arrivals()); got != 4 {
		t.Errorf("%d transactions, want 4", got)
	}
}
