package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

const (
	// connections is how many connections every sender may use, since providers cap them.
	connections = 4
	// wan is the round trip to a provider in the same region.
	wan = 20 * time.Millisecond

	storeSQLite   = "sqlite"
	storePostgres = "postgres"
)

// scenario is one row of the table.
type scenario struct {
	name, title string
	server      sinkOptions

	mail *design // nil means the design notice

	signed, withText, withAttachment bool

	window int           // mailpool's window setting; the peers have none
	keep   time.Duration // mailpool's keep setting; the peers have none
	store  string        // mailpool's store, which also decides the peers that it is compared with

	// ours and theirs are how many mails mailpool and each peer send. Both are enough to take a second or more.
	ours, theirs int
}

var scenarios = []scenario{
	{name: "wan", title: "HTML only", server: sinkOptions{RoundTrip: wan}, ours: 800, theirs: 160},
	{name: "window", title: "window: 16", server: sinkOptions{RoundTrip: wan}, window: 16, ours: 10000, theirs: 160},
	{
		name:   "wan-sqlite",
		title:  "SQLite store",
		server: sinkOptions{RoundTrip: wan},
		store:  storeSQLite,
		ours:   800,
		theirs: 160,
	},
	{
		name:   "wan-postgres",
		title:  "PostgreSQL store",
		server: sinkOptions{RoundTrip: wan},
		store:  storePostgres,
		ours:   800,
		theirs: 160,
	},
	{
		name:   "no-pipelining",
		title:  "No PIPELINING",
		server: sinkOptions{RoundTrip: wan, NoPipelining: true},
		ours:   160,
		theirs: 160,
	},

	{name: "loopback", title: "HTML only", ours: 30000, theirs: 12000},
	{name: "tls", title: "STARTTLS", server: sinkOptions{TLS: true}, ours: 30000, theirs: 12000},
	{name: "text", title: "With a text part", withText: true, ours: 20000, theirs: 10000},
	{name: "designed", title: "With a style sheet", mail: shopMail, withText: true, ours: 10000, theirs: 3000},
	{name: "large", title: "The same, 100 KB", mail: catalogue, withText: true, ours: 800, theirs: 300},
	{name: "dkim", title: "DKIM, RSA 2048", signed: true, ours: 1500, theirs: 1500},
	{name: "attachment", title: "5 MB attachment", withAttachment: true, ours: 100, theirs: 32},
	{name: "sqlite", title: "SQLite store", store: storeSQLite, ours: 8000, theirs: 2000},
	{name: "postgres", title: "PostgreSQL store", store: storePostgres, ours: 5000, theirs: 4000},
	{name: "large-sqlite", title: "100 KB on SQLite", mail: catalogue, store: storeSQLite, ours: 600, theirs: 200},
	{
		name:   "large-postgres",
		title:  "100 KB on PostgreSQL",
		mail:   catalogue,
		store:  storePostgres,
		ours:   600,
		theirs: 300,
	},
}

func (s scenario) design() *design { return cmp.Or(s.mail, notice) }

func (s scenario) network() string {
	if s.server.RoundTrip == 0 {
		return "Loopback"
	}
	return fmt.Sprintf("%d ms round trip", s.server.RoundTrip.Milliseconds())
}

func scenarioNames() (names []string) {
	for _, s := range scenarios {
		names = append(names, s.name)
	}
	return names
}

// selectScenarios returns those in a comma-separated list, in the table's order.
func selectScenarios(list string) ([]scenario, error) {
	wanted := strings.Split(list, ",")
	for _, name := range wanted {
		if !slices.Contains(scenarioNames(), name) {
			return nil, fmt.Errorf("no case is named %q; there are %s", name, strings.Join(scenarioNames(), ", "))
		}
	}
	isUnwanted := func(s scenario) bool { return !slices.Contains(wanted, s.name) }
	return slices.DeleteFunc(slices.Clone(scenarios), isUnwanted), nil
}
