package mailpool_test

import (
	"context"
	"errors"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/inbox"
)

func TestOpenReportsABadTemplateOrStore(t *testing.T) {
	s := newSite(t, inbox.Options{}, shopModels)
	s.write("welcome.html", "<p>\n{{.name</p>")
	_, err := mailpool.Open(s.configPath())
	if !errors.Is(err, mailpool.ErrTemplate) ||
		!strings.Contains(err.Error(), "welcome.html:2") {
		t.Errorf("a broken template: %v", err)
	}
	s = newSite(t, inbox.Options{}, shopModels+"store: postgres://127.0.0.1/mail\n")
	_, err = mailpool.Open(s.configPath())
	if err == nil ||
		!strings.Contains(err.Error(), `import _ "github.com/mailpool/mailpool/queue/postgres"`) {
		t.Errorf("a store that is not imported: %v", err)
	}
}

func TestCloseSendsWhatIsQueued(t *testing.T) {
	s := openSite(t, inbox.Options{RoundTrip: time.Millisecond}, shopModels)
	for range 100 {
		s.queued(s.SendFixed(s.ctx, "closed", "ada@example.com"))
	}
	for range 2 {
		if err := s.Close(s.ctx); err != nil || s.inbox.Count() != 100 {
			t.Errorf("Close = %v, with %d of 100 delivered", err, s.inbox.Count())
		}
	}
	if _, err := s.SendFixed(s.ctx, "closed", "ada@example.com"); !errors.Is(err, mailpool.ErrClosed) {
		t.Errorf("a send after Close: %v", err)
	}
	if err := s.Reload(s.ctx); !errors.Is(err, mailpool.ErrClosed) {
		t.Errorf("a reload after Close: %v", err)
	}
}

func TestCloseReportsWhatIsLeft(t *testing.T) {
	var failed atomic.Int32
	s := openSite(t, hung, shopModels+"    queue: 5\n", mailpool.OnResult(func(status mailpool.Status) {
		if status.State == mailpool.StateFailed {
			failed.Add(1)
		}
	}))
	alert := mailpool.Message{Model: "alert", To: to("ops@example.com"), Content: "Hi"}
	var id string
	for range 5 {
		id = s.queued(s.Send(s.ctx, alert))
	}
	var blocked sync.WaitGroup
	blocked.Go(func() {
		if _, err := s.SendWait(s.ctx, alert); !errors.Is(err, mailpool.ErrClosed) {
			t.Errorf("SendWait across Close: %v", err)
		}
	})
	blocked.Go(func() {
		if status, err := s.Wait(s.ctx, id); err != nil || status.State != mailpool.StateFailed {
			t.Errorf("Wait across Close = %+v, %v", status, err)
		}
	})

	ctx, cancel := context.WithTimeout(s.ctx, 50*time.Millisecond)
	defer cancel()
	err := s.Close(ctx)
	if unsent, ok := errors.AsType[*mailpool.UnsentError](err); !ok || unsent.Count != 5 || failed.Load() != 5 {
		t.Errorf("Close = %v, with %d reported as failed", err, failed.Load())
	}
	blocked.Wait()
}

func TestCloseDoesNotWaitForMailDueAfterItsDeadline(t *testing.T) {
	s := openSite(t, inbox.Options{}, shopModels)
	inAnHour := time.Now().Add(time.Hour)
	s.queued(s.Send(s.ctx, mailpool.Message{Model: "closed", To: to("later@example.com"), SendAt: inAnHour}))
	s.queued(s.SendFixed(s.ctx, "closed", "now@example.com"))
	err := s.Close(s.ctx)
	unsent, ok := errors.AsType[*mailpool.UnsentError](err)
	if !ok || unsent.Count != 1 || s.inbox.Count() != 1 ||
		s.ctx.Err() != nil {
		t.Errorf("Close = %v, with %d delivered and its context at %v", err, s.inbox.Count(), s.ctx.Err())
	}
}

func TestCloseRacingWithSendsAccountsForEach(t *testing.T) {
	for round := range 20 {
		var accepted, reported atomic.Int32
		s := openSite(t, inbox.Options{Keep: -1}, shopModels,
			mailpool.OnResult(func(mailpool.Status) { reported.Add(1) }))
		var senders sync.WaitGroup
		for range 4 {
			senders.Go(func() {
				for range 100 {
					if _, err := s.SendFixed(s.ctx, "closed", "ada@example.com"); err == nil {
						accepted.Add(1)
					}
				}
			})
		}
		if _, err := s.inbox.Wait(s.ctx, round); err != nil {
			t.Fatal(err)
		}
		_ = s.Close(ended())
		atClose := reported.Load()
		senders.Wait()
		if atClose != accepted.Load() {
			t.Fatalf("%d were accepted, and %d reported by the time Close returned", accepted.Load(), atClose)
		}
	}
}

func TestDefaultMailer(t *testing.T) {
	s := newSite(t, inbox.Options{}, shopModels)
	if err := mailpool.Init(s.configPath()); err != nil {
		t.Fatal(err)
	}
	if mailpool.Init(s.configPath()) == nil {
		t.Error("a second Init succeeded")
	}
	if !mailpool.SendTemplateEmail("welcome", "ada@example.com", map[string]any{"name": "Ada"}) ||
		!mailpool.SendFixTemplateEmail("closed", "ada@example.com") ||
		!mailpool.SendContentEmail("alert", "ops@example.com", "Disk full") {
		t.Error("a good mail was not queued")
	}
	if err := mailpool.Destroy(); err != nil || s.inbox.Count() != 3 {
		t.Errorf("Destroy = %v, with %d of 3 delivered", err, s.inbox.Count())
	}
	if mailpool.SendFixTemplateEmail("closed", "ada@example.com") {
		t.Error("a mail was queued after Destroy")
	}

	mailpool.SetDefault(s.open().Mailer)
	defer mailpool.SetDefault(nil)
	if mailpool.SendFixTemplateEmail("nope", "ada@example.com") || !strings.Contains(s.log.String(), "unknown model") {
		t.Errorf("after a send to an unknown model, the log reads:\n%s", s.log)
	}
}

// A module that is added here is one more for every program that imports the library.
func TestRootPackageLinksOnlyTheseModules(t *testing.T) {
	const format = "{{with .Module}}{{if not .Main}}{{.Path}}{{end}}{{end}}"
	listed, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "-f", format, ".").Output()
	if err != nil {
		t.Fatal(err)
	}
	got := slices.Compact(slices.Sorted(strings.FieldsSeq(string(listed))))
	want := []string{
		"github.com/andybalholm/cascadia",
		"github.com/cespare/xxhash/v2",
		"github.com/cockroachdb/apd/v3",
		"github.com/emersion/go-msgauth",
		"github.com/goccy/go-yaml",
		"github.com/magiconair/properties",
		"github.com/tdewolff/parse/v2",
		"github.com/tidwall/gjson",
		"github.com/tidwall/match",
		"github.com/tidwall/pretty",
		"github.com/yuin/goldmark",
		"golang.org/x/crypto",
		"golang.org/x/net",
		"golang.org/x/oauth2",
		"golang.org/x/text",
	}
	if !slices.Equal(got, want) {
		t.Errorf("the root package links\n%q, want\n%q", got, want)
	}
}

func TestDeliveryKnowsNoProtocol(t *testing.T) {
	list := exec.CommandContext(t.Context(), "go", "list", "-deps",
		"./internal/deliver/dispatch", "./internal/deliver/relay")
	deps, err := list.Output()
	if err != nil || !strings.Contains(string(deps), "deliver/transport\n") || strings.Contains(string(deps), "smtp") {
		t.Errorf("dispatch and relay link (%v):\n%s", err, deps)
	}
}
