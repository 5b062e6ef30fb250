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
	role   = access.Role
)

// What a route can ask of its caller.
const (
	prober    = visitor - 1    // nothing at all
	visitor   = access.Visitor // no token, but where there are none, a local request
	editor    = access.Editor
	sender    = access.Sender
	canceller = access.Canceller
	admin     = access.Admin
	fullAdmin = access.FullAdmin
)

var errOtherModel = codeForbidden.saying("this token may not use that model")

// guard lets through to next only the callers who have the role.
func (h *Handler) guard(needs role, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, refusal := h.admit(r, needs); refusal != nil {
			refusal.write(w)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// admit finds out who is calling, and whether that will do.
func (h *Handler) admit(r *http.Request, needs role) (caller, *problem) {
	if needs == prober {
		return caller{}, nil
	}
	tokens := h.mailer.Config().HTTP.Tokens
	if len(tokens) == 0 {
		return caller{Role: fullAdmin}, requireLocal(r, needs)
	}
	c := access.Identify(tokens, bearerToken(r))
	switch {
	case c.Is(needs):
		return c, nil
	case c.Role == visitor:
		return c, codeUnauthorized.saying("send one of the config's tokens, as Authorization: Bearer TOKEN")
	case c.Role == editor:
		return c, codeForbidden.saying("an editor's token can only change templates")
	case needs == editor:
		return c, codeForbidden.saying("this needs an admin's token, or one with editor set")
	case needs == canceller:
		return c, codeForbidden.saying("this needs an admin's token, or one with cancel set")
	case c.Role < admin:
		return c, codeForbidden.saying("this needs an admin's token")
	default:
		return c, codeForbidden.saying("this covers every model, " +
			"so it needs an admin's token that is not limited to some")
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
func requireLocal(r *http.Request, needs role) *problem {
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
