package delivery_test

import (
	"bytes"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/inbox"
)

// inEitherLanguage gives test a model whose subject and body show the param name.
func inEitherLanguage(t *testing.T, test func(t *testing.T, r *rig, in *inbox.Inbox, release func())) {
	t.Parallel()
	for file, name := range map[string]string{"mail.ftlh": "${name}", "mail.html": "{{.name}}"} {
		t.Run(file, func(t *testing.T) {
			hook, release := gated(nil)
			in := listen(t, inbox.Options{Hook: hook})
			files := fstest.MapFS{file: {Data: []byte("Dear " + name)}}
			r := open(t, []server{pointAt(in, server{})}, []model{{Template: file}}, mailpool.WithFS(files))
			cfg := r.Config()
			cfg.Models[0].Subject = "For " + name
			check(r.Reconfigure(r.ctx, cfg))
			test(t, r, in, release)
		})
	}
}

func TestParamsChangedAfterTheSendChangeNothing(t *testing.T) {
	inEitherLanguage(t, func(t *testing.T, r *rig, in *inbox.Inbox, release func()) {
		params := map[string]any{"name": "Ada"}
		id := must(r.SendTemplate(r.ctx, "mail", user(0), params))
		params["name"] = "Bob"
		release()
		r.sentFirstTry(id)
		if got := in.Messages()[0]; got.Subject != "For Ada" || got.HTML != "Dear Ada" {
			t.Errorf("arrived as %q, %q", got.Subject, got.HTML)
		}
	})
}

func TestLineBreaksInAParamAddNoHeaderOrCommand(t *testing.T) {
	inEitherLanguage(t, func(t *testing.T, r *rig, in *inbox.Inbox, release func()) {
		release()
		for i, eol := range []string{"\r\n", "\n", "\r"} {
			name := "Ada" + eol + "Bcc: stranger@example.com" + eol + "." + eol + "QUIT"
			r.sentFirstTry(must(r.SendTemplate(r.ctx, "mail", user(0), map[string]any{"name": name})))
			got := in.Messages()[i]
			if got.Subject != "For Ada Bcc: stranger@example.com . QUIT" || got.Header.Get("Bcc") != "" ||
				!slices.Equal(got.To, users(1)) || got.HTML != "Dear Ada\nBcc: stranger@example.com\n.\nQUIT" {
				t.Errorf("with %q it went to %v as:\n%s", eol, got.To, got.Raw)
			}
		}
	})
}

func TestBccIsInTheEnvelopeAlone(t *testing.T) {
	inEveryWay(t, func(t *testing.T, s server) {
		s.MaxRecipients = 2 // so that one transaction is nothing but Bcc
		r, in := openOne(t, inbox.Options{}, s, model{})
		hidden := []string{"hidden1@example.com", "hidden2@example.com"}
		msg := mailpool.Message{Model: "mail", To: []string{user(0)}, Cc: []string{user(1)}, Bcc: hidden, Content: "Hi"}
		r.sentFirstTry(must(r.Send(r.ctx, msg)))
		var reached []string
		for _, mail := range in.Messages() {
			reached = append(reached, mail.To...)
			if bytes.Contains(mail.Raw, []byte("hidden")) {
				t.Errorf("%v got:\n%s", mail.To, mail.Raw)
			}
		}
		if !slices.Equal(reached, append(users(2), hidden...)) {
			t.Errorf("it went to %v", reached)
		}
	})
}
