package mta_test

import (
	_ "embed"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"syscall"

	"github.com/mailpool/mailpool/internal/testenv"
)

var (
	//go:embed testdata/main.cf
	mainCF string
	//go:embed testdata/master.cf
	masterCF string
)

type postfix struct{}

func (postfix) start(s *server, settings string) {
	master := testenv.Program(s.t, "/usr/lib/postfix/sbin/master")
	check(os.MkdirAll(s.path("queue/pid"), 0o755))
	s.mkdir("root", "log")
	s.mkdir("nobody", "mail")
	s.mkdir("postfix", `data queue/active queue/bounce queue/corrupt queue/defer queue/deferred
		queue/hold queue/incoming queue/private queue/public queue/trace`)
	s.write("main.cf", mainCF+settings+"\n")
	s.write("master.cf", masterCF)

	// With -e it ends by itself, should the test binary be killed.
	cmd := exec.Command(master, "-c", s.dir, "-e", strconv.Itoa(int(timeout.Seconds())))
	check(cmd.Start())
	s.t.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM) // it passes that on to its children
		_ = cmd.Wait()
	})
}

func (postfix) drain(s *server) {
	empty := func(queue string) bool { return len(must(os.ReadDir(s.path("queue/"+queue)))) == 0 }
	s.until("the sessions to end and the queue to empty", func() bool {
		log := s.log()
		sessions := strings.Count(log, ": connect from")
		allEnded := sessions > 0 && sessions == strings.Count(log, ": disconnect from")
		return allEnded && empty("incoming") && empty("active")
	})
}

func (postfix) accepted(s *server) (data, bdat int) {
	// As a session ends, Postfix logs how often each command succeeded.
	count := func(verb string) (total int) {
		counted := regexp.MustCompile(`disconnect from .* ` + verb + `=(\d+)`)
		for _, match := range counted.FindAllStringSubmatch(s.log(), -1) {
			total += must(strconv.Atoi(match[1]))
		}
		return total
	}
	return count("data"), count("bdat")
}
