package httpapi

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/inbox"
)

// postedEvent is a webhook's request.
type postedEvent struct {
	header http.Header
	body   []byte
}

// realEvents makes things happen to a service, and returns what its webhook gets: an event of each of several types.
func realEvents(t *testing.T) (*service, map[string]postedEvent) {
	t.Helper()
	posted := make(chan postedEvent, 100)
	endpoint := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		posted <- postedEvent{r.Header, body}
	}))
	t.Cleanup(endpoint.Close)
	s := start(t, setup{models: fmt.Sprintf(`
  - {name: news, server: main, from: shop@example.com, subject: News, content: <p>Hi</p>, list: news}
unsubscribe: {url: "https://mail.example.com", secret: 0123456789abcdef0123456789abcdef}
webhooks: [{name: shop, url: %q, secret: whsec_MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY=}]`, endpoint.URL)})

	events := map[string]postedEvent{}
	await := func(eventTypes ...string) {
		t.Helper()
		for _, eventType := range eventTypes {
			for events[eventType].body == nil {
				select {
				case event := <-posted:
					events[decode[struct{ Type string }](answer{t: t, body: string(event.body)}).Type] = event
				case <-time.After(time.Minute):
					t.Fatalf("no %s was posted", eventType)
				}
			}
		}
	}

	const news = `{"model": "news", "to": "ada@example.com", "key": "k", "tags": ["t"], "metadata": {"user": "7"}}`
	sent := s.outcome(s.send(news)).ID
	link := strings.Trim(s.arrived(1)[0].Header.Get("List-Unsubscribe"), "<> ")
	s.do("", "POST "+strings.TrimPrefix(link, "https://mail.example.com"), "").want(200)
	for _, kind := range []string{"delivered", "hard", "complaint"} {
		report := fmt.Sprintf(`{"id": %q, "address": "ada@example.com", "kind": %q}`, sent, kind)
		s.do(adminToken, "POST /v1/feedback", report).want(200)
	}
	s.send(welcome(gone))
	s.send(welcome(gone + ", bo@example.com"))
	s.do(adminToken, "DELETE /v1/messages/"+s.send(welcome("bo@example.com", later)), "").want(200)
	await("message.sent", "message.failed", "message.partial", "message.cancelled")
	await("recipient.delivered", "recipient.bounced", "recipient.complained", "recipient.unsubscribed")

	s.answer("MAIL", inbox.Action{Reply: "421 4.7.0 try later"})
	s.send(welcome("bo@example.com"))
	await("server.unhealthy")
	s.answer("", inbox.Action{})
	s.do(adminToken, "POST /v1/servers/main/wake", "").want(200)
	await("server.healthy")
	return s, events
}

func TestDocumentDescribesRealEvents(t *testing.T) {
	s, events := realEvents(t)
	webhook := s.spec.Webhooks["event"]["post"]
	anyEvent := webhook.RequestBody.Content["application/json"].Schema
	for eventType, event := range events {
		value := decode[map[string]any](answer{t: t, body: string(event.body)})
		if err := s.spec.check(anyEvent, value); err != nil {
			t.Errorf("%s: %v", eventType, err)
		}
		for _, header := range webhook.Parameters {
			if event.header.Get(header.Name) == "" {
				t.Errorf("%s came without %s", eventType, header.Name)
			}
		}
		// An event fits under each type of its own family, and under no other.
		family, _, _ := strings.Cut(eventType, ".")
		for _, other := range config.EventTypes {
			value["type"] = other
			fits := s.spec.check(anyEvent, value) == nil
			if fits != strings.HasPrefix(other, family) {
				t.Errorf("the data of %s fits %s: %v", eventType, other, fits)
			}
		}
	}
	if len(webhook.Parameters) != 3 {
		t.Errorf("the headers are %v", webhook.Parameters)
	}
	page := decode[eventPage](s.do(adminToken, "GET /v1/events", "").want(200)) // which checks it against the document
	if len(page.Events) < len(events) {
		t.Errorf("%d events are listed, and %d types were posted", len(page.Events), len(events))
	}
}

func TestGeneratedTypeScriptClient(t *testing.T) {
	project := newNodeProject(t, "testdata/typescript", "openapi-typescript", "openapi-fetch", "typescript")
	s, events := realEvents(t)
	var bodies []json.RawMessage
	for _, event := range events {
		bodies = append(bodies, event.body)
	}
	// As a literal in the source, each real event is checked against the generated types.
	source := fmt.Sprintf(`import type { MailEvent } from "./webhook.mjs"; export const events: MailEvent[] = %s;`,
		must(json.Marshal(bodies)))
	if err := os.WriteFile(filepath.Join(project.dir, "events.mts"), []byte(source), 0o600); err != nil {
		t.Fatal(err)
	}

	project.mustRun("node_modules/openapi-typescript/bin/cli.js", s.url+"/openapi.json", "--output", "mailpool.d.mts")
	project.mustRun("node_modules/typescript/bin/tsc", "--strict", "--module", "nodenext", "--target", "es2022",
		"client.mts", "mistakes.mts")
	output := project.mustRun("--input-type=module", "--eval",
		fmt.Sprintf(`import { run } from "./client.mjs"; await run(%q, %q)`, s.url, adminToken))
	for _, line := range []string{
		"cy@example.com is sent", "refused: unknown_model", "batch: 1 of 2",
		"missed " + gone, "delivered to ada@example.com", "ada@example.com left news", "main is ok",
	} {
		if !strings.Contains(output, line+"\n") {
			t.Errorf("the client did not print %q:\n%s", line, output)
		}
	}
}
