package httpapi

import (
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/store"
)

const bearerScheme = "token"

// apiConfig starts from nothing, since huma's defaults add a page that loads
// from a CDN, and a $schema key to every body.
func apiConfig() huma.Config {
	schemas := huma.NewMapRegistry(schemaPrefix, huma.DefaultSchemaNamer)
	schemas.RegisterTypeAlias(reflect.TypeFor[mailpool.State](), reflect.TypeFor[stateSchema]())
	schemas.RegisterTypeAlias(reflect.TypeFor[mailpool.Recipient](), reflect.TypeFor[recipient]())
	schemas.RegisterTypeAlias(reflect.TypeFor[mailpool.Attachment](), reflect.TypeFor[attachment]())
	schemas.RegisterTypeAlias(reflect.TypeFor[mailpool.Event](), reflect.TypeFor[eventSchema]())
	return huma.Config{
		OpenAPI: &huma.OpenAPI{
			Info: &huma.Info{
				Title:       "mailpool",
				Version:     "1",
				Description: "Queue e-mail without waiting for SMTP, and learn what became of it.",
			},
			Servers: []*huma.Server{{URL: ".", Description: "Where this document is served."}},
			Components: &huma.Components{
				Schemas: schemas,
				SecuritySchemes: map[string]*huma.SecurityScheme{bearerScheme: {
					Type: "http", Scheme: "bearer",
					Description: "One of http.tokens in the config. Where there are none, local requests need none.",
				}},
			},
		},
		Formats:      huma.DefaultFormats,
		Transformers: []huma.Transformer{rewordHumaErrors},
	}
}

// describeAccess documents who may call an operation, and its errors.
func describeAccess(api huma.API, op *huma.Operation, needs rights) {
	if token, needsToken := tokenFor[needs]; needsToken {
		op.Security = []map[string][]string{{bearerScheme: {}}}
		op.Description = "Needs " + token + "."
	}
	content := map[string]*huma.MediaType{problemType: {Schema: schemaOf[problem](api)}}
	headers := map[string]*huma.Param{"Retry-After": {
		Description: "Seconds to wait, with 429 and 503.",
		Schema:      &huma.Schema{Type: huma.TypeInteger},
	}}
	op.Responses = map[string]*huma.Response{
		"4XX": {Description: "The request was refused.", Content: content, Headers: headers},
		"5XX": {Description: "The service is closing, or has failed.", Content: content, Headers: headers},
	}
}

// describeBody documents the body of an operation that is already registered.
// Told any sooner, huma would read it.
func describeBody(api huma.API, op huma.Operation, rt route) {
	if rt.body == nil || op.Hidden {
		return
	}
	content := map[string]*huma.MediaType{jsonType: {Schema: rt.body}}
	if rt.takesMail {
		content[mailType] = &huma.MediaType{Schema: &huma.Schema{Type: huma.TypeString}}
	}
	api.OpenAPI().Paths[op.Path].Post.RequestBody = &huma.RequestBody{Required: !rt.bodyIsOptional, Content: content}
}

func schemaOf[T any](api huma.API) *huma.Schema {
	return api.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[T](), true, "")
}

func requestSchemas(api huma.API) (one, batch *huma.Schema) {
	one = schemaOf[message](api)
	return one, &huma.Schema{Type: huma.TypeArray, Items: one, MaxItems: new(maxBatch)}
}

func serveDocument(api huma.API) (http.Handler, error) {
	forbidNullLists(api.OpenAPI().Components.Schemas)
	document, err := json.Marshal(api.OpenAPI())
	if err != nil {
		return nil, fmt.Errorf("writing the OpenAPI document: %w", err)
	}
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(document)
	}), nil
}

// forbidNullLists corrects huma, which takes every slice to be nullable. An answer's list is
// empty or left out, and never null, so a generated client need not check for that.
func forbidNullLists(registry huma.Registry) {
	for _, schema := range registry.Map() {
		for _, property := range schema.Properties {
			if property.Type == huma.TypeArray {
				property.Nullable = false
			}
		}
	}
}

// message describes what [mailpool.Message] decodes from. Nothing is ever
// decoded into it; a test keeps the two alike.
type message struct {
	Model       string            `json:"model" example:"welcome" doc:"The kind of mail, which decides the sender, server and template."`
	To          addressesSchema   `json:"to,omitempty"`
	Cc          addressesSchema   `json:"cc,omitempty"`
	Bcc         addressesSchema   `json:"bcc,omitempty"`
	ReplyTo     addressesSchema   `json:"reply_to,omitempty"`
	Params      map[string]any    `json:"params,omitempty" doc:"For the template. Keys keep their order, and numbers all their digits."`
	Content     string            `json:"content,omitempty" doc:"A literal body, in place of the model's."`
	Fixed       bool              `json:"fixed,omitempty" doc:"Send the model's fixed content, though it has a template."`
	Subject     string            `json:"subject,omitempty" doc:"A literal subject, in place of the model's."`
	Locale      string            `json:"locale,omitempty" example:"zh-CN"`
	TimeZone    string            `json:"time_zone,omitempty" example:"Asia/Shanghai" doc:"For dates in the mail."`
	Headers     map[string]string `json:"headers,omitempty" doc:"Extra headers. None may name the sender."`
	Attachments []attachment      `json:"attachments,omitempty"`
	SendAt      timeSchema        `json:"send_at,omitempty" doc:"Not before this time."`
	Key         string            `json:"key,omitempty" doc:"Makes the send idempotent within its model."`
	Replace     bool              `json:"replace,omitempty" doc:"Cancel the key's earlier message, if it differs."`
	Tags        []string          `json:"tags,omitempty" maxItems:"10" doc:"To find, retry and cancel it by. Each has at most 128 bytes."`
	Metadata    map[string]string `json:"metadata,omitempty" maxProperties:"20" doc:"Comes back in its status, and is never in the mail."`
	Text        string            `json:"text,omitempty" doc:"The plain part of an HTML body. With no other body, it is the body."`
	ContentType string            `json:"content_type,omitempty" example:"text/plain" doc:"The type of content. By default, the model's."`
	From        string            `json:"from,omitempty" doc:"In place of the model's. It must match its senders or key_dir."`
	FromName    string            `json:"from_name,omitempty" doc:"The sender's display name. The address stays."`
	ExpiresAt   timeSchema        `json:"expires_at,omitempty" doc:"When to give up, if before the model's expire."`
	MessageID   string            `json:"message_id,omitempty" example:"<order-7@example.com>" doc:"In place of the Message-ID that would be made."`
	Raw         []byte            `json:"raw,omitempty" doc:"A whole MIME message. to, cc and bcc are then only its envelope; without to, its header names the recipients."`
}

type attachment struct {
	Filename    string `json:"filename,omitempty" doc:"The name that the recipient sees. No file is ever read."`
	Content     []byte `json:"content"`
	ContentType string `json:"content_type,omitempty" doc:"By default, from the name."`
	CID         string `json:"cid,omitempty" doc:"Shows the file inline, where the HTML refers to cid:THIS."`
}

// recipient is [mailpool.Recipient], which has one state more than a message.
type recipient struct {
	Address  string `json:"address" doc:"Empty once it has been erased."`
	State    string `json:"state" enum:"queued,sending,sent,partial,failed,unknown,expired,cancelled,suppressed"`
	Code     int    `json:"code"`
	Reply    string `json:"reply"`
	Attempts int    `json:"attempts"`

	DeliveredAt time.Time `json:"delivered_at,omitzero" doc:"When a provider reported that the mail had arrived."`
}

type addressesSchema struct{}

func (addressesSchema) Schema(huma.Registry) *huma.Schema {
	text := &huma.Schema{Type: huma.TypeString}
	return &huma.Schema{
		Description: "Addresses, with or without names: a string, which may hold several, or a list.",
		OneOf:       []*huma.Schema{text, {Type: huma.TypeArray, Items: text}},
	}
}

type timeSchema struct{}

func (timeSchema) Schema(huma.Registry) *huma.Schema {
	return &huma.Schema{OneOf: []*huma.Schema{
		{Type: huma.TypeString, Format: "date-time"},
		{Type: huma.TypeInteger, Format: "int64", Description: "Milliseconds since 1970."},
	}}
}

type stateSchema string

func (stateSchema) Schema(huma.Registry) *huma.Schema {
	schema := &huma.Schema{Type: huma.TypeString, Description: "All but queued and sending are final."}
	for _, state := range store.States {
		schema.Enum = append(schema.Enum, string(state))
	}
	return schema
}
