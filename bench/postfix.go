package main

import (
	"embed"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const postfixMaster = "/usr/lib/postfix/sbin/master"

//go:embed postfix
var postfixFiles embed.FS

// openPostfix has gomail hand each mail to a private Postfix, which syncs it to disk before it answers.
func openPostfix(j job, encoding string) (*sender, error) {
	if _, err := os.Stat(postfixMaster); err != nil || os.Geteuid() != 0 {
		return nil, fmt.Errorf("%w: Postfix, as root", errMissing)
	}
	dir, err := os.MkdirTemp("", "mailpool-postfix") // the user postfix could not enter j.dir
	if err != nil {
		return nil, err
	}
	master := exec.Command(postfixMaster, "-c", dir, "-e", strconv.Itoa(int(timeout.Seconds())))
	j.port, err = configurePostfix(dir, j.port)
	if err == nil {
		err = master.Start()
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	stop := func() error {
		err := master.Process.Signal(syscall.SIGTERM)
		_ = master.Wait() // it ends by that signal
		return errors.Join(err, os.RemoveAll(dir))
	}
	var s *sender
	answers := func() bool {
		s, err = dialGomail(j, encoding, handlers)
		return err == nil
	}
	if err := await("Postfix to start", answers); err != nil {
		return nil, errors.Join(err, stop())
	}
	hangUp := s.close
	s.close = func() error { return errors.Join(hangUp(), stop()) }
	s.flush = func() error {
		return await("Postfix's queue to empty", func() bool {
			return isEmpty(dir+"/queue/incoming") && isEmpty(dir+"/queue/active")
		})
	}
	return s, nil
}

// configurePostfix returns the port on which it will listen.
func configurePostfix(dir string, sink int) (port int, _ error) {
	free, err := net.Listen("tcp", loopback+":0")
	if err != nil {
		return 0, err
	}
	defer free.Close()
	port = free.Addr().(*net.TCPAddr).Port
	fill := strings.NewReplacer("@DIR@", dir, "@PORT@", strconv.Itoa(port), "@SINK@", strconv.Itoa(sink),
		"@CONNECTIONS@", strconv.Itoa(connections))
	for _, name := range []string{"main.cf", "master.cf"} {
		text, readErr := postfixFiles.ReadFile("postfix/" + name)
		path := filepath.Join(dir, name)
		// Postfix waits before it reads a file that has just changed.
		err = errors.Join(err, readErr, os.WriteFile(path, []byte(fill.Replace(string(text))), 0o644),
			os.Chtimes(path, time.Time{}, time.Now().Add(-time.Hour)))
	}
	install := exec.Command("install", strings.Fields(`-d -o postfix -m 700 data queue/active queue/bounce queue/corrupt
		queue/defer queue/deferred queue/hold queue/incoming queue/private queue/public queue/trace`)...)
	install.Dir = dir
	return port, errors.Join(err, os.Chmod(dir, 0o755), os.MkdirAll(dir+"/queue/pid", 0o755), install.Run())
}

func isEmpty(dir string) bool {
	folder, err := os.Open(dir)
	if err != nil {
		return false
	}
	defer folder.Close()
	names, _ := folder.Readdirnames(1)
	return len(names) == 0
}
