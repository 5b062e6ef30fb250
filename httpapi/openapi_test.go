package httpapi

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/mailpool/mailpool"
)

// spec is the OpenAPI document as a client reads it, without huma's types.
type spec struct {
	Paths map[string]map[string]struct {
		Security    []map[string][]string
		RequestBody payload
		Responses   map[string]payload
	}
	Webhooks map[string]map[string]struct {
		Parameters  []struct{ Name string }
		RequestBody payload
	}
	Components struct{ Schemas map[string]*schema }
}

type payload struct {
	Content map[string]struct{ Schema *schema }
}

type schema struct {
	Ref                  string `json:"$ref"`
	Type                 json.RawMessage
	Enum                 []string
	OneOf                []*schema
	Items                *schema
	Required             []string
	Properties           map[string]*schema
	AdditionalProperties json.RawMessage
}

// checkAnswer fails the test if a documented route gave an undocumented answer.
func (sp spec) checkAnswer(a answer) {
	a.t.Helper()
	method, path, _ := strings.Cut(a.request, " ")
	path, _, _ = strings.Cut(path, "?")
	parts := strings.Split(path, "/")
	if sp.Paths[path] == nil && len(parts) > 3 {
		parts[3] = "{id}"
		path = strings.Join(parts, "/")
	}
	op, documented := sp.Paths[path][strings.ToLower(method)]
	if !documented {
		return
	}
	response, ok := op.Responses[strconv.Itoa(a.status)]
	if !ok {
		response = op.Responses[fmt.Sprintf("%dXX", a.status/100)]
	}
	mediaType, _, _ := strings.Cut(a.header.Get("Content-Type"), ";")
	media, ok := response.Content[mediaType]
	if !ok {
		a.t.Errorf("%s: %d with %q is not documented", a.request, a.status, a.header.Get("Content-Type"))
	} else if mediaType == "text/csv" {
		return
	} else if err := sp.check(media.Schema, decode[any](a)); err != nil {
		a.t.Errorf("%s does not fit its schema: %v", a.request, err)
	}
}

// check validates by the part of JSON Schema that the document uses.
func (sp spec) check(s *schema, value any) error {
	if s == nil { // no schema allows anything
		return nil
	}
	if s.Ref != "" {
		return sp.check(sp.Components.Schemas[strings.TrimPrefix(s.Ref, "#/components/schemas/")], value)
	}
	if s.OneOf != nil && !slices.ContainsFunc(s.OneOf, func(one *schema) bool { return sp.check(one, value) == nil }) {
		return fmt.Errorf("%v fits none of the choices", value)
	}
	if s.OneOf != nil {
		return nil
	}
	if s.Type != nil && !strings.Contains(string(s.Type), typeName(value)) {
		return fmt.Errorf("%v is not of type %s", value, s.Type)
	}
	switch value := value.(type) {
	case string:
		if s.Enum != nil && !slices.Contains(s.Enum, value) {
			return fmt.Errorf("%q is none of %v", value, s.Enum)
		}
	case []any:
		for i, item := range value {
			if err := sp.check(s.Items, item); err != nil {
				return fmt.Errorf("[%d]: %w", i, err)
			}
		}
	case map[string]any:
		return sp.checkObject(s, value)
	}
	return nil
}

func (sp spec) checkObject(s *schema, object map[string]any) error {
	for _, key := range s.Required {
		if _, ok := object[key]; !ok {
			return fmt.Errorf("%s is missing", key)
		}
	}
	for key, value := range object {
		property := s.Properties[key]
		if property == nil && json.Unmarshal(s.AdditionalProperties, &property) != nil {
			return fmt.Errorf("%s is not documented", key)
		}
		if err := sp.check(property, value); err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
	}
	return nil
}

func typeName(value any) string {
	switch value := value.(type) {
	case string:
		return "string"
	case bool:
		return "boolean"
	case []any:
		return "array"
	case map[string]any:
		return "object"
	case float64:
		if value == math.Trunc(value) {
			return "integer"
		}
		return "number"
	}
	return "null"
}

func TestDocumentDescribesTheMessage(t *testing.T) {
	s := start(t, setup{})
	const whole = `{"model": "welcome", "to": "ada@example.com", "cc": ["bo@example.com"], "bcc": [],
		"reply_to": "help@example.com", "params": {"name": "Ada"}, "content": "", "fixed": false, "subject": "Hi",
		"locale": "zh-CN", "headers": {"X-Team": "shop"},
		"attachments": [{"filename": "账单.pdf", "content": "JVBERg==", "content_type": "application/pdf", "cid": ""}],
		"send_at": "2020-01-01T09:00:00+08:00", "key": "order-1042", "tags": ["order"], "metadata": {"user": "42"},
		"text": "Hi", "time_zone": "Asia/Shanghai", "from": "", "replace": true, "content_type": "", "from_name": "Bo",
		"expires_at": "2099-01-01T09:00:00Z", "message_id": "<1042@example.com>"}`
	const raw = `{"model": "welcome", "raw": "VG86IGFAZXhhbXBsZS5jb20KCkhp"}`
	body := s.spec.Paths["/v1/messages"]["post"].RequestBody.Content["application/json"].Schema

	for text, valid := range map[string]bool{
		whole:                           true,
		raw:                             true,
		welcome("ada@example.com"):      true,
		`{"to": "ada@example.com"}`:     false,
		`{"model": "code", "to": 7}`:    false,
		welcome(gone, `"sender": "x"`):  false,
		welcome(gone, `"fixed": "yes"`): false,
	} {
		fits := s.spec.check(body, decode[any](answer{t: t, body: text})) == nil
		taken := s.do(senderToken, "POST /v1/messages", text).status == http.StatusAccepted
		if fits != valid || taken != valid {
			t.Errorf("%s: fits the schema: %v, accepted: %v, want %v", text, fits, taken, valid)
		}
	}

	used := slices.Sorted(maps.Keys(decode[map[string]any](answer{t: t, body: `{"raw": "", ` + whole[1:]})))
	documented := slices.Sorted(maps.Keys(s.spec.Components.Schemas["Message"].Properties))
	if !slices.Equal(used, documented) {
		t.Errorf("the document has the keys %v, want %v", documented, used)
	}
	for documented, real := range map[reflect.Type]reflect.Type{
		reflect.TypeFor[message]():    reflect.TypeFor[mailpool.Message](),
		reflect.TypeFor[attachment](): reflect.TypeFor[mailpool.Attachment](),
		reflect.TypeFor[recipient]():  reflect.TypeFor[mailpool.Recipient](),
	} {
		for field := range real.Fields() {
			_, ok := documented.FieldByName(field.Name)
			if !ok && field.IsExported() {
				t.Errorf("%v.%s is not in the document", real, field.Name)
			}
		}
	}
}

func TestDocumentListsTheRoutes(t *testing.T) {
	s := start(t, setup{inbox: true})
	var routes []string
	for path, operations := range s.spec.Paths {
		for method, op := range operations {
			route := strings.ToUpper(method) + " " + path
			routes = append(routes, route)
			refused := s.do("", route, "").status == http.StatusUnauthorized
			if refused != (op.Security != nil) {
				t.Errorf("%s: needs a token: %v, but the document says %v", route, refused, op.Security)
			}
		}
	}
	slices.Sort(routes)
	want := []string{
		"DELETE /v1/messages/{id}",
		"DELETE /v1/suppressions/{address}",
		"GET /healthz",
		"GET /readyz",
		"GET /v1/content",
		"GET /v1/content/versions",
		"GET /v1/content/versions/{version}",
		"GET /v1/events",
		"GET /v1/messages",
		"GET /v1/messages/export",
		"GET /v1/messages/{id}",
		"GET /v1/messages/{id}/content",
		"GET /v1/messages/{id}/eml",
		"GET /v1/models",
		"GET /v1/stats",
		"GET /v1/suppressions",
		"POST /v1/content",
		"POST /v1/content/revert",
		"POST /v1/content/test",
		"POST /v1/erase",
		"POST /v1/feedback",
		"POST /v1/messages",
		"POST /v1/messages/batch",
		"POST /v1/messages/cancel",
		"POST /v1/messages/retry",
		"POST /v1/messages/{id}/resend",
		"POST /v1/messages/{id}/retry",
		"POST /v1/models/{name}/pause",
		"POST /v1/models/{name}/resume",
		"POST /v1/servers/{name}/wake",
		"POST /v1/suppressions",
	}
	if !slices.Equal(routes, want) {
		t.Errorf("routes = %q, want %q", routes, want)
	}
}
