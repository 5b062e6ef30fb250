package httpapi

import (
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/feedback/event"
)

// This file describes events in the OpenAPI document, as GET /v1/events returns them and as webhooks get them.

const schemaPrefix = "#/components/schemas/"

// These types give each kind of event data its own schema name in the document.
type (
	recipientEventData event.Recipient
	serverEventData    event.Server
)

// eventSchema describes [mailpool.Event] as a choice of one schema for each type of event.
type eventSchema struct{}

func (eventSchema) Schema(registry huma.Registry) *huma.Schema {
	choice := &huma.Schema{
		Description:   "Something that has happened. More types may be added.",
		Discriminator: &huma.Discriminator{PropertyName: "type", Mapping: map[string]string{}},
	}
	for _, eventType := range config.EventTypes {
		name := eventSchemaName(eventType)
		registry.Map()[name] = schemaOfEvent(registry, eventType)
		choice.OneOf = append(choice.OneOf, &huma.Schema{Ref: schemaPrefix + name})
		choice.Discriminator.Mapping[eventType] = schemaPrefix + name
	}
	registry.Map()["Event"] = choice
	return &huma.Schema{Ref: schemaPrefix + "Event"}
}

// eventSchemaName turns message.sent into MessageSentEvent.
func eventSchemaName(eventType string) string {
	var name strings.Builder
	for word := range strings.SplitSeq(eventType+".event", ".") {
		name.WriteString(strings.ToUpper(word[:1]) + word[1:])
	}
	return name.String()
}

func schemaOfEvent(registry huma.Registry, eventType string) *huma.Schema {
	var data *huma.Schema
	family, _, _ := strings.Cut(eventType, ".")
	switch family {
	case "message":
		data = registry.Schema(reflect.TypeFor[mailpool.Status](), true, "")
	case "recipient":
		data = registry.Schema(reflect.TypeFor[recipientEventData](), true, "")
	case "server":
		data = registry.Schema(reflect.TypeFor[serverEventData](), true, "")
	default:
		panic("the OpenAPI document does not describe the data of " + eventType)
	}
	return &huma.Schema{
		Type:     huma.TypeObject,
		Required: []string{"id", "type", "timestamp", "data"},
		Properties: map[string]*huma.Schema{
			"id":        {Type: huma.TypeString, Description: "The same each time that the event is posted."},
			"type":      {Type: huma.TypeString, Enum: []any{eventType}},
			"timestamp": {Type: huma.TypeString, Format: "date-time", Description: "When it happened."},
			"data":      data,
		},
		AdditionalProperties: false,
	}
}

// describeWebhooks documents the request that each of the config's webhooks gets. One
// endpoint gets every type of event, so there is one request, whose body is any event.
func describeWebhooks(api huma.API) {
	header := func(name, description string) *huma.Param {
		text := &huma.Schema{Type: huma.TypeString}
		return &huma.Param{Name: name, In: "header", Required: true, Description: description, Schema: text}
	}
	api.OpenAPI().Webhooks = map[string]*huma.PathItem{"event": {Post: &huma.Operation{
		OperationID: "receiveEvent",
		Summary:     "Receive an event at a webhook's URL",
		Description: "mailpool posts each event to the config's webhooks, signed as Standard Webhooks specifies. " +
			"An event arrives at least once, and events may arrive in any order.",
		Parameters: []*huma.Param{
			header("webhook-id", "The event's id."),
			header("webhook-timestamp", "When this request was made, in seconds since 1970."),
			header("webhook-signature", `"v1," followed by the HMAC-SHA256 of ID.TIMESTAMP.BODY, in base64.`),
		},
		RequestBody: &huma.RequestBody{
			Required: true,
			Content:  map[string]*huma.MediaType{jsonType: {Schema: schemaOf[mailpool.Event](api)}},
		},
		Responses: map[string]*huma.Response{
			"2XX":     {Description: "The event has been received."},
			"410":     {Description: "Nothing more is posted to this webhook until a reload or a restart."},
			"default": {Description: "The event is posted again later."},
		},
	}}}
}
