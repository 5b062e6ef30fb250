package delivery_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/inbox"
)

// The faults from which every message must recover, by step.
var passingFaults = map[string][]action{
	inbox.Connect: {{Reply: "421 4.3.2 busy", Then: inbox.HangUp}, {Then: inbox.Reset}, {Then: inbox.Stall}},
	"RSET":        {{Reply: "421 4.3.0 closing", Then: inbox.HangUp}, {Then: inbox.HangUp}},
	"MAIL": {
		{Reply: "451 4.3.0 not now"},
		{Reply: "454 4.7.0 throttled"},
		{Reply: "550 MI:STC"},
		{Reply: "421 4.3.0 closing", Then: inbox.HangUp},
		{Reply: "421 4.3.0 but reading on"},
		{Then: inbox.HangUp},
		{Then: inbox.Reset},
		{Delay: 5 * time.Millisecond},
	},
	"RCPT": {
		{Reply: "450 4.2.0 greylisted"},
		{Reply: "452 4.5.3 too many recipients"},
		{Reply: "421 4.7.0 but reading on"},
		{Reply: "421 4.3.0 closing", Then: inbox.HangUp},
		{Then: inbox.HangUp},
		{Then: inbox.Stall},
	},
	"DATA": {
		{Reply: "451 4.3.0 not now"},
		{Reply: "451 4.3.0 not now", KeepOpen: true},
		{Accept: true},
		{Then: inbox.Reset},
	},
	"BDAT":        {{Reply: "451 4.3.0 not now"}, {Reply: "451 4.3.0 not now", KeepOpen: true}, {Then: inbox.HangUp}},
	inbox.Content: {{Then: inbox.HangUp}, {Then: inbox.Reset}},
	inbox.Dot: {
		{Reply: "451 4.3.0 not now"},
		{Reply: "451 4.3.0 not now", KeepOpen: true},
		{Reply: "550 Connection frequency limited"},
		{Reply: "421 4.3.0 but reading on"},
		{Then: inbox.HangUp},
		{Accept: true, Then: inbox.HangUp},
		{Accept: true, Then: inbox.Reset},
	},
}

// The faults that may end a message.
var lastingFaults = map[string][]action{
	"RSET": {{Reply: "502 5.5.1 what", Accept: true}, {Reply: "\x00junk", Accept: true}},
	"MAIL": {{Reply: "550 5.7.1 sender refused"}},
	"RCPT": {{Reply: "550 5.1.1 no such user"}},
	"DATA": {{Reply: "554 5.7.1 no", KeepOpen: true}},
	"BDAT": {
		{Reply: "554 5.7.1 no", LeaveChunk: true},
		{Reply: "451 4.3.0 not now", LeaveChunk: true, KeepOpen: true},
	},
	inbox.Dot: {{Reply: "554 5.7.1 spam"}, {Reply: "554 5.7.1 spam", KeepOpen: true}},
}

// chaos is a run through a server that fails at random. Whatever fails for
// certain is retried, by several callers at once.
type chaos struct {
	seed     uint64
	server   server
	messages int
	oneIn    int  // one step in so many meets a fault
	lasting  bool // whether faults may end a message
	inDoubt  string
	batches  []killedBatch // these go through the same server during the run

	retrying atomic.Int64 // calls of Retry that have not returned

	mu       sync.Mutex
	copies   map[string]int // by address
	outcomes map[string]mailpool.Status
}

var subjectNumber = regexp.MustCompile(`\r\nSubject: mail (\d+)\r\n`)

func (c *chaos) hook(tb testing.TB) func(step) action {
	random := rand.New(rand.NewPCG(c.seed, 1))
	return func(s step) (a action) {
		faults := passingFaults[s.Verb]
		if c.lasting {
			faults = slices.Concat(faults, lastingFaults[s.Verb])
		}
		if len(faults) > 0 && random.IntN(c.oneIn) == 0 {
			a = faults[random.IntN(len(faults))]
		}
		if s.Verb == inbox.Dot && (a.Accept || a.Reply == "" && a.Then == 0) {
			c.receive(tb, s)
		}
		return a
	}
}

func (c *chaos) receive(tb testing.TB, s step) {
	c.mu.Lock()
	defer c.mu.Unlock()
	number := subjectNumber.FindSubmatch(s.Raw)
	for _, to := range s.To {
		c.copies[to]++
		if number == nil || !bytes.HasPrefix([]byte(to), append(slices.Clone(number[1]), '.')) {
			tb.Errorf("%s received another's mail:\n%s", to, s.Raw)
		}
	}
}

func (c *chaos) run(tb testing.TB) (duplicates int) {
	c.copies, c.outcomes = map[string]int{}, map[string]mailpool.Status{}
	// Not listen: a chunk that the inbox is told to leave unread would count as a breach of the protocol.
	in := must(inbox.Start(inbox.Options{Keep: -1, Hook: c.hook(tb)}))
	defer in.Close()
	c.server.Timeout = 100 * time.Millisecond
	var batches sync.WaitGroup
	for i := range c.batches {
		batches.Go(func() { c.batches[i].run(tb, c, in, (i+1)*c.messages) })
	}
	var r *rig
	retryIfFailed := mailpool.OnResult(func(status mailpool.Status) {
		c.record(tb, status)
		if status.State == mailpool.StateSent || status.MaybeDuplicate {
			return
		}
		for range 3 {
			c.retrying.Add(1)
			go func() {
				defer c.retrying.Add(-1)
				must(r.Retry(r.ctx, status.ID))
			}()
		}
	})
	retry := mailpool.RetryConfig{Attempts: 100, Backoff: time.Millisecond, MaxBackoff: 10 * time.Millisecond}
	r = open(tb, []server{pointAt(in, c.server)}, []model{{InDoubt: c.inDoubt, Retry: retry}}, retryIfFailed)

	random := rand.New(rand.NewPCG(c.seed, 2))
	for n := range c.messages {
		var to []string
		for i := range 1 + random.IntN(3) {
			to = append(to, fmt.Sprintf("%d.%d@example.com", n, i))
		}
		// Were a line of this ever read as a command, a stranger would get mail.
		const commands = "RSET\nMAIL FROM:<x@example.com>\nRCPT TO:<stranger@example.com>\nDATA\n.\n"
		content := commands + strings.Repeat("text ", random.IntN(100))
		subject := "mail " + strconv.Itoa(n)
		must(r.Send(r.ctx, mailpool.Message{Model: "mail", To: to, Subject: subject, Content: content}))
	}
	r.until("the last retry", func() bool {
		ended := len(c.statuses())
		idle := c.retrying.Load() == 0
		check(r.Flush(r.ctx))
		return idle && c.retrying.Load() == 0 && ended == len(c.statuses())
	})
	check(r.Close(r.ctx))
	batches.Wait()
	in.Close()

	firsts := slices.DeleteFunc(c.statuses(), func(status mailpool.Status) bool { return status.RetryOf != "" })
	if len(firsts) != c.messages {
		tb.Fatalf("%d of %d messages ended", len(firsts), c.messages)
	}
	statuses := c.statuses()
	for _, batch := range c.batches {
		statuses = append(statuses, batch.statuses...)
	}
	return c.check(tb, statuses, true)
}

func (c *chaos) record(tb testing.TB, status mailpool.Status) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, twice := c.outcomes[status.ID]; twice {
		tb.Errorf("%s ended twice", status.ID)
	}
	c.outcomes[status.ID] = status
}

func (c *chaos) statuses() []mailpool.Status {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Values(c.outcomes))
}

// check compares what the statuses say of each address with what the server really received.
// If retried is true, the run has retried every message that failed for certain.
func (c *chaos) check(tb testing.TB, statuses []mailpool.Status, retried bool) (duplicates int) {
	type account struct {
		sent, unknown bool
		marked        bool // as a possible duplicate
		// asked counts the retries of a message in doubt. A slow caller of Retry asks for one
		// if an earlier retry of the same message has meanwhile ended in doubt.
		asked    int
		statuses []*mailpool.Status
	}
	accounts := map[string]account{}
	for _, batch := range c.batches {
		for _, address := range batch.addresses {
			accounts[address] = account{}
		}
	}
	for i, status := range statuses {
		for _, recipient := range status.Recipients {
			a := accounts[recipient.Address]
			a.sent = a.sent || recipient.State == mailpool.StateSent
			a.unknown = a.unknown || recipient.State == mailpool.StateUnknown
			a.marked = a.marked || status.MaybeDuplicate
			a.statuses = append(a.statuses, &statuses[i])
			if c.outcomes[status.RetryOf].MaybeDuplicate {
				a.asked++
			}
			accounts[recipient.Address] = a
		}
	}
	for address, a := range accounts {
		var problem string
		copies := c.copies[address]
		duplicates += max(0, copies-1)
		unreportedCopy := !a.marked && (copies > 1 || !a.sent && copies > 0)
		resentDespiteStop := c.inDoubt == "stop" && copies > 1+a.asked
		switch {
		case a.sent && copies == 0:
			problem = "was silently lost"
		case unreportedCopy, resentDespiteStop:
			problem = fmt.Sprint("has ", copies, " copies")
		case !a.sent && !a.unknown && (!c.lasting || retried && !a.marked):
			problem = "was given up"
		default:
			continue
		}
		tb.Errorf("%s %s: %.3000s", address, problem, must(json.Marshal(a.statuses)))
	}
	return duplicates
}

func TestRandomFaultsLoseAndMisdeliverNothing(t *testing.T) {
	inEveryWay(t, func(t *testing.T, s server) {
		for seed := range uint64(4) {
			t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
				t.Parallel()
				c := chaos{
					seed:     seed,
					server:   s,
					messages: 200,
					oneIn:    25,
					lasting:  seed%2 == 1,
					inDoubt:  []string{"retry", "stop"}[seed/2%2],
				}
				c.run(t)
			})
		}
	})
}

func TestKilledBatchesAmongRandomFaults(t *testing.T) {
	binary := buildCommand(t)
	inEveryWay(t, func(t *testing.T, s server) {
		for seed, inDoubt := range []string{"retry", "stop"} {
			c := chaos{
				seed:     uint64(seed),
				server:   s,
				messages: 300,
				oneIn:    100,
				lasting:  true,
				inDoubt:  inDoubt,
				batches:  killedBatches(t, binary, 300, 3),
			}
			c.run(t)
		}
	})
}

// Each run is 100,000 messages from the library, and 10,000 from each of two batches that are killed 20 times.
func BenchmarkRandomFaults100000(b *testing.B) {
	binary := buildCommand(b)
	for name, s := range sendModes {
		for _, inDoubt := range []string{"retry", "stop"} {
			b.Run(name+"/"+inDoubt, func(b *testing.B) {
				for seed := uint64(0); b.Loop(); seed++ {
					c := chaos{
						seed:     seed,
						server:   s,
						messages: 100_000,
						oneIn:    100,
						lasting:  true,
						inDoubt:  inDoubt,
						batches:  killedBatches(b, binary, 10_000, 20),
					}
					b.ReportMetric(float64(c.run(b)), "marked-duplicates")
					b.ReportMetric(float64(len(c.outcomes)-c.messages), "retries")
				}
			})
		}
	}
}
