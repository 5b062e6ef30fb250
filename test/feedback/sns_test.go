package feedback_test

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mailpool/mailpool"
)

const topic = "arn:aws:sns:eu-west-1:123456789012:mail"

// amazon plays SES and SNS.
type amazon struct {
	key                 *rsa.PrivateKey
	url                 string
	requests, confirmed atomic.Int32
}

func newAmazon(t *testing.T) *amazon {
	a := &amazon{key: must(rsa.GenerateKey(rand.Reader, 2048))}
	template := &x509.Certificate{}
	certificate := must(x509.CreateCertificate(rand.Reader, template, template, a.key.Public(), a.key))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		a.requests.Add(1)
		switch r.URL.Path {
		case "/cert.pem":
			_ = pem.Encode(w, &pem.Block{Type: "CERTIFICATE", Bytes: certificate})
		case "/busy.pem":
			w.WriteHeader(http.StatusTooManyRequests)
		case "/confirm":
			a.confirmed.Add(1)
		default:
			fmt.Fprint(w, `{"MessageId": "ses-1"}`)
		}
	}))
	t.Cleanup(server.Close)
	a.url = server.URL
	return a
}

var signatureVersions = map[crypto.Hash]string{crypto.SHA1: "1", crypto.SHA256: "2"}

// sign returns a notification, with some fields in place of the usual ones.
func (a *amazon) sign(hash crypto.Hash, fields map[string]string) string {
	m := map[string]string{
		"Type":      "Notification",
		"MessageId": rand.Text(),
		"TopicArn":  topic,
		"Timestamp": "2027-01-04T09:00:00.000Z",
	}
	maps.Copy(m, fields)
	digest := hash.New()
	for _, name := range slices.Sorted(maps.Keys(m)) {
		fmt.Fprintf(digest, "%s\n%s\n", name, m[name])
	}
	m["Signature"] = base64.StdEncoding.EncodeToString(must(rsa.SignPKCS1v15(nil, a.key, hash, digest.Sum(nil))))
	m["SignatureVersion"] = signatureVersions[hash]
	m["SigningCertURL"] = a.url + "/cert.pem"
	return string(must(json.Marshal(m)))
}

func TestSESFeedbackThroughSNS(t *testing.T) {
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	aws := newAmazon(t)
	stranger := newAmazon(t)
	const server = `  - {name: ses, transport: ses, region: eu-west-1, access_key_id: i, secret_access_key: k,
     endpoint: %q, sns_topic: %q}
`
	s := start(t, "memory", fmt.Sprintf(server, aws.url, topic))
	s.reconfigure(func(c *mailpool.Config) { c.Models[0].Servers = []string{"ses"} })
	hook := func(want int, body string) {
		t.Helper()
		s.do(want, "", "POST /hooks/ses", body, "Content-Type", "text/plain; charset=UTF-8")
	}
	confirmation := func(url string) string {
		return aws.sign(crypto.SHA1, map[string]string{
			"Type":         "SubscriptionConfirmation",
			"Message":      "Confirm",
			"Token":        "t",
			"SubscribeURL": url + "/confirm",
		})
	}
	bounce := func(kind, addr, diagnostic string) map[string]string {
		return map[string]string{"Message": fmt.Sprintf(`{"notificationType": "Bounce", "mail": {"messageId": "ses-1"},
			"bounce": {"bounceType": %q, "bounceSubType": "General",
				"bouncedRecipients": [{"emailAddress": %q, "diagnosticCode": %q}]}}`, kind, addr, diagnostic)}
	}
	hook(200, confirmation(aws.url))
	hook(403, confirmation(stranger.url))
	const greeting = "Successfully validated SNS topic for Amazon SES event publishing."
	hook(200, aws.sign(crypto.SHA256, map[string]string{"Subject": "Hello", "Message": greeting}))

	sent := s.mail("order", ada, bob)
	hard := bounce("Permanent", ada, "smtp; 550 5.1.1 user unknown")
	hook(403, stranger.sign(crypto.SHA256, hard))
	hook(403, (&amazon{key: stranger.key, url: aws.url}).sign(crypto.SHA256, hard))
	hook(403, aws.sign(crypto.SHA256, map[string]string{"TopicArn": topic + "2", "Message": hard["Message"]}))
	hook(403, "not JSON")
	hook(500, strings.Replace(aws.sign(crypto.SHA256, hard), "/cert.pem", "/busy.pem", 1)) // so that SNS tries again
	s.do(404, "", "POST /hooks/main", aws.sign(crypto.SHA256, hard))
	hook(200, aws.sign(crypto.SHA256, bounce("Permanent", bob, "smtp; 554 5.7.1 looks like spam")))
	hook(200, aws.sign(crypto.SHA256, bounce("Transient", "eve@example.com", "")))
	for _, id := range []string{"long-gone", "ses-1", "ses-1"} {
		recipients := object{"recipients": []string{bob, "eve@example.com"}}
		delivery := object{"notificationType": "Delivery", "mail": object{"messageId": id}, "delivery": recipients}
		hook(200, aws.sign(crypto.SHA256, map[string]string{"Message": toJSON(delivery)}))
	}
	s.deliveredTo(sent.ID, bob)
	s.eventCount("recipient.delivered", 1)
	s.suppressed("")

	hook(200, aws.sign(crypto.SHA1, hard))
	s.suppressed(ada + " bounced")
	s.do(200, admin, "DELETE /v1/suppressions/"+ada, "")
	hook(200, aws.sign(crypto.SHA1, hard))
	s.report(0, dsn("Message-ID: <ses-1@eu-west-1.amazonses.com>", failed(ada)))
	s.report(1, dsn("Message-ID: <ses-1@eu-west-1.amazonses.com>", failed(bob)))
	const complaintOfPrunedMail = `{"eventType": "Complaint", "mail": {"messageId": "long-gone"},
		"complaint": {"complainedRecipients": [{"emailAddress": "cy@example.com"}]}}`
	hook(200, aws.sign(crypto.SHA256, map[string]string{"Message": complaintOfPrunedMail}))
	s.suppressed("cy@example.com complained, " + bob + " bounced")
	s.feedbackOn(sent.ID, bob+" soft;"+ada+" hard;"+bob+" hard;")
	if aws.confirmed.Load() != 1 || stranger.requests.Load() > 0 {
		t.Errorf("%d confirmations, and %d requests to a stranger", aws.confirmed.Load(), stranger.requests.Load())
	}
}
