// Package ses sends through the API of Amazon SES. Import it to allow "transport: ses":
//
//	import _ "github.com/mailpool/mailpool/transport/ses"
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

type account struct {
	*slot.Endpoint
	settings
	keys     aws.CredentialsProvider
	client   *sesv2.Client
	easyDKIM transport.EasyDKIM
}

type settings struct{ region, keyID, secret, configurationSet string }

func open(c config.Server, _ *oauth.Keeper) (transport.Transport, error) {
	a := &account{settings: settings{c.Region, c.AccessKeyID, c.SecretAccessKey, c.ConfigurationSet}}
	a.keys = credentials.NewStaticCredentialsProvider(a.keyID, a.secret, "")
	if a.keyID == "" || a.region == "" {
		// This reads files and the environment. It asks no service until keys are needed.
		chain, err := awsconfig.LoadDefaultConfig(context.Background(), awsconfig.WithRegion(a.region),
			awsconfig.WithHTTPClient(chainClient(c.Proxy)))
		if err != nil {
			return nil, err
		}
		a.region = chain.Region
		if a.region == "" {
			return nil, errors.New("region is required, here or as AWS_REGION")
		} else if a.keyID == "" {
			a.keys = chain.Credentials
		}
	}
	usual, err := sesv2.NewDefaultEndpointResolverV2().ResolveEndpoint(context.Background(),
		sesv2.EndpointParameters{Region: &a.region})
	if err != nil {
		return nil, fmt.Errorf("region: %w", err)
	} else if c.Endpoint == "" {
		c.Endpoint = usual.URI.String()
	}
	// To repeat a request is for the queue to decide, since that may send a mail twice.
	a.client = sesv2.New(sesv2.Options{
		Region:       a.region,
		Credentials:  a.keys,
		BaseEndpoint: &c.Endpoint,
		Retryer:      aws.NopRetryer{},
	})
	a.Endpoint, err = slot.NewEndpoint(c, c.Endpoint)
	return a, err
}

// chainClient fetches keys. Those of the machine's own services cannot come through a proxy.
func chainClient(proxy string) aws.HTTPClient {
	return awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) {
		t.DisableKeepAlives, t.Proxy = true, func(r *http.Request) (*url.URL, error) {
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

func through(s *slot.Slot) func(*sesv2.Options) {
	return func(o *sesv2.Options) { o.HTTPClient = s }
}

// post sends a mail again without its signature, if it turns out that SES adds one.
func (a *account) post(ctx context.Context, s *slot.Slot, d *transport.Delivery) slot.Answer {
	fitted := *d
	fitted.Content = a.easyDKIM.Fit(d.Content)
	answer := a.postOnce(ctx, s, &fitted)
	if a.easyDKIM.Learn(fitted.Content, answer.Text) {
		fitted.Content = a.easyDKIM.Fit(d.Content)
		answer = a.postOnce(ctx, s, &fitted)
	}
	return answer
}

func (a *account) postOnce(ctx context.Context, s *slot.Slot, d *transport.Delivery) slot.Answer {
	if d.Content.Size > maxMessage {
		return slot.Answer{
			Meaning: slot.CannotCarry,
			Text:    fmt.Sprintf("the message is %d bytes, over SES's limit of 40 MB", d.Content.Size),
		}
	} else if !wire.IsASCII(strings.Join(d.To, "")+d.From) || !wire.IsASCII(d.Content.Header) {
		return slot.Answer{Meaning: slot.CannotCarry, Text: "an address is not ASCII, which SES does not take"}
	}
	h, _ := header.Cut(string(d.Content.Header))
	input := &sesv2.SendEmailInput{
		FromEmailAddress:               new(h.Get("From")),
		FeedbackForwardingEmailAddress: &d.From,
		Destination:                    destination(h, d.To),
		Content:                        &types.EmailContent{Raw: &types.RawMessage{Data: d.Content.Bytes()}},
	}
	if a.configurationSet != "" {
		input.ConfigurationSetName = &a.configurationSet
	}
	out, err := a.client.SendEmail(ctx, input, through(s))
	if err == nil && aws.ToString(out.MessageId) != "" {
		return slot.Answer{Meaning: slot.Accepted, Text: *out.MessageId, ProviderID: *out.MessageId}
	} else if err == nil {
		return slot.Answer{Text: "the answer has no MessageId"}
	}
	answer := a.understand(err)
	answer.Hint = cmp.Or(transport.SignatureHint(answer.Text), answer.Hint)
	named := func(m header.Mailbox) bool { return slot.Names(answer.Text, m.Addr) }
	if answer.Name == "MessageRejected" &&
		(slot.Names(answer.Text, d.From) || slices.ContainsFunc(h.Mailboxes("From", "Sender"), named)) {
		answer.Meaning, answer.Hint = slot.AccountRefused, "verify the sender's address or domain in SES, in "+a.region
	} else if answer.Meaning == slot.ByStatus && strings.Contains(answer.Text, "Message length is more than") {
		answer.Meaning = slot.CannotCarry
	}
	return answer
}

// destination keeps those whom the header does not show out of To and Cc.
func destination(h *header.Header, recipients []string) *types.Destination {
	var d types.Destination
	to, cc := h.Mailboxes("To"), h.Mailboxes("Cc")
	for _, addr := range recipients {
		list, is := &d.BccAddresses, func(m header.Mailbox) bool { return strings.EqualFold(m.Addr, addr) }
		if slices.ContainsFunc(to, is) {
			list = &d.ToAddresses
		} else if slices.ContainsFunc(cc, is) {
			list = &d.CcAddresses
		}
		*list = append(*list, addr)
	}
	return &d
}

var (
	throttled = slot.Answer{Meaning: slot.Throttled}
	wrongKeys = slot.Answer{
		Meaning: slot.LoginRefused,
		Hint:    "check access_key_id, secret_access_key and the clock; SMTP credentials are not these",
	}
)

// known are the errors of SendEmail in the SDK's model, and those that all AWS services share, without "Exception".
var known = map[string]slot.Answer{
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

func (a *account) understand(err error) slot.Answer {
	refusal, ok := errors.AsType[smithy.APIError](err)
	if !ok {
		if failed, ok := errors.AsType[*smithyhttp.RequestSendError](err); ok {
			err = failed.Err
		}
		return slot.Answer{Err: err}
	}
	answer := known[strings.TrimSuffix(refusal.ErrorCode(), "Exception")]
	answer.Name = refusal.ErrorCode()
	// The rest may quote the request, with its session token.
	answer.Text, _, _ = strings.Cut(refusal.ErrorMessage(), "\n")
	if cache, ok := a.keys.(*aws.CredentialsCache); ok && answer.Meaning == slot.LoginRefused {
		cache.Invalidate()
	}
	return answer
}
