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

// The rights that a route can require of its caller.
const (
	anyone      = ^rights(0) // nothing is checked, as for a health probe
	visitor     = rights(0)  // no token is needed, but if the config has no tokens, the request must be local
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

// tokenFor describes the token that has each set of rights, for error messages and for the OpenAPI document.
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
		_, refusal := h.authorize(r, needs)
		if refusal != nil {
			refusal.write(w)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// authorize identifies the caller, and returns a problem if it lacks the rights.
func (h *Handler) authorize(r *http.Request, needs rights) (caller, *problem) {
	if needs == anyone {
		return caller{}, nil
	}
	tokens := h.mailer.Config().HTTP.Tokens
	if len(tokens) == 0 {
		return caller{Rights: access.All}, requireLocal(r, needs)
	}
	who := access.Identify(tokens, bearerToken(r))
	switch {
	case who.May(needs):
		return who, nil
	case !who.May(access.Known):
		return who, codeUnauthorized.saying("send one of the config's tokens, as Authorization: Bearer TOKEN")
	default:
		return who, codeForbidden.saying("this needs " + tokenFor[needs])
	}
}

func bearerToken(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}

// requireLocal is the access check for a config without tokens. A request from loopback is not enough, since
// a reverse proxy is on loopback too, and so is a browser that shows someone else's page.
func requireLocal(r *http.Request, needs rights) *problem {
	const hint = "; set http.tokens in the config to allow it"
	peer, _ := netip.ParseAddrPort(r.RemoteAddr)
	isNavigation := r.Header.Get("Sec-Fetch-Mode") == "navigate" && r.Header.Get("Sec-Fetch-Dest") == "document"
	switch {
	case !peer.Addr().IsLoopback():
		return codeLocalOnly.saying("the request is not from this machine" + hint)
	case !isLoopbackHost(r.Host): // DNS rebinding
		return codeLocalOnly.saying("the Host header is not localhost or a loopback address" + hint)
	case isForwarded(r.Header):
		return codeLocalOnly.saying("the request came through a proxy" + hint)
	case needs == visitor && isNavigation:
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

// isCrossOrigin reports whether another site's page made the request. net/http lets every GET pass, but reads are
// private here too, so the request is checked as if it were a POST.
func isCrossOrigin(r *http.Request) bool {
	var protection http.CrossOriginProtection
	post := *r
	post.Method = http.MethodPost
	return protection.Check(&post) != nil
}
