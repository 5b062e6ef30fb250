package main

import (
	"bytes"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/emersion/go-msgauth/dkim"
	"github.com/jhillyerd/enmime/v2"
)

const (
	loopback       = "127.0.0.1"
	domain         = "example.com"
	from           = "shop@" + domain
	subject        = "包裹已经寄出"
	selector       = "bench"
	attachmentName = "catalogue.pdf"
)

// attachmentSize is a variable so that the tests can be quick.
var attachmentSize = 5 << 20

// recipient returns the address for mail number n. Each mail's recipient and params carry its number.
func recipient(n int) string { return "user" + strconv.Itoa(n) + "@" + domain }

func params(n int) map[string]any { return map[string]any{"name": "小明", "order": strconv.Itoa(n)} }

func numberOf(recipient string) int {
	n, err := strconv.Atoi(strings.TrimSuffix(strings.TrimPrefix(recipient, "user"), "@"+domain))
	if err != nil {
		return -1
	}
	return n
}

// materials are what every sender is given to work with.
type materials struct {
	dir        string
	attachment []byte
	key        *rsa.PrivateKey
	keyFile    string
}

func newMaterials(dir string) (m materials, err error) {
	m = materials{dir: dir, attachment: make([]byte, attachmentSize), keyFile: filepath.Join(dir, "dkim.pem")}
	rand.Read(m.attachment)
	m.key, err = rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return m, err
	}
	block := &pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(m.key)}
	return m, os.WriteFile(m.keyFile, pem.EncodeToMemory(block), 0o600)
}

// job is a scenario, with a sink that is ready for it.
type job struct {
	scenario
	materials
	port int
}

// checkSample reads a mail as a client would, so that no sender wins by doing less.
func (j job) checkSample(raw []byte, number int) error {
	mail, err := enmime.NewParser(enmime.DisableTextConversion(true)).ReadEnvelope(bytes.NewReader(raw))
	if err != nil {
		return err
	}
	var html strings.Builder
	if err := j.design().html.Execute(&html, params(number)); err != nil {
		return err
	}
	switch {
	case mail.GetHeader("Subject") != subject:
		return fmt.Errorf("the subject is %q", mail.GetHeader("Subject"))
	case collapse(mail.HTML) != collapse(html.String()):
		return errors.New("the HTML is not the template's")
	case j.withText != strings.Contains(mail.Text, "Track the parcel"):
		return fmt.Errorf("the text part is %q", mail.Text)
	case j.withAttachment && (len(mail.Attachments) != 1 || !bytes.Equal(mail.Attachments[0].Content, j.attachment)):
		return errors.New("the attachment is missing or changed")
	case j.signed:
		return j.checkSignature(raw)
	}
	return nil
}

func collapse(text string) string { return strings.Join(strings.Fields(text), " ") }

func (m materials) checkSignature(raw []byte) error {
	record := "v=DKIM1; p=" + base64.StdEncoding.EncodeToString(x509.MarshalPKCS1PublicKey(&m.key.PublicKey))
	signatures, err := dkim.VerifyWithOptions(bytes.NewReader(raw), &dkim.VerifyOptions{
		LookupTXT: func(string) ([]string, error) { return []string{record}, nil },
	})
	if err != nil {
		return err
	}
	if len(signatures) == 0 {
		return errors.New("the mail is not signed")
	}
	return signatures[0].Err
}
