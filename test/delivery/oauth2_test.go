package delivery_test

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/inbox"
)

// issuer is an OAuth2 token endpoint that replaces the refresh token at each use.
type issuer struct {
	lifetime int // seconds

	mu      sync.Mutex
	issued  int
	expires map[string]time.Time
}

func (i *issuer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	i.mu.Lock()
	defer i.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	_, secret, _ := r.BasicAuth()
	grant := r.FormValue("grant_type") + " " + r.FormValue("refresh_token")
	knownClient := cmp.Or(secret, r.FormValue("client_secret")) == "client-s3cret"
	validGrant := grant == "client_credentials " || grant == fmt.Sprint("refresh_token refresh", i.issued)
	if !knownClient || !validGrant || r.FormValue("scope") != "smtp" {
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprint(w, `{"error": "invalid_grant"}`)
		return
	}
	i.issued++
	i.expires[fmt.Sprint("access", i.issued)] = time.Now().Add(time.Duration(i.lifetime) * time.Second)
	const answer = `{
		"access_token": "access%d",
		"refresh_token": "refresh%[1]d",
		"token_type": "Bearer",
		"expires_in": %d
	}`
	fmt.Fprintf(w, answer, i.issued, i.lifetime)
}

func (i *issuer) valid(token string) bool {
	i.mu.Lock()
	defer i.mu.Unlock()
	return time.Now().Before(i.expires[token])
}

func (i *issuer) count() int {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.issued
}

func (i *issuer) revokeAll() {
	i.mu.Lock()
	defer i.mu.Unlock()
	clear(i.expires)
}

// oauth2Server returns a server that takes its tokens from the issuer, and logs in anew for every message.
func oauth2Server(t *testing.T, i *issuer, grant mailpool.OAuth2Config) (server, *inbox.Inbox) {
	i.expires = map[string]time.Time{}
	endpoint := httptest.NewServer(i)
	t.Cleanup(endpoint.Close)
	grant.TokenURL = endpoint.URL
	grant.ClientID = "client"
	grant.ClientSecret = cmp.Or(grant.ClientSecret, "client-s3cret")
	grant.Scopes = []string{"smtp"}
	auth := account("LOGIN", "XOAUTH2")
	auth.ValidToken = i.valid
	in := listen(t, inbox.Options{Auth: auth, RoundTrip: 5 * time.Millisecond})
	return pointAt(in, server{Username: auth.Username, OAuth2: &grant, MessagesPerConnection: 1}), in
}

func withOAuth2(t *testing.T, i *issuer, grant mailpool.OAuth2Config) (*rig, *inbox.Inbox) {
	s, in := oauth2Server(t, i, grant)
	return open(t, []server{s}, []model{{}}), in
}

func TestNewestRefreshTokenOutlivesARestart(t *testing.T) {
	t.Parallel()
	i, store := &issuer{lifetime: 3600}, newStore(t)
	s, _ := oauth2Server(t, i, mailpool.OAuth2Config{RefreshToken: "refresh0"})
	for range 3 {
		r := openOn(t, store, []server{s}, []model{{}})
		r.sentFirstTry(r.send(user(0)))
		must(r.Probe(r.ctx, "main"))
		check(r.Close(r.ctx))
	}
	stored := must(os.ReadFile(strings.TrimPrefix(store, "sqlite:")))
	if i.count() != 3 || bytes.Contains(stored, []byte("refresh3")) {
		t.Errorf("%d tokens were issued, or the last is stored in clear", i.count())
	}
}

func TestOAuth2TokenIsReusedUntilItIsRefused(t *testing.T) {
	t.Parallel()
	for _, grant := range []mailpool.OAuth2Config{{}, {RefreshToken: "refresh0"}} {
		i := &issuer{lifetime: 3600}
		r, _ := withOAuth2(t, i, grant)
		r.sentFirstTry(r.sendMany(10)...)
		if i.count() != 1 {
			t.Errorf("%d tokens for ten logins", i.count())
		}
		i.revokeAll()
		r.sentFirstTry(r.sendMany(10)...)
		if i.count() != 2 {
			t.Errorf("%d tokens after one was revoked", i.count())
		}
	}
}

func TestOAuth2TokenIsRenewedBeforeItExpires(t *testing.T) {
	t.Parallel()
	i := &issuer{lifetime: 4}
	r, in := withOAuth2(t, i, mailpool.OAuth2Config{RefreshToken: "refresh0"})
	for i.count() < 2 {
		r.sentFirstTry(r.send(user(0)))
	}
	if in.Counters().Logins != in.Count() {
		t.Errorf("%d logins for %d mails: an expired token was tried", in.Counters().Logins, in.Count())
	}
}

func TestOAuth2RefusalHoldsMailAndHidesTheSecret(t *testing.T) {
	t.Parallel()
	r, _ := withOAuth2(t, &issuer{}, mailpool.OAuth2Config{ClientSecret: "wrong-s3cret"})
	r.send(user(0))
	problem := r.awaitHealth(mailpool.HealthLoginRefused).Problem
	if !strings.Contains(problem, "invalid_grant") || strings.Contains(problem, "s3cret") {
		t.Errorf("problem = %q", problem)
	}
}
