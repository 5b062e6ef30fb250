package main

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/inbox"
)

func (a *app) serveDemo(ctx context.Context, configPath, listen string) error {
	in, err := inbox.Start(inbox.Options{RoundTrip: 60 * time.Millisecond, Keep: 1000, Hook: demoRefusals()})
	if err != nil {
		return err
	}
	defer in.Close()
	var traffic sync.WaitGroup
	defer traffic.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	dir := filepath.Dir(configPath)
	return a.serve(ctx, serveOptions{
		configPath: configPath,
		listen:     listen,
		inbox:      in,
		store:      "sqlite:" + filepath.Join(dir, "demo.db"),
		drain:      time.Second,
		quiet:      true,
		started: func(m *mailpool.Mailer, url string) {
			fmt.Fprintf(a.stdout, "The dashboard is at %s\nChange a mail on its Templates page, "+
				"or in %s.\nCtrl-C stops the demo, and forgets the changes.\n", url, filepath.Join(dir, "templates"))
			traffic.Go(func() { demoTraffic(ctx, m, demoSamples(m)) })
		},
	})
}

// demoRefusals returns a hook that refuses some addresses once each, so that a retry gets through.
func demoRefusals() func(inbox.Step) inbox.Action {
	refused := map[string]bool{}
	return func(step inbox.Step) inbox.Action {
		reply := ""
		switch {
		case step.Verb != "RCPT":
		case refused[step.Arg]:
			delete(refused, step.Arg)
		case strings.HasPrefix(step.Arg, "full"):
			reply = "552 5.2.2 Mailbox is over its quota"
			refused[step.Arg] = true
		case strings.HasPrefix(step.Arg, "slow"):
			reply = "451 4.7.1 Greylisted, please come back later"
			refused[step.Arg] = true
		}
		return inbox.Action{Reply: reply}
	}
}

// demoTraffic sends a shop's mail, in waves, until ctx ends.
func demoTraffic(ctx context.Context, m *mailpool.Mailer, samples map[string]json.RawMessage) {
	// A model that is listed twice is sent twice as often.
	models := []string{
		"order", "order", "receipt", "receipt", "login_code", "login_code",
		"welcome", "confirm_address", "reset_password",
	}
	for n := 1; ; n++ {
		msg := mailpool.Message{
			Model: models[rand.N(len(models))],
			To:    []string{fmt.Sprintf("customer%d@example.com", n)},
		}
		switch {
		case n%97 == 3:
			msg.To = []string{fmt.Sprintf("full%d@example.com", n)}
		case n%23 == 5:
			msg.To = []string{fmt.Sprintf("slow%d@example.com", n)}
		case n%41 == 7:
			msg.Model = "closed"
		case n%59 == 11:
			msg.Model = "alert"
			msg.Content = "<p>The disk is <b>92%</b> full.</p>"
		case n%2 == 0:
			msg.Locale = "zh-CN"
		}
		msg.Params = samples[msg.Model]
		_, _ = m.Send(ctx, msg) // it may fail while someone is editing the template
		pause := time.Duration((130 + 90*math.Sin(float64(n)/25)) * float64(time.Millisecond))
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}
