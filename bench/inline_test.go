package main

import (
	"os"
	"strings"
	"testing"

	"github.com/vanng822/go-premailer/premailer"

	"github.com/mailpool/mailpool/internal/css"
)

// BenchmarkInlining gives the time for a 50 KB newsletter, and for one ten times as long.
func BenchmarkInlining(b *testing.B) {
	page, err := os.ReadFile("../internal/css/testdata/newsletter.html")
	if err != nil {
		b.Fatal(err)
	}
	head, rest, _ := strings.Cut(string(page), "<!-- story -->")
	story, foot, _ := strings.Cut(rest, "<!-- /story -->")
	for size, bytes := range map[string]int{"50KB": 50_000, "500KB": 500_000} {
		source := head + strings.Repeat(story, (bytes-len(page))/len(story)+1) + foot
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
