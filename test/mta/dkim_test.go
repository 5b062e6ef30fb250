package mta_test

import (
	"bytes"
	"crypto"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/testenv"
)

// newKey returns a private key, and the DNS record that would publish it.
func newKey(kind string) (key crypto.Signer, record string) {
	var public []byte
	if kind == "rsa" {
		key = must(rsa.GenerateKey(rand.Reader, 2048))
		public = must(x509.MarshalPKIXPublicKey(key.Public()))
	} else {
		public, key, _ = ed25519.GenerateKey(nil) // the system's randomness does not fail
	}
	return key, "v=DKIM1; k=" + kind + "; p=" + base64.StdEncoding.EncodeToString(public)
}

// signedMail is what relays and canonical forms are likeliest to disagree on.
var signedMail = []mailpool.Message{
	{Content: "<p>Hi</p>"},
	{Content: ".\n..\ntrailing spaces  \n\ttabs\t\nFrom here\n\n\n", Subject: "two  spaces"},
	{
		Content: "<p>您好</p>" + strings.Repeat("长", 3000),
		Subject: strings.Repeat("您的订单已发货", 9),
		Cc:      []string{"王 <wang@example.com>"},
	},
	{
		Content: "<p>News</p>",
		ReplyTo: "help@example.com",
		Headers: map[string]string{
			"List-Unsubscribe":      "<https://example.com/" + strings.Repeat("u", 200) + ">",
			"List-Unsubscribe-Post": "List-Unsubscribe=One-Click",
		},
	},
	{
		Content: `<img src="cid:logo">`,
		Attachments: []mailpool.Attachment{
			{Filename: "logo.png", Content: []byte("\x89PNG"), CID: "logo"},
			{Filename: "账单.pdf", Content: make([]byte, 100_000)},
		},
	},
}

func TestDKIMSurvivesTheTripAndConvincesAnotherVerifier(t *testing.T) {
	inEveryWay(t, func(t *testing.T, name string, cfg mailpool.ServerConfig) {
		python := testenv.Program(t, "/usr/bin/python3")
		if err := exec.Command(python, "-c", "import dkim, nacl").Run(); err != nil {
			testenv.Missing(t, "python3-dkim and python3-nacl")
		}
		for _, kind := range []string{"rsa", "ed25519"} {
			key, record := newKey(kind)
			files := sendSigned(start(t, name, nil), cfg, key)
			want := slices.Repeat([]string{"pass"}, len(files))
			for _, forged := range forgeries(t, files[0]) {
				files = append(files, forged)
				want = append(want, "fail")
			}
			args := append([]string{"testdata/verify.py", record}, files...)
			out, err := exec.Command(python, args...).CombinedOutput()
			if err != nil || !slices.Equal(strings.Fields(string(out)), want) {
				t.Errorf("%s: want %v, got %v:\n%s", kind, want, err, out)
			}
		}
	})
}

// sendSigned returns the files in which the server delivers signedMail.
func sendSigned(s *server, cfg mailpool.ServerConfig, key crypto.Signer) (files []string) {
	mail := model("mail", "商店 <shop@example.com>")
	mail.ContentType = "text/html"
	mail.DKIM = &mailpool.DKIMConfig{Domain: "example.com", Selector: "test", KeyFile: s.path("dkim.pem")}
	block := &pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(key))}
	check(os.WriteFile(mail.DKIM.KeyFile, pem.EncodeToMemory(block), 0o600))
	m := s.open(cfg, mail)
	for _, msg := range signedMail {
		msg.Model, msg.To = "mail", []string{"ada@example.com"}
		must(m.Send(s.ctx, msg))
	}
	for _, got := range s.finish(m) {
		files = append(files, got.file)
	}
	if want := len(signedMail) + 1; len(files) != want { // one has a Cc
		s.t.Fatalf("%d copies arrived, want %d", len(files), want)
	}
	return files
}

// forgeries saves copies of a mail with a longer body, another sender, and a second subject.
func forgeries(t *testing.T, file string) (files []string) {
	mail := must(os.ReadFile(file))
	for _, forged := range [][]byte{
		slices.Concat(mail, []byte("more\n")),
		bytes.ReplaceAll(mail, []byte("shop@"), []byte("bank@")),
		slices.Concat([]byte("Subject: Urgent\n"), mail),
	} {
		path := filepath.Join(t.TempDir(), "forged.eml")
		check(os.WriteFile(path, forged, 0o600))
		files = append(files, path)
	}
	return files
}
