package pgtest

import (
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/mailpool/mailpool/internal/testenv"
)

// ThroughPgBouncer starts a PgBouncer in the given pool mode, and returns the database's address through it.
func ThroughPgBouncer(tb testing.TB, address, mode string) string {
	tb.Helper()
	must := func(err error) {
		tb.Helper()
		if err != nil {
			tb.Fatal(err)
		}
	}
	cmd := exec.CommandContext(tb.Context(), testenv.Program(tb, "pgbouncer", "/usr/sbin/pgbouncer"), "--quiet",
		"pgbouncer.ini")
	database, err := url.Parse(address)
	must(err)
	port, err := freePort()
	must(err)
	cmd.Dir, err = os.MkdirTemp("", "pgbouncer")
	must(err)
	tb.Cleanup(func() { os.RemoveAll(cmd.Dir) })
	must(os.WriteFile(filepath.Join(cmd.Dir, "pgbouncer.ini"), fmt.Appendf(nil, `[databases]
* = host=127.0.0.1 port=%s user=postgres
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
auth_type = any
default_pool_size = 60
pool_mode = %s
`, database.Port(), port, mode), 0o644))
	must(confine(cmd))
	must(cmd.Start())
	tb.Cleanup(func() { _ = cmd.Wait() }) // the test's context has killed it

	database.Host = fmt.Sprint("127.0.0.1:", port)
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		conn, err := net.Dial("tcp", database.Host)
		if err == nil {
			conn.Close()
			return database.String()
		}
		if time.Now().After(deadline) {
			must(err)
		}
	}
}
