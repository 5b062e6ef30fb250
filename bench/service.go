package main

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

const serviceConfig = `store: %q
servers: [{name: sink, host: %s, port: %d, security: none}]
models: [{name: order, from: %s, subject: %s, template: %s, workers: %d, queue: %d}]
http: {tokens: [{name: bench, token: %s, admin: true}]}
`

// service is a running "mailpool serve".
type service struct {
	url, token string
	client     *http.Client
	process    *exec.Cmd
	logged     chan struct{} // closed at the end of its log
}

func buildBinary(dir string) (string, error) {
	binary := filepath.Join(dir, "mailpool")
	build := exec.Command("go", "build", "-o", binary, "./cmd/mailpool")
	build.Dir = ".."
	out, err := build.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("building mailpool (run this in the bench folder, or give -binary): %w\n%s", err, out)
	}
	return binary, nil
}

func (l load) startService(sinkPort int, log io.Writer) (*service, error) {
	store, err := newStore(l.store, l.dir)
	if err != nil {
		return nil, err
	}
	s := &service{token: rand.Text(), logged: make(chan struct{}),
		client: &http.Client{Timeout: timeout, Transport: &http.Transport{MaxIdleConnsPerHost: l.clients + 1}}}
	configPath := filepath.Join(l.dir, "mailpool.yaml")
	config := fmt.Appendf(nil, serviceConfig,
		store, loopback, sinkPort, from, subject, noticeFile, loadWorkers, l.queue, s.token)
	if err := errors.Join(os.CopyFS(l.dir, mailFiles), os.WriteFile(configPath, config, 0o600)); err != nil {
		return nil, err
	}
	s.process = exec.Command(l.binary, "serve", "-c", configPath, "--listen", loopback+":0")
	pipe, err := s.process.StderrPipe()
	if err != nil {
		return nil, err
	}
	if err := s.process.Start(); err != nil {
		return nil, err
	}
	lines := bufio.NewScanner(pipe)
	for s.url == "" {
		if !lines.Scan() {
			return nil, fmt.Errorf("serve did not start: %w", s.process.Wait())
		}
		fmt.Fprintln(log, lines.Text())
		_, s.url, _ = strings.Cut(lines.Text(), "msg=listening url=")
	}
	go func() {
		defer close(s.logged)
		for lines.Scan() {
			fmt.Fprintln(log, lines.Text())
		}
	}()
	return s, nil
}

// stop fails unless SIGTERM makes the service exit with 0.
func (s *service) stop() error {
	s.client.CloseIdleConnections()
	err := s.process.Process.Signal(syscall.SIGTERM)
	if err != nil {
		_ = s.process.Process.Kill()
	}
	<-s.logged
	return errors.Join(err, s.process.Wait())
}

func (s *service) call(method, path, body string) (status int, answer []byte, err error) {
	request, err := http.NewRequest(method, s.url+path, strings.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	request.Header.Set("Authorization", "Bearer "+s.token)
	request.Header.Set("Content-Type", "application/json")
	response, err := s.client.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	answer, err = io.ReadAll(response.Body)
	return response.StatusCode, answer, err
}

// metric returns the sum of a Prometheus metric over its labels.
func (s *service) metric(name string) (sum float64, err error) {
	_, page, err := s.call(http.MethodGet, "/metrics", "")
	if err != nil {
		return 0, err
	}
	err = fmt.Errorf("the service does not report %s", name)
	for line := range strings.Lines(string(page)) {
		words := strings.Fields(line)
		if strings.HasPrefix(line, name+" ") || strings.HasPrefix(line, name+"{") {
			var value float64
			value, err = strconv.ParseFloat(words[len(words)-1], 64)
			if err != nil {
				break
			}
			sum += value
		}
	}
	return sum, err
}
