// Package graph sends mail through Microsoft Graph, for Microsoft 365 mailboxes that allow no SMTP. Import it to allow
// "transport: graph" in a server's config:
//
//	import _ "github.com/mailpool/mailpool/transport/graph"
//
// The package exports nothing.
//
// # Settings
//
// The server's username is the mailbox that sends. Its oauth2 says how to get a token, which needs the permission
// Mail.Send. Without scopes, the token is asked for with the scope .default of the endpoint. The endpoint is
// https://graph.microsoft.com unless the config gives another, as for a national cloud.
//
// # Limits
//
// A message may be 4 MB once it is encoded in base64. A larger one goes to the model's next server, if it has one. The
// mailbox keeps a copy of each mail, and Exchange removes the header Auto-Submitted.
//
// Each connection carries one request at a time. If the answer to a request is lost, the message is in doubt, and the
// model's in_doubt decides whether it is sent again.
package graph

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/deliver/slot"
	"github.com/mailpool/mailpool/internal/deliver/transport"
	"github.com/mailpool/mailpool/internal/engine/setup"
	"github.com/mailpool/mailpool/internal/mime/compose"
	"github.com/mailpool/mailpool/internal/network/oauth"
)

func init() { setup.RegisterTransport(config.TransportGraph, open) }

const (
	maxRequest = 4 << 20
	permission = "Mail.Send"
)

// mailbox is the transport for one Microsoft 365 mailbox.
type mailbox struct {
	*slot.Endpoint
	username string
	tokens   *oauth.Source
}

func open(server config.Server, tokens *oauth.Keeper) (transport.Transport, error) {
	base := strings.TrimSuffix(cmp.Or(server.Endpoint, "https://graph.microsoft.com"), "/v1.0")
	endpoint, err := slot.NewEndpoint(server, base)
	m := &mailbox{Endpoint: endpoint, username: server.Username}
	if server.OAuth2 != nil {
		grant := *server.OAuth2
		if len(grant.Scopes) == 0 {
			grant.Scopes = []string{base + "/.default"}
		}
		m.tokens = tokens.Source(grant)
	}
	return m, err
}

func (m *mailbox) Equal(other transport.Transport) bool {
	o, ok := other.(*mailbox)
	return ok && m.Settings == o.Settings && m.username == o.username && m.tokens == o.tokens
}

func (m *mailbox) token(ctx context.Context) (string, error) {
	token, err := m.tokens.Token(ctx, m.Timeout, m.Proxy)
	if errors.Is(err, oauth.ErrRefused) {
		err = &transport.Error{Health: transport.LoginRefused, Err: err}
	}
	return token, err
}

func (m *mailbox) Dial(ctx context.Context) (transport.Conn, transport.Session, error) {
	if _, err := m.token(ctx); err != nil {
		return nil, transport.Session{}, err
	}
	// To and Cc are cut down to each attempt's recipients, and Exchange removes Auto-Submitted.
	traits := transport.Traits{Replaced: []string{"To", "Cc", "Auto-Submitted"}}
	s, err := m.Endpoint.Dial(ctx, traits, m.post)
	return s, s.Session("OAuth2"), err
}

// post sends one delivery as MIME, with the action sendMail.
func (m *mailbox) post(ctx context.Context, conn *slot.Slot, delivery *transport.Delivery) slot.Answer {
	message := []byte(compose.Readdress(delivery.Content.Header, delivery.To))
	size := base64.StdEncoding.EncodedLen(len(message) + delivery.Content.Size - len(delivery.Content.Header))
	if size > maxRequest {
		return slot.Answer{
			Meaning: slot.CannotCarry,
			Text:    fmt.Sprintf("the message is %d bytes once encoded, over Graph's limit of 4 MB", size),
		}
	}
	for lines := range delivery.Content.Body {
		message = append(message, lines...)
	}
	token, err := m.token(ctx)
	if err != nil {
		return slot.Answer{Err: err}
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost,
		m.URL+"/v1.0/users/"+url.PathEscape(m.username)+"/sendMail",
		bytes.NewReader(base64.StdEncoding.AppendEncode(nil, message)))
	if err != nil {
		return slot.Answer{Err: err}
	}
	request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"text/plain"}}
	response, err := conn.Do(request)
	if err != nil {
		return slot.Answer{Err: err}
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusAccepted:
		return slot.Answer{Meaning: slot.Accepted}
	case http.StatusUnauthorized:
		m.tokens.Forget(token)
	}
	var failure struct {
		Error struct{ Code, Message string }
	}
	_ = json.NewDecoder(response.Body).Decode(&failure) // if the body is not JSON, the HTTP status decides
	a := knownErrors[failure.Error.Code]
	a.Name = failure.Error.Code
	a.Text = strings.ReplaceAll(failure.Error.Message, token, "[hidden]")
	return a
}

// knownErrors are the errors that mean more than their status. The others go by learn.microsoft.com/graph/errors.
var knownErrors = map[string]slot.Answer{
	"ErrorExceededMessageLimit":    {Meaning: slot.Throttled},
	"ErrorSubmissionQuotaExceeded": {Meaning: slot.Throttled},
	"ErrorQuotaExceeded": {
		Meaning: slot.Throttled,
		Hint:    "the mailbox, which keeps a copy of each mail, may be full",
	},
	"ErrorMessageSizeExceeded": {Meaning: slot.CannotCarry},
	"ErrorAccessDenied": {
		Meaning: slot.AccountRefused,
		Hint:    "the app needs the permission " + permission + ", for this mailbox",
	},
	"ErrorSendAsDenied": {
		Meaning: slot.Refused,
		Hint:    "the mailbox that username names may not send as this mail's From",
	},
	"ErrorInvalidUser": {Meaning: slot.AccountRefused, Hint: "username must be a mailbox of the tenant"},
	"MailboxNotEnabledForRESTAPI": {
		Meaning: slot.AccountRefused,
		Hint:    "username must be a licensed mailbox in Exchange Online",
	},
}

// Check reads the permissions that the token itself lists, since no request could test them without sending.
func (m *mailbox) Check(ctx context.Context, senders []string) (notes []string, _ error) {
	token, err := m.token(ctx)
	if err != nil {
		return nil, err
	}
	for _, sender := range senders {
		if strings.Contains(m.username, "@") && !strings.EqualFold(sender, m.username) {
			notes = append(notes, m.username+" needs the right to send as "+sender+", which cannot be checked")
		}
	}
	var claims struct {
		Roles []string
		Scp   string
	}
	_, rest, _ := strings.Cut(token, ".")
	payload, _, _ := strings.Cut(rest, ".")
	text, _ := base64.RawURLEncoding.DecodeString(payload)
	if json.Unmarshal(text, &claims) != nil {
		note := "the token does not show its permissions; it needs " + permission
		return append(notes, note), nil //nolint:nilerr // a token may be opaque
	}
	permits := func(granted string) bool { return strings.HasPrefix(granted, permission) }
	switch {
	case slices.ContainsFunc(append(claims.Roles, strings.Fields(claims.Scp)...), permits):
		return notes, nil
	case claims.Scp != "": // a user's token has only what its scopes say
		return notes, fmt.Errorf("the token lacks the permission %s: add it to the scopes that the user grants",
			permission)
	}
	return append(notes, "the token does not list "+permission+", which is right if Exchange gives the app the role "+
		"Application "+permission+" for this mailbox; only a send can show that"), nil
}
