// Package sharing shows that processes which share a store cannot harm one another's mail.
//
// Its tests run services, commands and Go programs with different configs on one store, of each
// durable kind. They use only the real binary and the public API, and never read the store's tables.
package sharing

import (
	"flag"
	"testing"

	_ "github.com/mailpool/mailpool/queue/postgres"
	_ "github.com/mailpool/mailpool/queue/sqlite"
	"github.com/mailpool/mailpool/test/internal/harness"
)

func TestMain(m *testing.M) {
	// These tests mostly wait for leases to lapse, so the default of one test for each CPU is too few.
	// Many more would use up PostgreSQL's connections. The command line is parsed later, and overrules this.
	err := flag.Set("test.parallel", "20")
	if err != nil {
		panic(err)
	}
	harness.Main(m)
}
