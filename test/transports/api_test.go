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
		files := []mailpool.Attachment{{Filename: "a.bin", Content: make([]byte, size)}}
		status := s.deliver(mailpool.Message{Attachments: files}, mailpool.StateSent)
		if status.Server != want {
			t.Errorf("%d bytes went by %s", size, status.Server)
		}
	}
}

func TestSESLeavesAnUnverifiedFromToTheBackup(t *testing.T) {
	t.Parallel()
	ses, backup := newProvider(t, "ses", refuseFrom), newProvider(t, "smtp")
	s := open(t, "envelope_from: bounces@example.com", "", ses.keys, backup.keys)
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
	at := slices.IndexFunc(smtp.arrivals(), func(a arrival) bool { return a.header.Get("Subject") == "Code" })
	if at < 0 || at > 60 {
		t.Errorf("the code was number %d on the backup", at)
	}
	ses.set(func() { ses.lasting = none })
	check(s.Flush(t.Context()))
	sent := 102
	deadline := time.Now().Add(time.Minute)
	for s.deliver(mailpool.Message{}, mailpool.StateSent).Server != "s0" {
		if time.Now().After(deadline) {
			t.Fatal("mail never returned to SES")
		}
		sent++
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
	upToEndpoint, _, _ := strings.Cut(ses.keys, "http:")
	wrongEndpoint := upToEndpoint + stranger.URL
	wrongKey := strings.Replace(ses.keys, "id: id", "id: wrong", 1)
	s := open(t, "", "", wrongKey, graph.keys, newProvider(t, "graph").keys, wrongEndpoint)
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
	// Exchange can grant access by a role that no token shows, so a missing Mail.Send is a note, not an error.
	if notes := must(s.Probe(t.Context(), "s1")).Notes; !strings.Contains(fmt.Sprint(notes), "not list Mail.Send") {
		t.Errorf("the notes are %q", notes)
	}
	status := open(t, "", "", wrongKey, graph.keys).deliver(mailpool.Message{}, mailpool.StateSent)
	if status.Server != "s1" {
		t.Errorf("%+v", status)
	}
}

// startListener starts a program with a free port in place of the argument PORT.
// It returns the program's address once that accepts connections.
func startListener(t *testing.T, program string, args ...string) string {
	free := must(net.Listen("tcp", "127.0.0.1:0"))
	address := free.Addr().String()
	free.Close()
	_, port, _ := net.SplitHostPort(address)
	args[slices.Index(args, "PORT")] = port
	cmd := exec.CommandContext(t.Context(), program, args...)
	check(cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	deadline := time.Now().Add(2 * time.Minute)
	for {
		c, err := net.Dial("tcp", address)
		if err == nil {
			c.Close()
			return address
		}
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
		time.Sleep(50 * time.Millisecond)
	}
}

func TestSESAsMotoPlaysIt(t *testing.T) {
	t.Parallel()
	moto := testenv.Program(t, "/usr/local/libexec/mailpool-test/moto/bin/moto_server")
	url := "http://" + startListener(t, moto, "-H", "127.0.0.1", "-p", "PORT")
	keys := "transport: ses, region: us-east-1, access_key_id: id, secret_access_key: key, endpoint: " + url
	backup := newProvider(t, "smtp")
	s := open(t, "", "", keys, backup.keys)
	status := s.deliver(toThree, mailpool.StateSent)
	if status.Server != "s1" || !strings.Contains(status.History[0].Reply, "shop@example.com") {
		t.Errorf("from an unverified sender: %+v", status)
	}
	_, err := s.Probe(t.Context(), "s0")
	if !strings.Contains(fmt.Sprint(err), "neither shop@example.com nor its domain is verified") {
		t.Errorf("the probe says %v", err)
	}

	identity := strings.NewReader(`{"EmailIdentity": "shop@example.com"}`)
	verify := must(http.NewRequest(http.MethodPost, url+"/v2/email/identities", identity))
	verify.Header = http.Header{
		"Content-Type":  {"application/json"},
		"Authorization": {"AWS4-HMAC-SHA256 Credential=id/20270101/us-east-1/ses/aws4_request"},
	}
	verify.Close = true
	answer, err := http.DefaultClient.Do(verify)
	check(err)
	answer.Body.Close()
	many := toThree
	for i := range 60 {
		many.Bcc = append(many.Bcc, fmt.Sprintf("user%d@example.com", i))
	}
	// Unlike SES, moto counts the two recipients in the header twice, so only 48 fit its limit of 50.
	s = open(t, "", "", "max_recipients: 48, "+keys)
	status = s.deliver(many, mailpool.StateSent)
	if status.ProviderID == "" || len(status.History) != 2 {
		t.Errorf("%+v", status)
	}
}

func TestSOCKSProxy(t *testing.T) {
	onEachTransport(t, func(t *testing.T, kind string) {
		microsocks := testenv.Program(t, "microsocks")
		proxy := startListener(t, microsocks, "-i", "127.0.0.1", "-p", "PORT", "-u", "me", "-P", "p@ss")
		p := newProvider(t, kind)
		rightPassword := fmt.Sprintf("%s, proxy: 'socks5://me:p%%40ss@%s'", p.keys, proxy)
		wrongPassword := fmt.Sprintf("%s, proxy: 'socks5://me:wrong@%s'", p.keys, proxy)
		s := open(t, "", "", rightPassword, wrongPassword)
		s.deliver(mailpool.Message{}, mailpool.StateSent)
		_, err := s.Probe(t.Context(), "s1")
		if err == nil || strings.Contains(err.Error()+s.Config().String(), "wrong") {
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
			}
			if r.Method != http.MethodConnect { // a request for a token comes with no tunnel
				p.ServeHTTP(w, r)
				return
			}
			server := must(net.Dial("tcp", r.Host))
			tunnels.Add(1) // before Hijack, after which proxy.Close no longer waits for this request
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
		keys := fmt.Sprintf("%s, proxy: 'http://me:pass@%s'", p.keys, proxy.Listener.Addr())
		open(t, "", "", keys).deliver(mailpool.Message{}, mailpool.StateSent)
		if asked.Load() == 0 {
			t.Error("the mail went round the proxy")
		}
	})
}

// BenchmarkSlots reports how many mails are sent in each round trip of 20 ms, as a share of the 16 that could be.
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
				check(s.Flush(b.Context()))
			}
			b.ReportMetric(float64(len(p.arrivals()))/slots*roundTrip.Seconds()/b.Elapsed().Seconds(), "share")
		})
	}
}
