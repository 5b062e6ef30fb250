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

func queryOf(c caller, in *params.Search) (q engine.Query, err error) {
	q = engine.Query{
		Models: c.Models,
		State:  in.State,
		To:     withPlus(in.To),
		Part:   in.Part,
		Tag:    in.Tag,
		Key:    in.Key,
		View:   in.View,
	}
	if in.Model != "" {
		q.Models = store.Only(in.Model)
		if !c.Has(in.Model) {
			return q, errOtherModel
		}
	}
	q.Since, q.Until, err = parseSpan(lostPlus.ReplaceAllString(in.Since, "$1+$2"),
		lostPlus.ReplaceAllString(in.Until, "$1+$2"))
	return q, err
}

var lostPlus = regexp.MustCompile(`(:\d[\d.]*) (\d\d(:?\d\d)?)$`)

func parseSpan(sinceText, untilText string) (since, until time.Time, _ error) {
	for _, bound := range []struct {
		name, text string
		into       *time.Time
	}{{"since", sinceText, &since}, {"until", untilText, &until}} {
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
	Cursor string `query:"cursor" doc:"The next of the page before."`
	Limit  int    `query:"limit" default:"50" minimum:"1" maximum:"1000"`
}

type page struct {
	Messages []mailpool.Status `json:"messages" nullable:"false"`
	Next     string            `json:"next,omitempty" doc:"The cursor of the next page. Absent on the last."`
}

func (h *Handler) list(ctx context.Context, c call, in *listParams) (p page, _ error) {
	q, err := queryOf(c.caller, &in.Search)
	q.Cursor = in.Cursor
	if err == nil {
		p.Messages, p.Next, err = h.engine.List(ctx, q, in.Limit)
	}
	return p, err
}

// addExport registers the one route whose answer is not JSON, and takes as long as it must.
func (h *Handler) addExport(api huma.API, rt route) {
	op := h.operation(api, rt)
	op.Responses["200"] = &huma.Response{
		Description: "A row for each message, newest first, in UTF-8 with a BOM. " +
			"A cell that a spreadsheet would run starts with an apostrophe.",
		Content: map[string]*huma.MediaType{"text/csv": {Schema: &huma.Schema{Type: huma.TypeString}}},
	}
	huma.Register(api, op, func(ctx context.Context, in *params.Search) (*huma.StreamResponse, error) {
		c := ctx.Value(callKey{}).(call).caller
		q, err := queryOf(c, in)
		if err == nil && in.Model != "" {
			err = h.engine.CheckModel(ctx, in.Model)
		}
		if err != nil {
			return nil, h.problemFor(err)
		}
		return &huma.StreamResponse{Body: func(hc huma.Context) {
			r, w := humago.Unwrap(hc)
			h.export(r.Context(), c, q, w)
		}}, nil
	})
}

func (h *Handler) export(ctx context.Context, c caller, q engine.Query, w http.ResponseWriter) {
	w.Header().Set("Content-Type", "text/csv; charset=utf-8")
	w.Header().Set("Content-Disposition", `attachment; filename="messages.csv"`)
	out := &download{ResponseWriter: w, timeout: h.limits.transfer}
	count, err := h.engine.Export(ctx, q, out)
	if out.begun {
		h.audit(c, "export", "count", count)
	}
	if err == nil {
		return
	} else if refusal := h.problemFor(err); !out.begun {
		w.Header().Del("Content-Disposition")
		refusal.write(w)
		return
	}
	panic(http.ErrAbortHandler) // a file that is cut short must not look whole
}

// download gives each write its own time.
type download struct {
	http.ResponseWriter
	timeout time.Duration
	begun   bool
}

func (d *download) Write(p []byte) (int, error) {
	d.begun = true
	_ = http.NewResponseController(d.ResponseWriter).SetWriteDeadline(time.Now().Add(d.timeout)) // see begin
	return d.ResponseWriter.Write(p)
}
