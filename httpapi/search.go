package httpapi

import (
	"context"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/httpapi/internal/params"
	"github.com/mailpool/mailpool/internal/engine"
	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/internal/template/values"
)

// withPlus restores an address's plus sign, which arrives as a space unless it was escaped.
func withPlus(address string) string { return strings.ReplaceAll(strings.TrimSpace(address), " ", "+") }

func queryOf(c caller, in *params.Search) (query engine.Query, err error) {
	query = engine.Query{
		Models: c.Models,
		State:  in.State,
		To:     withPlus(in.To),
		Part:   in.Part,
		Tag:    in.Tag,
		Key:    in.Key,
		View:   in.View,
	}
	if in.Model != "" {
		query.Models = store.Only(in.Model)
		if !c.Has(in.Model) {
			return query, errOtherModel
		}
	}
	query.Since, query.Until, err = parseSpan(lostPlus.ReplaceAllString(in.Since, "$1+$2"),
		lostPlus.ReplaceAllString(in.Until, "$1+$2"))
	return query, err
}

// lostPlus matches a time whose zone's plus sign has arrived as a space, as in 09:00:00 08:00.
var lostPlus = regexp.MustCompile(`(:\d[\d.]*) (\d\d(:?\d\d)?)$`)

// parseSpan parses the filters since and until. An empty one gives the zero time.
func parseSpan(sinceText, untilText string) (since, until time.Time, _ error) {
	bounds := []struct {
		name, text string
		into       *time.Time
	}{{"since", sinceText, &since}, {"until", untilText, &until}}
	for _, bound := range bounds {
		if bound.text == "" {
			continue
		}
		at, ok := values.ParseTime(bound.text, time.UTC)
		*bound.into = at.Time
		if !ok || !at.HasDate || at.IsZero() {
			return since, until, codeInvalidRequest.saying(bound.name +
				": expected a date or a time, such as 2027-01-01 or 2027-01-01T09:00:00+08:00")
		}
	}
	return since, until, nil
}

type listParams struct {
	params.Search
	Cursor string `query:"cursor" doc:"The value of next in the previous page."`
	Limit  int    `query:"limit" default:"50" minimum:"1" maximum:"1000" doc:"The most messages to return."`
}

type page struct {
	Messages []mailpool.Status `json:"messages" nullable:"false"`
	Next     string            `json:"next,omitempty" doc:"The cursor of the next page. The last page has none."`
}

func (h *Handler) list(ctx context.Context, c call, in *listParams) (result page, _ error) {
	query, err := queryOf(c.caller, &in.Search)
	query.Cursor = in.Cursor
	if err == nil {
		result.Messages, result.Next, err = h.engine.List(ctx, query, in.Limit)
	}
	return result, err
}

// addExport registers the CSV export. Its response is streamed, and may take as long as it needs.
func (h *Handler) addExport(api huma.API, rt route) {
	op := h.operation(api, rt)
	op.Responses["200"] = &huma.Response{
		Description: "A row for each message, newest first, in UTF-8 with a BOM. " +
			"A cell that a spreadsheet would run as a formula starts with an apostrophe.",
		Content: map[string]*huma.MediaType{"text/csv": {Schema: &huma.Schema{Type: huma.TypeString}}},
	}
	huma.Register(api, op, func(ctx context.Context, in *params.Search) (*huma.StreamResponse, error) {
		c := ctx.Value(callKey{}).(call).caller
		query, err := queryOf(c, in)
		if err == nil && in.Model != "" {
			err = h.engine.CheckModel(ctx, in.Model)
		}
		if err != nil {
			return nil, h.problemFor(err)
		}
		return &huma.StreamResponse{Body: func(humaCtx huma.Context) {
			r, w := humago.Unwrap(humaCtx)
			h.export(r.Context(), c, query, w)
		}}, nil
	})
}

func (h *Handler) export(ctx context.Context, c caller, query engine.Query, w http.ResponseWriter) {
	w.Header().Set("Content-Type", "text/csv; charset=utf-8")
	w.Header().Set("Content-Disposition", `attachment; filename="messages.csv"`)
	out := &download{ResponseWriter: w, timeout: h.limits.transfer}
	count, err := h.engine.Export(ctx, query, out)
	if out.begun {
		h.audit(c, "export", "count", count)
	}
	if err == nil {
		return
	}
	refusal := h.problemFor(err)
	if !out.begun {
		w.Header().Del("Content-Disposition")
		refusal.write(w)
		return
	}
	panic(http.ErrAbortHandler) // a file that is cut short must not look whole
}

// download is a ResponseWriter that renews the write deadline before each write.
type download struct {
	http.ResponseWriter
	timeout time.Duration
	begun   bool
}

func (d *download) Write(p []byte) (int, error) {
	d.begun = true
	_ = http.NewResponseController(d.ResponseWriter).SetWriteDeadline(time.Now().Add(d.timeout))
	return d.ResponseWriter.Write(p)
}
