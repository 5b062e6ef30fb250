package httpapi

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"html/template"
	"net/http"
	"strings"
	"sync"

	"golang.org/x/text/language"

	"github.com/mailpool/mailpool/internal/feedback/suppress"
	"github.com/mailpool/mailpool/internal/feedback/unsubscribe"
)

var (
	//go:embed unsubscribe/page.html
	leavePageText string
	//go:embed unsubscribe/words.json
	leaveWordsText []byte

	leavePage = sync.OnceValue(func() *template.Template {
		return template.Must(template.New("").Parse(leavePageText))
	})
	// leaveWords has a language in each item, English first.
	leaveWords = sync.OnceValue(func() (words []map[string]string) {
		_ = json.Unmarshal(leaveWordsText, &words) // a test reads them all
		return words
	})
)

// wordsFor takes a locale as a message gives it, or an Accept-Language.
func wordsFor(locale string) map[string]string {
	var known []language.Tag
	for _, words := range leaveWords() {
		known = append(known, language.Make(words["lang"]))
	}
	_, at := language.MatchStrings(language.NewMatcher(known), strings.ReplaceAll(locale, "_", "-"))
	return leaveWords()[at]
}

// serveUnsubscribe never reads the body: any POST is the one click of RFC 8058, however it is encoded.
func (h *Handler) serveUnsubscribe(w http.ResponseWriter, r *http.Request, token string) {
	s := h.engine.Setup()
	ticket, ok := s.Links.Open(token)
	status, stage := http.StatusOK, "test"
	switch {
	case r.Method != http.MethodGet && r.Method != http.MethodHead && r.Method != http.MethodPost:
		w.Header().Set("Allow", "GET, HEAD, POST")
		codeMethodNotAllowed.saying("this takes GET or POST").write(w)
		return
	case ok:
		var err error
		stage, err = h.leave(r.Context(), ticket, r.Method == http.MethodPost, r.URL.Query().Has("undo"))
		if err != nil {
			h.logger.Error("cannot unsubscribe", "list", ticket.List, "error", err)
			status, stage = http.StatusServiceUnavailable, "away"
		}
	case token != unsubscribe.Dead || s.Links == nil:
		status, stage = http.StatusNotFound, "invalid"
	}
	words := wordsFor(cmp.Or(ticket.Locale, r.Header.Get("Accept-Language")))
	sender := ticket.Sender
	if model := s.Models[ticket.Model]; model != nil {
		sender = cmp.Or(sender, model.Rules.From.Name, model.Domain)
	}
	page := struct{ Lang, Sender, Title, Text, Disclosure, Button, Action string }{
		Lang:   words["lang"],
		Sender: sender,
		Title:  words[stage],
		Text:   words[stage+"_text"],
		// Undo is folded away behind this, or a second tap on Unsubscribe would land on it.
		Disclosure: words[stage+"_disclosure"],
		Button:     words[stage+"_button"],
		Action:     "./" + token,
	}
	if stage == "left" {
		page.Action += "?undo=1"
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy",
		"default-src 'none'; style-src 'unsafe-inline'; form-action 'self'; frame-ancestors 'none'")
	w.Header().Set("Referrer-Policy", "no-referrer")
	w.WriteHeader(status)
	_ = leavePage().Execute(w, page) // fails only if the client has gone
}

// leave returns which page to show.
func (h *Handler) leave(ctx context.Context, t unsubscribe.Ticket, posted, undo bool) (stage string, _ error) {
	list, err := h.engine.Suppressions()
	switch {
	case err != nil:
		return "", err
	case posted && undo:
		return rejoin(ctx, list, t)
	case posted:
		return "left", list.Leave(ctx, t)
	}
	left, err := list.Has(ctx, t.Address, suppress.Unsubscribed, t.List)
	if left {
		return "left", err
	}
	return "ask", err
}

// rejoin undoes the reader's own unsubscribing. A complaint, a bounce or an operator's entry outlasts that.
func rejoin(ctx context.Context, list *suppress.List, t unsubscribe.Ticket) (stage string, _ error) {
	if err := list.Rejoin(ctx, t); err != nil {
		return "", err
	}
	reasons, err := list.Check(ctx, []string{t.Address}, t.List)
	if err != nil {
		return "", err
	}
	if reasons[0] != "" {
		return "blocked", nil
	}
	return "back", nil
}
