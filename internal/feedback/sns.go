package feedback

import (
	"cmp"
	"context"
	"crypto"
	"crypto/rsa"
	_ "crypto/sha1" //nolint:gosec // SNS's signature version 1
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/feedback/bounce"
	"github.com/mailpool/mailpool/internal/feedback/hook"
	"github.com/mailpool/mailpool/internal/network/dial"
	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

// ErrUnsigned is returned for a request to a server's hook that SNS did not sign for the server's sns_topic.
var ErrUnsigned = errors.New("this is not a message that SNS signed for the server's sns_topic")

const fetchTimeout = 10 * time.Second

// snsMessage has each field as it was signed. Subject may be absent.
type snsMessage struct {
	Type, MessageID, TopicArn, Message, Timestamp, Token, SubscribeURL string
	Subject                                                            *string
	Signature, SignatureVersion, SigningCertURL                        string
}

// sns takes a request to the hook of a server that has an sns_topic.
func (r *Receiver) sns(ctx context.Context, server config.Server, body []byte) error {
	var message snsMessage
	if json.Unmarshal(body, &message) != nil || message.TopicArn != server.SNSTopic {
		return ErrUnsigned
	}
	if err := r.verify(ctx, server, &message); err != nil {
		return err
	}
	switch message.Type {
	case "SubscriptionConfirmation":
		if _, err := fetch(ctx, server, message.SubscribeURL); err != nil {
			return err
		}
		r.Log.Info("confirmed a subscription to SNS", "server", server.Name)
	case "Notification":
		report := bounce.ParseSES(message.Message)
		report.ProviderID = cmp.Or(report.ProviderID, message.MessageID)
		return r.applySES(ctx, report)
	}
	return nil
}

// applySES believes a bounce or a complaint even if its mail is gone. A delivery means nothing without the mail.
func (r *Receiver) applySES(ctx context.Context, report bounce.Notification) error {
	var deliveries hook.Batch
	messageID := cmp.Or(report.MessageIDs...)
	for _, to := range report.Recipients {
		if to.Kind == bounce.Delivered {
			delivery := hook.Report{Recipient: to, MessageID: messageID, ProviderID: report.ProviderID}
			deliveries.Reports = append(deliveries.Reports, delivery)
		}
	}
	if len(deliveries.Reports) > 0 { // a notification is of one type
		_, err := r.Reports(ctx, deliveries, nil)
		return err
	}
	r.awaitOutcome(ctx, report)
	_, err := r.apply(ctx, report, nil, true)
	return err
}

// awaitOutcome waits for a mail's provider id to reach the store, since SES can report on a mail before that.
func (r *Receiver) awaitOutcome(ctx context.Context, report bounce.Notification) {
	ctx, cancel := context.WithTimeout(ctx, outcomeWait)
	defer cancel()
	for _, to := range report.Recipients {
		beingSent := store.Filter{To: store.Fold(to.Address), States: store.Only(queue.Sending)}
		for ctx.Err() == nil {
			found, _, _ := store.List(ctx, r.Store, beingSent, 1, time.Time{}) // the report counts all the same
			if len(found) == 0 {
				break
			}
			time.Sleep(outcomePoll)
		}
	}
}

// verify checks a message's signature.
func (r *Receiver) verify(ctx context.Context, server config.Server, message *snsMessage) error {
	hash, known := map[string]crypto.Hash{"1": crypto.SHA1, "2": crypto.SHA256}[message.SignatureVersion]
	signature, err := base64.StdEncoding.DecodeString(message.Signature)
	if !known || err != nil {
		return ErrUnsigned
	}
	certificate, err := r.certificate(ctx, server, message.SigningCertURL)
	if err != nil {
		return err
	}
	digest := hash.New()
	digest.Write([]byte(message.signed()))
	key, ok := certificate.PublicKey.(*rsa.PublicKey)
	if !ok || rsa.VerifyPKCS1v15(key, hash, digest.Sum(nil), signature) != nil {
		return ErrUnsigned
	}
	return nil
}

// signed returns the text that SNS signs for the message.
func (m *snsMessage) signed() string {
	fields := []string{"Message", m.Message, "MessageId", m.MessageID}
	if m.Type != "Notification" {
		fields = append(fields, "SubscribeURL", m.SubscribeURL, "Timestamp", m.Timestamp, "Token", m.Token)
	} else if m.Subject != nil {
		fields = append(fields, "Subject", *m.Subject, "Timestamp", m.Timestamp)
	} else {
		fields = append(fields, "Timestamp", m.Timestamp)
	}
	return strings.Join(append(fields, "TopicArn", m.TopicArn, "Type", m.Type, ""), "\n")
}

// certificate fetches a signing certificate, or returns it from the cache. It is trusted because of the host that
// it came from, as Amazon's own verifiers do.
func (r *Receiver) certificate(ctx context.Context, server config.Server, address string) (*x509.Certificate, error) {
	// With a query, one certificate would have endless addresses to fill the cache with.
	if !isSNSAddress(server, address) || strings.ContainsAny(address, "?#%") {
		return nil, ErrUnsigned
	}
	if known, ok := r.certificates.Load(address); ok {
		return known.(*x509.Certificate), nil
	}
	text, err := fetch(ctx, server, address)
	if err != nil {
		return nil, err
	}
	block, _ := pem.Decode(text)
	if block == nil {
		return nil, ErrUnsigned
	}
	certificate, err := x509.ParseCertificate(block.Bytes)
	if err != nil {
		return nil, ErrUnsigned
	}
	r.certificates.Store(address, certificate)
	return certificate, nil
}

// isSNSAddress reports whether a URL is at the topic's own host, or at the server's endpoint. No other host under
// amazonaws.com counts, since anyone can have a bucket there.
func isSNSAddress(server config.Server, address string) bool {
	u, err := url.Parse(address)
	if err != nil || u.User != nil {
		return false
	}
	if u.Scheme == "https" && u.Host == config.SNSHost(server.SNSTopic) {
		return true
	}
	endpoint, _ := url.Parse(server.Endpoint) // it has been checked
	return server.Endpoint != "" && u.Scheme == endpoint.Scheme && u.Host == endpoint.Host
}

// fetch gets a URL of SNS's, and follows no redirect. Its error never quotes the URL, which may hold a token.
func fetch(ctx context.Context, server config.Server, address string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil || !isSNSAddress(server, address) {
		return nil, ErrUnsigned
	}
	transport := &http.Transport{Proxy: dial.Proxy(server.Proxy), DisableKeepAlives: true}
	if request.URL.Host != config.SNSHost(server.SNSTopic) { // the server's TLS keys are about its endpoint
		_, transport.TLSClientConfig, err = dial.TLS(server)
		if err != nil {
			return nil, err
		}
	}
	client := http.Client{
		Transport:     transport,
		Timeout:       fetchTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	response, err := client.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return nil, fmt.Errorf("asking SNS: %w", failed.Err)
	}
	defer response.Body.Close()
	// SNS posts again after a 5xx of ours, but never after a 403, so a temporary fault must not look like a forgery.
	busy := response.StatusCode == http.StatusTooManyRequests || response.StatusCode == http.StatusRequestTimeout
	if busy || response.StatusCode >= http.StatusInternalServerError {
		return nil, fmt.Errorf("asking SNS: HTTP %d", response.StatusCode)
	}
	if response.StatusCode != http.StatusOK {
		return nil, ErrUnsigned
	}
	return io.ReadAll(io.LimitReader(response.Body, 64<<10))
}
