// Package pgtest gives tests a real PostgreSQL, private and on loopback. Where
// none is installed, the tests that ask for one are skipped.
package pgtest

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/mailpool/mailpool/internal/testenv"
)

// shared is the server behind URL, which the first caller starts.
var shared struct {
	sync.Mutex
	server *Server
}

// URL returns the address of a new, empty database on a server that all of
// the binary's tests share. TestMain must call Stop, or run through Main.
func URL(tb testing.TB) string {
	tb.Helper()
	return sharedServer(tb).URL(tb)
}

func sharedServer(tb testing.TB) *Server {
	tb.Helper()
	shared.Lock()
	defer shared.Unlock()
	if shared.server == nil {
		shared.server = create(tb)
	}
	return shared.server
}

// Stop ends the shared server, if a test started it, and removes its files.
func Stop() {
	shared.Lock()
	defer shared.Unlock()
	if shared.server != nil {
		shared.server.remove()
		shared.server = nil
	}
}

// Main runs the tests and then calls Stop. It suits goleak.VerifyTestMain.
type Main struct{ *testing.M }

// Run returns the tests' exit code.
func (m Main) Run() int {
	defer Stop()
	return m.M.Run()
}

// Server is a PostgreSQL server with a data directory of its own.
type Server struct {
	bin, dir  string
	port      int
	databases atomic.Int64

	process *os.Process // nil while it is down
	exited  chan struct{}
}

// Start returns a server for this test alone, which may thus restart it.
func Start(tb testing.TB) *Server {
	tb.Helper()
	s := create(tb)
	tb.Cleanup(s.remove)
	return s
}

func create(tb testing.TB) *Server {
	tb.Helper()
	initdb := testenv.Program(tb, "initdb", "/usr/lib/postgresql/*/bin/initdb")
	initdb, err := filepath.EvalSymlinks(initdb)
	if err != nil {
		tb.Fatal(err)
	}
	// Not tb.TempDir: the server may outlive the test, and run as another user.
	dir, err := os.MkdirTemp("", "pgtest")
	if err != nil {
		tb.Fatal(err)
	}
	s := &Server{bin: filepath.Dir(initdb), dir: dir}
	if err := s.initialize(); err != nil {
		s.remove()
		tb.Fatal(err)
	}
	return s
}

func (s *Server) initialize() error {
	cmd, err := s.command("initdb", "--username=postgres", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync")
	if err != nil {
		return err
	}
	out, err := cmd.CombinedOutput()
	if err != nil {
		return fmt.Errorf("initdb: %w\n%s", err, out)
	}
	s.port, err = freePort()
	if err != nil {
		return err
	}
	return s.up()
}

func freePort() (int, error) {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	defer free.Close()
	return free.Addr().(*net.TCPAddr).Port, nil
}

func (s *Server) command(program string, args ...string) (*exec.Cmd, error) {
	cmd := exec.Command(filepath.Join(s.bin, program), append([]string{"-D", filepath.Join(s.dir, "data")}, args...)...)
	cmd.Dir = s.dir
	return cmd, confine(cmd)
}

func (s *Server) up() error {
	// The files never outlive the machine's page cache, so syncing buys nothing.
	// Benchmarks want the true cost of a commit, and set PGTEST_FSYNC.
	fsync := strconv.FormatBool(os.Getenv("PGTEST_FSYNC") != "")
	cmd, err := s.command("postgres", "-h", "127.0.0.1", "-p", strconv.Itoa(s.port),
		"-c", "unix_socket_directories=", "-c", "fsync="+fsync, "-c", "max_connections=300")
	if err != nil {
		return err
	}
	log, err := os.Create(filepath.Join(s.dir, "log"))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd.Stderr = log
	if err := cmd.Start(); err != nil {
		return err
	}
	exited := make(chan struct{})
	s.process = cmd.Process
	s.exited = exited
	go func() {
		_ = cmd.Wait() // its log says more than its exit code
		close(exited)
	}()
	deadline := time.After(time.Minute)
	for {
		err = s.exec("SELECT 1")
		if err == nil {
			return nil
		}
		select {
		case <-time.After(20 * time.Millisecond):
			continue
		case <-exited:
		case <-deadline:
		}
		said, _ := os.ReadFile(log.Name())
		return fmt.Errorf("postgres did not start: %w\n%s", err, said)
	}
}

// URL returns the address of a new, empty database.
func (s *Server) URL(tb testing.TB) string {
	tb.Helper()
	name := fmt.Sprint("test", s.databases.Add(1))
	if err := s.exec("CREATE DATABASE " + name); err != nil {
		tb.Fatal(err)
	}
	return s.address(name)
}

// Down shuts the server down, cutting its connections.
func (s *Server) Down() {
	if s.process == nil {
		return
	}
	if s.process.Signal(os.Interrupt) != nil { // Windows has no such signal
		_ = s.process.Kill()
	}
	<-s.exited
	s.process = nil
}

// Restart shuts the server down if it is up, and starts it at the same address.
func (s *Server) Restart(tb testing.TB) {
	tb.Helper()
	s.Down()
	if err := s.up(); err != nil {
		tb.Fatal(err)
	}
}

func (s *Server) remove() {
	s.Down()
	os.RemoveAll(s.dir)
}

func (s *Server) address(database string) string {
	return fmt.Sprintf("postgres://postgres@127.0.0.1:%d/%s?sslmode=disable", s.port, database)
}

func (s *Server) exec(sql string) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	conn, err := pgconn.Connect(ctx, s.address("postgres"))
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	return conn.Exec(ctx, sql).Close()
}
