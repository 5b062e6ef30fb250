package httpapi

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// checkQuery refuses a query with a parameter that is empty, repeated or wrongly escaped, since that filter would be
// lost. huma refuses unknown parameters.
func checkQuery(rawQuery string) *problem {
	query, err := url.ParseQuery(rawQuery)
	if err != nil {
		return codeInvalidRequest.saying("the query is wrongly escaped")
	}
	for _, name := range slices.Sorted(maps.Keys(query)) {
		values := query[name]
		if len(values) > 1 {
			return codeInvalidRequest.saying(fmt.Sprintf("the query has %.40q more than once", name))
		}
		// A cursor is no filter, and a loop over pages naturally starts with an empty one.
		if name != "cursor" && strings.TrimSpace(values[0]) == "" {
			return codeInvalidRequest.saying(
				fmt.Sprintf("the query's %.40q is empty; give it a value, or leave it out", name))
		}
	}
	return nil
}

// emptyBody matches what clients send when they have nothing to say. PHP writes an empty object as [].
var emptyBody = regexp.MustCompile(`^\s*(\{\s*\}|\[\s*\]|null|"")?\s*$`)

const maxEmptyBody = 256

// checkNoBody refuses a body on a route that takes none, since its sender expects it to have an effect.
func checkNoBody(w http.ResponseWriter, r *http.Request) *problem {
	if r.ContentLength == 0 {
		return nil
	}
	body, err := io.ReadAll(io.LimitReader(r.Body, maxEmptyBody))
	if err != nil || len(body) == maxEmptyBody || !emptyBody.Match(body) {
		return codeInvalidRequest.saying("this route takes no body")
	}
	// A deadline that passed later would cancel the request's context.
	_ = http.NewResponseController(w).SetReadDeadline(time.Time{})
	return nil
}

// repeatedKey returns a key that a JSON object has twice, of which a decoder would keep only the last.
func repeatedKey(object []byte) (name string, found bool) {
	seen := map[string]bool{}
	for key := range gjson.ParseBytes(object).ForEach {
		if seen[key.Str] {
			return key.Str, true
		}
		seen[key.Str] = true
	}
	return "", false
}

// decodeStrictly decodes a JSON object, and refuses a key that is unknown, repeated, or empty and not in mayBeEmpty.
// To ignore such a key would affect more mail than was meant.
func decodeStrictly[T any](body []byte, mayBeEmpty ...string) (value T, _ error) {
	if len(bytes.TrimSpace(body)) == 0 {
		return value, nil
	}
	var given map[string]json.RawMessage
	err := json.Unmarshal(body, &given)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return value, notJSON(syntax)
	}
	if err != nil {
		return value, codeInvalidRequest.saying("the body must be a JSON object")
	}
	key, found := repeatedKey(body)
	if found {
		return value, codeInvalidRequest.saying(fmt.Sprintf("the body has the key %.40q more than once", key))
	}
	var known []string
	for field := range reflect.TypeFor[T]().Fields() {
		known = append(known, strings.TrimSuffix(field.Tag.Get("json"), ",omitempty"))
	}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		if !slices.Contains(known, key) {
			return value, codeInvalidRequest.saying(fmt.Sprintf("unknown key %.40q; use %s",
				key, strings.Join(known, ", ")))
		}
		text := string(given[key])
		if (text == `""` || text == "null") && !slices.Contains(mayBeEmpty, key) {
			return value, codeInvalidRequest.saying(key + " is empty; give it a value, or leave it out")
		}
	}
	err = json.Unmarshal(body, &value)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return value, codeInvalidRequest.saying(fmt.Sprintf("%s cannot be a JSON %s", mismatch.Field, mismatch.Value))
	}
	return value, nil
}
