package engine

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/mailpool/mailpool/internal/deliver/dispatch"
	"github.com/mailpool/mailpool/internal/deliver/relay"
	"github.com/mailpool/mailpool/internal/deliver/transport"
	"github.com/mailpool/mailpool/internal/feedback"
	"github.com/mailpool/mailpool/internal/feedback/webhook"
	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

// Overview is how mail is doing, by the store, and so the same from every process.
type Overview struct {
	Now      time.Time        `json:"now"`
	Headline Headline         `json:"headline"`
	Concerns []Concern        `json:"concerns"`
	Models   []ModelOverview  `json:"models"`
	Servers  []ServerOverview `json:"servers"`
	Failures []queue.Status   `json:"failures"` // undecided, the latest first
	// StoreProblem says why this process cannot write to the store. It is the one part that differs by process.
	StoreProblem string `json:"store_problem,omitempty"`
	// Steps are when those of each model's Throughput end, in milliseconds since 1970.
	Steps []int64 `json:"steps"`
	// These are left to a caller who has every model.
	Webhooks  []webhook.Health         `json:"webhooks,omitempty"`
	Mailboxes []feedback.MailboxHealth `json:"mailboxes,omitempty"`
}

// ModelOverview is one model's part of an Overview.
type ModelOverview struct {
	Name     string          `json:"name"`
	Orphaned bool            `json:"orphaned"`
	Paused   *dispatch.Pause `json:"paused"`
	Servers  []string        `json:"servers"`
	// Via is the first of Servers that will take its mail, or "".
	Via  string `json:"via"`
	Hold *Hold  `json:"hold"`
	// Full is true if the queue has no room for a send now.
	Full bool `json:"full"`
	// Failing is true if mail to several addresses has just failed, and none has been sent since.
	Failing bool `json:"failing"`

	Waiting  int       `json:"waiting"`
	Sending  int       `json:"sending"`
	Capacity int       `json:"capacity"`
	Oldest   time.Time `json:"oldest,omitzero"`

	// These count the mail that the store has.
	Sent        int `json:"sent"`
	Undelivered int `json:"undelivered"`
	Duplicates  int `json:"duplicates"`
	Reputation
	// These are of the last minute.
	SentLately int `json:"sent_lately"`
	LostLately int `json:"lost_lately"`
	// These are of the last [store.TallySpan]. Refused is by cause, and Throughput in mails a minute.
	Refused    map[string]int `json:"refused"`
	Throughput []int          `json:"throughput"`

	// These are the latest steps in which mail was sent, and in which a full queue refused some.
	lastSentStep, lastFullStep int64
}

// ServerOverview is one server's part of an Overview.
type ServerOverview struct {
	Name    string           `json:"name"`
	Address string           `json:"address"`
	Health  transport.Health `json:"health"`
	Untried bool             `json:"untried"`
	Problem string           `json:"problem"`
	RetryAt time.Time        `json:"retry_at,omitzero"`
}

// Overview describes the models that mayUse allows, and their servers.
func (e *Engine) Overview(ctx context.Context, mayUse func(model string) bool) (Overview, error) {
	d := e.dispatcher
	if err := d.Readable(); err != nil {
		return Overview{}, err
	}
	o := Overview{Now: time.Now(), Servers: []ServerOverview{}}
	backlogs, err := e.store.Backlogs(ctx)
	if err != nil {
		return o, err
	}
	figures, figuresErr := e.store.Figures(ctx)
	servers, serversErr := d.SharedServers(ctx)
	if err := errors.Join(figuresErr, serversErr, d.ReadControls(ctx)); err != nil {
		return o, err
	}
	for end := store.StepOf(o.Now.Add(-store.TallySpan)) + stepSeconds; end <= o.Now.Unix(); end += stepSeconds {
		o.Steps = append(o.Steps, end*1000)
	}
	o.Models = slices.DeleteFunc(e.listModels(backlogs, figures), func(m ModelOverview) bool { return !mayUse(m.Name) })
	failures, err := e.latestFailures(ctx, figures.Latest, mayUse)
	if err != nil {
		return o, err
	}
	for i := range o.Models {
		m, backlog := &o.Models[i], backlogs[o.Models[i].Name]
		m.Paused, m.Via = d.Paused(m.Name), via(m, servers)
		m.Waiting, m.Sending, m.Oldest = backlog.Queued+backlog.Sending, backlog.Sending, backlog.Oldest
		m.count(figures, o.Now, len(o.Steps))
		inQueue := m.Waiting
		if e.Durable() {
			inQueue -= backlog.Scheduled
		}
		m.Full = m.isFull(inQueue, o.Now)
		m.Failing, err = e.isFailing(ctx, m, failures, o.Now)
		if err != nil {
			return o, err
		}
		m.Hold, err = e.hold(ctx, m, backlog.NextDue, o.Now)
		if err != nil {
			return o, err
		}
	}
	for _, s := range servers {
		if slices.ContainsFunc(o.Models, func(m ModelOverview) bool { return slices.Contains(m.Servers, s.Name) }) {
			o.Servers = append(o.Servers, ServerOverview{s.Name, s.Address, s.Health, s.Untried, s.Problem, s.RetryAt})
		}
	}
	o.Failures = failures[:min(len(failures), store.LatestUndelivered)]
	o.StoreProblem = e.StoreProblem()
	o.Headline, o.Concerns = headlineOf(o.Models, o.StoreProblem != "")
	return o, nil
}

// isFull takes the mail that counts against the model's queue. Below that bound, queue_bytes
// may be full, for which a recent refusal is the evidence.
func (m *ModelOverview) isFull(inQueue int, now time.Time) bool {
	if m.Capacity > 0 && inQueue >= m.Capacity {
		return true
	}
	refusedLately := m.lastFullStep >= store.StepOf(now.Add(-time.Minute))
	waitingSinceThen := !m.Oldest.IsZero() && store.StepOf(m.Oldest) <= m.lastFullStep
	noneHasLeft := m.lastSentStep < m.lastFullStep
	return refusedLately && waitingSinceThen && noneHasLeft
}

// isFailing looks at the model's share of the latest failures.
func (e *Engine) isFailing(
	ctx context.Context, m *ModelOverview, failures []queue.Status, now time.Time,
) (bool, error) {
	if m.LostLately < severalAddresses {
		return false, nil
	}
	lastSent, err := e.lastSent(ctx, m, now)
	sinceThen := matching(failures, func(s queue.Status) bool {
		recent := s.FinishedAt.After(lastSent) && now.Sub(s.FinishedAt) < time.Minute
		return recent && s.Model == m.Name && s.State != queue.Partial
	})
	return affectsSeveral(sinceThen), err
}

// listModels returns the config's, and then those that have left it but still need someone.
func (e *Engine) listModels(backlogs map[string]store.Backlog, figures store.Figures) []ModelOverview {
	s, models := e.Setup(), []ModelOverview{}
	for _, mc := range s.Config.Models {
		models = append(models, ModelOverview{Name: mc.Name, Servers: mc.Servers, Capacity: *mc.Queue})
	}
	names := slices.AppendSeq(slices.Collect(maps.Keys(backlogs)), maps.Keys(figures.Undelivered))
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		if s.Models[name] == nil {
			models = append(models, ModelOverview{Name: name, Servers: []string{}, Orphaned: true})
		}
	}
	return models
}

func via(m *ModelOverview, servers []relay.Report) string {
	for _, name := range m.Servers {
		if !slices.ContainsFunc(servers, func(s relay.Report) bool { return s.Name == name && !s.Takes(m.Name) }) {
			return name
		}
	}
	return ""
}

const stepSeconds = int64(store.TallyStep / time.Second)

func (m *ModelOverview) count(figures store.Figures, now time.Time, steps int) {
	m.Undelivered = figures.Undelivered[m.Name]
	m.Duplicates = figures.Duplicates[m.Name]
	m.Reputation = reputationOf(m.Name, figures)
	m.Refused, m.Throughput = map[string]int{}, make([]int, steps)
	for _, t := range figures.Tallies {
		age := max(0, int((store.StepOf(now)-t.Step)/stepSeconds)) // another node's clock may be ahead
		lately := t.Count
		if age > int(time.Minute/store.TallyStep) {
			lately = 0
		}
		switch state := queue.State(t.What); {
		case t.Model != m.Name:
		case state == queue.Sent:
			m.Sent, m.SentLately, m.lastSentStep = m.Sent+t.Count, m.SentLately+lately, max(m.lastSentStep, t.Step)
			if 0 < age && age <= steps { // the step under way would look like a fall
				m.Throughput[steps-age] += t.Count * int(time.Minute/store.TallyStep)
			}
		case slices.Contains(store.Undelivered, state):
			m.LostLately += lately
		case age < steps && slices.Contains(RefusalCauses(), t.What):
			m.Refused[t.What] += t.Count
			if t.What == causeQueueFull {
				m.lastFullStep = max(m.lastFullStep, t.Step)
			}
		}
	}
}

func (e *Engine) latestFailures(ctx context.Context, ids []string, mayUse func(string) bool) ([]queue.Status, error) {
	if len(ids) == 0 {
		return []queue.Status{}, nil
	}
	entries, err := e.Entries(ctx, ids)
	entries = slices.DeleteFunc(entries, func(m *store.Entry) bool { return !mayUse(m.Model) })
	slices.SortFunc(entries, func(a, b *store.Entry) int {
		return cmp.Or(b.FinishedAt.Compare(a.FinishedAt), cmp.Compare(b.ID, a.ID))
	})
	return e.explain(entries), err
}
