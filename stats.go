package mailpool

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/mailpool/mailpool/internal/deliver/transport"
	"github.com/mailpool/mailpool/internal/engine/setup"
	"github.com/mailpool/mailpool/internal/feedback"
	"github.com/mailpool/mailpool/internal/feedback/webhook"
)

// Stats is the state of a mailer's queues and servers at one moment.
type Stats struct {
	Models  []ModelStats  `json:"models"`
	Servers []ServerStats `json:"servers"`
	// Webhooks and Mailboxes are the same in every process that shares the store.
	Webhooks  []WebhookStats `json:"webhooks,omitempty"`
	Mailboxes []MailboxStats `json:"feedback,omitempty"`
	// StoreProblem says why this process's latest write to the store failed, such as a full disk.
	StoreProblem string `json:"store_problem,omitempty"`
}

// WebhookStats is the state of one webhook's endpoint. Its fields are:
//
//	Name          string    // as in the config
//	Healthy       bool      // false while an event that failed is still owed
//	Problem       string    // the last failure, if it is not healthy
//	Gone          bool      // it has answered 410, and gets nothing until a reload or a restart
//	Backlog       int64     // how many events it has yet to get
//	LastDelivered time.Time // when it last accepted an event
//	RetryAt       time.Time // when it is tried again, if it is not healthy
type WebhookStats = webhook.Health

// MailboxStats says whether a feedback mailbox can be read. Its fields are:
//
//	Name     string    // as in the config
//	Healthy  bool      // false if the last try to read it failed
//	Problem  string    // why that try failed
//	LastRead time.Time // when it was last read
type MailboxStats = feedback.MailboxHealth

// ModelStats is the state of one model's queue.
type ModelStats struct {
	Name string `json:"name"`
	// Queued and Sending count over all the processes that share the store.
	Queued  int `json:"queued"`
	Sending int `json:"sending"`
	// Capacity is the most messages that the model's queue may hold, or 0 for no limit.
	Capacity int `json:"capacity"`
	Workers  int `json:"workers"`
	// Oldest is when the longest-waiting message was queued, or the time that
	// it was scheduled for, once that has come. It is zero if there is none.
	Oldest time.Time `json:"oldest,omitzero"`
	// Outcomes and Retries count what this mailer has done since it started.
	Outcomes map[State]int64 `json:"outcomes"`
	Retries  int64           `json:"retries"`
	// Orphaned marks a model that has mail waiting, but has left the config.
	Orphaned bool `json:"orphaned"`
	Paused   bool `json:"paused"`
	// Refusals counts the sends that this mailer has turned away, by the HTTP
	// API's code for the error, such as queue_full.
	Refusals map[string]int64 `json:"refusals"`
}

// ServerStats is the state of one server, as this mailer sees it.
type ServerStats struct {
	Name    string `json:"name"`
	Address string `json:"address"`
	Health  Health `json:"health"`
	// Untried is true until the server is first dialled. Until then its Health is HealthOK.
	Untried bool `json:"untried"`
	// Problem is what went wrong, and RetryAt when it may be tried again.
	Problem     string    `json:"problem"`
	RetryAt     time.Time `json:"retry_at,omitzero"`
	Connections int       `json:"connections"`
	// MaxConnections is the limit on connections, configured or learned from the server, or 0 for none.
	MaxConnections int `json:"max_connections"`
}

// Health is whether a server can take mail and, if not, why.
type Health string

// While a server is anything but HealthOK, its mail waits or fails over.
const (
	HealthOK            = Health(transport.OK)            // no problem is known
	HealthDown          = Health(transport.Down)          // unreachable, silent or hanging up
	HealthThrottled     = Health(transport.Throttled)     // it has asked for a pause
	HealthLoginRefused  = Health(transport.LoginRefused)  // it or its token endpoint refuses the credentials
	HealthMisconfigured = Health(transport.Misconfigured) // a bad certificate, say, or no STARTTLS
	// HealthAccountRefused means that the server refuses all of one model's mail, and has accepted no other since.
	HealthAccountRefused = Health(transport.AccountRefused)
)

// Stats reports on each model, and on each server that a model uses.
func (m *Mailer) Stats(ctx context.Context) (Stats, error) {
	backlogs, err := m.engine().Backlogs(ctx)
	if err != nil {
		return Stats{}, err
	}
	current := m.engine().Setup()
	stats := Stats{Models: []ModelStats{}, Servers: []ServerStats{}, StoreProblem: m.engine().StoreProblem()}
	for _, model := range current.Config.Models {
		stats.Models = append(stats.Models,
			ModelStats{Name: model.Name, Capacity: *model.Queue, Workers: model.Workers})
	}
	for _, name := range slices.Sorted(maps.Keys(backlogs)) {
		if current.Models[name] == nil {
			stats.Models = append(stats.Models, ModelStats{Name: name, Orphaned: true})
		}
	}
	for i := range stats.Models {
		model := &stats.Models[i]
		backlog := backlogs[model.Name]
		counts := m.engine().Counts(model.Name)
		model.Queued = backlog.Queued
		model.Sending = backlog.Sending
		model.Oldest = backlog.Oldest
		model.Outcomes = counts.Outcomes
		model.Retries = counts.Retries
		model.Refusals = counts.Refusals
		model.Paused = m.engine().Paused(model.Name)
	}
	for _, server := range m.engine().Servers() {
		stats.Servers = append(stats.Servers, ServerStats{
			Name:           server.Name,
			Address:        server.Address,
			Health:         Health(server.Health),
			Untried:        server.Untried,
			Problem:        server.Problem,
			RetryAt:        server.RetryAt,
			Connections:    server.Connections,
			MaxConnections: server.MaxConnections,
		})
	}
	stats.Webhooks, stats.Mailboxes, err = m.engine().FeedbackHealth(ctx)
	return stats, err
}

// ServerReport is what a server showed of itself to [Mailer.Probe].
type ServerReport struct {
	Address  string `json:"address"`
	Greeting string `json:"greeting"`
	// TLS is the version and cipher, or empty for a connection in clear.
	TLS        string   `json:"tls"`
	Extensions []string `json:"extensions"`
	// Auth is the mechanism that logged in, if one did.
	Auth string `json:"auth"`
	// Notes are what a provider's API said about the account, or what could not be checked.
	Notes []string `json:"notes,omitempty"`
}

// Probe connects to a server, logs in and disconnects. It uses a connection of its own, which
// does not count against any limit. If a step fails, the report holds what was learned before
// it, and the error suggests a remedy.
func (m *Mailer) Probe(ctx context.Context, server string) (ServerReport, error) {
	current := m.engine().Setup()
	servers := current.Config.Servers
	i := slices.IndexFunc(servers, func(s ServerConfig) bool { return s.Name == server })
	if i < 0 {
		return ServerReport{}, fmt.Errorf("%w %q", ErrUnknownServer, server)
	}
	carrier, err := setup.NewTransport(servers[i], m.engine().Tokens())
	if err != nil {
		return ServerReport{}, err
	}
	conn, session, err := carrier.Dial(ctx)
	if err == nil {
		conn.Close()
	}
	report := ServerReport{
		Address:    carrier.Address(),
		Greeting:   session.Greeting,
		TLS:        session.TLS,
		Extensions: session.Extensions,
		Auth:       session.Mechanism,
	}
	if checker, ok := carrier.(transport.Checker); ok && err == nil {
		report.Notes, err = checker.Check(ctx, current.Senders(server))
	}
	return report, err
}
