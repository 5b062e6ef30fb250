package suppress

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/mime/address"
	"github.com/mailpool/mailpool/internal/mime/wire"
	"github.com/mailpool/mailpool/internal/store"
)

// This file has what an operator does with suppressions.

const maxDetail = 500

// ErrInvalid marks an entry or a query that is wrong.
var ErrInvalid = errors.New("invalid suppression")

// Entry is a suppression, as operators see it.
type Entry struct {
	Address   string    `json:"address" doc:"In lower case. Empty once the person has been erased."`
	Reason    string    `json:"reason" enum:"bounced,complained,unsubscribed,manual"`
	List      string    `json:"list,omitempty" doc:"The one list that it holds for."`
	Since     time.Time `json:"since"`
	Detail    string    `json:"detail,omitempty" doc:"The server's words, or an operator's."`
	MessageID string    `json:"message,omitempty" doc:"The id of the message that led to it."`
}

// Portable is an entry with all that another store needs to obey it.
type Portable struct {
	Entry
	// Erased stands for the address of an erased person: the key of a digest, a dot, and the digest.
	Erased string `json:"erased,omitempty"`
}

var erasedForm = regexp.MustCompile(`^[A-Z2-7]{26,64}\.[\w-]{24}$`)

// reasonsByName maps our own names for the reasons, and those in other senders' exports, to the reasons.
var reasonsByName = map[string]string{
	"": Manual, "manual": Manual, "manualsuppression": Manual,
	"bounced": Bounced, "bounce": Bounced, "hard": Bounced, "hardbounce": Bounced,
	"complained": Complained, "complaint": Complained, "spamcomplaint": Complained, "spamreport": Complained,
	"unsubscribed": Unsubscribed, "unsubscribe": Unsubscribed,
}

var withoutSeparators = strings.NewReplacer(" ", "", "_", "", "-", "")

// ParseReason reads a reason, in any letter case. The empty text is Manual.
func ParseReason(text string) (string, error) {
	if reason, ok := reasonsByName[withoutSeparators.Replace(strings.ToLower(text))]; ok {
		return reason, nil
	}
	return "", fmt.Errorf("%w: the reason %.40q is not bounced, complained, unsubscribed or manual", ErrInvalid, text)
}

// ParseAddress checks an address, and returns it in its envelope form.
func ParseAddress(text string) (string, error) {
	a, err := address.Parse(text)
	if err != nil {
		return "", fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	return a.Addr, nil
}

// Checked validates an entry, and returns it as it would be stored now. lists are the config's lists.
// A list that no model has is refused: it is most likely a typing mistake, which would suppress nothing.
func (e Entry) Checked(lists []string) (Entry, error) {
	restored, err := Portable{Entry: e}.Restored()
	switch {
	case err != nil:
		return e, err
	case restored.List != "" && !slices.Contains(lists, restored.List):
		return e, fmt.Errorf("%w: no model has the list %.100q; the lists are %q", ErrInvalid, restored.List, lists)
	case strings.HasPrefix(restored.Address, "*@") && !isPattern(restored.row()):
		return e, fmt.Errorf("%w: a pattern takes only the reason manual or unsubscribed", ErrInvalid)
	}
	return restored.Entry, nil
}

// Restored is like Checked, for an entry that a store has held before. Its list need not be in use any more.
func (p Portable) Restored() (_ Portable, err error) {
	switch {
	case p.Erased == "":
		p.Address, err = parseTarget(p.Address)
	case p.Address != "" || !erasedForm.MatchString(p.Erased):
		err = fmt.Errorf("%w: erased must be as it was exported, with no address beside it", ErrInvalid)
	}
	if err != nil {
		return p, err
	}
	if p.Reason == "" && p.List != "" {
		p.Reason = Unsubscribed
	}
	p.Reason, err = ParseReason(p.Reason)
	if err != nil {
		return p, err
	}
	if p.List != "" && p.Reason != Unsubscribed {
		return p, fmt.Errorf("%w: only the reason unsubscribed can be for one list", ErrInvalid)
	}
	if isPattern(p.row()) {
		_, err := address.ParsePattern(p.Address)
		if err != nil && strings.HasPrefix(p.Address, "*") {
			return p, fmt.Errorf("%w: %w", ErrInvalid, err)
		}
	}
	if p.Since.IsZero() {
		p.Since = time.Now()
	}
	p.List = storable(p.List)
	p.Detail = storable(p.Detail)
	p.MessageID = storable(p.MessageID)
	return p, nil
}

func storable(text string) string {
	return wire.OneLine(strings.ToValidUTF8(text[:min(len(text), maxDetail)], ""))
}

func (e Entry) row() store.Suppression {
	return store.Suppression{
		Address: e.Address, Reason: e.Reason, List: e.List, Since: e.Since, Detail: e.Detail, Message: e.MessageID,
	}
}

// Stops reports whether a model obeys the entry.
func (e Entry) Stops(m config.Model) bool { return config.Suppresses(m) && appliesTo(e.row(), m.List) }

// StillMailedBy returns the models that a checked entry does not stop.
// It fails if that is all of them, since whoever adds the entry would be misled.
func (e Entry) StillMailedBy(c config.Config) (models []string, _ error) {
	for _, m := range c.Models {
		if !e.Stops(m) {
			models = append(models, m.Name)
		}
	}
	switch {
	case len(models) < len(c.Models):
		return models, nil
	case slices.ContainsFunc(c.Models, config.Suppresses):
		return nil, fmt.Errorf("%w: only a model with a list obeys the reason %s, and there is none; "+
			"one with suppress: true obeys manual and bounced", ErrInvalid, e.Reason)
	}
	return nil, fmt.Errorf("%w: no model would obey it; set suppress: true on those that should", ErrInvalid)
}

// Lists returns the names of the lists in a config.
func Lists(c config.Config) (lists []string) {
	for _, m := range c.Models {
		if m.List != "" && !slices.Contains(lists, m.List) {
			lists = append(lists, m.List)
		}
	}
	return lists
}

// Add stores checked entries in one write, and counts those that were not there.
func (l *List) Add(ctx context.Context, entries ...Entry) (added int, _ error) {
	portable := make([]Portable, len(entries))
	for i, e := range entries {
		portable[i].Entry = e
	}
	return l.Import(ctx, portable...)
}

// Import is like Add, for entries that may be those of erased people.
func (l *List) Import(ctx context.Context, entries ...Portable) (added int, _ error) {
	addresses := make([]string, len(entries))
	for i, entry := range entries {
		addresses[i] = entry.Address
	}
	existing, err := l.ownEntries(ctx, addresses...)
	if err != nil {
		return 0, err
	}
	key, err := l.ownKey(ctx)
	if err != nil {
		return 0, err
	}
	rows := make([]store.Suppression, len(entries))
	for i, entry := range entries {
		stored, erased := storedAs(entry.Address, existing[i])
		if entry.Erased != "" { // a digest under another store's key keeps that key as its prefix
			stored = store.DigestPrefix + strings.TrimPrefix(entry.Erased, key+".")
			erased = true
		}
		rows[i] = entry.row()
		rows[i].Address = stored
		if erased {
			rows[i].Detail = ""
			rows[i].Message = ""
		}
	}
	if err := l.addHints(ctx, rows); err != nil {
		return 0, err
	}
	return l.store.AddSuppressions(ctx, rows)
}

// Query selects entries. An empty field matches all.
type Query struct {
	// Address is a whole address. It also finds an erased person's entries, and the patterns that match it.
	// Part is a part of an address.
	Address, Part, Reason, List string
	Cursor                      string
	Limit                       int
}

// Find returns a page, the latest first, and the cursor of the next if there is one.
func (l *List) Find(ctx context.Context, q Query) (entries []Entry, next string, _ error) {
	page, next, err := l.Export(ctx, q)
	entries = []Entry{}
	for _, p := range page {
		entries = append(entries, p.Entry)
	}
	return entries, next, err
}

// Export is like Find, for entries that are to be imported again.
func (l *List) Export(ctx context.Context, q Query) (entries []Portable, next string, _ error) {
	rows, err := l.find(ctx, q)
	if err != nil {
		return nil, "", err
	}
	if len(rows) > q.Limit {
		rows = rows[:q.Limit]
		next = strconv.FormatInt(rows[q.Limit-1].Seq, 10)
	}
	for _, row := range rows {
		// An import takes U+FFFD for the sign of a wrong encoding, and would refuse the row.
		detail := strings.ReplaceAll(row.Detail, "\uFFFD", "?")
		entry := Portable{Entry: Entry{
			Address:   row.Address,
			Reason:    row.Reason,
			List:      row.List,
			Since:     row.Since,
			Detail:    detail,
			MessageID: row.Message,
		}}
		if !strings.Contains(row.Address, "@") {
			entry.Address = ""
			entry.Erased = strings.TrimPrefix(row.Address, store.DigestPrefix)
		}
		if entry.Erased != "" && !strings.Contains(entry.Erased, ".") {
			key, err := l.ownKey(ctx)
			if err != nil {
				return nil, "", err
			}
			entry.Erased = key + "." + entry.Erased
		}
		entries = append(entries, entry)
	}
	return entries, next, nil
}

// Remove lifts all of an address's suppressions or, given a reason or a list, the one entry that they name.
// So the reason unsubscribed, with no list, lifts only the entry for every list. A pattern is lifted by its own text.
func (l *List) Remove(ctx context.Context, addr, reason, list string) (count int, _ error) {
	return l.remove(ctx, Query{Address: addr, Reason: reason, List: list}, nil)
}

// remove is Remove, and stores event, unless that is nil, with the first entry that it lifts.
func (l *List) remove(ctx context.Context, query Query, event *store.Event) (count int, _ error) {
	target, err := parseTarget(query.Address)
	if err != nil {
		return 0, err
	}
	rows, err := l.find(ctx, query)
	if err != nil {
		return 0, err
	}
	for _, row := range withoutPatterns(rows, target) {
		if query.Reason != "" && row.List != query.List {
			continue
		}
		removed, err := l.store.RemoveSuppression(ctx, row.Seq, event)
		if err != nil {
			return count, err
		}
		if removed {
			count++
			event = nil
		}
	}
	return count, nil
}

// find returns the rows that match. It returns one more than the limit if there are more, and ignores the limit in
// a query for one address.
func (l *List) find(ctx context.Context, query Query) (_ []store.Suppression, err error) {
	part := cmp.Or(address.Pick(query.Part), query.Part) // a part with nothing visible in it must not become no filter
	filter := store.SuppressionFilter{Part: store.Fold(part), List: query.List}
	if query.Reason != "" {
		filter.Reason, err = ParseReason(query.Reason)
		if err != nil {
			return nil, err
		}
	}
	filter.Before, err = strconv.ParseInt(cmp.Or(query.Cursor, "0"), 10, 64)
	if err != nil {
		return nil, fmt.Errorf("%w: the cursor is not one that was given out", ErrInvalid)
	}
	if query.Address == "" {
		return l.store.FindSuppressions(ctx, filter, query.Limit+1)
	}
	addr, err := parseTarget(query.Address)
	if err != nil {
		return nil, err
	}
	found, err := l.covering(ctx, addr)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(found[0], func(a, b store.Suppression) int { return cmp.Compare(b.Seq, a.Seq) })
	return slices.DeleteFunc(found[0], func(s store.Suppression) bool { return !filter.Matches(s) }), nil
}
