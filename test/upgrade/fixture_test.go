package upgrade

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mailpool/mailpool/internal/testenv"
	"github.com/mailpool/mailpool/test/internal/harness"
)

// A fixture is a store that a release left behind, with what that release said of it.
// Its exported fields are saved beside the store, as expected.json.
type fixture struct {
	*site
	old  release
	hook *endpoint

	// Due is a time by which all the waiting mail has fallen due, but for what is scheduled decades ahead.
	Due time.Time `json:"due"`
	// IDs and Requests have each message's id, and the request that queued it, by the message's name.
	IDs      map[string]string          `json:"ids,omitempty"`
	Requests map[string]json.RawMessage `json:"requests,omitempty"`
	// Statuses has every message in the store, as it was when the release was killed.
	Statuses []json.RawMessage `json:"statuses,omitempty"`
	// Answers has what the release answered to some GET requests, by path.
	Answers map[string]json.RawMessage `json:"answers,omitempty"`
	// Cursor is that of a reader who has read the first EventsRead events.
	Cursor     string `json:"cursor,omitempty"`
	EventsRead int    `json:"events_read,omitempty"`
	// Posted has the ids of the events that the webhook has had.
	Posted []string `json:"posted,omitempty"`
	// UnsubscribePath is from the link in the message named "newsletter".
	UnsubscribePath string `json:"unsubscribe_path,omitempty"`
}

// The two scenes of which each release has fixtures.
const (
	serviceScene = "service" // a killed service's store, with something of everything
	batchScene   = "batch"   // a killed batch's journal and store
)

func fixtureFolder(old release, scene string, kind storeKind) string {
	return filepath.Join("testdata", old.name(), scene+"-"+string(kind))
}

// openFixture returns a new site with a copy of a fixture's store. It has no config yet.
func openFixture(tb testing.TB, old release, scene string, kind storeKind) *fixture {
	tb.Helper()
	folder := fixtureFolder(old, scene, kind)
	f := decode[*fixture](must(os.ReadFile(filepath.Join(folder, "expected.json"))))
	if time.Now().Before(f.Due) {
		testenv.Missing(tb, fmt.Sprintf("a clock that is past %v, when the fixture's mail falls due", f.Due))
	}
	f.site = newSite(tb, kind)
	f.old = old
	f.restoreStore(folder)
	return f
}

// openServiceFixture returns a copy of a killed service's site, with the config that the service had.
func openServiceFixture(tb testing.TB, old release, kind storeKind) *fixture {
	tb.Helper()
	f := openFixture(tb, old, serviceScene, kind)
	f.hook = startEndpoint(tb)
	f.write("news.html", newsTemplate)
	f.configure(f.serviceConfig())
	return f
}

// onEachServiceFixture runs a test with today's service on a copy of each store that those releases' services left.
func onEachServiceFixture(t *testing.T, of []release, test func(t *testing.T, f *fixture, s *service)) {
	t.Parallel()
	onEachFormatAndStore(t, of, func(t *testing.T, old release, kind storeKind) {
		f := openServiceFixture(t, old, kind)
		test(t, f, f.serve(harness.Binary(t)))
	})
}

const (
	// backoff is long enough that no deferred mail is tried again while a fixture is being written.
	backoff   = 20 * time.Second
	slowRetry = "retry: {backoff: 20s, max_backoff: 20s}"

	newsTemplate   = `<p>From the file, for {{.name}}</p><a href="{{.unsubscribe_url}}">Leave</a>`
	unsubscribeKey = `unsubscribe: {url: "https://mail.example.com", secret: only-for-these-fixtures}`
	bulkModel      = "bulk, workers: 1, " + slowRetry
)

func (f *fixture) serviceConfig() config {
	c := config{models: []string{
		"order, " + slowRetry,
		"once, in_doubt: stop",
		"brief, expire: 1ms",
		"narrow, workers: 1",
		"limited, per_recipient: 1/" + forever,
	}}
	if f.old.format >= 2 {
		c.models = append(c.models,
			"news, list: letter, template: news.html",
			"held, queue: 0",
			"large, server: [spare, main], "+slowRetry,
			bulkModel,
		)
		c.more = unsubscribeKey + fmt.Sprintf("\nwebhooks: [{name: shop, url: %q, secret: whsec_c2VjcmV0}]", f.hook.url)
	}
	return c
}

// oldStatuses returns the status that the release gave of each message, by id.
func (f *fixture) oldStatuses() map[string]status {
	statuses := map[string]status{}
	for _, text := range f.Statuses {
		s := decode[status](text)
		statuses[s.ID] = s
	}
	return statuses
}

// oldStatus returns the status that the release gave of the message with that name.
func (f *fixture) oldStatus(name string) status {
	f.tb.Helper()
	s, found := f.oldStatuses()[f.IDs[name]]
	if !found {
		f.tb.Fatalf("the fixture has no message named %q", name)
	}
	return s
}

// isHeldBack reports whether a message waits for something that an upgrade does not bring: a resume, or a far date.
func isHeldBack(s status) bool {
	return !s.isFinal() && (s.Model == "held" || s.SendAt.Equal(farFuture))
}

var farFuture = time.Date(2100, time.January, 1, 9, 0, 0, 0, time.UTC)

// bodyFor names the recipient, so that content which has gone to the wrong message shows.
func bodyFor(to string) string { return "<p>致 " + to + "</p>" }

// attachmentContent is not valid as text, so that it shows a copy which treats it as such.
const attachmentContent = "%PDF\x00\xff\r\n"

// hardBounce returns a report that an address of a message does not exist.
func hardBounce(messageID, address string) rawMail {
	return rawMail(strings.Join([]string{
		"From: MAILER-DAEMON@example.com",
		"Content-Type: multipart/report; boundary=b",
		"",
		"--b",
		"Content-Type: message/delivery-status",
		"",
		"Reporting-MTA: dns; example.com",
		"",
		"Final-Recipient: rfc822; " + address,
		"Action: failed",
		"Status: 5.1.1",
		"Diagnostic-Code: smtp; 550 no such user",
		"",
		"--b",
		"Content-Type: text/rfc822-headers",
		"",
		"Message-ID: " + messageID,
		"--b--",
		"",
	}, "\r\n"))
}
