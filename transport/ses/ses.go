// Package ses sends mail through the HTTP API of Amazon SES. Import it to allow "transport: ses" in a server's config:
//
//	import _ "github.com/mailpool/mailpool/transport/ses"
//
// The package exports nothing. It is apart from the root package so that other programs do not link the AWS SDK. SES
// can also be reached by SMTP, which needs no import.
//
// # Settings
//
// The server's region, access_key_id and secret_access_key may be left out. They are then found as the AWS SDK finds
// them: in the environment, in a profile, or from the role of the process. The keys need the permissions ses:SendEmail
// and ses:SendRawEmail. SES's SMTP credentials do not work here.
//
// configuration_set names the SES configuration set for the mail, and endpoint replaces the region's usual URL.
//
// # Limits
//
// A message may be 40 MB, and its addresses must be ASCII. Any other goes to the model's next server, if it has one.
// SES replaces the headers Date and Message-ID, and its own id for a message is in the status as ProviderID.
//
// SES allows one DKIM signature. If it refuses a mail because it adds its own, the mail is sent
// again without the model's.
//
// Each connection carries one request at a time. If the answer to a request is lost, the message is in doubt, and the
// model's in_doubt decides whether it is sent again.
package ses

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/sesv2"
	"github.com/aws/aws-sdk-go-v2/service/sesv2/types"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/deliver/slot"
	"github.com/mailpool/mailpool/internal/deliver/transport"
	"github.com/mailpool/mailpool/internal/engine/setup"
	"github.com/mailpool/mailpool/internal/mime/header"
	"github.com/mailpool/mailpool/internal/mime/wire"
	"github.com/mailpool/mailpool/internal/network/dial"
	"github.com/mailpool/mailpool/internal/network/oauth"
)

func init() { setup.RegisterTransport(config.TransportSES, open) }

const maxMessage = 40 << 20

// account is the transport for one AWS account in one region.
type account struct {
	*slot.Endpoint
	settings
	keys     aws.CredentialsProvider
	client   *sesv2.Client
	easyDKIM transport.EasyDKIM
}

type settings struct{ region, keyID, secret, configurationSet string }

func open(server config.Server, _ *oauth.Keeper) (transport.Transport, error) {
	a := &account{settings: settings{
		region:           server.Region,
		keyID:            server.AccessKeyID,
		secret:           server.SecretAccessKey,
		configurationSet: server.ConfigurationSet,
	}}
	a.keys = credentials.NewStaticCredentialsProvider(a.keyID, a.secret, "")
	if a.keyID == "" || a.region == "" {
		// This reads files and the environment. It asks no service until keys are needed.
		chain, err := awsconfig.LoadDefaultConfig(context.Background(), awsconfig.WithRegion(a.region),
			awsconfig.WithHTTPClient(chainClient(server.Proxy)))
		if err != nil {
			return nil, err
		}
		a.region = chain.Region
		if a.region == "" {
			return nil, errors.New("region is required, here or as AWS_REGION")
		}
		if a.keyID == "" {
			a.keys = chain.Credentials
		}
	}
	usual, err := sesv2.NewDefaultEndpointResolverV2().ResolveEndpoint(context.Background(),
		sesv2.EndpointParameters{Region: &a.region})
	if err != nil {
		return nil, fmt.Errorf("region: %w", err)
	}
	if server.Endpoint == "" {
		server.Endpoint = usual.URI.String()
	}
	// The SDK must not retry. A repeated request may send a mail twice, so that is for the queue to decide.
	a.client = sesv2.New(sesv2.Options{
		Region:       a.region,
		Credentials:  a.keys,
		BaseEndpoint: &server.Endpoint,
		Retryer:      aws.NopRetryer{},
	})
	a.Endpoint, err = slot.NewEndpoint(server, server.Endpoint)
	return a, err
}

// chainClient returns the HTTP client with which the SDK fetches keys. It uses no proxy for an IP address, because the
// machine's own credential services cannot be reached through one.
func chainClient(proxy string) aws.HTTPClient {
	return awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) {
		t.DisableKeepAlives = true
		t.Proxy = func(r *http.Request) (*url.URL, error) {
			if net.ParseIP(r.URL.Hostname()) != nil {
				return nil, nil
			}
			return dial.Proxy(proxy)(r)
		}
	})
}

func (a *account) Equal(other transport.Transport) bool {
	o, ok := other.(*account)
	return ok && a.Settings == o.Settings && a.settings == o.settings
}

func (a *account) Dial(ctx context.Context) (transport.Conn, transport.Session, error) {
	fetching, cancel := context.WithTimeout(ctx, a.Timeout)
	defer cancel()
	keys, err := a.keys.Retrieve(fetching)
	if err != nil {
		return nil, transport.Session{}, &transport.Error{
			Health: transport.LoginRefused,
			Err: fmt.Errorf("no AWS credentials: "+
				"set access_key_id and secret_access_key, or give the process a role or a profile: %w", err)}
	}
	traits := transport.Traits{Replaced: transport.ReplacedByAmazon, OneSignature: true}
	s, err := a.Endpoint.Dial(ctx, traits, a.post)
	return s, s.Session("AWS keys from " + keys.Source), err
}

// onSlot has the SDK make a request on a slot's connection.
func onSlot(s *slot.Slot) func(*sesv2.Options) {
	return func(o *sesv2.Options) { o.HTTPClient = s }
}

// post sends one delivery. If SES refuses it because SES adds a signature of its own, it is sent again without ours.
func (a *account) post(ctx context.Context, conn *slot.Slot, delivery *transport.Delivery) slot.Answer {
	fitted := *delivery
	fitted.Content = a.easyDKIM.Fit(delivery.Content)
	answer := a.postOnce(ctx, conn, &fitted)
	if a.easyDKIM.Learn(fitted.Content, answer.Text) {
		fitted.Content = a.easyDKIM.Fit(delivery.Content)
		conn.ForgetRequest()
		answer = a.postOnce(ctx, conn, &fitted)
	}
	return answer
}

func (a *account) postOnce(ctx context.Context, conn *slot.Slot, delivery *transport.Delivery) slot.Answer {
	if delivery.Content.Size > maxMessage {
		return slot.Answer{
			Meaning: slot.CannotCarry,
			Text:    fmt.Sprintf("the message is %d bytes, over SES's limit of 40 MB", delivery.Content.Size),
		}
	}
	if !wire.IsASCII(strings.Join(delivery.To, "")+delivery.From) || !wire.IsASCII(delivery.Content.Header) {
		return slot.Answer{Meaning: slot.CannotCarry, Text: "an address is not ASCII, which SES does not take"}
	}
	fields, _ := header.Cut(string(delivery.Content.Header))
	input := &sesv2.SendEmailInput{
		FromEmailAddress:               new(fields.Get("From")),
		FeedbackForwardingEmailAddress: &delivery.From,
		Destination:                    destination(fields, delivery.To),
		Content:                        &types.EmailContent{Raw: &types.RawMessage{Data: delivery.Content.Bytes()}},
	}
	if a.configurationSet != "" {
		input.ConfigurationSetName = &a.configurationSet
	}
	out, err := a.client.SendEmail(ctx, input, onSlot(conn))
	if err == nil && aws.ToString(out.MessageId) != "" {
		return slot.Answer{Meaning: slot.Accepted, Text: *out.MessageId, ProviderID: *out.MessageId}
	}
	if err == nil {
		return slot.Answer{Text: "the answer has no MessageId"}
	}
	answer := a.answerOf(err)
	answer.Hint = cmp.Or(transport.SignatureHint(answer.Text), answer.Hint)
	named := func(m header.Mailbox) bool { return slot.Names(answer.Text, m.Addr) }
	if answer.Name == "MessageRejected" &&
		(slot.Names(answer.Text, delivery.From) || slices.ContainsFunc(fields.Mailboxes("From", "Sender"), named)) {
		answer.Meaning = slot.AccountRefused
		answer.Hint = "verify the sender's address or domain in SES, in " + a.region
	} else if answer.Meaning == slot.ByStatus && strings.Contains(answer.Text, "Message length is more than") {
		answer.Meaning = slot.CannotCarry
	}
	return answer
}

// destination sorts the recipients into To, Cc and Bcc. One whom the header does not show goes into Bcc.
func destination(h *header.Header, recipients []string) *types.Destination {
	var delivery types.Destination
	to, cc := h.Mailboxes("To"), h.Mailboxes("Cc")
	for _, addr := range recipients {
		list := &delivery.BccAddresses
		isRecipient := func(m header.Mailbox) bool { return strings.EqualFold(m.Addr, addr) }
		if slices.ContainsFunc(to, isRecipient) {
			list = &delivery.ToAddresses
		} else if slices.ContainsFunc(cc, isRecipient) {
			list = &delivery.CcAddresses
		}
		*list = append(*list, addr)
	}
	return &delivery
}

var (
	throttled = slot.Answer{Meaning: slot.Throttled}
	wrongKeys = slot.Answer{
		Meaning: slot.LoginRefused,
		Hint:    "check access_key_id, secret_access_key and the clock; SMTP credentials are not these",
	}
)

// knownErrors are the errors of SendEmail in the SDK's model, and those that all AWS services
// share, without "Exception".
var knownErrors = map[string]slot.Answer{
	"TooManyRequests": throttled,
	"LimitExceeded":   throttled,
	"Throttling":      throttled,

	"UnrecognizedClient":         wrongKeys,
	"InvalidClientTokenId":       wrongKeys,
	"InvalidSignature":           wrongKeys,
	"SignatureDoesNotMatch":      wrongKeys,
	"IncompleteSignature":        wrongKeys,
	"MissingAuthenticationToken": wrongKeys,
	"ExpiredToken":               wrongKeys,
	"RequestExpired":             wrongKeys,

	"AccountSuspended":          {Meaning: slot.AccountRefused},
	"SendingPaused":             {Meaning: slot.AccountRefused},
	"MailFromDomainNotVerified": {Meaning: slot.AccountRefused},
	"NotFound":                  {Meaning: slot.AccountRefused, Hint: "check configuration_set and region"},
	"AccessDenied": {
		Meaning: slot.AccountRefused,
		Hint:    "the keys need the permissions ses:SendEmail and ses:SendRawEmail",
	},
}

// answerOf turns an error of the SDK into an answer. It drops cached keys that SES has refused.
func (a *account) answerOf(err error) slot.Answer {
	refusal, ok := errors.AsType[smithy.APIError](err)
	if !ok {
		if failed, ok := errors.AsType[*smithyhttp.RequestSendError](err); ok {
			err = failed.Err
		}
		return slot.Answer{Err: err}
	}
	answer := knownErrors[strings.TrimSuffix(refusal.ErrorCode(), "Exception")]
	answer.Name = refusal.ErrorCode()
	// The rest may quote the request, with its session token.
	answer.Text, _, _ = strings.Cut(refusal.ErrorMessage(), "\n")
	if cache, ok := a.keys.(*aws.CredentialsCache); ok && answer.Meaning == slot.LoginRefused {
		cache.Invalidate()
	}
	return answer
}
