package engine

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/mailpool/mailpool/internal/engine/intake"
	"github.com/mailpool/mailpool/internal/mime/address"
	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

// longestScan bounds a search for part of an address, which no index serves.
const longestScan = 2 * time.Second

// Query selects messages, like the root package's Query.
type Query struct {
	Models       []string
	State        queue.State
	Tag, Key     string
	To, Part     string
	Since, Until time.Time
	View         View
	Cursor       string
}

// View is the mail that one of the Overview's figures counts.
type View string

// A view narrows the rest of a query.
const (
	Waiting     View = "waiting"
	Undelivered View = "undelivered"
	Duplicates  View = "duplicates"
)

func (q Query) filter() store.Filter {
	filter := store.Filter{
		Models:     q.Models,
		States:     store.Only(q.State),
		Tag:        q.Tag,
		Key:        q.Key,
		Before:     q.Cursor,
		Undecided:  q.View == Undelivered,
		Duplicates: q.View == Duplicates,
	}
	to, err := address.Parse(q.To)
	if err == nil {
		q.To = to.Addr // as it is stored: without a name, and in punycode
	}
	filter.To = store.Fold(q.To)
	// A part that is all blanks must still filter, so pickAddress returns it unchanged.
	filter.Part = store.Fold(pickAddress(q.Part))
	if q.State == "" {
		filter.States = map[View][]queue.State{
			Waiting:     {queue.Queued, queue.Sending},
			Undelivered: store.Undelivered,
		}[q.View]
	}
	if !q.Since.IsZero() {
		filter.From = intake.FirstID(q.Since)
	}
	if !q.Until.IsZero() {
		filter.Before = min(cmp.Or(filter.Before, "~"), intake.FirstID(q.Until))
	}
	return filter
}

// List returns a page of statuses, newest first, and the cursor of the next page or "".
func (e *Engine) List(ctx context.Context, q Query, limit int) (page []queue.Status, next string, _ error) {
	if err := e.dispatcher.Readable(); err != nil {
		return nil, "", err
	}
	var deadline time.Time
	if q.Part != "" {
		deadline = time.Now().Add(longestScan)
	}
	filter := q.filter()
	found, next, err := store.List(ctx, e.store, filter, limit+1, deadline)
	if err != nil {
		return nil, "", err
	}
	if len(found) > limit {
		found = found[:limit]
		next = found[limit-1].ID
	}
	// Mail that has just been replaced is found as queued, and explained as cancelled.
	noLongerMatches := func(s queue.Status) bool { return !filter.Matches(&s) }
	return slices.DeleteFunc(e.explain(found), noLongerMatches), next, nil
}

func (e *Engine) explain(entries []*store.Entry) []queue.Status {
	statuses := make([]queue.Status, len(entries))
	for i, entry := range entries {
		statuses[i] = e.dispatcher.Explain(entry)
	}
	return statuses
}

// Meaning is what a text in the search box stands for. One field is set.
type Meaning struct {
	ID   string `json:"id,omitempty"`
	To   string `json:"to,omitempty"`
	Key  string `json:"key,omitempty"`
	Tag  string `json:"tag,omitempty"`
	Part string `json:"q,omitempty"`
}

// idPattern captures a message's id, alone or at the start of its Message-ID.
var idPattern = regexp.MustCompile(`^([0-9a-z]{26})(@|$)`)

// addressInProse finds an address in a language that sets no spaces around it.
var addressInProse = regexp.MustCompile(`[\w.+-]+@[\w.-]*\w`)

// spacedAt matches an @ and any blanks around it, as dictation and some keyboards write it.
var spacedAt = regexp.MustCompile(`[\s\p{Zs}]*[@＠][\s\p{Zs}]*`)

// pickAddress returns the address in a text, or else the text.
func pickAddress(text string) string {
	return cmp.Or(address.Pick(spacedAt.ReplaceAllString(text, "@")), text)
}

// ParseSearch works out what a search text stands for.
// It returns the first meaning that finds some of the models' mail.
func (e *Engine) ParseSearch(ctx context.Context, text string, models []string) (Meaning, error) {
	text = strings.TrimSpace(text)
	picked := pickAddress(text)
	var id string
	match := idPattern.FindStringSubmatch(strings.ToLower(picked))
	if match != nil {
		id = match[1]
		entry, err := e.dispatcher.Entry(ctx, id)
		if err == nil && (len(models) == 0 || slices.Contains(models, entry.Model)) {
			return Meaning{ID: id}, nil
		}
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return Meaning{}, err
		}
	}
	mentioned := cmp.Or(addressInProse.FindString(strings.Replace(text, "%40", "@", 1)), picked)
	meanings := []Meaning{{To: picked}, {To: text}, {Tag: text}, {Key: text}, {To: mentioned}}
	// A phone's keyboard capitalises the first letter by itself.
	lower := strings.ToLower(text)
	if lower != text {
		meanings = append(meanings, Meaning{Tag: lower}, Meaning{Key: lower})
	}
	for _, meaning := range meanings {
		query := Query{Models: models, To: meaning.To, Tag: meaning.Tag, Key: meaning.Key}
		found, _, err := e.List(ctx, query, 1)
		if err != nil || len(found) > 0 {
			return meaning, err
		}
	}
	if id != "" { // the message's page in the dashboard says why it is gone
		return Meaning{ID: id}, nil
	}
	return Meaning{Part: picked}, nil
}
