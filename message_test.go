package mailpool_test

import (
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/inbox"
)

func TestMessageSurvivesJSON(t *testing.T) {
	want := mailpool.Message{
		Model:       "invoice",
		To:          to("ada@example.com"),
		Cc:          to("a@example.com", "b@example.com"),
		ReplyTo:     "desk@example.com",
		Params:      json.RawMessage(`{"z":1,"a":2}`),
		Fixed:       true,
		Subject:     "Hi",
		Locale:      "zh-CN",
		TimeZone:    "UTC",
		Headers:     map[string]string{"X-A": "1"},
		Attachments: []mailpool.Attachment{{Filename: "账单.pdf", Content: []byte{0, 255}, CID: "bill"}},
		SendAt:      time.Date(2027, 1, 1, 1, 0, 0, 0, time.UTC),
		Key:         "order-1042",
	}
	text, err := json.Marshal(want)
	var got mailpool.Message
	if err := errors.Join(err, json.Unmarshal(text, &got)); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("%s came back as %+v, %v", text, got, err)
	}
}

func TestJSONNumbersKeepEveryDigit(t *testing.T) {
	var msg mailpool.Message
	const text = `{
		"model": "welcome", "to": "ada@example.com", "cc": null, "send_at": "",
		"params": {"name": 1234567890123456789}
	}`
	err := json.Unmarshal([]byte(text), &msg)
	if err != nil {
		t.Fatal(err)
	}
	if got := openSite(t, inbox.Options{}, shopModels).deliver(msg); got.Subject != "Welcome, 1234567890123456789" {
		t.Errorf("subject = %q", got.Subject)
	}
}

func TestBadJSONNamesTheCause(t *testing.T) {
	for text, want := range map[string]string{
		`{"sender": "boss@example.com"}`:                 `unknown field "sender"`,
		`{"send_at": 1798765200}`:                        "neither milliseconds",
		`{"metadata": {"a": [1]}}`:                       "a string, a number or a boolean",
		`{"to": "a@example.com", "To": "b@example.com"}`: `"to" is given twice`,
		`{"to": 7}`:                            "to cannot be a JSON number",
		`{"fixed": "yes"}`:                     "fixed cannot be a JSON string",
		`{"params": [1]}`:                      "params must be an object",
		`{"send_at": "2027-01-01 09:00"}`:      "with a zone",
		`{"attachments": [{"content": "?!"}]}`: "not base64",
		`{"to": "a@example.com"`:               "unexpected end",
		`{} {}`:                                "after top-level value",
		`[]`:                                   "a message is a JSON object",
	} {
		err := new(mailpool.Message).UnmarshalJSON([]byte(text))
		if !errors.Is(err, mailpool.ErrInvalidMessage) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v; want %q", text, err, want)
		}
	}
}

func TestJSONAsJavaAndPHPWriteIt(t *testing.T) {
	for _, at := range []string{
		"2027-01-01T09:00+08:00",
		"2027-01-01T09:00+08:00[Asia/Shanghai]",
		"2027-01-01T01:00:00.000+0000",
	} {
		var msg mailpool.Message
		err := json.Unmarshal([]byte(`{"params": [], "headers": [ ], "send_at": "`+at+`"}`), &msg)
		if err != nil || !msg.SendAt.Equal(time.Date(2027, 1, 1, 1, 0, 0, 0, time.UTC)) || msg.Params != nil {
			t.Errorf("%s: got %+v, %v", at, msg, err)
		}
	}
}

func TestJSONTakesNumbersForTimesAndMetadata(t *testing.T) {
	var got mailpool.Message
	err := json.Unmarshal([]byte(`{"send_at": 1798765200000, "expires_at": "1798765200001", "headers": {"X-Try": 1},
		"metadata": {"user": 1234567890123456789, "paid": true, "name": "Ada"}}`), &got)
	at := time.Date(2027, 1, 1, 1, 0, 0, 0, time.UTC)
	want := mailpool.Message{
		SendAt:    at,
		ExpiresAt: at.Add(time.Millisecond),
		Headers:   map[string]string{"X-Try": "1"},
		Metadata:  map[string]string{"user": "1234567890123456789", "paid": "true", "name": "Ada"},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestJSONTakesNumbersForKeysAndTags(t *testing.T) {
	var got mailpool.Message
	err := json.Unmarshal([]byte(`{"key": 1042, "tags": [7, "paid"], "send_at": 1.7987652E12}`), &got)
	want := mailpool.Message{Key: "1042", Tags: []string{"7", "paid"}, SendAt: time.UnixMilli(1798765200000).UTC()}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}
