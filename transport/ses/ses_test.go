package ses

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/deliver/transport"
	"github.com/mailpool/mailpool/internal/mime/wire"
)

// singleFeed is a feed of one delivery.
type singleFeed struct{ next *transport.Delivery }

func (f *singleFeed) Next() *transport.Delivery {
	delivery := f.next
	f.next = nil
	return delivery
}

func (*singleFeed) Done(*transport.Delivery) {}
func (*singleFeed) Overlap()                 {}
func (*singleFeed) Revoked() bool            { return false }

// The refusal of the first request says nothing about the second, which SES may have accepted.
func TestALostAnswerToTheUnsignedRepeatIsInDoubt(t *testing.T) {
	var requests atomic.Int32
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		if requests.Add(1) > 1 {
			panic(http.ErrAbortHandler) // hangs up without an answer
		}
		w.Header().Set("X-Amzn-Errortype", "BadRequestException")
		w.WriteHeader(http.StatusBadRequest)
		_, _ = io.WriteString(w, `{"message": "Duplicate header 'DKIM-Signature'."}`)
	}))
	defer api.Close()

	server := config.Server{
		Endpoint:        api.URL,
		Region:          "eu-west-1",
		AccessKeyID:     "id",
		SecretAccessKey: "secret",
		Timeout:         10 * time.Second,
	}
	ses, err := open(server, nil)
	if err != nil {
		t.Fatal(err)
	}
	conn, _, err := ses.Dial(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()

	const message = "DKIM-Signature: v=1\r\nFrom: shop@example.com\r\nTo: ada@example.com\r\n\r\nHello\r\n"
	delivery := &transport.Delivery{
		From:    "shop@example.com",
		To:      []string{"ada@example.com"},
		Content: wire.NewContent([]byte(message)),
	}
	err = conn.Send(&singleFeed{delivery})
	if requests.Load() != 2 || delivery.Verdicts[0].Outcome != transport.InDoubt {
		t.Errorf("after %d requests, the verdict is %#v; Send = %v", requests.Load(), delivery.Verdicts[0], err)
	}
}
