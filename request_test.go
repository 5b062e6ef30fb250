package mailpool

import (
	"fmt"
	"reflect"
	"testing"
	"time"
)

func TestRequestCarriesEveryFieldOfAMessage(t *testing.T) {
	msg := Message{
		Model:       "model",
		To:          []string{"to"},
		Cc:          []string{"cc"},
		Bcc:         []string{"bcc"},
		ReplyTo:     "reply",
		Params:      "params",
		Content:     "content",
		Fixed:       true,
		Subject:     "subject",
		Locale:      "locale",
		Headers:     map[string]string{"name": "value"},
		Attachments: []Attachment{{Filename: "file", Content: []byte("bytes"), ContentType: "type", CID: "cid"}},
		SendAt:      time.Unix(1, 0),
		Key:         "key",
		Tags: []string{
			"tag",
		},
		Metadata:    map[string]string{"a": "b"},
		Text:        "text",
		ContentType: "content type",
		FromName:    "name",
		ExpiresAt:   time.Unix(2, 0),
		MessageID:   "id",
		Raw:         []byte("raw"),
		TimeZone:    "zone",
		From:        "from",
		Replace:     true,
	}
	request := reflect.ValueOf(*msg.request())
	for field, value := range reflect.ValueOf(msg).Fields() {
		if got := request.FieldByName(field.Name); value.IsZero() || fmt.Sprint(got) != fmt.Sprint(value) {
			t.Errorf("%s is %v in the message, and %v in the request", field.Name, value, got)
		}
	}
}
