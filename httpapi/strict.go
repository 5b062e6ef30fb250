package httpapi

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// checkQuery refuses a query that would be read as fewer filters than it has. huma refuses the unknown names.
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
	_ = http.NewResponseController(w).SetReadDeadline(time.Time{}) // or it would cancel the request's context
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
