package inbox

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"time"
)

// Certificate is a self-signed certificate and its key, in PEM. A client that
// takes Cert as its CA trusts it.
type Certificate struct {
	Cert, Key []byte
}

// NewCertificate makes a certificate for host names and IP addresses, valid
// for the year that ends at expiry.
func NewCertificate(expiry time.Time, hosts ...string) (*Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: "mailpool inbox"},
		NotBefore:             expiry.AddDate(-1, 0, 0),
		NotAfter:              expiry,
		KeyUsage:              x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		IsCA:                  true,
		BasicConstraintsValid: true,
	}
	for _, host := range hosts {
		ip := net.ParseIP(host)
		if ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	certDER, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return nil, err
	}
	return &Certificate{
		Cert: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER}),
		Key:  pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}),
	}, nil
}

func (in *Inbox) prepareTLS() (err error) {
	if in.opts.Certificate == nil {
		in.opts.Certificate, err = NewCertificate(time.Now().AddDate(0, 6, 0), "127.0.0.1", "localhost")
		if err != nil {
			return err
		}
	}
	pair, err := tls.X509KeyPair(in.opts.Certificate.Cert, in.opts.Certificate.Key)
	in.tls = &tls.Config{Certificates: []tls.Certificate{pair}}
	return err
}

// WriteCA saves the inbox's certificate, for a client's ca_file.
func (in *Inbox) WriteCA(path string) error {
	if in.tls == nil {
		return errors.New("the inbox has no certificate, as it does not use TLS")
	}
	return os.WriteFile(path, in.opts.Certificate.Cert, 0o644)
}
