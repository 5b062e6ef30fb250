package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mailpool/mailpool/internal/testenv/pgtest"
)

const (
	// loadWorkers send at most 800 mails a second over the simulated network.
	loadWorkers = 16
	sampleEvery = 200 * time.Millisecond
)

// load asks the service for more than its SMTP server can take.
type load struct {
	dir, binary, store string
	clients, queue     int
	duration           time.Duration
}

// loadResult is what the clients saw.
type loadResult struct {
	mu        sync.Mutex // guards accepted and latencies
	accepted  []int
	latencies map[int][]time.Duration // by HTTP status
	memory    []float64               // resident bytes, over time
	elapsed   time.Duration
}

func loadCommand(args []string, dir string, stdout, stderr io.Writer) (err error) {
	l := load{dir: dir}
	flags := flag.NewFlagSet("bench load", flag.ContinueOnError)
	flags.DurationVar(&l.duration, "for", time.Minute, "how long the clients send")
	flags.IntVar(&l.clients, "clients", 64, "how many send at once, with no pause even after a 429")
	flags.IntVar(&l.queue, "queue", 10000, "the model's queue bound")
	flags.StringVar(&l.store, "store", "memory", "memory, sqlite or postgres")
	flags.StringVar(&l.binary, "binary", "", "the mailpool `program` (default: built from this checkout)")
	if err := parseFlags(flags, args, stderr); err != nil {
		return err
	}
	if l.duration <= 0 || l.clients < 1 {
		return errors.New("-for and -clients must be above zero")
	}
	if l.binary == "" {
		l.binary, err = buildBinary(dir)
		if err != nil {
			return err
		}
	}
	defer pgtest.Stop()
	server, err := startSink(sinkOptions{RoundTrip: wan})
	if err != nil {
		return err
	}
	r, err := l.run(server.port, stderr)
	got, stopErr := server.stop()
	if err := errors.Join(err, stopErr); err != nil {
		return err
	}
	if err := got.checkDelivered(r.accepted); err != nil {
		return err
	}
	l.report(stdout, r)
	return nil
}

func (l load) run(sinkPort int, log io.Writer) (r *loadResult, err error) {
	s, err := l.startService(sinkPort, log)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, s.stop()) }()

	r = &loadResult{latencies: map[int][]time.Duration{}}
	start := time.Now()
	ctx, cancel := context.WithTimeout(context.Background(), l.duration)
	defer cancel()
	group, ctx := errgroup.WithContext(ctx)
	var next atomic.Int64
	for range l.clients {
		group.Go(func() (err error) {
			for err == nil && ctx.Err() == nil {
				err = r.post(s, int(next.Add(1)))
			}
			return err
		})
	}
	group.Go(func() error { return r.sampleMemory(ctx, s) })
	if err := group.Wait(); err != nil {
		return nil, err
	}
	r.elapsed = time.Since(start)
	return r, awaitEmptyQueue(s)
}

func (r *loadResult) post(s *service, n int) error {
	body := fmt.Sprintf(`{"model":"order","to":%q,"params":{"name":"小明","order":"%d"}}`, recipient(n), n)
	start := time.Now()
	status, answer, err := s.call(http.MethodPost, "/v1/messages", body)
	took := time.Since(start)
	if err != nil {
		return err
	}
	if status != http.StatusAccepted && status != http.StatusTooManyRequests {
		return fmt.Errorf("a send was answered with %d: %s", status, answer)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.latencies[status] = append(r.latencies[status], took)
	if status == http.StatusAccepted {
		r.accepted = append(r.accepted, n)
	}
	return nil
}

func (r *loadResult) sampleMemory(ctx context.Context, s *service) error {
	for {
		resident, err := s.metric("process_resident_memory_bytes")
		if err != nil {
			return err
		}
		r.memory = append(r.memory, resident)
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(sampleEvery):
		}
	}
}

// awaitEmptyQueue is for the durable stores, which SIGTERM does not drain.
func awaitEmptyQueue(s *service) error {
	for deadline := time.Now().Add(timeout); time.Now().Before(deadline); time.Sleep(sampleEvery) {
		depth, err := s.metric("mailpool_queue_depth")
		if err != nil || depth == 0 {
			return err
		}
	}
	return fmt.Errorf("the queue was not empty %v after the load", timeout)
}

func (l load) report(w io.Writer, r *loadResult) {
	fmt.Fprintf(w, "%d clients for %v; %s store, queue of %s; %d SMTP connections at %v. %s.\n\n",
		l.clients, l.duration, l.store, thousands(l.queue), loadWorkers, wan, machine())
	fmt.Fprintln(w, "| Answer | Count | A second | p50 | p99 |\n|---|--:|--:|--:|--:|")
	for _, status := range []int{http.StatusAccepted, http.StatusTooManyRequests} {
		took := r.latencies[status]
		slices.Sort(took)
		fmt.Fprintf(w, "| %d | %s | %s | %s | %s |\n", status, thousands(len(took)),
			thousands(float64(len(took))/r.elapsed.Seconds()), percentile(took, 50), percentile(took, 99))
	}
	half := len(r.memory) / 2
	fmt.Fprintf(w, "\nPeak resident memory: %.0f MB in the first half, %.0f MB in the second.\n",
		slices.Max(r.memory[:half+1])/1e6, slices.Max(r.memory[half:])/1e6)
	fmt.Fprintf(w, "All %s accepted mails arrived, once each, and no others.\n", thousands(len(r.accepted)))
}

func percentile(sorted []time.Duration, p int) string {
	if len(sorted) == 0 {
		return "–"
	}
	return fmt.Sprintf("%.1f ms", sorted[len(sorted)*p/100].Seconds()*1000)
}
