package mta_test

import (
	"cmp"
	_ "embed"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"github.com/mailpool/mailpool/internal/testenv"
)

//go:embed testdata/exim.conf
var eximConf string

type exim struct {
	binary string
	// stop returns once the daemon and its sessions have ended.
	stop func()
}

func (e *exim) start(s *server, settings string) {
	// Debian cannot install Exim beside Postfix, so .ci/install unpacks it here.
	unpacked := cmp.Or(os.Getenv("MAILPOOL_TEST_EXIM"), "/usr/local/libexec/mailpool-test/exim4")
	e.binary = testenv.Program(s.t, unpacked, "exim4", "exim")
	s.mkdir("nobody", "log mail spool")
	s.write("exim.conf", strings.NewReplacer("@EXIM@", e.binary, "@SETTINGS@", settings).Replace(eximConf))

	// Under timeout it ends by itself, should the test binary be killed.
	cmd := exec.Command("timeout", "--foreground", strconv.Itoa(int(timeout.Seconds())),
		e.binary, "-C", s.path("exim.conf"), "-bdf", "-oX", "127.0.0.1."+strconv.Itoa(s.port))
	// Each session inherits this pipe, so Wait waits for them too.
	var complaints strings.Builder
	cmd.Stderr = &complaints
	check(cmd.Start())
	e.stop = sync.OnceFunc(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		_ = cmd.Wait()
		if complaints.Len() > 0 {
			s.t.Logf("exim said: %s", &complaints)
		}
	})
	s.t.Cleanup(e.stop)
}

func (e *exim) drain(s *server) {
	e.stop()
	out, err := exec.CommandContext(s.ctx, e.binary, "-C", s.path("exim.conf"), "-q").CombinedOutput()
	if err != nil {
		s.t.Fatalf("running the queue: %v\n%s", err, out)
	}
}

func (*exim) accepted(s *server) (data, bdat int) {
	// Each arrival is logged with <=, and K marks CHUNKING.
	bdat = len(regexp.MustCompile(` <= .* K `).FindAllString(s.log(), -1))
	return strings.Count(s.log(), " <= ") - bdat, bdat
}
