package freemarker_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"html/template"
	"math"
	"math/big"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/mailpool/mailpool/freemarker"
)

type params = map[string]any

// outputs maps templates to what they must print.
type outputs map[string]string

func (o outputs) check(t *testing.T, config freemarker.Config, data any) {
	t.Helper()
	for source, want := range o {
		if got, err := render(config, source, data); err != nil || got != want {
			t.Errorf("%s\n got %q, %v\nwant %q", source, got, err, want)
		}
	}
}

// failures maps templates to a part of the message with which they must fail.
type failures map[string]string

func (f failures) check(t *testing.T, config freemarker.Config, data any) {
	t.Helper()
	for source, want := range f {
		if got, err := render(config, source, data); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\n got %q, %v\nwant an error with %q", source, got, err, want)
		}
	}
}

type audit struct{ Created time.Time }

type customer struct {
	audit
	Name     string `json:"name"`
	Active   bool   `json:"active,omitempty"`
	Level    level
	Referrer *customer `json:"referrer"`
	Password string    `json:"-"`
	secret   string
}

type level uint8

func (c *customer) Delete() string {
	c.Name = "deleted"
	return c.secret
}

var march = time.Date(2024, 3, 5, 14, 7, 9, 123_456_789, time.UTC)

func TestStructs(t *testing.T) {
	ada := &customer{audit: audit{march}, Name: "Ada", Active: true, Level: 3, Password: "p", secret: "s"}
	outputs{
		`${c.name} ${c.Level} ${c.Created?date}`:       "Ada 3 Mar 5, 2024",
		`${c.getName()} ${c.isActive()?c}`:             "Ada true",
		`${c.getLevel()} ${c.name()}`:                  "3 Ada",
		`${(c.referrer.name)!"nobody"}`:                "nobody",
		`${(c.getReferrer().getName())!"nobody"}`:      "nobody",
		`${c.Password!"-"}${c.secret!"-"}`:             "--",
		`${c.getSecret()!"-"}${(c.Delete())!"-"}`:      "--",
		`${c?keys?sort?join(" ")}`:                     "active Created Level name referrer",
		`<#list all as one>${one.name}<#sep>,</#list>`: "Ada,Bob",
	}.check(t, freemarker.Config{}, params{"c": ada, "all": []customer{*ada, {Name: "Bob"}}})
	outputs{`${name}`: "Ada"}.check(t, freemarker.Config{}, ada)
}

func TestCollections(t *testing.T) {
	const entries = `<#list x as k, v>${k}=${v} </#list>`
	for _, c := range []struct {
		source string
		x      any
		want   string
	}{
		{entries, params{"b": 1, "a": "z"}, "a=z b=1 "},
		{entries, map[string]int{"b": 1, "a": 2}, "a=2 b=1 "},
		{entries, map[int]string{10: "x", 9: "y"}, "9=y 10=x "},
		{entries, json.RawMessage(`{"b": 1, "a": "\u4e2d"}`), "b=1 a=中 "},
		{entries, map[string]int(nil), ""},
		{`${x["9"]} ${x.get(9)}`, map[int]string{9: "y"}, "y y"},
		{`${x.getString("a")} ${x.getLong("b")} ${x.getString("c")!"-"}`, params{"a": "z", "b": 1}, "z 1 -"},
		{`${x?join("-")}`, [2]int{1, 2}, "1-2"},
		{`${x?size}`, []string(nil), "0"},
		{`${x}`, []byte("bytes"), "bytes"},
		{`${x}`, new("pointer"), "pointer"},
		{`${x}`, netip.MustParseAddr("192.0.2.1"), "192.0.2.1"},
		{`${x.size()} ${x.get(1)} ${x.isEmpty()?c} ${x.contains("a")?c}`, []string{"a", "b"}, "2 b false true"},
		{`<#list x.entrySet() as e>${e.getKey()}${e.value}</#list>${x.containsKey("b")?c}`, params{"a": 1}, "a1false"},
		{`${x.toUpperCase()} ${x.length()} ${x.equals("ab")?c} ${x.substring(1)}`, "ab", "AB 2 true b"},
	} {
		outputs{c.source: c.want}.check(t, freemarker.Config{}, params{"x": c.x})
	}
}

func TestNumbersKeepTheirDigits(t *testing.T) {
	for want, x := range map[string]any{
		"9007199254740993":       json.Number("9007199254740993"),
		"1234567890123456789.25": json.RawMessage("1234567890123456789.25"),
		"18446744073709551615":   uint64(math.MaxUint64),
		"-9223372036854775808":   int64(math.MinInt64),
		"1180591620717411303424": new(big.Int).Lsh(big.NewInt(1), 70),
		"0.25":                   big.NewRat(1, 4),
		"0.1":                    float32(0.1),
		"19.99":                  19.99,
		"INF":                    math.Inf(1),
	} {
		outputs{`${x?c}`: want}.check(t, freemarker.Config{}, params{"x": x})
	}
	outputs{`${(a + b == 0.3)?c}`: "true"}.check(t, freemarker.Config{}, params{"a": 0.1, "b": 0.2})
}

func TestTimesAreShownInTheConfiguredZone(t *testing.T) {
	config := freemarker.Config{Locale: "zh-CN", TimeZone: time.FixedZone("", 8*3600), DateFormat: "yyyy/M/d"}
	outputs{
		`${at} ${at?date}`:                         "2024年3月5日 下午10:07:09 2024/3/5",
		`${at?string.iso}`:                         "2024-03-05T22:07:09.123+08:00",
		`${(at == text?datetime.iso)?c}`:           "true",
		`${at?datetime.iso?string("HH:mm")}`:       "22:07",
		`${pointer?long?c} ${pointer.getTime()?c}`: "1709647629123 1709647629123",
	}.check(t, config, params{"at": march, "pointer": &march, "text": march.Format(time.RFC3339Nano)})
}

func TestUnusableData(t *testing.T) {
	var cycle any
	cycle = &cycle
	for want, data := range map[string]any{
		"must be a map":           []int{1},
		"not valid JSON":          json.RawMessage(`{"x": 1,}`),
		"a Go chan int":           params{"x": make(chan int)},
		"not a number":            params{"x": json.Number("1x")},
		"nested more than 200":    params{"x": cycle},
		"JSON is nested more":     json.RawMessage(strings.Repeat(`{"x":`, 5000)),
		"more than 1000 digits":   json.RawMessage(`{"x": 1e999999999}`),
		"the Go code panicked":    params{"x": panicky{}},
		"x: is null or missing":   nil,
		"a boolean needs a forma": params{"x": true},
	} {
		failures{`${x}`: want}.check(t, freemarker.Config{}, data)
	}
}

type panicky struct{}

func (panicky) MarshalText() ([]byte, error) { panic("broken") }

func TestFunctions(t *testing.T) {
	errSoldOut := errors.New("sold out")
	config := freemarker.Config{Funcs: params{
		"repeat": strings.Repeat,
		"types":  func(args ...any) string { return fmt.Sprintf(strings.Repeat("%T ", len(args)), args...) },
		"greet":  func(c customer) string { return "Dear " + c.Name },
		"digits": func(n json.Number) string { return n.String() },
		"year":   time.Time.Year,
		"byte":   func(n uint8) uint8 { return n },
		"bold":   func(s string) template.HTML { return template.HTML("<b>" + s + "</b>") },
		"find":   func() *customer { return nil },
		"buy":    func() (string, error) { return "", errSoldOut },
		"crash":  func() { panic("broken") },
	}}
	data := params{"c": &customer{Name: "Ada"}, "at": march, "tools": params{"upper": strings.ToUpper}}
	outputs{
		`${repeat("ab", 4 / 2)}`: "abab",
		`${types(1, 1.5, "a", true, [], {}, at, no)}`: "" +
			"int float64 string bool []interface {} map[string]interface {} time.Time <nil> ",
		`${greet(c)}, ${greet({"name": "Bob"})}`:       "Dear Ada, Dear Bob",
		`${digits(12345678901234567890.5)}`:            "12345678901234567890.5",
		`${year(at)?c} ${find()!"none"}`:               "2024 none",
		`${["a"]?map(tools.upper)[0]}`:                 "A",
		`<#ftl output_format="HTML">${bold("a")}`:      "<b>a</b>",
		`<#attempt>${buy()}<#recover>sorry</#attempt>`: "sorry",
	}.check(t, config, data)
	failures{
		`${repeat("a")}`:      "expected 2 argument(s), but got 1",
		`${repeat("a", 1.5)}`: "takes a Go int",
		`${repeat(no, 1)}`:    "no: is null or missing",
		`${byte(256)}`:        "takes a Go uint8",
		`${crash()}`:          "panicked: broken",
	}.check(t, config, data)
	if _, err := render(config, `${buy()}`, nil); !errors.Is(err, errSoldOut) {
		t.Errorf("got %v, want the function's own error", err)
	}
}

func TestNewRefusesBadSettings(t *testing.T) {
	for want, config := range map[string]freemarker.Config{
		"not a locale":       {Locale: "../en"},
		"bad number format":  {NumberFormat: "0.0.0"},
		"bad date format":    {DateFormat: "yyyy-qq"},
		"bad boolean format": {BooleanFormat: "yes"},
		"negative":           {MaxSteps: -1},
		"function f":         {Funcs: params{"f": 1}},
		"must return":        {Funcs: params{"f": strings.Cut}},
	} {
		failures{"": want}.check(t, config, nil)
	}
}
