package transports

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/testenv"
)

func TestGraphLeavesALargeMailToTheBackup(t *testing.T) {
	t.Parallel()
	graph, backup := newProvider(t, "graph"), newProvider(t, "smtp")
	s := open(t, "", "", graph.keys, backup.keys)
	for size, want := range map[int]string{2_000_000: "s0", 2_500_000: "s1"} {
		if status := s.deliver(
			mailpool.Message{Attachments: []mailpool.Attachment{{Filename: "a.bin", Content: make([]byte, size)}}},
			mailpool.StateSent,
		); status.Server != want {
			t.Errorf("%d bytes went by %s", size, status.Server)
		}
	}
}

func TestSESLeavesAnUnverifiedFromToTheBackup(t *testing.T) {
	t.Parallel()
	s := open(
		t,
		"envelope_from: bounces@example.com",
		"",
		newProvider(t, "ses", refuseFrom).keys,
		newProvider(t, "smtp").keys,
	)
	s.deliver(mailpool.Message{}, mailpool.StateSent)
}

func TestFailOverFromSESToSMTPAndBackKeepsPriority(t *testing.T) {
	t.Parallel()
	ses, smtp := newProvider(t, "ses"), newProvider(t, "smtp")
	s := open(t, "workers: 1", "", ses.keys+", connections: 1", smtp.keys+", connections: 1, rate: 20/s")
	s.deliver(mailpool.Message{}, mailpool.StateSent)
	ses.set(func() { ses.lasting = unavailable })
	for range 100 {
		must(s.SendFixed(t.Context(), "news", "ada@example.com"))
	}
	s.await(must(s.SendFixed(t.Context(), "code", "bob@example.com")), mailpool.StateSent)
	if at := slices.IndexFunc(
		smtp.arrivals(),
		func(a arrival) bool { return a.header.Get("Subject") == "Code" },
	); at < 0 ||
		at > 60 {
		t.Errorf("the code was number %d on the backup", at)
	}
	ses.set(func() { ses.lasting = none })
	must(0, s.Flush(t.Context()))
	sent := 102
	deadline := time.Now().Add(time.Minute)
	for ; s.deliver(mailpool.Message{}, mailpool.StateSent).Server != "s0"; sent++ {
		if time.Now().After(deadline) {
			t.Fatal("mail never returned to SES")
		}
	}
	if got := len(ses.arrivals()) + len(smtp.arrivals()); got != sent+1 {
		t.Errorf("%d of %d mails arrived", got, sent+1)
	}
}

func TestProbeSaysWhatCredentialsLack(t *testing.T) {
	t.Parallel()
	ses, graph := newProvider(t, "ses"), newProvider(t, "graph")
	graph.set(func() { graph.claims = `{"roles": ["Mail.Read"]}` })
	stranger := httptest.NewServer(http.NotFoundHandler())
	defer stranger.Close()
	misdirected, _, _ := strings.Cut(ses.keys, "http:")
	s := open(
		t,
		"",
		"",
		strings.Replace(ses.keys, "id: id", "id: wrong", 1),
		graph.keys,
		newProvider(t, "graph").keys,
		misdirected+stranger.URL,
	)
	for server, want := range map[string]string{
		"s0": "secret_access_key",
		"s1": "<nil>",
		"s2": "<nil>",
		"s3": "check endpoint",
	} {
		if _, err := s.Probe(t.Context(), server); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: %v", server, err)
		}
	}
	// Exchange's role-based access shows in no token.
	if notes := must(s.Probe(t.Context(), "s1")).Notes; !strings.Contains(fmt.Sprint(notes), "not list Mail.Send") {
		t.Errorf("the notes are %q", notes)
	}
	if status := open(
		t,
		"",
		"",
		strings.Replace(ses.keys, "id: id", "id: wrong", 1),
		graph.keys,
	).deliver(mailpool.Message{}, mailpool.StateSent); status.Server != "s1" {
		t.Errorf("%+v", status)
	}
}

// listening starts a program whose arguments hold PORT, and returns its address.
func listening(t *testing.T, program string, args ...string) string {
	free := must(net.Listen("tcp", "127.0.0.1:0"))
	address := free.Addr().String()
	free.Close()
	_, args[slices.Index(args, "PORT")], _ = net.SplitHostPort(address)
	cmd := exec.CommandContext(t.Context(), program, args...)
	must(0, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(50 * time.Millisecond) {
		if c, err := net.Dial("tcp", address); err == nil {
			c.Close()
			return address
		} else if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
}

func TestSESAsMotoPlaysIt(t *testing.T) {
	t.Parallel()
	url := "http://" + listening(
		t,
		testenv.Program(t, "/usr/local/libexec/mailpool-test/moto/bin/moto_server"),
		"-H",
		"127.0.0.1",
		"-p",
		"PORT",
	)
	backup := newProvider(t, "smtp")
	s := open(
		t,
		"",
		"",
		"transport: ses, region: us-east-1, access_key_id: id, secret_access_key: key, endpoint: "+url,
		backup.keys,
	)
	if status := s.deliver(
		toThree,
		mailpool.StateSent,
	); status.Server != "s1" ||
		!strings.Contains(status.History[0].Reply, "shop@example.com") {
		t.Errorf("from an unverified sender: %+v", status)
	}
	if _, err := s.Probe(
		t.Context(),
		"s0",
	); !strings.Contains(
		fmt.Sprint(err),
		"neither shop@example.com nor its domain is verified",
	) {
		t.Errorf("the probe says %v", err)
	}

	verify := must(
		http.NewRequest(
			http.MethodPost,
			url+"/v2/email/identities",
			strings.NewReader(`{"EmailIdentity": "shop@example.com"}`),
		),
	)
	verify.Header = http.Header{
		"Content-Type":  {"application/json"},
		"Authorization": {"AWS4-HMAC-SHA256 Credential=id/20270101/us-east-1/ses/aws4_request"},
	}
	verify.Close = true
	answer, err := http.DefaultClient.Do(verify)
	must(0, err)
	answer.Body.Close()
	many := toThree
	for i := range 60 {
		many.Bcc = append(many.Bcc, fmt.Sprintf("user%d@example.com", i))
	}
	// Unlike SES, moto counts those in the header twice.
	s = open(
		t,
		"",
		"",
		"max_recipients: 48, transport: ses, region: us-east-1, access_key_id: id, secret_access_key: key, "+
			"endpoint: "+url,
	)
	if status := s.deliver(many, mailpool.StateSent); status.ProviderID == "" || len(status.History) != 2 {
		t.Errorf("%+v", status)
	}
}

func TestSOCKSProxy(t *testing.T) {
	onEachTransport(t, func(t *testing.T, kind string) {
		proxy := listening(
			t,
			testenv.Program(t, "microsocks"),
			"-i",
			"127.0.0.1",
			"-p",
			"PORT",
			"-u",
			"me",
			"-P",
			"p@ss",
		)
		p := newProvider(t, kind)
		s := open(
			t,
			"",
			"",
			p.keys+", proxy: 'socks5://me:p%40ss@"+proxy+"'",
			p.keys+", proxy: 'socks5://me:wrong@"+proxy+"'",
		)
		s.deliver(mailpool.Message{}, mailpool.StateSent)
		if _, err := s.Probe(
			t.Context(),
			"s1",
		); err == nil ||
			strings.Contains(err.Error()+s.Config().String(), "wrong") {
			t.Errorf("with a wrong password: %v", err)
		}
	})
}

func TestHTTPProxy(t *testing.T) {
	onEachTransport(t, func(t *testing.T, kind string) {
		p := newProvider(t, kind)
		var tunnels sync.WaitGroup
		var asked atomic.Int32
		t.Cleanup(tunnels.Wait)
		proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			asked.Add(1)
			if r.Header.Get("Proxy-Authorization") != "Basic bWU6cGFzcw==" {
				w.WriteHeader(http.StatusProxyAuthRequired)
				return
			} else if r.Method != http.MethodConnect { // for a token
				p.ServeHTTP(w, r)
				return
			}
			server := must(net.Dial("tcp", r.Host))
			tunnels.Add(1) // while closing the proxy still waits for this request
			defer tunnels.Done()
			client, _, _ := http.NewResponseController(w).Hijack()
			fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
			for from, to := range map[net.Conn]net.Conn{client: server, server: client} {
				tunnels.Go(func() {
					_, _ = io.Copy(to, from)
					to.Close()
				})
			}
		}))
		t.Cleanup(proxy.Close)
		open(
			t,
			"",
			"",
			p.keys+", proxy: 'http://me:pass@"+proxy.Listener.Addr().String()+"'",
		).deliver(mailpool.Message{}, mailpool.StateSent)
		if asked.Load() == 0 {
			t.Error("the mail went round the proxy")
		}
	})
}

// BenchmarkSlots reports the mails a round trip of 20 ms, as a share of the 16 that there are slots for.
func BenchmarkSlots(b *testing.B) {
	const mails, slots, roundTrip = 4000, 16, 20 * time.Millisecond
	for _, kind := range kinds[1:] {
		b.Run(kind, func(b *testing.B) {
			p := newProvider(b, kind)
			p.set(func() { p.roundTrip = roundTrip })
			s := open(b, "workers: 16", "", p.keys)
			for b.Loop() {
				for range mails {
					must(s.SendFixed(b.Context(), "news", "ada@example.com"))
				}
				must(0, s.Flush(b.Context()))
			}
			b.ReportMetric(float64(len(p.arrivals()))/slots*roundTrip.Seconds()/b.Elapsed().Seconds(), "share")
		})
	}
}
