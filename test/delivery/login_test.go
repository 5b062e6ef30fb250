package delivery_test

import (
	"cmp"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/inbox"
	"github.com/mailpool/mailpool/queue"
)

// account is the one login that an inbox accepts, by any of those mechanisms.
func account(mechanisms ...string) *inbox.Auth {
	return &inbox.Auth{Mechanisms: mechanisms, Username: "shop@example.com", Password: "s3cret 密码"}
}

// loggingIn returns a server that logs in to the inbox as account, and trusts its certificate.
func loggingIn(tb testing.TB, in *inbox.Inbox, security string) server {
	s := pointAt(in, server{Security: security, Username: "shop@example.com", Password: "s3cret 密码"})
	if security != "none" {
		s.CAFile = filepath.Join(tb.TempDir(), "ca.pem")
		_ = in.WriteCA(s.CAFile) // an inbox without TLS has none
	}
	return s
}

func TestTLSAndLogin(t *testing.T) {
	t.Parallel()
	auths := []*inbox.Auth{account("PLAIN"), account("CRAM-MD5"), account("XOAUTH2", "LOGIN")}
	for _, prompts := range [][2]string{{"username:", "password:"}, {"User Name", "Password"}, {"", ""}} {
		auth := account("LOGIN")
		auth.Prompts = &prompts
		auths = append(auths, auth)
	}
	for name, security := range map[string]inbox.Security{
		"none":     inbox.NoTLS,
		"starttls": inbox.StartTLS,
		"tls":      inbox.ImplicitTLS,
	} {
		for _, auth := range auths {
			in := listen(t, inbox.Options{Security: security, Auth: auth})
			r := open(t, []server{loggingIn(t, in, name)}, []model{{}})
			r.sentFirstTry(r.send(user(0)))
			report := must(r.Probe(r.ctx, "main"))
			if report.Auth != auth.Mechanisms[len(auth.Mechanisms)-1] || (report.TLS == "") != (name == "none") {
				t.Errorf("%s, %v: Probe = %+v", name, auth.Mechanisms, report)
			}
		}
	}
}

func TestWrongTLSNamesTheCureAndSendsNothingInClear(t *testing.T) {
	t.Parallel()
	forAnotherHost := must(inbox.NewCertificate(time.Now().AddDate(0, 6, 0), "mx.example.com"))
	expired := must(inbox.NewCertificate(time.Now().Add(-time.Hour), "127.0.0.1"))
	for hint, tc := range map[string]struct {
		opts     inbox.Options
		security string
		distrust bool
	}{
		"set security: tls":       {opts: inbox.Options{Security: inbox.ImplicitTLS}},
		"set security: starttls":  {opts: inbox.Options{Security: inbox.StartTLS}, security: "tls"},
		"does not offer STARTTLS": {opts: inbox.Options{}, distrust: true},
		"name it in ca_file":      {opts: inbox.Options{Security: inbox.StartTLS}, distrust: true},
		"set host to":             {opts: inbox.Options{Security: inbox.StartTLS, Certificate: forAnotherHost}},
		"needs renewing":          {opts: inbox.Options{Security: inbox.StartTLS, Certificate: expired}},
	} {
		tc.opts.Auth = account("PLAIN")
		// Not listen: an unexpected handshake would count as a breach of the protocol.
		in := must(inbox.Start(tc.opts))
		defer in.Close()
		s := loggingIn(t, in, cmp.Or(tc.security, "starttls"))
		s.Timeout = time.Second
		if tc.distrust {
			s.CAFile = ""
		}
		r := open(t, []server{s}, []model{{}})
		id := r.send(user(0))
		r.until(hint, func() bool { return strings.Contains(must(r.Status(r.ctx, id)).Error, hint) })
		if in.Counters().Logins+in.Count() > 0 || must(r.Status(r.ctx, id)).Attempts > 0 {
			t.Errorf("%s: %+v, and %d mails", hint, in.Counters(), in.Count())
		}
	}
}

func TestRefusedLoginIsTheServersFault(t *testing.T) {
	t.Parallel()
	for _, reply := range []string{"535 5.7.8 bad credentials", "454 4.7.0 too many logins"} {
		var fixed atomic.Bool
		in := listen(t, inbox.Options{Auth: account("PLAIN"), Hook: unless(&fixed, "AUTH", action{Reply: reply})})
		r := open(t, []server{loggingIn(t, in, "none")}, []model{{}})
		start := time.Now()
		ids := r.sendMany(300)
		r.awaitHealth(mailpool.HealthLoginRefused)
		status := must(r.Status(r.ctx, ids[299]))
		if !strings.Contains(status.Error, reply) || status.State != mailpool.StateQueued {
			t.Errorf("status = %+v", status)
		}
		// One try for each worker, and then no more than two a second.
		if logins := in.Counters().Logins; logins > 4+int(2*time.Since(start).Seconds()) {
			t.Errorf("%d logins in %v", logins, time.Since(start))
		}
		fixed.Store(true)
		r.sentFirstTry(ids...)
	}
}

func TestRefusedLoginNamesItsCure(t *testing.T) {
	t.Parallel()
	for cure, tc := range map[string]struct{ verb, reply, password string }{
		"enable SMTP AUTH": {
			verb:     "AUTH",
			reply:    "535 5.7.139 Authentication unsuccessful, SmtpClientAuthentication is disabled for the Tenant.",
			password: "s3cret",
		},
		"use OAuth2": {
			verb:     "AUTH",
			reply:    "550 5.7.30 Basic authentication is not supported for Client Submission.",
			password: "s3cret",
		},
		"a line break": {password: account().Password + "\n"},
	} {
		in := listen(t, inbox.Options{Auth: account("PLAIN"), Hook: when(at(tc.verb), action{Reply: tc.reply})})
		s := loggingIn(t, in, "none")
		s.Password = tc.password
		r := open(t, []server{s}, []model{{}})
		status := r.awaitReason(r.send(user(0)), queue.ReasonLoginRefused, cure)
		if strings.Contains(status.Error, "check username") {
			t.Errorf("error = %q", status.Error)
		}
	}
}

func TestMechanismThatIsOfferedButRefusedGivesWayToTheNext(t *testing.T) {
	t.Parallel()
	plain := func(s step) bool { return s.Verb == "AUTH" && strings.HasPrefix(s.Arg, "PLAIN") }
	hook := when(plain, action{Reply: "502 5.5.1 not implemented"})
	in := listen(t, inbox.Options{Auth: account("PLAIN", "LOGIN"), Hook: hook})
	s := loggingIn(t, in, "none")
	s.MessagesPerConnection = 1
	r := open(t, []server{s}, []model{{Workers: 1}})
	r.sentFirstTry(r.sendMany(10)...)
	if in.Counters().Logins > in.Counters().Dials+1 {
		t.Errorf("the refused one was tried again: %+v", in.Counters())
	}
}

func TestRefusedFourthLoginLeavesThreeAtWork(t *testing.T) {
	t.Parallel()
	fourthLogin := func(s step) bool { return s.Verb == "AUTH" && s.Conn > 3 }
	in := listen(t, inbox.Options{
		RoundTrip: 2 * time.Millisecond,
		Auth:      account("PLAIN"),
		Hook:      when(fourthLogin, action{Reply: "454 4.7.0 Too many login attempts"}),
	})
	models := []model{{Workers: 4, Retry: mailpool.RetryConfig{Backoff: time.Hour}}}
	r := open(t, []server{loggingIn(t, in, "none")}, models)
	for _, id := range r.sendMany(200) {
		r.sentFirstTry(id)
		r.wantUnpaused()
	}
	if in.Counters().Logins < 4 {
		t.Errorf("no fourth login was tried: %+v", in.Counters())
	}
}

func TestSenderThatIsNotTheLogin(t *testing.T) {
	t.Parallel()
	hook := when(at("MAIL"), action{Reply: "501 mail from address must be same as authorization user"})
	in := listen(t, inbox.Options{Auth: account("PLAIN"), Hook: hook})
	r := open(t, []server{loggingIn(t, in, "none")}, []model{{EnvelopeFrom: "other@example.com"}})
	status := r.await(r.send(user(0)), mailpool.StateFailed)
	if !strings.Contains(status.Error, "other@example.com is not the login shop@example.com") {
		t.Errorf("error = %q", status.Error)
	}
}
