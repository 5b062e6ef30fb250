// Package metrics exports a mailer's figures to Prometheus. They are those that "mailpool serve" has at /metrics.
//
// Make the [Collector] first, since the mailer is opened with its Observe method:
//
//	collector := metrics.New()
//	m, err := mailpool.Open("mailpool.xml", mailpool.OnResult(collector.Observe))
//	if err != nil {
//		return err
//	}
//	collector.Watch(m)
//	prometheus.MustRegister(collector)
//
// # The metrics
//
// Every name starts with mailpool_. These describe the store, so take the max over the processes that share one:
//
//	queue_depth{model,state}         messages that are queued or sending
//	queue_capacity{model}            the bound on their sum, or 0 for none
//	queue_oldest_age_seconds{model}  the longest wait so far; scheduled mail counts from its time
//	model_paused{model}              1 while the model is paused
//	bounce_ratio{model}              the share of messages that bounced hard
//	complaint_ratio{model}           the share of messages that someone complained of
//	webhook_up{webhook}              0 while the webhook is owed an event that it refused
//	webhook_backlog{webhook}         events that the webhook has yet to get
//	feedback_up{feedback}            0 while the mailbox cannot be read
//
// These describe one process:
//
//	messages_total{model,state}      messages that reached a final state
//	retries_total{model}             attempts that ended in a wait for another
//	refusals_total{model,cause}      sends that were refused, as for a full queue
//	delivery_seconds{model,server}   a histogram of the time until a server accepted a message
//	server_connections{server}       open connections
//	server_max_connections{server}   the cap on them, configured or learned, or 0 for none
//	server_health{server,health}     1 for the server's present health, and 0 for the others
//	store_up                         0 if the latest write failed, or the store did not answer
//
// A scrape waits at most five seconds for the store.
package metrics

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/engine"
)

// scrapeTimeout keeps a store that hangs from hanging the scrape.
const scrapeTimeout = 5 * time.Second

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("mailpool_"+name, help, labels, nil)
}

var (
	storeUp    = describe("store_up", "Whether the store answered, and took this process's latest write.")
	queueDepth = describe("queue_depth", "Messages that are not final, over all processes that share the store.",
		"model", "state")
	queueCapacity = describe("queue_capacity", "The model's queue bound, or 0 for none.", "model")
	oldestAge     = describe("queue_oldest_age_seconds",
		"How long the oldest message has waited, leaving out those scheduled for later.", "model")
	outcomes = describe("messages_total", "Messages that this process brought to a final state.", "model",
		"state")
	retries        = describe("retries_total", "Attempts that ended in a wait for another.", "model")
	refusals       = describe("refusals_total", "Sends that this process turned away.", "model", "cause")
	paused         = describe("model_paused", "1 while an operator has the model paused.", "model")
	connections    = describe("server_connections", "Connections that this process has open.", "server")
	maxConnections = describe("server_max_connections", "The cap on connections, configured or learned, or 0 for none.",
		"server")
	serverHealth = describe("server_health", "1 for the server's present health, and 0 for the others.", "server",
		"health")
	bounceRatio = describe("bounce_ratio",
		"The share of the store's messages, of those that a server has answered for, that bounced hard.", "model")
	complaintRatio = describe("complaint_ratio",
		"The share of the store's messages, of those that a server has answered for, that drew a complaint.", "model")
	webhookUp = describe("webhook_up", "0 while an event that the endpoint has refused is still owed to it.",
		"webhook")
	webhookBacklog = describe("webhook_backlog", "Events that the endpoint has yet to get.", "webhook")
	feedbackUp     = describe("feedback_up", "0 while the mailbox cannot be read.", "feedback")

	finalStates = []mailpool.State{mailpool.StateSent, mailpool.StatePartial, mailpool.StateFailed,
		mailpool.StateUnknown, mailpool.StateExpired, mailpool.StateCancelled}
	healths = []mailpool.Health{mailpool.HealthOK, mailpool.HealthDown, mailpool.HealthThrottled,
		mailpool.HealthLoginRefused, mailpool.HealthMisconfigured, mailpool.HealthAccountRefused}
)

// Collector is a [prometheus.Collector] for one mailer.
type Collector struct {
	mailer   atomic.Pointer[mailpool.Mailer]
	delivery *prometheus.HistogramVec
}

// New returns a collector. Until [Collector.Watch] is called, it reports only the histogram of delivery times.
func New() *Collector {
	return &Collector{delivery: prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name:    "mailpool_delivery_seconds",
		Help:    "Time from when a message was queued, or scheduled for, until a server accepted it.",
		Buckets: []float64{.025, .05, .1, .25, .5, 1, 2.5, 5, 15, 60, 300, 1800, 3600, 6 * 3600, 24 * 3600},
	}, []string{"model", "server"})}
}

// Watch sets the mailer whose queues and servers each scrape reads.
func (c *Collector) Watch(m *mailpool.Mailer) { c.mailer.Store(m) }

// Observe records how long a message took to be accepted by a server. Pass it to [mailpool.OnResult].
func (c *Collector) Observe(status mailpool.Status) {
	if status.State != mailpool.StateSent && status.State != mailpool.StatePartial {
		return
	}
	since := status.QueuedAt
	if status.SendAt.After(since) {
		since = status.SendAt
	}
	c.delivery.WithLabelValues(status.Model, status.Server).Observe(status.FinishedAt.Sub(since).Seconds())
}

// Describe implements [prometheus.Collector].
func (c *Collector) Describe(ch chan<- *prometheus.Desc) {
	c.delivery.Describe(ch)
	all := []*prometheus.Desc{
		storeUp, queueDepth, queueCapacity, oldestAge, outcomes, retries, refusals, paused, connections, maxConnections,
		serverHealth, bounceRatio, complaintRatio, webhookUp, webhookBacklog, feedbackUp,
	}
	for _, desc := range all {
		ch <- desc
	}
}

// Collect implements [prometheus.Collector].
func (c *Collector) Collect(ch chan<- prometheus.Metric) {
	c.delivery.Collect(ch)
	m := c.mailer.Load()
	if m == nil {
		return
	}
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		ch <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}
	counter := func(desc *prometheus.Desc, value int64, labels ...string) {
		ch <- prometheus.MustNewConstMetric(desc, prometheus.CounterValue, float64(value), labels...)
	}
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	stats, err := m.Stats(ctx)
	gauge(storeUp, oneIf(err == nil && stats.StoreProblem == ""))
	for _, model := range stats.Models {
		gauge(queueDepth, float64(model.Queued), model.Name, string(mailpool.StateQueued))
		gauge(queueDepth, float64(model.Sending), model.Name, string(mailpool.StateSending))
		gauge(queueCapacity, float64(model.Capacity), model.Name)
		gauge(oldestAge, oneIf(!model.Oldest.IsZero())*time.Since(model.Oldest).Seconds(), model.Name)
		counter(retries, model.Retries, model.Name)
		gauge(paused, oneIf(model.Paused), model.Name)
		for _, cause := range engine.RefusalCauses() {
			counter(refusals, model.Refusals[cause], model.Name, cause)
		}
		for _, state := range finalStates {
			counter(outcomes, model.Outcomes[state], model.Name, string(state))
		}
	}
	for _, server := range stats.Servers {
		gauge(connections, float64(server.Connections), server.Name)
		gauge(maxConnections, float64(server.MaxConnections), server.Name)
		for _, health := range healths {
			gauge(serverHealth, oneIf(server.Health == health), server.Name, string(health))
		}
	}
	for _, hook := range stats.Webhooks {
		gauge(webhookUp, oneIf(hook.Healthy), hook.Name)
		gauge(webhookBacklog, float64(hook.Backlog), hook.Name)
	}
	for _, mailbox := range stats.Mailboxes {
		gauge(feedbackUp, oneIf(mailbox.Healthy), mailbox.Name)
	}
	for model, r := range (*engine.Engine)(m).Reputations(ctx) {
		gauge(bounceRatio, float64(r.Bounced)/float64(max(1, r.Offered)), model)
		gauge(complaintRatio, float64(r.Complained)/float64(max(1, r.Offered)), model)
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
