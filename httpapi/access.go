package httpapi

import (
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/mailpool/mailpool/internal/access"
)

type (
	caller = access.Caller
	rights = access.Rights
)

// What a route can ask of its caller.
const (
	prober      = ^rights(0) // nothing at all
	visitor     = rights(0)  // no token, but where there are none, a local request
	reader      = access.Read
	sender      = access.Send
	canceller   = access.Cancel
	editor      = access.Edit
	reporter    = access.Report
	support     = access.Support
	fullSupport = access.Support | access.EveryModel
	admin       = access.Admin
	fullAdmin   = access.Admin | access.EveryModel
)

// tokenFor says which token has some rights, for a refusal and for the OpenAPI document.
var tokenFor = map[rights]string{
	reader:      "a token that can send mail, or one with support set",
	sender:      "a token that can send mail",
	canceller:   "an admin's token, or one with cancel set",
	editor:      "an admin's token, or one with editor set",
	reporter:    "a token with feedback set, or an admin's that is not limited to some models",
	support:     "an admin's token, or one with support set",
	fullSupport: "an admin's token, or one with support set, that is not limited to some models",
	admin:       "an admin's token",
	fullAdmin:   "an admin's token that is not limited to some models",
}

var errOtherModel = codeForbidden.saying("this token may not use that model")

// guard lets through to next only the callers who have the rights.
func (h *Handler) guard(needs rights, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, refusal := h.admit(r, needs); refusal != nil {
			refusal.write(w)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// admit finds out who is calling, and whether that will do.
func (h *Handler) admit(r *http.Request, needs rights) (caller, *problem) {
	if needs == prober {
		return caller{}, nil
	}
	tokens := h.mailer.Config().HTTP.Tokens
	if len(tokens) == 0 {
		return caller{Rights: access.All}, requireLocal(r, needs)
	}
	c := access.Identify(tokens, bearerToken(r))
	switch {
	case c.May(needs):
		return c, nil
	case !c.May(access.Known):
		return c, codeUnauthorized.saying("send one of the config's tokens, as Authorization: Bearer TOKEN")
	default:
		return c, codeForbidden.saying("this needs " + tokenFor[needs])
	}
}

func bearerToken(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}

// requireLocal stands in for tokens where there are none. Being on loopback
// is not enough: so are a reverse proxy, and a browser showing someone's page.
func requireLocal(r *http.Request, needs rights) *problem {
	const hint = "; set http.tokens in the config to allow it"
	peer, _ := netip.ParseAddrPort(r.RemoteAddr)
	switch {
	case !peer.Addr().IsLoopback():
		return codeLocalOnly.saying("the request is not from this machine" + hint)
	case !isLoopbackHost(r.Host): // DNS rebinding
		return codeLocalOnly.saying("the Host header is not localhost or a loopback address" + hint)
	case isForwarded(r.Header):
		return codeLocalOnly.saying("the request came through a proxy" + hint)
	case needs == visitor &&
		r.Header.Get("Sec-Fetch-Mode") == "navigate" &&
		r.Header.Get("Sec-Fetch-Dest") == "document":
		return nil // a link to the dashboard, which the linking page cannot read
	case isCrossOrigin(r):
		return codeCrossOrigin.saying("the request was made by another site's page")
	}
	return nil
}

func isLoopbackHost(hostport string) bool {
	host := (&url.URL{Host: hostport}).Hostname()
	ip, _ := netip.ParseAddr(host)
	return ip.IsLoopback() || strings.EqualFold(host, "localhost")
}

func isForwarded(header http.Header) bool {
	for name := range header {
		if name == "Forwarded" || name == "Via" || name == "X-Real-Ip" || strings.HasPrefix(name, "X-Forwarded-") {
			return true
		}
	}
	return false
}

// isCrossOrigin judges every request as a POST, since reads are private too.
func isCrossOrigin(r *http.Request) bool {
	var protection http.CrossOriginProtection
	post := *r
	post.Method = http.MethodPost
	return protection.Check(&post) != nil
}
