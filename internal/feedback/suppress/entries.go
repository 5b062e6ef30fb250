package suppress

import (
	"cmp"
	"context"
	"errors"
	"fmt"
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

// spellings has our own reasons, and what other senders' exports call them.
var spellings = map[string]string{
	"": Manual, "manual": Manual, "manualsuppression": Manual,
	"bounced": Bounced, "bounce": Bounced, "hard": Bounced, "hardbounce": Bounced,
	"complained": Complained, "complaint": Complained, "spamcomplaint": Complained, "spamreport": Complained,
	"unsubscribed": Unsubscribed, "unsubscribe": Unsubscribed,
}

// ParseReason takes any letter case. Nothing is Manual.
func ParseReason(text string) (string, error) {
	if reason, ok := spellings[strings.NewReplacer(" ", "", "_", "", "-", "").Replace(strings.ToLower(text))]; ok {
		return reason, nil
	}
	return "", fmt.Errorf("%w: the reason %.40q is not bounced, complained, unsubscribed or manual", ErrInvalid, text)
}

// ParseAddress returns the envelope's form.
func ParseAddress(text string) (string, error) {
	a, err := address.Parse(text)
	if err != nil {
		return "", fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	return a.Addr, nil
}

// Checked returns an entry as it would be stored now.
// A list that no model has is most likely a slip, which would suppress nothing.
func (e Entry) Checked(lists []string) (_ Entry, err error) {
	e.Address, err = ParseAddress(e.Address)
	if err != nil {
		return e, err
	}
	if e.Reason == "" && e.List != "" {
		e.Reason = Unsubscribed
	} else {
		e.Reason, err = ParseReason(e.Reason)
		if err != nil {
			return e, err
		}
	}
	switch {
	case e.List != "" && e.Reason != Unsubscribed:
		return e, fmt.Errorf("%w: only the reason unsubscribed can be for one list", ErrInvalid)
	case e.List != "" && !slices.Contains(lists, e.List):
		return e, fmt.Errorf("%w: no model has the list %.100q; the lists are %q", ErrInvalid, e.List, lists)
	}
	e.Address, e.Since = store.Fold(e.Address), time.Now()
	e.Detail = wire.OneLine(strings.ToValidUTF8(e.Detail[:min(len(e.Detail), maxDetail)], ""))
	return e, nil
}

// Lists returns the names of a config's.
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
	addresses := make([]string, len(entries))
	for i, e := range entries {
		addresses[i] = e.Address
	}
	each, err := l.of(ctx, addresses...)
	if err != nil {
		return 0, err
	}
	rows := make([]store.Suppression, len(entries))
	for i, e := range entries {
		rows[i] = store.Suppression{Reason: e.Reason, List: e.List, Since: e.Since}
		if stored, erased := spelling(e.Address, each[i]); erased {
			rows[i].Address = stored
		} else {
			rows[i].Address, rows[i].Detail = stored, e.Detail
		}
	}
	return l.store.AddSuppressions(ctx, rows)
}

// Query selects entries. An empty field matches all.
type Query struct {
	// Address is a whole one, which finds an erased person's too. Part is some of one.
	Address, Part, Reason, List string
	Cursor                      string
	Limit                       int
}

// Find returns a page, the latest first, and the cursor of the next if there is one.
func (l *List) Find(ctx context.Context, q Query) (entries []Entry, next string, _ error) {
	rows, err := l.find(ctx, q)
	if len(rows) > q.Limit {
		rows, next = rows[:q.Limit], strconv.FormatInt(rows[q.Limit-1].Seq, 10)
	}
	entries = []Entry{}
	for _, s := range rows {
		if !strings.Contains(s.Address, "@") {
			s.Address = ""
		}
		entries = append(entries, Entry{s.Address, s.Reason, s.List, s.Since, s.Detail, s.Message})
	}
	return entries, next, err
}

// Remove lifts an address's suppressions: all, or those with a reason or a list.
func (l *List) Remove(ctx context.Context, addr, reason, list string) (count int, _ error) {
	if _, err := ParseAddress(addr); err != nil {
		return 0, err
	}
	rows, err := l.find(ctx, Query{Address: addr, Reason: reason, List: list})
	for i := 0; i < len(rows) && err == nil; i++ {
		var removed bool
		removed, err = l.store.RemoveSuppression(ctx, rows[i].Seq)
		if removed {
			count++
		}
	}
	return count, err
}

// find returns one more than the limit if there is one, and all of an address's.
func (l *List) find(ctx context.Context, q Query) (_ []store.Suppression, err error) {
	f := store.SuppressionFilter{Part: store.Fold(address.Pick(q.Part)), List: q.List}
	if q.Reason != "" {
		f.Reason, err = ParseReason(q.Reason)
		if err != nil {
			return nil, err
		}
	}
	f.Before, err = strconv.ParseInt(cmp.Or(q.Cursor, "0"), 10, 64)
	if err != nil {
		return nil, fmt.Errorf("%w: the cursor is not one that was given out", ErrInvalid)
	} else if q.Address == "" {
		return l.store.FindSuppressions(ctx, f, q.Limit+1)
	}
	addr, err := ParseAddress(q.Address)
	if err != nil {
		return nil, err
	}
	each, err := l.of(ctx, addr)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(each[0], func(a, b store.Suppression) int { return cmp.Compare(b.Seq, a.Seq) })
	return slices.DeleteFunc(each[0], func(s store.Suppression) bool { return !f.Matches(s) }), nil
}
