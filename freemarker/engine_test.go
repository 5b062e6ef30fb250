package freemarker_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/mailpool/mailpool/freemarker"
)

func load(t testing.TB, config freemarker.Config, root files) *freemarker.Template {
	t.Helper()
	config.FS = root.fs()
	engine, err := freemarker.New(config)
	if err != nil {
		t.Fatal(err)
	}
	template, err := engine.Template("t.ftl", "")
	if err != nil {
		t.Fatal(err)
	}
	return template
}

func TestLocaleChoosesTheTranslation(t *testing.T) {
	config := freemarker.Config{FS: files{
		"t.ftl": `base <#include "f.ftl">`, "t_zh.ftl": `zh <#include "f.ftl">`, "t_zh_TW.ftl": "tw",
		"f.ftl": "${1234.5}", "f_zh_CN.ftl": "cn",
	}.fs()}
	for locale, want := range map[string]string{
		"":      "base 1,234.5",
		"de":    "base 1.234,5",
		"zh-cn": "zh cn",
		"zh_TW": "tw",
	} {
		if got, err := renderFile(config, "t.ftl", locale, nil); err != nil || got != want {
			t.Errorf("%q: got %q, %v; want %q", locale, got, err, want)
		}
	}
	if _, err := renderFile(config, "absent.ftl", "", nil); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v, want fs.ErrNotExist", err)
	}
}

func TestByteOrderMark(t *testing.T) {
	outputs{"\ufeffa": "a", "\ufeff[#ftl]\r\na": "a"}.check(t, freemarker.Config{}, json.RawMessage("\ufeff{}"))
	outputs{"\ufeffa": "\ufeffa", "\ufeff<#ftl>a": "a"}.check(t, freemarker.Config{KeepBOM: true}, nil)
}

func TestErrorsSayWhere(t *testing.T) {
	root := files{"lib/m.ftl": "<#macro m v>\n  ${v.name}\n</#macro>", "lib/bad.ftl": "\n\n<#if>"}
	for source, want := range map[string]string{
		"你好\r\n  世界 ${user.nmae}":                  "t.ftl:2:8: user.nmae: is null or missing",
		"${usr.name}":                              "t.ftl:1:3: usr: is null or missing",
		`${"to ${usr}"}`:                           "t.ftl:1:9: usr: is null or missing",
		"${1 + 2 / (1 - 1)}":                       "t.ftl:1:7: 2 / (1 - 1): division by zero",
		"<#if user>a</#if>":                        "t.ftl:1:6: user: expected a boolean, but this is a hash",
		"${user?uper_case}":                        "t.ftl:1:3: user?uper_case: there is no built-in ?uper_case",
		"a\n<#list user as k, v>\n":                "t.ftl:2:1: <#list user as k, v>: </#list> is missing",
		"<#if true>\n</#list>":                     "t.ftl:2:1: </#list: expected </#if> for the tag on line 1",
		`<#stop "no stock">`:                       `t.ftl:1:1: <#stop "no stock">: the template stopped: no stock`,
		`<#import "lib/m.ftl" as l><@l.m v=user/>`: "lib/m.ftl:2:5: v.name: is null or missing",
		`<#import "lib/m.ftl" as l><@l.m/>`: "" +
			"t.ftl:1:27: <@l.m/>: m needs its parameter v, which is not given or is null",
		`<#include "lib/bad.ftl">`: "lib/bad.ftl:3:5: >: expected an expression here",
		`<#include "no.ftl">`: "" +
			`t.ftl:1:1: <#include "no.ftl">: no.ftl: no such file under the template root`,
		`<#list [1]?map(n -> n.a) as x>${x}</#list>`: "t.ftl:1:21: n: expected a hash, but this is a number",
	} {
		root["t.ftl"] = source
		got, err := renderFile(freemarker.Config{FS: root.fs()}, "t.ftl", "", params{"user": params{}})
		e, ok := errors.AsType[*freemarker.Error](err)
		if !ok || got != "" || e.Error() != want ||
			fmt.Sprintf("%s:%d:%d: %s: %v", e.File, e.Line, e.Column, e.Expr, e.Err) != want {
			t.Errorf("%q\n got %q, %v\nwant %s", source, got, err, want)
		}
	}
}

func TestWhatNeedsJavaIsRefusedByName(t *testing.T) {
	for source, feature := range map[string]string{
		`${"java.lang.Object"?new()}`: "?new",
		`${x?api}`:                    "?api",
		`${"1"?eval}`:                 "?eval",
		`<@"a"?interpret/>`:           "?interpret",
		`<#assign c = JspTaglibs["http://example.com/tags"]>`: "JSP",
		`${statics["java.lang.System"].exit(1)}`:              "static",
		`${x?children}`:                                       "XML",
		`<#recurse x>`:                                        "<#recurse>",
		`${1?string.@price}`:                                  "custom formats",
		`${x.getClass()}`:                                     "getClass",
		`<#outputformat "HTML{RTF}"></#outputformat>`:         "combined",
	} {
		_, err := render(freemarker.Config{}, source, params{"x": "a"})
		if !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(errors.Unwrap(err).Error(), feature) {
			t.Errorf("%s: got %v, want %s to be unsupported", source, err, feature)
		}
	}
}

func TestNothingOutsideTheRootIsRead(t *testing.T) {
	dir := t.TempDir()
	secret := filepath.Join(dir, "secret.ftl")
	if err := os.WriteFile(secret, []byte("secret"), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := os.Mkdir(filepath.Join(dir, "root"), 0o700); err != nil {
		t.Fatal(err)
	}
	engine, err := freemarker.New(freemarker.Config{FS: os.DirFS(filepath.Join(dir, "root"))})
	if err != nil {
		t.Fatal(err)
	}
	for _, source := range []string{
		`<#include path>`, `<#include path parse=false>`,
		`<#import path as l>`, `<@.get_optional_template(path).include/>`,
	} {
		template, err := engine.Parse("t.ftl", source, "")
		if err != nil {
			t.Fatal(err)
		}
		for _, path := range []string{
			"../secret.ftl", "/../secret.ftl", "a/../../secret.ftl",
			"*/secret.ftl", `..\secret.ftl`, secret, "file://" + secret,
		} {
			var out strings.Builder
			if err := template.Execute(&out, params{"path": path}); err == nil {
				t.Errorf("%s with %s printed %q", source, path, out.String())
			}
		}
	}
	if _, err := engine.Template("../secret.ftl", ""); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v, want fs.ErrNotExist", err)
	}
}

func TestDataIsNeverRunOrChanged(t *testing.T) {
	items := append(make([]any, 0, 4), "b", "a")
	outputs{
		`${x} ${"${x}"}`: "${1 + 1} ${1 + 1}",
		`<#assign more = items + ["c"] x = 1>${more?sort?join("")} ${items?join("")} ${.data_model.x}`: "" +
			"abc ba ${1 + 1}",
	}.check(t, freemarker.Config{}, params{"x": "${1 + 1}", "items": items})
	if spare := items[:3][2]; spare != nil {
		t.Errorf("%v was written past the end of the caller's slice", spare)
	}
	failures{
		`<#assign a = 1 in x>`: "must be followed by a namespace",
	}.check(t, freemarker.Config{}, json.RawMessage(`{"x": {}}`))
}

func TestVariables(t *testing.T) {
	root := files{
		"footer.ftl": `${shop}${item}<#include "footer.ftl">`,
		"lib.ftl":    `<#assign own = 1><#macro m p>${p}${own}${site}</#macro>`,
		"bad.ftl":    `<#if>`,
	}
	for source, want := range map[string]string{
		`${b.c} ${a!d} ${msg("k")} ${f(1)}`:                              "a b d",
		`${x}<#assign x = 1 y = 2>${y}`:                                  "x",
		`<#list xs as item>${item_index}<#include "footer.ftl"></#list>`: "shop xs",
		`<#import "lib.ftl" as l><@l.m p=own; v>${v}</@>`:                "own site",
		`${xs?map(n -> n * rate)[0]} ${.vars["a-b"]} ${"${name}"}`:       "a-b name rate xs",
		`<#include path><#include "no.ftl" ignore_missing=true>`:         "path",
		`<#attempt><#include "no.ftl"><#recover></#attempt>`:             "",
		`<#if false><#include "bad.ftl"></#if>`:                          "bad.ftl:1:5: >: expected an expression here",
		`<#import "no.ftl" as l>`: "" +
			`t.ftl:1:1: <#import "no.ftl" as l>: no.ftl: no such file under the template root`,
	} {
		root["t.ftl"] = source
		names, err := load(t, freemarker.Config{Funcs: params{"f": strings.ToUpper}}, root).Variables()
		got := strings.Join(names, " ")
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%s\n got %s\nwant %s", source, got, want)
		}
	}
}

func TestConcurrentRunsShareNothing(t *testing.T) {
	template := load(t, escaping, files{
		"t.ftl": `<#import "lib.ftl" as l><#setting locale=locale><#global seen = (seen![]) + [id]>` +
			`<@l.count/>${seen?join(",")} ${1.5?string("0.0")} ${msg("k")} ${"a"?replace("a|" + id, "b", "r")}`,
		"lib.ftl":                `<#assign n = 0><#macro count><#assign n++>${n} </#macro>`,
		"messages.properties":    "k=yes",
		"messages_de.properties": "k=ja",
	})
	var runs sync.WaitGroup
	for worker := range 8 {
		locale, want := "en", "1 %d 1.5 yes b"
		if worker%2 == 1 {
			locale, want = "de", "1 %d 1,5 ja b"
		}
		runs.Go(func() {
			for id := range 100 {
				var out strings.Builder
				err := template.Execute(&out, params{"id": id, "locale": locale})
				if err != nil || out.String() != fmt.Sprintf(want, id) {
					t.Errorf("run %d in %s: got %q, %v", id, locale, out.String(), err)
				}
			}
		})
	}
	runs.Wait()
}
