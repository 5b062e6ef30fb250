package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mailpool/mailpool/internal/testenv/pgtest"
)

// library is mailpool, or what one might use instead.
type library struct {
	name string
	// encodings are the transfer encodings that the library can give a body. The fastest is used.
	encodings []string
	open      func(j job, encoding string) (*sender, error)
}

var (
	ourLibrary = library{
		"mailpool",
		[]string{"its own"},
		func(j job, _ string) (*sender, error) { return openMailpool(j) },
	}
	gomailEncodings = []string{quotedPrintable, "base64", "8bit"}
)

// peers has, for each kind of store, the libraries that are as durable as mailpool is on that store.
var peers = map[string][]library{
	"": {
		{"go-mail", []string{quotedPrintable, "base64", "8bit"}, openGoMail},
		{"gomail", gomailEncodings, openGomail},
		{"smtppool", []string{quotedPrintable}, openSMTPPool},
	},
	storeSQLite:   {{"Postfix", gomailEncodings, openPostfix}},
	storePostgres: {{"River", gomailEncodings, openRiver}},
}

// sender is a library that is ready to send.
type sender struct {
	// callers each run in a goroutine, and send the mail with a number.
	callers []func(n int) error
	// flush waits for the server to accept all that was sent. It is nil if the callers wait.
	flush func() error
	close func() error
}

// send delivers the mails that are numbered after first, up to last.
func (s *sender) send(first, last int) error {
	var next atomic.Int64
	next.Store(int64(first))
	var group errgroup.Group
	for _, call := range s.callers {
		group.Go(func() error {
			for n := int(next.Add(1)); n <= last; n = int(next.Add(1)) {
				if err := call(n); err != nil {
					return err
				}
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil || s.flush == nil {
		return err
	}
	return s.flush()
}

// await polls until done is true, for a peer that gives no notice when it has finished.
func await(what string, done func() bool) error {
	for deadline := time.Now().Add(timeout); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			return fmt.Errorf("gave up waiting for %s", what)
		}
	}
	return nil
}

// warmUp is how many mails are sent before the clock starts, to open the connections.
const warmUp = connections

// contender is a library with its settings for one scenario.
type contender struct {
	library
	job      job
	encoding string
}

// measure sends count mails to a new sink and returns how many went a second,
// once it is sure that they were the right ones.
func (e contender) measure(count int) (rate float64, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("%s, %s (%s): %w", e.job.name, e.name, e.encoding, err)
		}
	}()
	e.job.server.CAFile = filepath.Join(e.job.dir, "ca.pem")
	server, err := startSink(e.job.server)
	if err != nil {
		return 0, err
	}
	e.job.port = server.port
	elapsed, err := e.time(count)
	got, stopErr := server.stop()
	if err := errors.Join(err, stopErr); err != nil {
		return 0, err
	}
	if got.PeakConnections > connections && e.name != "Postfix" { // Postfix also caches idle connections
		return 0, fmt.Errorf("it used %d connections", got.PeakConnections)
	}
	sent := make([]int, warmUp+count)
	for i := range sent {
		sent[i] = i + 1
	}
	if err := got.checkDelivered(sent); err != nil {
		return 0, err
	}
	return float64(count) / elapsed.Seconds(), e.job.checkSample(got.Sample, got.SampleNumber)
}

func (e contender) time(count int) (elapsed time.Duration, err error) {
	defer pgtest.Stop() // its vacuuming would slow the next sender
	s, err := e.open(e.job, e.encoding)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, s.close()) }()
	if err := s.send(0, warmUp); err != nil {
		return 0, err
	}
	runtime.GC() // the last sender's garbage is not this one's cost
	start := time.Now()
	err = s.send(warmUp, warmUp+count)
	return time.Since(start), err
}

// tune picks the fastest encoding, by a trial of each. Over a network, round
// trips set the pace and the first will do.
func (e *contender) tune(count int) error {
	e.encoding = e.encodings[0]
	if len(e.encodings) == 1 || e.job.server.RoundTrip > 0 {
		return nil
	}
	var best float64
	trial := *e
	for _, trial.encoding = range e.encodings {
		rate, err := trial.measure(count)
		if err != nil {
			return err
		}
		if rate > best {
			best = rate
			e.encoding = trial.encoding
		}
	}
	return nil
}
