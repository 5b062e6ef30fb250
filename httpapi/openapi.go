package httpapi

import (
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/mailpool/mailpool"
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
				Description: "Queue e-mail without waiting for SMTP, and find out what happened to it.",
			},
			Servers: []*huma.Server{{URL: ".", Description: "Where this document is served."}},
			Components: &huma.Components{
				Schemas: schemas,
				SecuritySchemes: map[string]*huma.SecurityScheme{bearerScheme: {
					Type: "http", Scheme: "bearer",
					Description: "One of the config's http.tokens. If it has none, local requests need no token.",
				}},
			},
		},
		Formats:      huma.DefaultFormats,
		Transformers: []huma.Transformer{rewordHumaErrors},
	}
}

// describeAccess documents who may call an operation, and the errors that it can return.
func describeAccess(api huma.API, op *huma.Operation, needs rights) {
	if token, needsToken := tokenFor[needs]; needsToken {
		op.Security = []map[string][]string{{bearerScheme: {}}}
		op.Description = strings.TrimSpace(op.Description + "\n\nNeeds " + token + ".")
	}
	content := map[string]*huma.MediaType{problemType: {Schema: schemaOf[problem](api)}}
	headers := map[string]*huma.Param{"Retry-After": {
		Description: "With 429 and 503, how many seconds to wait before trying again.",
		Schema:      &huma.Schema{Type: huma.TypeInteger},
	}}
	op.Responses = map[string]*huma.Response{
		"4XX": {Description: "The request was refused.", Content: content, Headers: headers},
		"5XX": {Description: "The service is shutting down, or has failed.", Content: content, Headers: headers},
	}
}

// describeBody documents the body of an operation that is already registered. If huma knew of the body when the
// operation was registered, it would read the body itself.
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
