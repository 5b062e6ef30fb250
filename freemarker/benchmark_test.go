package freemarker_test

import (
	"bytes"
	"fmt"
	"html/template"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/mailpool/mailpool/freemarker"
)

const paragraph = `<p style="margin:0 0 12px;font:15px/1.5 sans-serif;color:#333">` +
	"Parcels travel by road and are left with a neighbour if nobody is in. 如有疑问，请直接回复本邮件。</p>\n"

// mails are written in each language so as to give the same bytes.
var mails = []struct{ name, freeMarker, goTemplate string }{
	{
		name: "notice",
		freeMarker: `<h1>${name}，您好</h1><p>订单 ${order} 已发出。Order ${order} has left us.</p>` +
			strings.Repeat(paragraph, 18) + `<a href="https://example.com/track/${order}">Track it</a>`,
		goTemplate: `<h1>{{.name}}，您好</h1><p>订单 {{.order}} 已发出。Order {{.order}} has left us.</p>` +
			strings.Repeat(paragraph, 18) + `<a href="https://example.com/track/{{.order}}">Track it</a>`,
	},
	{
		name: "receipt",
		freeMarker: `<h1>${name}</h1><table><#list items as item><tr><td>${item.title}` +
			`<#if item.gift> (gift)</#if></td>` +
			`<td>${item.count}</td><td>${item.price?string("0.00")}</td></tr></#list></table>`,
		goTemplate: `<h1>{{.name}}</h1><table>{{range .items}}<tr><td>{{.title}}{{if .gift}} (gift){{end}}</td>` +
			`<td>{{.count}}</td><td>{{printf "%.2f" .price}}</td></tr>{{end}}</table>`,
	},
}

// BenchmarkAgainstHTMLTemplate reports how many times as fast as html/template a mail renders.
// The two take turns, so that a busy machine slows both alike. The target is 2.
func BenchmarkAgainstHTMLTemplate(b *testing.B) {
	var items []any
	for i := range 16 {
		item := params{"title": fmt.Sprint("Tea & biscuits ", i), "gift": i%4 == 0, "count": i, "price": 9.5}
		items = append(items, item)
	}
	data := params{"name": "王 <Ada>", "order": "A-1042", "items": items}
	for _, mail := range mails {
		b.Run(mail.name, func(b *testing.B) {
			ours := load(b, freemarker.Config{EscapeHTML: true}, files{"t.ftl": mail.freeMarker})
			theirs := template.Must(template.New("t").Parse(mail.goTemplate))
			var out [2]bytes.Buffer
			var spent [2]time.Duration
			const turn = 50
			for b.Loop() {
				for i, execute := range []func(io.Writer, any) error{ours.Execute, theirs.Execute} {
					start := time.Now()
					for range turn {
						out[i].Reset()
						if err := execute(&out[i], data); err != nil {
							b.Fatal(err)
						}
					}
					spent[i] += time.Since(start)
				}
			}
			if out[0].String() != out[1].String() {
				b.Fatalf("the outputs differ:\n%s\n%s", &out[0], &out[1])
			}
			b.ReportMetric(float64(spent[0])/float64(b.N*turn), "ns/op")
			b.ReportMetric(float64(spent[1])/float64(b.N*turn), "html/template-ns/op")
			b.ReportMetric(float64(spent[1])/float64(spent[0]), "times-as-fast")
		})
	}
}
