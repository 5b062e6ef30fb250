package mta_test

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net"
	"net/textproto"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/mailpool/mailpool"
)

func model(name, from string) mailpool.ModelConfig {
	return mailpool.ModelConfig{
		Name:        name,
		From:        from,
		Subject:     "Hello",
		ContentType: "text/plain",
		Workers:     2,
		Retry:       mailpool.RetryConfig{Attempts: 2, Backoff: 10 * time.Millisecond},
	}
}

// persistentModel is a model with the usual number of attempts.
func persistentModel() mailpool.ModelConfig {
	m := model("mail", "shop@example.com")
	m.Retry = mailpool.RetryConfig{Backoff: 20 * time.Millisecond, MaxBackoff: 200 * time.Millisecond}
	return m
}

func TestMailArrivesWholeOverVerifiedTLS(t *testing.T) {
	inEveryWay(t, func(t *testing.T, name string, cfg mailpool.ServerConfig) {
		s := start(t, name, nil)
		m := s.open(cfg, model("mail", "客服 <shop@example.com>"))
		msg := mailpool.Message{
			Model:   "mail",
			To:      []string{`"王, 小明" <wang@example.com>`, "用户@example.com"},
			Bcc:     []string{"hidden@example.com"},
			Subject: strings.Repeat("您的订单已发货", 8) + " 🎉",
			Content: ".\n..\n.leading\nQUIT\n" + strings.Repeat("long ", 1000) + "\n中文\n",
			Attachments: []mailpool.Attachment{
				{Filename: "二〇二六年十二月份账单（最终版）.pdf", Content: bytes.Repeat([]byte("\x00\r\n.\xff"), 400_000)},
			},
		}
		must(m.Send(s.ctx, msg))
		deliveries := s.finish(m)
		if len(deliveries) != 3 {
			t.Fatalf("%d copies for three recipients", len(deliveries))
		}
		signOfTLS := byProgram{"postfix": "using TLS", "exim": "(TLS1."}
		for _, got := range deliveries {
			text := strings.ReplaceAll(got.Text, "\r\n", "\n")
			if text != msg.Content || got.GetHeader("Subject") != msg.Subject {
				t.Errorf("%s got %q, %.80q", got.to, got.GetHeader("Subject"), text)
			}
			file, sent := got.Attachments[0], msg.Attachments[0]
			if file.FileName != sent.Filename || !bytes.Equal(file.Content, sent.Content) {
				t.Errorf("%s got %q, of %d bytes", got.to, file.FileName, len(file.Content))
			}
			received := got.GetHeader("Received")
			if !strings.Contains(received, signOfTLS[name]) {
				t.Errorf("Received: %s", received)
			}
		}
	})
}

func TestImplicitTLS(t *testing.T) {
	onEachServer(t, func(t *testing.T, name string) {
		s := start(t, name, byProgram{
			"postfix": "smtpd_tls_wrappermode = yes",
			"exim":    "tls_on_connect_ports = @PORT@",
		})
		m := s.open(mailpool.ServerConfig{Security: "tls"}, model("mail", "shop@example.com"))
		must(m.SendContent(s.ctx, "mail", "ada@example.com", "Hi"))
		wantDelivered(t, s.finish(m), []string{"ada@example.com has Hi"})
	})
}

func TestCertificateFromAnUnknownAuthorityIsRefused(t *testing.T) {
	onEachServer(t, func(t *testing.T, name string) {
		s := start(t, name, nil)
		m := s.open(mailpool.ServerConfig{}, model("mail", "shop@example.com"))
		cfg := m.Config()
		cfg.Servers[0].CAFile = ""
		check(m.Reconfigure(s.ctx, cfg))
		if _, err := m.Probe(s.ctx, name); err == nil || !strings.Contains(err.Error(), "ca_file") {
			t.Errorf("Probe = %v", err)
		}
	})
}

// mailKinds are the kinds of mail in a run. Each recipient's name says how the server treats it.
var mailKinds = []struct {
	model, subject string
	to             []string
	state          mailpool.State
	codes          []int
}{
	{to: []string{"ada"}, state: mailpool.StateSent, codes: []int{250}},
	{to: []string{"unknown"}, state: mailpool.StateFailed, codes: []int{550}},
	{to: []string{"ada", "bob"}, state: mailpool.StateSent, codes: []int{250, 250}},
	{to: []string{"nodata"}, state: mailpool.StateFailed, codes: []int{554}},
	{to: []string{"ada", "unknown", "bob"}, state: mailpool.StatePartial, codes: []int{250, 550, 250}},
	{to: []string{"ada"}, subject: "spam", state: mailpool.StateFailed, codes: []int{550}},
	{to: []string{"busy", "ada"}, state: mailpool.StatePartial, codes: []int{450, 250}},
	{to: []string{"ada"}, model: "banned", state: mailpool.StateFailed, codes: []int{550}},
}

func TestRefusalsInARunTouchNoNeighbour(t *testing.T) {
	inEveryWay(t, func(t *testing.T, name string, cfg mailpool.ServerConfig) {
		s := start(t, name, byProgram{
			"postfix": "smtpd_hard_error_limit = 1000",
			"exim":    "smtp_accept_max_nonmail = 1000",
		})
		cfg.Connections = 1
		m := s.open(cfg, model("mail", "shop@example.com"), model("banned", "banned@example.com"))
		var ids, want []string
		accepted := 0
		for n := range 7 * len(mailKinds) { // an eighth refusal would pause the banned model
			kind := mailKinds[n%len(mailKinds)]
			msg := mailpool.Message{
				Model:   cmp.Or(kind.model, "mail"),
				Subject: kind.subject,
				Content: "mail " + strconv.Itoa(n),
			}
			for i, user := range kind.to {
				msg.To = append(msg.To, fmt.Sprintf("%s%d@example.com", user, n))
				if kind.codes[i] == 250 {
					want = append(want, msg.To[i]+" has "+msg.Content)
				}
			}
			ids = append(ids, must(m.Send(s.ctx, msg)))
			if kind.state != mailpool.StateFailed {
				accepted++
			}
		}
		wantDelivered(t, s.finish(m), want)

		for n, id := range ids {
			status, kind := must(m.Status(s.ctx, id)), mailKinds[n%len(mailKinds)]
			sameCode := func(r mailpool.Recipient, code int) bool { return r.Code == code }
			if status.State != kind.state || status.MaybeDuplicate ||
				!slices.EqualFunc(status.Recipients, kind.codes, sameCode) {
				t.Errorf("mail %d, to %v: %+v", n, kind.to, status)
			}
		}
		data, bdat := s.program.accepted(s)
		wrongCommand := cfg.Window > 1 && data > 0 || cfg.Window <= 1 && bdat > 0 // only a window uses BDAT
		if data+bdat != accepted || wrongCommand {
			t.Errorf("of %d mails, %d went by DATA and %d by BDAT", accepted, data, bdat)
		}
	})
}

func wantDelivered(t *testing.T, deliveries []delivery, want []string) {
	t.Helper()
	var got []string
	for _, mail := range deliveries {
		got = append(got, mail.to+" has "+strings.TrimSpace(mail.Text))
	}
	slices.Sort(got)
	if !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		t.Errorf("delivered:\n%q\nwant:\n%q", got, want)
	}
}

// wantReached checks that each address has the mail with that id. Only a
// window may bring it twice: when a server hangs up on unread input, the reset
// can destroy replies that were on their way.
func wantReached(s *server, m *mailpool.Mailer, ids map[string]string) {
	s.t.Helper()
	copies := map[string]int{}
	for _, mail := range s.finish(m) {
		copies[mail.to]++
	}
	for to, id := range ids {
		status := must(m.Status(s.ctx, id))
		excused := status.MaybeDuplicate && m.Config().Servers[0].Window > 1
		if status.State != mailpool.StateSent || copies[to] == 0 || copies[to] > 1 && !excused {
			s.t.Errorf("%s has %d copies: %+v", to, copies[to], status)
		}
	}
	if len(copies) != len(ids) {
		s.t.Errorf("mail went to %v", copies)
	}
}

// After twenty refusals in a row Postfix says 421 and hangs up, whatever is on its way.
// Exim has limits on the RSETs and the refused DATAs that come with them.
func TestMailBehindManyRefusalsArrives(t *testing.T) {
	inEveryWay(t, func(t *testing.T, name string, cfg mailpool.ServerConfig) {
		s := start(t, name, nil)
		cfg.Connections = 1
		m := s.open(cfg, persistentModel())
		good := map[string]string{}
		for n := range 4 {
			for range 29 {
				must(m.SendContent(s.ctx, "mail", "unknown@example.com", "Hi"))
			}
			to := fmt.Sprintf("ada%d@example.com", n)
			good[to] = must(m.SendContent(s.ctx, "mail", to, "Hi"))
		}
		wantReached(s, m, good)
		s.wantLogged(byProgram{"postfix": "too many errors", "exim": "no such user"})
	})
}

// One stale address list must not keep its few good addresses from their mail.
func TestMessageWithManyRefusedRecipientsReachesTheRest(t *testing.T) {
	inEveryWay(t, func(t *testing.T, name string, cfg mailpool.ServerConfig) {
		s := start(t, name, nil)
		m := s.open(cfg, persistentModel())
		to := []string{"ada@example.com"}
		for n := range 50 {
			to = append(to, fmt.Sprintf("unknown%d@example.com", n))
		}
		must(m.Send(s.ctx, mailpool.Message{Model: "mail", To: append(to, "bob@example.com"), Content: "Hi"}))
		wantDelivered(t, s.finish(m), []string{"ada@example.com has Hi", "bob@example.com has Hi"})
	})
}

func TestRecipientsOverTheServersLimitGoInLaterTransactions(t *testing.T) {
	inEveryWay(t, func(t *testing.T, name string, cfg mailpool.ServerConfig) {
		s := start(t, name, byProgram{"postfix": "smtpd_recipient_limit = 10", "exim": "recipients_max = 10"})
		m := s.open(cfg, persistentModel())
		var to, want []string
		for n := range 35 {
			to = append(to, fmt.Sprintf("ada%d@example.com", n))
			want = append(want, to[n]+" has Hi")
		}
		must(m.Send(s.ctx, mailpool.Message{Model: "mail", To: to, Content: "Hi"}))
		wantDelivered(t, s.finish(m), want)
	})
}

func TestPostfixsOwnRateLimitLosesNothing(t *testing.T) {
	t.Parallel()
	inEveryMode(t, func(t *testing.T, cfg mailpool.ServerConfig) {
		s := start(t, "postfix", byProgram{"postfix": "smtpd_client_message_rate_limit = 3\nanvil_rate_time_unit = 2s"})
		m := s.open(cfg, persistentModel())
		ids := map[string]string{}
		for n := range 5 {
			to := fmt.Sprintf("ada%d@example.com", n)
			ids[to] = must(m.SendContent(s.ctx, "mail", to, "Hi"))
		}
		wantReached(s, m, ids)
		s.wantLogged(byProgram{"postfix": "rate limit exceeded"})
	})
}

func TestServersOwnConnectionLimitIsLearned(t *testing.T) {
	onEachServer(t, func(t *testing.T, name string) {
		s := start(t, name, byProgram{
			"postfix": "smtpd_client_connection_count_limit = 2",
			"exim":    "smtp_accept_max = 2",
		})
		mail := persistentModel()
		mail.Workers = 6
		m := s.open(mailpool.ServerConfig{}, mail)
		ids := map[string]string{}
		for n := range 40 {
			to := fmt.Sprintf("ada%d@example.com", n)
			ids[to] = must(m.SendContent(s.ctx, "mail", to, "Hi"))
		}
		wantReached(s, m, ids)
		s.wantLogged(byProgram{"postfix": "concurrency limit exceeded", "exim": "too many connections"})
	})
}

// Without this, the other tests could pass on a server that checks nothing.
func TestTheseServersRefuseImproperPipelining(t *testing.T) {
	onEachServer(t, func(t *testing.T, name string) {
		s := start(t, name, nil)
		conn := must(net.Dial("tcp", "127.0.0.1:"+strconv.Itoa(s.port)))
		defer conn.Close()
		check(conn.SetDeadline(time.Now().Add(timeout)))
		text := textproto.NewConn(conn)
		must(text.ReadLine())
		must(io.WriteString(conn, "EHLO client.example.com\r\nQUIT\r\n"))
		if reply := must(text.ReadLine()); !strings.HasPrefix(reply, "554 ") {
			t.Errorf("a command straight after EHLO got %q", reply)
		}
		s.until("the complaint", func() bool { return strings.Contains(s.log(), improperPipelining[name]) })
	})
}
