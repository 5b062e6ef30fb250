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

// Overview describes how mail is doing. It is read from the store, and so is the same in every process.
type Overview struct {
	Now      time.Time        `json:"now"`
	Headline Headline         `json:"headline"`
	Concerns []Concern        `json:"concerns"`
	Models   []ModelOverview  `json:"models"`
	Servers  []ServerOverview `json:"servers"`
	Failures []queue.Status   `json:"failures"` // those that need a decision, the latest first
	// StoreProblem says why this process cannot write to the store. It is the one part that differs by process.
	StoreProblem string `json:"store_problem,omitempty"`
	// Steps holds the end of each step of a model's Throughput, in milliseconds since 1970.
	Steps []int64 `json:"steps"`
	// Webhooks and Mailboxes are filled in by the caller, and only for someone who may see every model.
	Webhooks  []webhook.Health         `json:"webhooks,omitempty"`
	Mailboxes []feedback.MailboxHealth `json:"mailboxes,omitempty"`
}

// ModelOverview is one model's part of an Overview.
type ModelOverview struct {
	Name     string          `json:"name"`
	Orphaned bool            `json:"orphaned"`
	Paused   *dispatch.Pause `json:"paused"`
	Servers  []string        `json:"servers"`
	// Via is the first of Servers that will take the model's mail, or "" if none will.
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

	// Sent, Undelivered, Duplicates and Reputation count the mail that is in the store.
	Sent        int `json:"sent"`
	Undelivered int `json:"undelivered"`
	Duplicates  int `json:"duplicates"`
	Reputation
	// SentLately and LostLately count the last minute.
	SentLately int `json:"sent_lately"`
	LostLately int `json:"lost_lately"`
	// Refused and Throughput cover the last [store.TallySpan]. Refused is by cause, and Throughput is in mails a
	// minute.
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
	if err := e.dispatcher.Readable(); err != nil {
		return Overview{}, err
	}
	overview := Overview{Now: time.Now(), Servers: []ServerOverview{}}
	backlogs, err := e.store.Backlogs(ctx)
	if err != nil {
		return overview, err
	}
	figures, figuresErr := e.store.Figures(ctx)
	servers, serversErr := e.dispatcher.SharedServers(ctx)
	controlsErr := e.dispatcher.ReadControls(ctx)
	if err := errors.Join(figuresErr, serversErr, controlsErr); err != nil {
		return overview, err
	}
	firstEnd := store.StepOf(overview.Now.Add(-store.TallySpan)) + stepSeconds
	for end := firstEnd; end <= overview.Now.Unix(); end += stepSeconds {
		overview.Steps = append(overview.Steps, end*1000)
	}
	isHidden := func(m ModelOverview) bool { return !mayUse(m.Name) }
	overview.Models = slices.DeleteFunc(e.listModels(backlogs, figures), isHidden)
	failures, err := e.latestFailures(ctx, figures.Latest, mayUse)
	if err != nil {
		return overview, err
	}
	for i := range overview.Models {
		model := &overview.Models[i]
		backlog := backlogs[model.Name]
		model.Paused = e.dispatcher.Paused(model.Name)
		model.Via = firstAvailableServer(model, servers)
		model.Waiting = backlog.Queued + backlog.Sending
		model.Sending = backlog.Sending
		model.Oldest = backlog.Oldest
		model.addFigures(figures, overview.Now, len(overview.Steps))
		inQueue := model.Waiting
		if e.Durable() {
			inQueue -= backlog.Scheduled
		}
		model.Full = model.isFull(inQueue, overview.Now)
		model.Failing, err = e.isFailing(ctx, model, failures, overview.Now)
		if err != nil {
			return overview, err
		}
		model.Hold, err = e.findHold(ctx, model, backlog.NextDue, overview.Now)
		if err != nil {
			return overview, err
		}
	}
	for _, server := range servers {
		usesServer := func(m ModelOverview) bool { return slices.Contains(m.Servers, server.Name) }
		if slices.ContainsFunc(overview.Models, usesServer) {
			overview.Servers = append(overview.Servers, ServerOverview{
				Name:    server.Name,
				Address: server.Address,
				Health:  server.Health,
				Untried: server.Untried,
				Problem: server.Problem,
				RetryAt: server.RetryAt,
			})
		}
	}
	overview.Failures = failures[:min(len(failures), store.LatestUndelivered)]
	overview.StoreProblem = e.StoreProblem()
	overview.Headline, overview.Concerns = headlineOf(overview.Models, overview.StoreProblem != "")
	return overview, nil
}

// isFull reports whether a send would be refused now. inQueue is the mail that counts against the model's queue
// limit. Below that limit, queue_bytes may still be reached, and the only evidence of that is a recent refusal.
func (m *ModelOverview) isFull(inQueue int, now time.Time) bool {
	if m.Capacity > 0 && inQueue >= m.Capacity {
		return true
	}
	refusedLately := m.lastFullStep >= store.StepOf(now.Add(-time.Minute))
	waitingSinceThen := !m.Oldest.IsZero() && store.StepOf(m.Oldest) <= m.lastFullStep
	noneHasLeft := m.lastSentStep < m.lastFullStep
	return refusedLately && waitingSinceThen && noneHasLeft
}

// isFailing reports whether the model's mail to several addresses has failed in the last minute, with none sent since.
func (e *Engine) isFailing(
	ctx context.Context, model *ModelOverview, failures []queue.Status, now time.Time,
) (bool, error) {
	if model.LostLately < severalAddresses {
		return false, nil
	}
	lastSent, err := e.lastSent(ctx, model, now)
	sinceThen := matching(failures, func(s queue.Status) bool {
		recent := s.FinishedAt.After(lastSent) && now.Sub(s.FinishedAt) < time.Minute
		return recent && s.Model == model.Name && s.State != queue.Partial
	})
	return affectsSeveral(sinceThen), err
}

// listModels returns the config's models, and then those that have left it but still have waiting or undelivered mail.
func (e *Engine) listModels(backlogs map[string]store.Backlog, figures store.Figures) []ModelOverview {
	current := e.Setup()
	models := []ModelOverview{}
	for _, model := range current.Config.Models {
		models = append(models, ModelOverview{Name: model.Name, Servers: model.Servers, Capacity: *model.Queue})
	}
	names := slices.AppendSeq(slices.Collect(maps.Keys(backlogs)), maps.Keys(figures.Undelivered))
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		if current.Models[name] == nil {
			models = append(models, ModelOverview{Name: name, Servers: []string{}, Orphaned: true})
		}
	}
	return models
}

// firstAvailableServer returns the first of a model's servers that will take its mail, or "".
func firstAvailableServer(m *ModelOverview, servers []relay.Snapshot) string {
	for _, name := range m.Servers {
		if !slices.ContainsFunc(servers, func(s relay.Snapshot) bool { return s.Name == name && !s.Takes(m.Name) }) {
			return name
		}
	}
	return ""
}

const stepSeconds = int64(store.TallyStep / time.Second)

// addFigures fills in the model's counts, and its throughput over the given number of steps.
func (m *ModelOverview) addFigures(figures store.Figures, now time.Time, steps int) {
	m.Undelivered = figures.Undelivered[m.Name]
	m.Duplicates = figures.Duplicates[m.Name]
	m.Reputation = reputationOf(m.Name, figures)
	m.Refused = map[string]int{}
	m.Throughput = make([]int, steps)
	for _, tally := range figures.Tallies {
		age := max(0, int((store.StepOf(now)-tally.Step)/stepSeconds)) // another node's clock may be ahead
		lately := tally.Count
		if age > int(time.Minute/store.TallyStep) {
			lately = 0
		}
		state := queue.State(tally.What)
		switch {
		case tally.Model != m.Name:
		case state == queue.Sent:
			m.Sent += tally.Count
			m.SentLately += lately
			m.lastSentStep = max(m.lastSentStep, tally.Step)
			if 0 < age && age <= steps { // the current step is incomplete, and would look like a drop
				m.Throughput[steps-age] += tally.Count * int(time.Minute/store.TallyStep)
			}
		case slices.Contains(store.Undelivered, state):
			m.LostLately += lately
		case age < steps && slices.Contains(RefusalCauses(), tally.What):
			m.Refused[tally.What] += tally.Count
			if tally.What == causeQueueFull {
				m.lastFullStep = max(m.lastFullStep, tally.Step)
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
