// Package mta_test delivers through real mail servers, Postfix and Exim. Each
// is a private instance on loopback, which has no SMTP client and so can relay nowhere.
package mta_test

import (
	"bytes"
	"context"
	"log/slog"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jhillyerd/enmime/v2"
	"go.uber.org/goleak"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/inbox"
	"github.com/mailpool/mailpool/internal/testenv"
)

func TestMain(m *testing.M) {
	testenv.ExitIfShort()
	goleak.VerifyTestMain(m)
}

// timeout is longer than any passing test waits.
const timeout = 2 * time.Minute

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// check is must for a call that returns only an error.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

// A program is a mail server. Each is configured to treat the same addresses
// in the same way: see testdata.
type program interface {
	// start runs it until the test ends. Each setting is a line for its config.
	start(s *server, settings string)
	// drain returns once its sessions have ended, and all its mail is in the maildir.
	drain(s *server)
	// accepted counts the mails that it took, by the command that carried them.
	accepted(s *server) (data, bdat int)
}

var programs = map[string]func() program{
	"postfix": func() program { return postfix{} },
	"exim":    func() program { return &exim{} },
}

// byProgram has a text, such as a setting, for each program.
type byProgram map[string]string

func onEachServer(t *testing.T, test func(t *testing.T, name string)) {
	t.Parallel()
	for name := range programs {
		t.Run(name, func(t *testing.T) { test(t, name) })
	}
}

func inEveryMode(t *testing.T, test func(t *testing.T, cfg mailpool.ServerConfig)) {
	for mode, cfg := range map[string]mailpool.ServerConfig{
		"lock-step": {Pipelining: new(false)},
		"pipelined": {},
		"window":    {Window: 16},
	} {
		t.Run(mode, func(t *testing.T) { test(t, cfg) })
	}
}

// inEveryWay runs a test on each server, in each mode of sending.
func inEveryWay(t *testing.T, test func(t *testing.T, name string, cfg mailpool.ServerConfig)) {
	onEachServer(t, func(t *testing.T, name string) {
		inEveryMode(t, func(t *testing.T, cfg mailpool.ServerConfig) { test(t, name, cfg) })
	})
}

// server is a running instance, with everything that it owns in one folder.
type server struct {
	program   program
	t         *testing.T
	ctx       context.Context
	name, dir string
	port      int
}

// start runs the named program until the test ends.
func start(t *testing.T, name string, settings byProgram) *server {
	t.Helper()
	if os.Geteuid() != 0 {
		testenv.Missing(t, "root, to start "+name)
	}
	ctx, cancel := context.WithTimeout(t.Context(), timeout)
	t.Cleanup(cancel)
	// Not t.TempDir, which other users cannot enter and which may be too long a path for a socket.
	s := &server{
		program: programs[name](),
		t:       t,
		ctx:     ctx,
		name:    name,
		dir:     must(os.MkdirTemp("", name)),
		port:    freePort(),
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("%s logged:\n%s", name, s.log())
		}
		os.RemoveAll(s.dir)
	})
	check(os.Chmod(s.dir, 0o755))
	certificate := must(inbox.NewCertificate(time.Now().AddDate(0, 6, 0), "127.0.0.1"))
	s.write("cert.pem", string(certificate.Cert))
	s.write("key.pem", string(certificate.Key))
	s.program.start(s, settings[name])
	s.until(name+" to start", func() bool { return strings.Contains(s.log(), "daemon started") })
	return s
}

func freePort() int {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}

func (s *server) path(name string) string { return filepath.Join(s.dir, name) }

// write saves a file, with the names between @ signs filled in.
func (s *server) write(name, text string) {
	nobody := must(user.Lookup("nobody"))
	fill := strings.NewReplacer(
		"@DIR@", s.dir,
		"@PORT@", strconv.Itoa(s.port),
		"@UID@", nobody.Uid,
		"@GID@", nobody.Gid,
	)
	check(os.WriteFile(s.path(name), []byte(fill.Replace(text)), 0o644))
	// Postfix waits for a file that has only just been written to settle.
	check(os.Chtimes(s.path(name), time.Time{}, time.Now().Add(-time.Minute)))
}

// mkdir makes each of the folders, which spaces separate, for a user.
func (s *server) mkdir(owner, folders string) {
	account := must(user.Lookup(owner))
	for folder := range strings.FieldsSeq(folders) {
		check(os.Mkdir(s.path(folder), 0o700))
		check(os.Chown(s.path(folder), must(strconv.Atoi(account.Uid)), must(strconv.Atoi(account.Gid))))
	}
}

func (s *server) log() string {
	text, _ := os.ReadFile(s.path("log/main")) // there is none at first
	return string(text)
}

func (s *server) wantLogged(texts byProgram) {
	s.t.Helper()
	if text := texts[s.name]; !strings.Contains(s.log(), text) {
		s.t.Errorf("%s never logged %q, so the test shows nothing", s.name, text)
	}
}

func (s *server) until(what string, done func() bool) {
	s.t.Helper()
	for !done() {
		select {
		case <-s.ctx.Done():
			s.t.Fatalf("gave up waiting for %s", what)
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// open starts a mailer that reaches this instance by STARTTLS, unless cfg says otherwise.
func (s *server) open(cfg mailpool.ServerConfig, models ...mailpool.ModelConfig) *mailpool.Mailer {
	cfg.Name = s.name
	cfg.Host, cfg.Port = "127.0.0.1", s.port
	cfg.CAFile = s.path("cert.pem")
	quiet := mailpool.WithLogger(slog.New(slog.DiscardHandler))
	m := must(mailpool.New(mailpool.Config{Servers: []mailpool.ServerConfig{cfg}, Models: models}, quiet))
	s.t.Cleanup(func() { _ = m.Close(s.t.Context()) })
	return m
}

// delivery is one recipient's copy of a mail.
type delivery struct {
	*enmime.Envelope
	to, file string
}

// finish closes the mailer, and returns all that the server has delivered once it has nothing left.
func (s *server) finish(m *mailpool.Mailer) (deliveries []delivery) {
	s.t.Helper()
	if err := m.Close(s.ctx); err != nil {
		s.t.Fatal(err)
	}
	s.program.drain(s)
	if strings.Contains(s.log(), improperPipelining[s.name]) {
		s.t.Errorf("%s objects to the pipelining", s.name)
	}
	for _, file := range must(filepath.Glob(s.path("mail/all/new/*"))) {
		mail := must(enmime.ReadEnvelope(bytes.NewReader(must(os.ReadFile(file)))))
		deliveries = append(deliveries, delivery{mail, mail.GetHeader("Delivered-To"), file})
	}
	return deliveries
}

var improperPipelining = byProgram{"postfix": "improper command pipelining", "exim": "synchronization error"}
