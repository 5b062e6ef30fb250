package freemarker_test

import (
	"errors"
	"runtime"
	"strings"
	"testing"

	"github.com/mailpool/mailpool/freemarker"
)

// forever repeats a body that works on a long string s, a long sequence xs or a large hash h.
func forever(body string) string {
	return `<#assign s = ""?left_pad(20000, "a<é ") xs = s[0..<2000]?split("") h = {}>` +
		`<#list 1..100 as i><#assign h += {i?c: i}></#list><#list 1.. as i>` + body + `</#list>`
}

func evaluating(expression string) string { return forever(`<#assign v = ` + expression + `>`) }

var runaways = map[string]string{
	"macro recursion":       `<#macro m><@m/></#macro><@m/>`,
	"function recursion":    `<#function f><#return f()></#function>${f()}`,
	"default recursion":     `<#function f a=f()><#return a></#function>${f()}`,
	"include recursion":     `<#include "t.ftl">`,
	"branching recursion":   `<#macro m n><#if n gt 0><@m n-1/><@m n-1/></#if></#macro><@m 100/>`,
	"recovering recursion":  `<#macro m><#attempt><@m/><#recover><@m/></#attempt></#macro><@m/>`,
	"endless loop":          `<#list 1.. as i></#list>`,
	"endless output":        forever(`${s}`),
	"endless failures":      forever(`<#attempt>${missing}<#recover><#assign v = .error></#attempt>`),
	"endless filter":        `${(1..)?filter(n -> false)?first}`,
	"endless map":           `<#assign v = (1..)?map(n -> n)>`,
	"endless join":          `${(1..)?join("")}`,
	"endless search":        `${(1..)?seq_contains(0)?c}`,
	"endless sort":          `${(1..)?sort?size}`,
	"endless reversal":      `${(1..)?reverse?size}`,
	"doubled string":        forever(`<#assign s += s>`),
	"doubled capture":       forever(`<#assign s>${s}${s}</#assign>`),
	"doubled sequence":      forever(`<#assign xs += xs>`),
	"squared number":        `<#assign n = 9><#list 1.. as i><#assign n *= n></#list>`,
	"squared replacement":   evaluating(`s?replace("", s)`),
	"squared groups":        evaluating(`s?replace(".+", ""?left_pad(9000, "$0"), "r")`),
	"hoarded strings":       forever(`<#assign xs += [s + i]>`),
	"hoarded markup":        forever(`<#assign xs += ["<" + s]>`),
	"hoarded chunks":        forever(`<#assign xs += [xs?chunk(1)]>`),
	"hoarded hashes":        forever(`<#assign h = {"outer": h, "copy": h + h}>`),
	"huge padding":          `${""?left_pad(2000000000)}`,
	"huge chunk":            `${[1]?chunk(2000000000, 0)?size}`,
	"huge exponent":         `${"1e999999999"?number}`,
	"tiny exponent":         `${"1e-999999999"?number}`,
	"exponential pattern":   `${""?left_pad(60, "a")?matches("(a+)+b")?c}`,
	"deep pattern":          `${""?left_pad(90000, "a")?matches("(a|b)*")?c}`,
	"repeated long numbers": evaluating(`("9e900"?number / 7)?string("0.0E0")`),
	"repeated sorting":      evaluating(`xs?sort`),
	"repeated URLs":         evaluating(`s?url("GBK")`),
	"repeated capitals":     evaluating(`s?capitalize`),
	"repeated dates":        evaluating(`"1 UTC"?date("d z")?string.full`),
	"new patterns":          evaluating(`"a"?matches("[a-z]{" + i?c + "}")`),
	"new zones":             forever(`<#setting time_zone="No/Where" + i>`),
	"new files":             forever(`<#include i?c ignore_missing=true>`),
	"nested parentheses":    "${" + strings.Repeat("(", 100_000),
	"nested directives":     strings.Repeat("<#if true>", 100_000),
	"long sum":              "${1" + strings.Repeat("+1", 100_000) + "}",
	"nested escapes": strings.Repeat(`<#escape x as x+x+x+x+x+x+x+x+x+x+x+x+x+x+x+x>`, 8) +
		`${1}` + strings.Repeat(`</#escape>`, 8),
}

// Steps are to bound memory too, so a runaway may allocate only so much for each, kept or not.
func TestRunawaysHitALimit(t *testing.T) {
	const steps, bytesPerStep = 200_000, 200
	config := freemarker.Config{EscapeHTML: true, MaxSteps: steps, MaxOutput: 200_000}
	for name, source := range runaways {
		t.Run(name, func(t *testing.T) {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			got, err := render(config, source, nil)
			runtime.ReadMemStats(&after)
			e, ok := errors.AsType[*freemarker.Error](err)
			if !ok || e.Line == 0 || !errors.Is(err, freemarker.ErrLimit) || got != "" {
				t.Errorf("got %.50q, %v; want ErrLimit with a position", got, err)
			}
			if allocated := after.TotalAlloc - before.TotalAlloc; allocated > steps*bytesPerStep {
				t.Errorf("allocated %d bytes a step", allocated/steps)
			}
		})
	}
}

func TestDefaultLimits(t *testing.T) {
	const countdown = `<#macro m n><#if n gt 1><@m n-1/></#if></#macro>`
	outputs{
		countdown + `<@m 200/>`:             "",
		`${""?left_pad(10485760)?length?c}`: "10485760",
		`<#assign xs = []><#list 1..50000 as i><#assign xs += [i]></#list>${xs?size}`: "50,000",
	}.check(t, freemarker.Config{}, nil)
	failures{
		countdown + `<@m 201/>`:     "nested more than 200 deep",
		`a${""?left_pad(10485760)}`: "longer than 10485760 bytes",
		`<#list 1.. as i></#list>`:  "more than 10000000 steps",
	}.check(t, freemarker.Config{}, nil)
}

// BenchmarkRunaways shows how long each runaway takes to meet the default limits.
func BenchmarkRunaways(b *testing.B) {
	for name, source := range runaways {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := render(escaping, source, nil); !errors.Is(err, freemarker.ErrLimit) {
					b.Fatal(err)
				}
			}
		})
	}
}
