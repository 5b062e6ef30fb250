package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/vanng822/go-premailer/premailer"

	"github.com/mailpool/mailpool/internal/html/css"
)

// BenchmarkInlining gives the time for a 50 KB newsletter, and for one ten times as long. Its
// own sheet has 30 rules. A framework adds some hundred, of which a mail uses few.
func BenchmarkInlining(b *testing.B) {
	page, err := os.ReadFile("../internal/html/css/testdata/newsletter.html")
	if err != nil {
		b.Fatal(err)
	}
	var framework string
	for n := range 25 {
		framework += fmt.Sprintf(".pt-%d{padding-top:%[1]dpx} td.w-%[1]d,th.w-%[1]d{width:%[1]d0px} "+
			".row .col-%[1]d p{margin:0 %[1]dpx} .text-%[1]d{font-size:%[1]dpx}\n", n)
	}
	for size, c := range map[string]struct {
		bytes int
		rules string
	}{"50KB": {50_000, ""}, "500KB": {500_000, ""}, "50KB+framework": {50_000, framework}} {
		head, rest, _ := strings.Cut(strings.Replace(string(page), ".page {", c.rules+".page {", 1), "<!-- story -->")
		story, foot, _ := strings.Cut(rest, "<!-- /story -->")
		source := head + strings.Repeat(story, (c.bytes-len(head+foot))/len(story)) + foot
		b.Run(size+"/mailpool", func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				css.Inline(source)
			}
		})
		b.Run(size+"/go-premailer", func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				p, err := premailer.NewPremailerFromString(source, premailer.NewOptions())
				if err == nil {
					_, err = p.Transform()
				}
				if err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
