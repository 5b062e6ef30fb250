// Package oauth keeps OAuth2 access tokens fresh, and refresh tokens safe.
package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/network/dial"
)

// ErrRefused is the OAuth2 counterpart of a refused password.
var ErrRefused = errors.New("the OAuth2 token endpoint refused")

// Source gets access tokens for one grant. Unlike oauth2's own cache, it can
// drop a token that the mail server has turned down.
type Source struct {
	keeper *Keeper
	grant  config.OAuth2

	mu      sync.Mutex // held while fetching, so that one request serves all dials
	refresh string     // the refresh token; the endpoint may replace the configured one
	unsaved bool       // the store has an older refresh token
	access  string
	renewAt time.Time
}

// Token returns an access token that has a quarter of its life left, at least.
func (s *Source) Token(ctx context.Context, timeout time.Duration, proxy string) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var err error
	if s.access == "" || !time.Now().Before(s.renewAt) {
		err = s.renewLocked(ctx, timeout, proxy)
	}
	if s.unsaved {
		s.unsaved = !s.keeper.save(ctx, s.grant, s.refresh)
	}
	return s.access, err
}

func (s *Source) renewLocked(ctx context.Context, timeout time.Duration, proxy string) error {
	if s.refresh != "" && !s.unsaved { // another process may have been given a newer one
		s.refresh = cmp.Or(s.keeper.load(ctx, s.grant), s.refresh)
	}
	token, err := s.fetchLocked(ctx, timeout, proxy)
	if err != nil {
		return describe(err)
	}
	lifetime := time.Hour // what providers give, where one does not say
	if !token.Expiry.IsZero() {
		lifetime = time.Until(token.Expiry)
	}
	s.access = token.AccessToken
	s.renewAt = time.Now().Add(lifetime * 3 / 4)
	if s.refresh != "" && token.RefreshToken != s.refresh {
		s.refresh = token.RefreshToken
		s.unsaved = true
	}
	return nil
}

func (s *Source) fetchLocked(ctx context.Context, timeout time.Duration, proxy string) (*oauth2.Token, error) {
	// One request an hour is not worth an idle connection.
	transport := &http.Transport{Proxy: dial.Proxy(proxy), DisableKeepAlives: true}
	ctx = context.WithValue(ctx, oauth2.HTTPClient, &http.Client{Transport: transport, Timeout: timeout})
	grant := s.grant
	request := clientcredentials.Config{
		ClientID:     grant.ClientID,
		ClientSecret: grant.ClientSecret,
		TokenURL:     grant.TokenURL,
		Scopes:       grant.Scopes,
	}
	if s.refresh != "" { // oauth2's own refresh leaves out the scopes, by which Microsoft chooses what a token is for
		request.EndpointParams = url.Values{"grant_type": {"refresh_token"}, "refresh_token": {s.refresh}}
	}
	return request.Token(ctx)
}

// Forget drops an access token that was refused.
func (s *Source) Forget(access string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.access == access {
		s.access = ""
	}
}

// describe turns a failed token request into an error. It leaves out the response's body, which may quote the request.
func describe(err error) error {
	refusal, ok := errors.AsType[*oauth2.RetrieveError](err)
	if !ok {
		return fmt.Errorf("getting an OAuth2 token: %w", err)
	}
	said := refusal.Response.Status + " " + refusal.ErrorCode + " " + refusal.ErrorDescription
	reason := strings.Join(strings.Fields(said), " ")
	code := refusal.Response.StatusCode
	if code >= http.StatusInternalServerError || code == http.StatusTooManyRequests {
		return fmt.Errorf("getting an OAuth2 token: %s", reason)
	}
	return fmt.Errorf("%w: %s", ErrRefused, reason)
}
