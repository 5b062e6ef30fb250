// Package cluster tests several processes that share one PostgreSQL store.
// Each node is this test binary, run again as a small application.
package cluster

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/inbox"
	"github.com/mailpool/mailpool/internal/testenv"
	"github.com/mailpool/mailpool/internal/testenv/pgtest"
	_ "github.com/mailpool/mailpool/queue/postgres"
)

const (
	// model has characters that the name of a River queue may not have.
	model = "订单 Mail"
	// timeout is the longest that mail may wait for a dead node.
	timeout = 2 * time.Minute
)

func TestMain(m *testing.M) {
	if path := os.Getenv("CLUSTER_NODE_CONFIG"); path != "" {
		runNode(path)
		return
	}
	testenv.ExitIfShort()
	goleak.VerifyTestMain(pgtest.Main{M: m})
}

// runNode sends a mail to each address on its input, and answers with the id or the error.
func runNode(path string) {
	m, err := mailpool.Open(path)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("ready")
	lines := bufio.NewScanner(os.Stdin)
	for lines.Scan() {
		id, err := m.SendFixed(context.Background(), model, lines.Text())
		if err != nil {
			fmt.Printf("error %q\n", err)
		} else {
			fmt.Println(id)
		}
	}
	if err := m.Close(context.Background()); err != nil {
		log.Fatal(err)
	}
}

// cluster is a database and an SMTP server, and the mail that its nodes have accepted.
type cluster struct {
	*testing.T
	store string
	inbox *inbox.Inbox
	// serverKeys and modelKeys are added to the nodes' config, in YAML.
	serverKeys, modelKeys string

	mu       sync.Mutex
	accepted []string // ids
}

func newCluster(t *testing.T, store string, opts inbox.Options) *cluster {
	c := &cluster{T: t, store: store}
	var err error
	c.inbox, err = inbox.Start(opts)
	c.must(err)
	t.Cleanup(func() { c.inbox.Close() })
	return c
}

func (c *cluster) must(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

// writeConfig gives each node its own name in EHLO, by which the server can tell them apart.
func (c *cluster) writeConfig(node, model string) string {
	path := filepath.Join(c.TempDir(), "mailpool.yaml")
	text := fmt.Appendf(nil, `
store: %q
servers:
  - {name: main, host: 127.0.0.1, port: %d, security: none, helo: %s, %s}
models:
  - {name: %q, from: shop@example.com, subject: Order, content: Thanks, %s}
`, c.store, c.inbox.Port(), node, c.serverKeys, model, c.modelKeys)
	c.must(os.WriteFile(path, text, 0o600))
	return path
}

// node is a process that runs runNode.
type node struct {
	*cluster
	cmd     *exec.Cmd
	input   io.WriteCloser
	answers *bufio.Scanner
}

// start launches the nodes at once, and returns when all are ready.
func (c *cluster) start(names ...string) (nodes []*node) {
	for _, name := range names {
		var logged bytes.Buffer
		cmd := exec.Command(os.Args[0])
		cmd.Env = append(os.Environ(), "CLUSTER_NODE_CONFIG="+c.writeConfig(name, model))
		cmd.Stderr = &logged
		input, inputErr := cmd.StdinPipe()
		output, outputErr := cmd.StdoutPipe()
		c.must(errors.Join(inputErr, outputErr, cmd.Start()))
		n := &node{c, cmd, input, bufio.NewScanner(output)}
		c.Cleanup(func() {
			n.kill()
			if c.Failed() || strings.Contains(logged.String(), "DATA RACE") {
				c.Errorf("node %s logged:\n%s", name, &logged)
			}
		})
		nodes = append(nodes, n)
	}
	for _, n := range nodes {
		if !n.answers.Scan() {
			c.Fatal("a node did not start")
		}
	}
	return nodes
}

func (n *node) kill() {
	_ = n.cmd.Process.Kill() // it may be dead already
	_ = n.cmd.Wait()
}

func (n *node) send(to string) error {
	_, err := fmt.Fprintln(n.input, to)
	if err != nil || !n.answers.Scan() {
		return errors.Join(errors.New("the node has gone"), err)
	}
	if reason, refused := strings.CutPrefix(n.answers.Text(), "error "); refused {
		return errors.New(reason)
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.accepted = append(n.accepted, n.answers.Text())
	return nil
}

// sendEach has the nodes send that many mails each, side by side.
func (c *cluster) sendEach(count int, nodes ...*node) {
	var senders sync.WaitGroup
	for _, n := range nodes {
		senders.Go(func() {
			for i := range count {
				if err := n.send(fmt.Sprintf("user%d@example.com", i)); err != nil {
					c.Error(err)
				}
			}
		})
	}
	senders.Wait()
}

func (c *cluster) awaitArrivals(count int) {
	c.Helper()
	ctx, cancel := context.WithTimeout(c.Context(), timeout)
	defer cancel()
	_, err := c.inbox.Wait(ctx, count)
	c.must(err)
}

// outcome is a message's final status, and how many copies of it arrived.
type outcome struct {
	mailpool.Status
	copies int
}

// outcomes waits for all accepted mail, through a mailer that has no model to send it with.
func (c *cluster) outcomes() (all []outcome) {
	c.Helper()
	ctx, cancel := context.WithTimeout(c.Context(), timeout)
	defer cancel()
	quiet := mailpool.WithLogger(slog.New(slog.DiscardHandler))
	observer, err := mailpool.Open(c.writeConfig("observer", "other"), quiet)
	c.must(err)
	defer observer.Close(ctx)
	for _, id := range c.accepted {
		status, err := observer.Wait(ctx, id)
		if err != nil {
			c.Fatalf("%v: %+v", err, status)
		}
		all = append(all, outcome{Status: status})
	}
	copies := map[string]int{}
	for _, mail := range c.inbox.Messages() {
		copies[mail.Header.Get("Message-Id")]++
	}
	for i, o := range all {
		all[i].copies = copies[o.MessageID]
		delete(copies, o.MessageID)
	}
	if len(copies) > 0 {
		c.Errorf("mail arrived that no node had accepted: %v", copies)
	}
	return all
}

func (c *cluster) wantEachSentOnce() {
	c.Helper()
	for _, o := range c.outcomes() {
		if o.State != mailpool.StateSent || o.copies != 1 || o.MaybeDuplicate {
			c.Errorf("want one copy, known to be the only one: %+v", o)
		}
	}
}

func (c *cluster) wantPeak(connections int) {
	c.Helper()
	if peak := c.inbox.Counters().Peak; peak != connections {
		c.Errorf("%d connections were open at once, want %d", peak, connections)
	}
}
