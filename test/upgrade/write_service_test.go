package upgrade

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/mailpool/mailpool/internal/inbox"
	"github.com/mailpool/mailpool/test/internal/harness"
)

// playService has the release's service store something of everything that its format holds, and then kills it.
func (f *fixture) playService() {
	f.IDs = map[string]string{}
	f.Requests = map[string]json.RawMessage{}
	f.hook = startEndpoint(f.tb)
	f.spare = startInbox(f.tb, inbox.Options{MaxSize: 1000})
	f.write("news.html", newsTemplate)

	// The service lacks the batch's model, so that the batch's mail stays the command's own.
	c := f.serviceConfig()
	c.models = slices.DeleteFunc(c.models, func(model string) bool { return model == bulkModel })
	if f.old.format >= 2 {
		f.storeRedirectedMail(c)
	}
	f.configure(c)
	s := f.serve(f.old.mailpool(f.tb))
	running := []*process{s.process}

	f.storeOutcomes(s)
	if f.old.format >= 2 {
		f.storeDecisions(s)
		f.storeEdits(s)
		f.storeEventsOwed(s)
		f.storeFeedback(s)
		f.storeFormat2WaitingMail(s)
		running = append(running, f.startStuckBatch(s))
	}
	f.storeWaitingMail(s)

	f.recordAnswers(s)
	for _, p := range running {
		p.Kill()
	}
	f.Posted = f.hook.takenIDs()
}

// queue sends a message, with a key made of its name. The fields are added to the request, and nil removes one.
func (f *fixture) queue(s *service, name, model, to string, fields object) {
	f.tb.Helper()
	request := object{"model": model, "to": to, "key": "key-" + name, "content": bodyFor(to)}
	if f.old.format >= 2 {
		request["tags"] = []string{"fixture", "tag-" + name}
		request["metadata"] = object{"name": name, "客户": "42"}
	}
	maps.Copy(request, fields)
	maps.DeleteFunc(request, func(_ string, value any) bool { return value == nil })
	f.Requests[name] = must(json.Marshal(request))
	f.IDs[name] = s.send(request)
}

// end queues a message, and waits for it to end in that state.
func (f *fixture) end(s *service, state, name, model, to string, fields object) {
	f.tb.Helper()
	f.queue(s, name, model, to, fields)
	s.wantOutcome(state, f.IDs[name])
}

func withAttachment() object {
	return object{"attachments": []object{{"filename": "账单.pdf", "content": []byte(attachmentContent)}}}
}

func (f *fixture) storeRedirectedMail(c config) {
	c.more += "\nsandbox: {redirect_to: qa@example.org}"
	f.configure(c)
	s := f.serve(f.old.mailpool(f.tb))
	f.end(s, "sent", "redirected", "order", "redirected@example.com", nil)
	s.Stop()
}

func (f *fixture) storeOutcomes(s *service) {
	f.end(s, "sent", "sent", "order", "sent@example.com", nil)
	f.end(s, "sent", "limited", "limited", "limited@example.com", nil)
	f.end(s, "failed", "failed", "order", "refuse.failed@example.com", withAttachment())
	f.end(s, "partial", "partial", "order", "refuse.partial@example.com", object{"cc": "reached@example.com"})
	f.end(s, "expired", "expired", "brief", "defer.expired@example.com", nil)
	f.end(s, "unknown", "unknown", "once", "hangup.unknown@example.com", nil)

	f.queue(s, "cancelled", "order", "cancelled@example.com", object{"send_at": farFuture})
	s.do("DELETE /v1/messages/"+f.IDs["cancelled"], nil)
}

// storeDecisions stores failures that an operator has dealt with.
func (f *fixture) storeDecisions(s *service) {
	f.end(s, "failed", "retried", "order", "refuse.retried@example.com", nil)
	f.IDs["retry"] = s.retry(f.IDs["retried"])
	s.wantOutcome("failed", f.IDs["retry"])

	f.end(s, "failed", "dismissed", "order", "refuse.dismissed@example.com", nil)
	s.do("POST /dashboard/messages/"+f.IDs["dismissed"]+"/dismiss", nil)

	f.end(s, "failed", "erased", "order", "refuse.erased@example.com", nil)
	s.do("POST /v1/suppressions", object{"address": "refuse.erased@example.com"})
	s.do("POST /v1/erase", object{"address": "refuse.erased@example.com"})
}

func (f *fixture) storeEdits(s *service) {
	for base, words := range []string{"First edit", "Second edit"} {
		changes := object{"news.html": strings.Replace(newsTemplate, "From the file", words, 1)}
		s.do("POST /v1/content", object{"base": base, "changes": changes, "note": words})
	}
}

// storeEventsOwed leaves the webhook owed one event from among those that it has had, and all that follow.
func (f *fixture) storeEventsOwed(s *service) {
	harness.Eventually(f.tb, "the webhook to have every event", func() bool { return s.webhookBacklog() == 0 })
	read, cursor := s.events("")
	f.EventsRead = len(read)
	f.Cursor = cursor

	f.hook.answerWith(func(e event) int {
		if e.Type == "message.failed" {
			return http.StatusUnprocessableEntity
		}
		return http.StatusOK
	})
	f.end(s, "failed", "set-aside", "order", "refuse.set-aside@example.com", nil)
	f.end(s, "sent", "posted", "order", "posted@example.com", nil)
	harness.Eventually(f.tb, "the webhook to be owed one event", func() bool { return s.webhookBacklog() == 1 })
	f.hook.answerWith(func(event) int { return http.StatusServiceUnavailable })
}

var unsubscribePath = regexp.MustCompile(`/u/[^>]+`)

func (f *fixture) storeFeedback(s *service) {
	f.end(s, "sent", "bounced", "order", "bounced@example.com", nil)
	believed := s.report(hardBounce(s.status(f.IDs["bounced"]).MessageID, "bounced@example.com"))
	if believed != 1 {
		f.tb.Fatal("the bounce was not believed")
	}

	linkOfNewsletter := func(name string) string {
		to := name + "@example.com"
		f.end(s, "sent", name, "news", to, object{"content": nil, "params": object{"name": "Ada"}})
		return unsubscribePath.FindString(f.received()[to][0].Header.Get("List-Unsubscribe"))
	}
	f.UnsubscribePath = linkOfNewsletter("newsletter")
	s.do("POST "+linkOfNewsletter("unsubscribed"), nil)
	s.do("POST /v1/suppressions", object{"address": "manual@example.com", "detail": "asked by phone"})
}

func (f *fixture) storeFormat2WaitingMail(s *service) {
	s.do("POST /v1/models/held/pause", nil)
	f.queue(s, "paused", "held", "paused@example.com", nil)

	// The model's first server takes nothing of this size, and its second defers the mail.
	const large = "defer.large@example.com"
	f.queue(s, "large", "large", large, object{"content": bodyFor(large) + strings.Repeat("<br>", 300)})
	f.awaitDeferral(s, "large")

	const to = "defer.raw@example.com"
	raw := "To: " + to + "\r\nSubject: Ready-made\r\nContent-Type: text/html; charset=utf-8\r\n\r\n" + bodyFor(to)
	f.queue(s, "raw", "order", to, object{"content": nil, "raw": []byte(raw)})
	f.awaitDeferral(s, "raw")
}

// startStuckBatch starts a batch that delivers its own mail, and gets no further than its first row.
func (f *fixture) startStuckBatch(s *service) *process {
	f.write("batch.yaml", f.configText(config{models: []string{bulkModel}}))
	rows := ""
	for _, to := range stuckRows {
		rows += string(must(json.Marshal(object{"to": to, "content": bodyFor(to)}))) + "\n"
	}
	f.write("rows.jsonl", rows)
	batch := f.start(f.old.mailpool(f.tb), "send", "bulk", "--batch", "rows.jsonl", "-c", "batch.yaml")
	harness.Eventually(f.tb, "the batch to be stuck", func() bool {
		return f.hasStalled(stuckRows[0]) && len(s.list("model=bulk")) == len(stuckRows)
	})
	return batch
}

func (f *fixture) storeWaitingMail(s *service) {
	f.queue(s, "scheduled", "order", "scheduled@example.com", object{"send_at": farFuture})
	f.queue(s, "scheduled-soon", "order", "soon@example.com", object{"send_at": time.Now().Add(backoff).UTC()})

	f.queue(s, "deferred", "order", "defer.deferred@example.com", withAttachment())
	f.awaitDeferral(s, "deferred")
	f.queue(s, "half-sent", "order", "defer.half-sent@example.com", object{"cc": "has-it@example.com"})
	f.awaitDeferral(s, "half-sent")

	f.queue(s, "sending-once", "once", "stall.once@example.com", nil)
	f.queue(s, "sending", "narrow", "stall.sending@example.com", nil)
	harness.Eventually(f.tb, "mail to be on the wire", func() bool {
		return f.hasStalled("stall.once@example.com") && f.hasStalled("stall.sending@example.com")
	})
	// The model's one worker is now stuck, so these get no attempt.
	for n := range 3 {
		name := fmt.Sprint("queued-", n)
		f.queue(s, name, "narrow", name+"@example.com", nil)
	}
}

func (f *fixture) awaitDeferral(s *service, name string) {
	f.tb.Helper()
	harness.Eventually(f.tb, name+" to be deferred", func() bool {
		got := s.status(f.IDs[name])
		return got.State == "queued" && got.Recipients[0].Code == 450
	})
}

// eventsPath asks for every event of a fixture.
const eventsPath = "/v1/events?limit=1000"

func (f *fixture) recordAnswers(s *service) {
	harness.Eventually(f.tb, "the statuses to stop changing", func() bool {
		before := f.Statuses
		f.Statuses = s.list("")
		return reflect.DeepEqual(before, f.Statuses)
	})
	if f.old.format < 2 {
		return
	}
	f.Answers = map[string]json.RawMessage{}
	paths := []string{eventsPath, "/v1/suppressions", "/v1/content/versions", "/v1/content/versions/2"}
	for _, path := range paths {
		f.Answers[path] = s.do("GET "+path, nil)
	}
}
