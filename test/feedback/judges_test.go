package feedback_test

import (
	"net/http"
	"os/exec"
	"strings"
	"testing"
	"time"

	resendsdk "github.com/resend/resend-go/v3"
	"github.com/sendgrid/sendgrid-go/helpers/eventwebhook"

	"github.com/mailpool/mailpool/internal/testenv"
)

// These tests ask others' code whether the requests of providers_test.go are what the providers would send.

func (r hookRequest) header() http.Header {
	header := http.Header{}
	for i := 0; i < len(r.headers); i += 2 {
		header.Set(r.headers[i], r.headers[i+1])
	}
	return header
}

func TestTheSDKsAcceptOurSamplesSignatures(t *testing.T) {
	t.Parallel()
	public, sign := sendGrid.newSecret()
	r := sign(time.Now(), sendGrid.event(arrived, "id", ada))
	valid, err := eventwebhook.VerifySignature(must(eventwebhook.ConvertPublicKeyBase64ToECDSA(public)), []byte(r.body),
		r.header().Get(eventwebhook.VerificationHTTPHeader), r.header().Get(eventwebhook.TimestampHTTPHeader))
	if !valid {
		t.Errorf("sendgrid-go refuses the signature: %v", err)
	}

	key, sign := resend.newSecret()
	r = sign(time.Now(), resend.event(arrived, "id", ada))
	err = resendsdk.NewClient("").Webhooks.Verify(&resendsdk.VerifyWebhookOptions{
		Payload:       r.body,
		WebhookSecret: key,
		Headers: resendsdk.WebhookHeaders{
			Id:        r.header().Get("svix-id"),
			Timestamp: r.header().Get("svix-timestamp"),
			Signature: r.header().Get("svix-signature"),
		},
	})
	if err != nil {
		t.Errorf("resend-go refuses the signature: %v", err)
	}
}

func TestAnymailReadsOurSamplesAsWeDo(t *testing.T) {
	t.Parallel()
	python := testenv.Program(t, "/usr/bin/python3")
	if exec.CommandContext(t.Context(), python, "-c", "import anymail").Run() != nil {
		testenv.Missing(t, "python3-django-anymail")
	}
	var requests []object
	var want strings.Builder
	for _, p := range []provider{postmark, mailgun, sendGrid} {
		key, sign := p.newSecret()
		for what, meaning := range map[string]string{
			arrived: "delivered", noSuchUser: "bounced", delayed: "deferred", complained: "complained",
			opened: "opened",
		} {
			r := sign(time.Now(), p.event(what, "our-id", ada))
			login := r.header().Get("Authorization")
			requests = append(requests, object{"provider": p.name, "secret": key, "body": r.body, "login": login})
			want.WriteString(p.name + " " + meaning + " " + ada + " our-id\n")
		}
	}
	judge := exec.CommandContext(t.Context(), python, "testdata/read_with_anymail.py")
	judge.Stdin = strings.NewReader(toJSON(requests))
	got, err := judge.CombinedOutput()
	if err != nil || string(got) != want.String() {
		t.Errorf("Anymail says (%v)\n%s\nwant\n%s", err, got, &want)
	}
}
