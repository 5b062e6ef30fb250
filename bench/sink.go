package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/mailpool/mailpool/internal/inbox"
)

// sinkVariable holds the options with which this program becomes the SMTP
// server. A process of its own shares no heap or scheduler with a sender.
const sinkVariable = "MAILPOOL_BENCH_SINK"

type sinkOptions struct {
	RoundTrip    time.Duration
	NoPipelining bool
	TLS          bool
	CAFile       string // where the certificate is saved
}

// receipt is what a sink says that it received.
type receipt struct {
	Numbers         []int  // the number of each recipient of each mail
	Sample          []byte // the first mail
	SampleNumber    int    // the number of the first mail's recipient
	Smallest        int    // the size of the smallest mail, in bytes
	PeakConnections int
}

// sink is the SMTP server's process. It prints its port, serves until its
// input is closed, and prints a receipt.
type sink struct {
	port    int
	process *exec.Cmd
	input   io.Closer
	output  *json.Decoder
}

func startSink(opts sinkOptions) (*sink, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(opts)
	if err != nil {
		return nil, err
	}
	s := &sink{process: exec.Command(self)}
	s.process.Env = append(os.Environ(), sinkVariable+"="+string(encoded))
	s.process.Stderr = os.Stderr
	s.input, err = s.process.StdinPipe()
	if err != nil {
		return nil, err
	}
	output, err := s.process.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := s.process.Start(); err != nil {
		return nil, err
	}
	s.output = json.NewDecoder(output)
	if err := s.output.Decode(&s.port); err != nil {
		return nil, fmt.Errorf("the sink did not start: %w", errors.Join(err, s.process.Wait()))
	}
	return s, nil
}

func (s *sink) stop() (r receipt, err error) {
	s.input.Close()
	err = s.output.Decode(&r)
	return r, errors.Join(err, s.process.Wait())
}

// checkDelivered fails unless just the mails sent arrived, each once and whole.
func (r receipt) checkDelivered(sent []int) error {
	arrived := slices.Sorted(slices.Values(r.Numbers))
	if !slices.Equal(arrived, slices.Sorted(slices.Values(sent))) {
		return fmt.Errorf("not every mail arrived once: %d were sent, and %d came, for %d recipients",
			len(sent), len(r.Numbers), len(slices.Compact(arrived)))
	}
	if r.Smallest < len(r.Sample)*9/10 {
		return fmt.Errorf("a mail was cut short: it has %d bytes, and the first has %d", r.Smallest, len(r.Sample))
	}
	return nil
}

func becomeSinkIfAsked() {
	options := os.Getenv(sinkVariable)
	if options != "" {
		if err := serveSink(options); err != nil {
			log.Fatal("sink: ", err)
		}
		os.Exit(0)
	}
}

func serveSink(encoded string) error {
	var opts sinkOptions
	if err := json.Unmarshal([]byte(encoded), &opts); err != nil {
		return err
	}
	var r receipt
	settings := inbox.Options{Keep: -1, RoundTrip: opts.RoundTrip, Hook: r.note}
	if opts.NoPipelining {
		settings.Extensions = []string{inbox.Size, inbox.EightBitMIME}
	}
	if opts.TLS {
		settings.Security = inbox.StartTLS
	}
	server, err := inbox.Start(settings)
	if err != nil {
		return err
	}
	if opts.TLS {
		if err := server.WriteCA(opts.CAFile); err != nil {
			return err
		}
	}
	fmt.Println(server.Port())
	_, err = io.Copy(io.Discard, os.Stdin)
	if err := errors.Join(err, server.Close()); err != nil {
		return err
	}
	r.PeakConnections = server.Counters().Peak
	return json.NewEncoder(os.Stdout).Encode(r)
}

func (r *receipt) note(step inbox.Step) inbox.Action {
	if step.Verb != inbox.Dot {
		return inbox.Action{}
	}
	for _, to := range step.To {
		r.Numbers = append(r.Numbers, numberOf(to))
	}
	if r.Sample == nil {
		r.Sample = bytes.Clone(step.Raw)
		r.SampleNumber = r.Numbers[0]
		r.Smallest = len(step.Raw)
	}
	r.Smallest = min(r.Smallest, len(step.Raw))
	return inbox.Action{}
}
