package freemarker_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"strings"
	"testing/fstest"
	"time"

	"github.com/mailpool/mailpool/freemarker"
)

// One template is rendered in two locales, each with its own messages and number format.
func Example() {
	engine, err := freemarker.New(freemarker.Config{FS: fstest.MapFS{
		"order.ftlh":             {Data: []byte(`<p>${msg("thanks", name)} ${total?string.currency}</p>` + "\n")},
		"messages.properties":    {Data: []byte("thanks = Thank you, {0}.")},
		"messages_zh.properties": {Data: []byte("thanks = {0}，谢谢。")},
	}})
	if err != nil {
		log.Fatal(err)
	}
	for _, locale := range []string{"en-US", "zh-CN"} {
		template, err := engine.Template("order.ftlh", locale)
		if err != nil {
			log.Fatal(err)
		}
		if err := template.Execute(os.Stdout, map[string]any{"name": "Ada & Bob", "total": 1234.5}); err != nil {
			log.Fatal(err)
		}
	}
	// Output:
	// <p>Thank you, Ada &amp; Bob. $1,234.50</p>
	// <p>Ada &amp; Bob，谢谢。 ¥1,234.50</p>
}

func ExampleEngine_Parse() {
	engine, err := freemarker.New(freemarker.Config{Funcs: map[string]any{"repeat": strings.Repeat}})
	if err != nil {
		log.Fatal(err)
	}
	const source = `<#list ratings as item, stars>${item} ${repeat("*", stars)}<#sep>, </#list>`
	template, err := engine.Parse("ratings.ftl", source, "")
	if err != nil {
		log.Fatal(err)
	}
	if err := template.Execute(os.Stdout, json.RawMessage(`{"ratings": {"tea": 5, "coffee": 3}}`)); err != nil {
		log.Fatal(err)
	}
	// Output: tea *****, coffee ***
}

func ExampleTemplate_Variables() {
	engine, err := freemarker.New(freemarker.Config{})
	if err != nil {
		log.Fatal(err)
	}
	template, err := engine.Parse("order.ftl", `${user.name}: <#list items as item>${item.title}</#list>`, "")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(template.Variables())
	// Output: [items user] <nil>
}

func ExampleError() {
	engine, err := freemarker.New(freemarker.Config{})
	if err != nil {
		log.Fatal(err)
	}
	template, err := engine.Parse("welcome.ftl", "Hello,\n${user.nickname}!", "")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(template.Execute(os.Stdout, json.RawMessage(`{"user": {"name": "Ada"}}`)))
	// Output: welcome.ftl:2:3: user.nickname: is null or missing
}

// The best translation of a file is chosen for each locale.
func ExampleEngine_Template() {
	engine, err := freemarker.New(freemarker.Config{FS: fstest.MapFS{
		"hello.ftl":    {Data: []byte("Hello\n")},
		"hello_de.ftl": {Data: []byte("Hallo\n")},
	}})
	if err != nil {
		log.Fatal(err)
	}
	for _, locale := range []string{"de-CH", "fr"} {
		template, err := engine.Template("hello.ftl", locale)
		if err != nil {
			log.Fatal(err)
		}
		if err := template.Execute(os.Stdout, nil); err != nil {
			log.Fatal(err)
		}
	}
	_, err = engine.Template("goodbye.ftl", "")
	fmt.Println(errors.Is(err, fs.ErrNotExist))
	// Output:
	// Hallo
	// Hello
	// true
}

// A struct's fields go by their json tags, and a nil pointer is a missing value.
func ExampleTemplate_Execute() {
	engine, err := freemarker.New(freemarker.Config{})
	if err != nil {
		log.Fatal(err)
	}
	const source = `${paid_at?string("d MMMM yyyy")}: ${items?join(", ")} (${coupon!"no coupon"})`
	template, err := engine.Parse("order.ftl", source, "")
	if err != nil {
		log.Fatal(err)
	}
	order := struct {
		PaidAt time.Time `json:"paid_at"`
		Items  []string  `json:"items"`
		Coupon *string   `json:"coupon"`
	}{
		PaidAt: time.Date(2027, time.January, 15, 9, 30, 0, 0, time.UTC),
		Items:  []string{"tea", "milk"},
	}
	if err := template.Execute(os.Stdout, order); err != nil {
		log.Fatal(err)
	}
	// Output:
	// 15 January 2027: tea, milk (no coupon)
}

// With EscapeHTML, data is escaped exactly once, and the author's own markup is left alone.
func ExampleConfig_escapeHTML() {
	engine, err := freemarker.New(freemarker.Config{EscapeHTML: true})
	if err != nil {
		log.Fatal(err)
	}
	const source = `${name}
${name?html}
${"<b>" + name + "</b>"}`
	template, err := engine.Parse("note.ftl", source, "")
	if err != nil {
		log.Fatal(err)
	}
	if err := template.Execute(os.Stdout, map[string]any{"name": "Ada & Bob"}); err != nil {
		log.Fatal(err)
	}
	// Output:
	// Ada &amp; Bob
	// Ada &amp; Bob
	// <b>Ada &amp; Bob</b>
}

// A Go function's parameters are converted from the template's values. Its error stops the template.
func ExampleConfig_funcs() {
	engine, err := freemarker.New(freemarker.Config{Funcs: map[string]any{
		"trackingURL": func(parcel int64) (string, error) {
			if parcel <= 0 {
				return "", errors.New("no such parcel")
			}
			return fmt.Sprintf("https://example.com/track/%d", parcel), nil
		},
	}})
	if err != nil {
		log.Fatal(err)
	}
	const source = `${trackingURL(parcel)}
`
	template, err := engine.Parse("shipped.ftl", source, "")
	if err != nil {
		log.Fatal(err)
	}
	if err := template.Execute(os.Stdout, map[string]any{"parcel": 4711}); err != nil {
		log.Fatal(err)
	}
	fmt.Println(template.Execute(os.Stdout, map[string]any{"parcel": 0}))
	// Output:
	// https://example.com/track/4711
	// shipped.ftl:1:3: trackingURL(parcel): no such parcel
}

// With Lenient, a template that was written for Java dates also takes the text that JSON has for one.
func ExampleConfig_lenient() {
	engine, err := freemarker.New(freemarker.Config{Lenient: true})
	if err != nil {
		log.Fatal(err)
	}
	const source = `Paid on ${paidAt?string("dd.MM.yyyy")}`
	template, err := engine.Parse("receipt.ftl", source, "")
	if err != nil {
		log.Fatal(err)
	}
	if err := template.Execute(os.Stdout, json.RawMessage(`{"paidAt": "2027-01-15T09:30:00Z"}`)); err != nil {
		log.Fatal(err)
	}
	// Output:
	// Paid on 15.01.2027
}

// A message can choose its words by a number, and money writes an amount of any currency.
func Example_messages() {
	engine, err := freemarker.New(freemarker.Config{FS: fstest.MapFS{
		"messages.properties": {Data: []byte("parcels = {0, plural, one {# parcel} other {# parcels}}")},
	}})
	if err != nil {
		log.Fatal(err)
	}
	const source = `${msg("parcels", 1)}, ${msg("parcels", 3)}, ${money(1234.5, "EUR")}`
	template, err := engine.Parse("shipped.ftl", source, "")
	if err != nil {
		log.Fatal(err)
	}
	if err := template.Execute(os.Stdout, nil); err != nil {
		log.Fatal(err)
	}
	// Output:
	// 1 parcel, 3 parcels, €1,234.50
}

// A template that would never end is stopped by its limit on steps.
func ExampleErrLimit() {
	engine, err := freemarker.New(freemarker.Config{MaxSteps: 1000})
	if err != nil {
		log.Fatal(err)
	}
	const source = `<#list 1.. as n>${n}</#list>`
	template, err := engine.Parse("endless.ftl", source, "")
	if err != nil {
		log.Fatal(err)
	}
	err = template.Execute(os.Stdout, nil)
	fmt.Println(errors.Is(err, freemarker.ErrLimit))
	// Output:
	// true
}
