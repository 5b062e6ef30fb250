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
	unsubscribePageText string
	//go:embed unsubscribe/words.json
	unsubscribeWordsText []byte

	unsubscribePage = sync.OnceValue(func() *template.Template {
		return template.Must(template.New("").Parse(unsubscribePageText))
	})
	// unsubscribeWords has the page's texts, in one map for each language. English comes first, as the default.
	unsubscribeWords = sync.OnceValue(func() (words []map[string]string) {
		_ = json.Unmarshal(unsubscribeWordsText, &words) // the file is embedded, and a test reads all of it
		return words
	})
)

// A stage is what the page says. Its value is the key of the page's texts in words.json.
type stage string

const (
	stageAsk          stage = "ask"
	stageUnsubscribed stage = "unsubscribed"
	stageResubscribed stage = "resubscribed"
	stageBlocked      stage = "blocked" // resubscribed, but suppressed for another reason
	stageTestMail     stage = "test"
	stageInvalid      stage = "invalid"
	stageUnavailable  stage = "unavailable"
)

// wordsFor returns the page's texts in the best language for a message's locale, or for an Accept-Language header.
func wordsFor(locale string) map[string]string {
	var known []language.Tag
	for _, words := range unsubscribeWords() {
		known = append(known, language.Make(words["lang"]))
	}
	_, at := language.MatchStrings(language.NewMatcher(known), strings.ReplaceAll(locale, "_", "-"))
	return unsubscribeWords()[at]
}

// serveUnsubscribe serves the page behind an unsubscribe link. It never reads the body: any POST counts as the one
// click of RFC 8058, however it is encoded.
func (h *Handler) serveUnsubscribe(w http.ResponseWriter, r *http.Request, token string) {
	current := h.engine.Setup()
	ticket, isValid := current.Links.Open(token)
	status := http.StatusOK
	var shown stage
	switch {
	case r.Method != http.MethodGet && r.Method != http.MethodHead && r.Method != http.MethodPost:
		w.Header().Set("Allow", "GET, HEAD, POST")
		codeMethodNotAllowed.saying("this takes GET or POST").write(w)
		return
	case isValid:
		var err error
		shown, err = h.applyUnsubscribe(r.Context(), ticket, r.Method == http.MethodPost, r.URL.Query().Has("undo"))
		if err != nil {
			h.logger.Error("cannot unsubscribe", "list", ticket.List, "error", err)
			status = http.StatusServiceUnavailable
			shown = stageUnavailable
		}
	case token == unsubscribe.TestToken && current.Links != nil:
		shown = stageTestMail
	default:
		status = http.StatusNotFound
		shown = stageInvalid
	}
	words := wordsFor(cmp.Or(ticket.Locale, r.Header.Get("Accept-Language")))
	sender := ticket.Sender
	model := current.Models[ticket.Model]
	if model != nil {
		sender = cmp.Or(sender, model.Rules.From.Name, model.Domain)
	}
	key := string(shown)
	page := struct{ Lang, Sender, Title, Text, Disclosure, Button, Action string }{
		Lang:   words["lang"],
		Sender: sender,
		Title:  words[key],
		Text:   words[key+"_text"],
		// The Undo button is in a closed section with this title, so that a double tap on Unsubscribe cannot hit it.
		Disclosure: words[key+"_disclosure"],
		Button:     words[key+"_button"],
		Action:     "./" + token,
	}
	if shown == stageUnsubscribed {
		page.Action += "?undo=1"
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy",
		"default-src 'none'; style-src 'unsafe-inline'; form-action 'self'; frame-ancestors 'none'")
	w.Header().Set("Referrer-Policy", "no-referrer")
	w.WriteHeader(status)
	_ = unsubscribePage().Execute(w, page) // fails only if the client has gone
}

// applyUnsubscribe unsubscribes the reader after a POST, or undoes that, and returns which page to show.
func (h *Handler) applyUnsubscribe(
	ctx context.Context, ticket unsubscribe.Ticket, posted, undo bool,
) (stage, error) {
	list, err := h.engine.Suppressions()
	switch {
	case err != nil:
		return "", err
	case posted && undo:
		return resubscribe(ctx, list, ticket)
	case posted:
		return stageUnsubscribed, list.Unsubscribe(ctx, ticket)
	}
	isUnsubscribed, err := list.Has(ctx, ticket.Address, suppress.Unsubscribed, ticket.List)
	if isUnsubscribed {
		return stageUnsubscribed, err
	}
	return stageAsk, err
}

// resubscribe undoes the reader's own unsubscribing. A complaint, a bounce or an operator's entry outlasts that.
func resubscribe(ctx context.Context, list *suppress.List, ticket unsubscribe.Ticket) (stage, error) {
	if err := list.Resubscribe(ctx, ticket); err != nil {
		return "", err
	}
	reasons, err := list.Check(ctx, []string{ticket.Address}, ticket.List)
	if err != nil {
		return "", err
	}
	if reasons[0] != "" {
		return stageBlocked, nil
	}
	return stageResubscribed, nil
}
