package render

import (
	"encoding/json"
	htmltemplate "html/template"
	"testing"
	"time"
)

func TestAMissingParamIsAnError(t *testing.T) {
	type user struct {
		Name *string `json:"name"`
	}
	for name, params := range map[string]any{
		"no params": nil, "empty map": map[string]any{}, "strings": map[string]string{}, "no field": struct{}{},
		"nil": map[string]any{"user": nil}, "nested": raw(`{"user": {}}`), "null": raw(`{"user": {"name": null}}`),
		"null params": raw("null"),
		"nil struct":  map[string]any{"user": (*user)(nil)}, "nil field": map[string]any{"user": user{}},
	} {
		fault := []string{":2", "user"}
		try(t, []example{
			{name: name + ", html", files: files{"a.html": "\n{{.user.name}}"}, params: params, fault: fault},
			{name: name + ", txt", files: files{"a.txt": "\n{{.user.name}}"}, params: params, fault: fault},
			{
				name:   name + ", printf",
				files:  files{"a.txt": "\n{{printf `%s` .user.name}}"},
				params: params,
				fault:  fault,
			},
			{name: name + ", ftl", files: files{"a.ftl": "\n${user.name}"}, params: params, fault: fault},
		})
	}
	try(t, []example{
		{
			name:   "null at the top",
			files:  files{"a.html": "\n{{.x}}"},
			params: raw(`{"x": null}`),
			fault:  []string{"a.html:2", ".x"},
		},
		{name: "index", files: files{"a.html": `{{index . "x"}}`}, fault: []string{"missing"}},
		{
			name:  "optional",
			files: files{"a.html": `{{with index . "x"}}{{.}}{{else}}none{{end}} {{or (index . "x") "none"}}`},
			want:  "none none",
		},
		{
			name:   "null in a test",
			files:  files{"a.html": "{{if .x}}yes{{else}}no{{end}}"},
			params: raw(`{"x": null}`),
			want:   "no",
		},
	})
}

type audit struct {
	By string `json:"by"`
}

type invoice struct {
	audit
	Number int64 `json:"number,omitempty"`
	Note   string
	Secret string        `json:"-"`
	Lines  []*audit      `json:"lines"`
	ByYear map[int]audit `json:"by_year"`
	Due    time.Time     `json:"due"`
	Next   *invoice      `json:"next"`
}

type team struct {
	Lead audit  `json:"lead"`
	Same *audit `json:"same"`
}

func TestStructParams(t *testing.T) {
	v := &invoice{
		audit:  audit{"Ada"},
		Note:   "paid",
		Secret: "hidden",
		Lines:  []*audit{{"Wang"}},
		ByYear: map[int]audit{2026: {"Li"}},
		Due:    time.Date(2026, 12, 25, 0, 0, 0, 0, time.UTC),
	}
	v.Next = v
	first := &team{Lead: audit{"Ada"}}
	first.Same = &first.Lead
	try(t, []example{
		{
			name:   "Go",
			params: v,
			want:   "Ada 0 paid Wang 2026",
			files: files{
				"a.html": `{{.by}} {{.number}} {{.Note}} {{range .lines}}{{.by}}{{end}} {{.due.Format "2006"}}`,
			},
		},
		{name: "FreeMarker", params: v, keys: "time_zone: UTC", want: "Ada 0 paid Wang 2026",
			files: files{"a.ftl": `${by} ${number} ${Note} <#list lines as l>${l.by}</#list> ${due?string("yyyy")}`}},
		{
			name:   "Go, under number keys",
			params: v,
			files:  files{"a.html": "{{range $y, $a := .by_year}}{{$y}} {{$a.by}}{{end}} {{(index .by_year 2026).by}}"},
			want:   "2026 Li Li",
		},
		{name: "Go, a pointer to the first field", params: first, files: files{"a.html": "{{.same.by}}"}, want: "Ada"},
		{name: "Go, hidden", params: v, files: files{"a.html": "{{.Secret}}"}, fault: []string{"Secret"}},
		{name: "FreeMarker, hidden", params: v, files: files{"a.ftl": "${Secret}"}, fault: []string{"Secret"}},
		{
			name:   "trusted HTML",
			params: map[string]any{"x": htmltemplate.HTML("<b>")},
			files:  files{"a.html": "{{.x}}"},
			want:   "<b>",
		},
	})
}

func TestNumbersInGoTemplates(t *testing.T) {
	params := raw(`{
		"id": 12345678901234567890123, "order": 2026122500000001042,
		"price": 99.50, "n": 100, "zero": 0.00, "csv": "7"
	}`)
	var examples []example
	for text, want := range map[string]string{
		"{{.id}} {{.order}} {{.price}} {{.n}}": "" +
			"12345678901234567890123 2026122500000001042 99.50 100",
		`{{printf "%.1f %05d %d %v" .price .n .id .price}}`:          "99.5 00100 12345678901234567890123 99.50",
		`{{printf "%.2f" .n}}`:                                       "100.00",
		`{{printf "%.2f%% %3d %s" .n .n .n}}`:                        "100.00% 100 100",
		"{{gt .n .price}} {{lt .price 100}} {{eq .price 99.5}}":      "true true true",
		"{{eq .order 2026122500000001043}} {{ge .csv 10}}":           "false false",
		"{{if .zero}}due{{else}}free{{end}} {{.zero}} {{not .zero}}": "free 0.00 true",
		"{{if .price}}due{{end}} {{with .price}}{{.}}{{end}}":        "due 99.50",
		`{{eq .zero 0}} {{number .zero}} {{printf "%.1f" .zero}}`:    "true 0 0.0",
		"{{number .id}}":            "12,345,678,901,234,567,890,123",
		`{{number .price "0.000"}}`: "99.500",
	} {
		examples = append(examples, example{name: text, files: files{"a.html": text}, params: params, want: want})
	}
	examples = append(examples,
		example{
			name:   "a float is not printed with an exponent",
			files:  files{"a.html": `{{.a}} {{.b}} {{printf "%.1f" .a}}`},
			params: map[string]any{"a": 25000000.0, "b": 0.00001},
			want:   "25000000 0.00001 25000000.0",
		},
		example{
			name:   "nor is JSON",
			files:  files{"a.html": "{{.a}} {{.b}}"},
			params: raw(`{"a": 1.25E7, "b": 25e-3}`),
			want:   "12500000 0.025",
		},
		example{
			name:   "json.Number",
			files:  files{"a.html": "{{gt .n 9}}"},
			params: map[string]any{"n": json.Number("10")},
			want:   "true",
		},
		example{
			name:   "FreeMarker",
			files:  files{"a.ftl": "${id?c} ${order?c}"},
			params: params,
			want:   "12345678901234567890123 2026122500000001042",
		},
	)
	try(t, examples)
}

func TestFuncsTakeJSONNumbers(t *testing.T) {
	s := newSite(t, files{
		"a.html": "{{half .n}} {{half .price}} {{.price | half}}",
		"a.ftl":  "${half(n)} ${half(price)} ${half(price)}",
	})
	s.Funcs = map[string]any{"half": func(x float64) float64 { return x / 2 }}
	for _, name := range []string{"a.html", "a.ftl"} {
		wantBody(t, s.open("template: "+name), raw(`{"n": 3, "price": 0.5}`), "", "1.5 0.25 0.25")
		_, err := s.open("template: "+name).Render(raw(`{"n": "three", "price": 0.5}`), "")
		wantFault(t, err, name+":1", "float64")
	}
}

func TestBrokenJSONIsAnError(t *testing.T) {
	for _, text := range []string{`{"x": 1`, `{"x": 1} {"x": 2}`, `{x: 1}`} {
		try(t, []example{
			{name: "Go " + text, files: files{"a.html": "{{.x}}"}, params: raw(text), fault: []string{""}},
			{name: "FreeMarker " + text, files: files{"a.ftl": "${x}"}, params: raw(text), fault: []string{""}},
		})
	}
}
