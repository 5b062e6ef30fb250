package delivery_test

import (
	"crypto/sha256"
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mailpool/mailpool/internal/inbox"
	"github.com/mailpool/mailpool/queue"
)

// fingerprint returns a certificate's SHA-256 fingerprint as openssl prints it.
func fingerprint(certificate []byte) string {
	return strings.ReplaceAll(fmt.Sprintf("% X", sha256.Sum256(certificate)), " ", ":")
}

func TestTLSKeysCureWhatTheirErrorsName(t *testing.T) {
	t.Parallel()
	vendors := must(inbox.NewCertificate(time.Now().AddDate(0, 6, 0), "vendor.example.com"))
	der, _ := pem.Decode(vendors.Cert)
	type edit = func(*server, *model)
	nameTheVendor := func(s *server, _ *model) { s.TLSServerName = "vendor.example.com" }
	pinTheVendor := func(s *server, _ *model) { s.TLSFingerprint = fingerprint(der.Bytes) }
	for name, tc := range map[string]struct {
		key          string
		broken, cure edit
	}{
		"another name": {
			key:    "tls_server_name",
			broken: func(*server, *model) {},
			cure:   nameTheVendor,
		},
		"a wrong name": {
			key:    "tls_server_name",
			broken: func(s *server, _ *model) { s.TLSServerName = "other.example.com" },
			cure:   nameTheVendor,
		},
		"no authority": {
			key:    "tls_fingerprint",
			broken: func(s *server, _ *model) { s.CAFile = "" },
			cure:   pinTheVendor,
		},
		"a wrong pin": {
			key:    "does not match tls_fingerprint",
			broken: func(s *server, _ *model) { s.CAFile, s.TLSFingerprint = "", fingerprint(nil) },
			cure:   pinTheVendor,
		},
		"tls_legacy, which trusts no more": {
			key:    "tls_server_name",
			broken: func(s *server, _ *model) { s.TLSLegacy = true },
			cure:   nameTheVendor,
		},
	} {
		t.Run(name, func(t *testing.T) {
			// Not listen: a failed handshake would count as a breach of the protocol.
			opts := inbox.Options{Security: inbox.StartTLS, Certificate: vendors, Auth: account("PLAIN")}
			in := must(inbox.Start(opts))
			defer in.Close()
			r := open(t, []server{loggingIn(t, in, "starttls")}, []model{{}})
			r.change(tc.broken)
			id := r.send(user(0))
			r.awaitReason(id, queue.ReasonMisconfigured, tc.key)
			if in.Counters().Logins > 0 {
				t.Error("it logged in")
			}
			r.change(tc.cure)
			r.sentFirstTry(id)
		})
	}
}

// behindTLS puts an inbox behind TLS of that kind, with an RSA certificate, and returns the server for it.
func behindTLS(t *testing.T, in *inbox.Inbox, kind *tls.Config) server {
	lender := httptest.NewTLSServer(nil) // started only for its certificate
	lender.Close()
	kind.Certificates = lender.TLS.Certificates
	listener := must(tls.Listen("tcp", "127.0.0.1:0", kind))
	var relays sync.WaitGroup
	t.Cleanup(func() {
		listener.Close()
		relays.Wait()
	})
	pass := func(to, from net.Conn) {
		_, _ = io.Copy(to, from) // either side may leave
		to.Close()
	}
	relays.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			inner := must(net.Dial("tcp", fmt.Sprint("127.0.0.1:", in.Port())))
			relays.Go(func() { pass(inner, client) })
			relays.Go(func() { pass(client, inner) })
		}
	})
	return server{
		Name:           "main",
		Host:           "127.0.0.1",
		Port:           listener.Addr().(*net.TCPAddr).Port,
		Security:       "tls",
		TLSFingerprint: fingerprint(lender.Certificate().Raw),
	}
}

func TestOldTLSNeedsTLSLegacy(t *testing.T) {
	t.Parallel()
	for name, kind := range map[string]*tls.Config{
		"TLS 1.0":          {MinVersion: tls.VersionTLS10, MaxVersion: tls.VersionTLS10},
		"RSA key exchange": {MaxVersion: tls.VersionTLS12, CipherSuites: []uint16{tls.TLS_RSA_WITH_AES_128_GCM_SHA256}},
	} {
		t.Run(name, func(t *testing.T) {
			r := open(t, []server{behindTLS(t, listen(t, inbox.Options{}), kind)}, []model{{}})
			id := r.send(user(0))
			r.awaitReason(id, queue.ReasonMisconfigured, "tls_legacy: true")
			r.change(func(s *server, _ *model) { s.TLSLegacy = true })
			r.sentFirstTry(id)
		})
	}
}
