package sharing

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mailpool/mailpool/test/internal/harness"
)

const (
	longRetention = 720 * time.Hour
	// shortRetention passes within a test, and still leaves a command time to read its own outcome.
	shortRetention = 5 * time.Second

	// tester gets the mail that redirectToTester keeps from everyone else.
	tester           = "qa@test.example"
	redirectToTester = `{allow: ["*@test.example"], redirect_to: ` + tester + `}`
	// allowOnlyTesters is a sandbox that suppresses other recipients, since it has nobody to redirect to.
	allowOnlyTesters = `{allow: ["*@test.example"]}`
)

// config describes a config file. Its server is always named "main" and its webhook "shop",
// so two configs clash by name, as a test config does that was copied from production's.
type config struct {
	store      string
	server     *smtpServer
	serverKeys string // further keys of the server, such as "connections: 3"
	// models has each model's name and any further keys, such as "news, workers: 2".
	models    []string
	from      string        // default: shop@example.com
	retention time.Duration // default: longRetention
	webhook   *webhook      // may be nil
	sandbox   string        // in YAML; may be empty
}

// write saves the config in a folder of its own.
func (c config) write(tb testing.TB) (path string) {
	tb.Helper()
	path = filepath.Join(tb.TempDir(), "mailpool.yaml")
	c.writeTo(tb, path)
	return path
}

func (c config) writeTo(tb testing.TB, path string) {
	tb.Helper()
	var text strings.Builder
	fmt.Fprintf(&text, "store: %q\n", c.store)
	fmt.Fprintf(&text, "retention: %s\n", cmp.Or(c.retention, longRetention))
	if c.sandbox != "" {
		fmt.Fprintf(&text, "sandbox: %s\n", c.sandbox)
	}
	if c.webhook != nil {
		const secret = "whsec_YSBzZWNyZXQgdGhhdCBpcyBsb25nIGVub3VnaA=="
		fmt.Fprintf(&text, "webhooks: [{name: shop, url: %q, secret: %q}]\n", c.webhook.url, secret)
	}

	server := fmt.Sprintf("name: main, host: 127.0.0.1, port: %d, security: none", c.server.Port())
	if c.serverKeys != "" {
		server += ", " + c.serverKeys
	}
	fmt.Fprintf(&text, "servers: [{%s}]\n", server)

	from := cmp.Or(c.from, "shop@example.com")
	text.WriteString("models:\n")
	for _, model := range c.models {
		fmt.Fprintf(&text, "  - {name: %s, from: %s, subject: Hello, content: <p>Hello</p>}\n", model, from)
	}
	harness.Check(tb, os.WriteFile(path, []byte(text.String()), 0o600))
}

// customer returns an address that no sandbox here allows.
func customer(n int) string { return fmt.Sprintf("customer%d@example.com", n) }

// customers returns the addresses of the first n customers.
func customers(n int) []string {
	addresses := make([]string, n)
	for i := range addresses {
		addresses[i] = customer(i)
	}
	return addresses
}

// writeBatch saves a CSV file with a row for each address.
func writeBatch(tb testing.TB, addresses []string) (path string) {
	tb.Helper()
	path = filepath.Join(tb.TempDir(), "customers.csv")
	text := "to\n" + strings.Join(addresses, "\n") + "\n"
	harness.Check(tb, os.WriteFile(path, []byte(text), 0o600))
	return path
}
