package config

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func rehearsed(t *testing.T, c Config) Config {
	t.Helper()
	c, err := Redirect(resolved(t, c), "127.0.0.1:2500")
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestARehearsalKeepsTheLimitsOfItsProviderAndStore(t *testing.T) {
	c := rehearsed(t, mustParse(t, "c.yaml", yamlWith("provider: microsoft365, rate: none", "", "store: sqlite:a.db")))
	if s := c.Servers[0]; s.Connections != 3 || len(s.Rate) != 0 || *c.Models[0].QueueBytes != 0 {
		t.Errorf("got %v, and queue_bytes %d", s, *c.Models[0].QueueBytes)
	}
	if diff := cmp.Diff(c, rehearsed(t, c), exportedOnly); diff != "" {
		t.Errorf("applying a rehearsal's own config changed it:\n%s", diff)
	}
}

func TestARehearsalNeedsAnAddress(t *testing.T) {
	for _, addr := range []string{"localhost", "localhost:smtp", "localhost:0", "localhost:65536", "a b:25"} {
		if _, err := Redirect(resolved(t, loadFull(t)), addr); err == nil {
			t.Errorf("redirected to %q", addr)
		}
	}
}
