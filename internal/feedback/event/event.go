// Package event converts stored events to the form in which applications get them.
package event

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

// Event is something that has happened.
type Event struct {
	// ID is the same however often the event is delivered.
	ID string `json:"id"`
	// Type is "message." and a final state, "recipient." and what happened to them, or "server." and its health.
	Type      string    `json:"type"`
	Timestamp time.Time `json:"timestamp"`
	// Data is a JSON object. For a message, it is the status.
	Data json.RawMessage `json:"data"`
}

// Recipient is the data of a recipient's event.
type Recipient struct {
	// ID, Key, Tags and Metadata are the message's. The last three are absent once its retention has passed.
	ID       string            `json:"id"`
	Model    string            `json:"model"`
	Key      string            `json:"key,omitempty"`
	Tags     []string          `json:"tags,omitempty"`
	Metadata map[string]string `json:"metadata,omitempty"`
	Address  string            `json:"address"`
	List     string            `json:"list,omitempty"`
	Kind     string            `json:"kind,omitempty"`
	Status   string            `json:"status,omitempty"`
	Reason   string            `json:"reason,omitempty"`
	Erased   bool              `json:"erased,omitempty"`
}

// Server is the data of a server's event.
type Server struct {
	Name    string `json:"name"`
	Health  string `json:"health"`
	Problem string `json:"problem"`
}

// About returns a recipient's event, to be stored.
func About(eventType string, r Recipient) *store.Event {
	e := newEvent(eventType)
	data, _ := json.Marshal(r) // strings cannot fail
	e.Model = r.Model
	e.Message = r.ID
	e.Address = store.Fold(r.Address)
	e.Data = string(data)
	return &e
}

// AboutServer returns a server's event, to be stored.
func AboutServer(eventType string, s Server) store.Event {
	e := newEvent(eventType)
	data, _ := json.Marshal(s) // strings cannot fail
	e.Data = string(data)
	return e
}

func newEvent(eventType string) store.Event {
	return store.Event{ID: strings.ToLower(rand.Text()), Type: eventType, At: time.Now()}
}

// Concerns reports whether an event is about one of some models, or about a server that one of them uses.
// An empty list stands for all models.
func Concerns(e store.Event, models []string, cfg config.Config) bool {
	if len(models) == 0 {
		return true
	}
	if e.Model != "" {
		return slices.Contains(models, e.Model)
	}
	var server Server
	_ = json.Unmarshal([]byte(e.Data), &server) // another kind of event names none
	return slices.ContainsFunc(cfg.Models, func(m config.Model) bool {
		return slices.Contains(models, m.Name) && slices.Contains(m.Servers, server.Name)
	})
}

// Fill returns each event with its data. An event whose message has passed its retention gets nil Data.
func Fill(ctx context.Context, s store.Search, stored []store.Event) ([]Event, error) {
	var ids []string
	for _, e := range stored {
		if e.Message != "" && e.Status == nil {
			ids = append(ids, e.Message)
		}
	}
	statuses := map[string]*queue.Status{}
	if len(ids) > 0 {
		entries, err := s.Entries(ctx, ids)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			statuses[entry.ID] = &entry.Status
		}
	}
	events := make([]Event, len(stored))
	for i, e := range stored {
		data := dataOf(e, cmp.Or(e.Status, statuses[e.Message]))
		events[i] = Event{ID: "evt_" + e.ID, Type: e.Type, Timestamp: e.At.UTC(), Data: data}
	}
	return events, nil
}

// dataOf returns an event's data, or nil if that needs a status and there is none. It encodes only strings, numbers
// and times, which cannot fail.
func dataOf(e store.Event, status *queue.Status) (data json.RawMessage) {
	family, _, _ := strings.Cut(e.Type, ".")
	switch {
	case family == "server":
		data = json.RawMessage(e.Data)
	case family == "recipient":
		r := Recipient{ID: e.Message, Model: e.Model}
		r.Erased = json.Unmarshal([]byte(e.Data), &r) != nil
		if status != nil {
			r.Key = status.Key
			r.Tags = status.Tags
			r.Metadata = status.Metadata
		}
		data, _ = json.Marshal(r)
	case status != nil:
		then := *status // the status at the time of the event, without what has happened since
		then.Feedback = nil
		then.RetriedAs = ""
		then.Dismissed = false
		if then.Reason != queue.ReasonReplaced {
			then.ReplacedBy = ""
		}
		then.Recipients = slices.Clone(then.Recipients)
		for i := range then.Recipients {
			then.Recipients[i].DeliveredAt = time.Time{}
		}
		data, _ = json.Marshal(then)
	}
	return data
}
