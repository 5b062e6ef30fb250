package httpapi

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/mailpool/mailpool/internal/feedback"
	"github.com/mailpool/mailpool/internal/feedback/hook"
	"github.com/mailpool/mailpool/internal/feedback/unsubscribe"
)

// Public returns a handler for only the routes that must be reachable from the internet, and that need no token:
// the unsubscribe page and the providers' webhooks. The Handler itself serves them too.
func (h *Handler) Public() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h.begin(w, r)
		if !h.servePublic(w, r) {
			codeNotFound.saying("no such route").write(w)
		}
	})
}

// servePublic serves a request for one of those routes, and reports whether it was one.
// A proxy may or may not have stripped the path of unsubscribe.url from it, so both forms are tried.
func (h *Handler) servePublic(w http.ResponseWriter, r *http.Request) bool {
	path := "/" + strings.TrimPrefix(r.URL.Path, "/")
	paths := []string{path}
	settings := h.engine.Setup().Config.Unsubscribe
	if settings != nil {
		base, _ := url.Parse(settings.URL) // it was checked with the config
		paths = []string{strings.TrimPrefix(path, base.Path), path}
	}
	for _, path := range paths {
		serve := h.serveUnsubscribe
		rest, ok := strings.CutPrefix(path, unsubscribe.Path)
		if !ok {
			serve = h.serveHook
			rest, ok = strings.CutPrefix(path, "/hooks/")
		}
		if ok {
			ctx, cancel := context.WithTimeout(r.Context(), h.limits.work)
			defer cancel()
			serve(w, r.WithContext(ctx), rest)
			return true
		}
	}
	return false
}

// serveHook takes a provider's report about a server's mail. It answers 5xx only if the provider should try again.
func (h *Handler) serveHook(w http.ResponseWriter, r *http.Request, server string) {
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		codeMethodNotAllowed.saying("this takes POST").write(w)
		return
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, feedback.MaxHookBytes))
	if err != nil {
		codeTooLarge.saying("the body is over 1 MB, or was cut short").write(w)
		return
	}
	err = h.engine.ReceiveHook(r.Context(), server, hook.Request{Header: r.Header, Body: body})
	switch {
	case errors.Is(err, feedback.ErrNoHook):
		codeNotFound.saying(err.Error()).write(w)
	case errors.Is(err, feedback.ErrUnsigned), errors.Is(err, hook.ErrForged), errors.Is(err, hook.ErrStale):
		h.logger.Warn("refused a request to a hook", "server", server, "error", err)
		codeForbidden.saying(err.Error()).write(w)
	case errors.Is(err, hook.ErrMalformed):
		h.logger.Warn("could not read a request to a hook", "server", server, "error", err)
		codeInvalidJSON.saying(err.Error()).write(w)
	case errors.Is(err, feedback.ErrTooEarly):
		codeTimeout.saying(err.Error()).write(w)
	case err != nil:
		h.problemFor(err).write(w)
	}
}
