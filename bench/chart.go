package main

import (
	"bytes"
	"fmt"
	"html"
	"slices"
)

// The chart's layout, in pixels.
const (
	chartWidth = 800
	margin     = 28
	barLeft    = 180
	barLongest = 390
	barHeight  = 12
	rowHeight  = 42
)

const chartStyle = `<style>
svg { --paper: #fff; --ink: #1f2328; --faint: #59636e; --rule: #d8dee4; --ours: #0f766e; --peer: #b6bfc9 }
@media (prefers-color-scheme: dark) {
  svg { --paper: #0d1117; --ink: #f0f6fc; --faint: #9198a1; --rule: #30363d; --ours: #2dd4bf; --peer: #4b5561 }
}
text { font: 14px system-ui, -apple-system, "Segoe UI", Helvetica, Arial, sans-serif; fill: var(--ink, #1f2328) }
.paper { fill: var(--paper, #fff) }
.title { font-size: 20px; font-weight: 600 }
.group { font-weight: 600 }
.small { font-size: 12px }
.faint { fill: var(--faint, #59636e) }
.lead { font-size: 18px; font-weight: 600 }
.end { text-anchor: end }
.ours { fill: var(--ours, #0f766e) }
.peer { fill: var(--peer, #b6bfc9) }
line { stroke: var(--rule, #d8dee4) }
</style>
`

// canvas is an SVG's elements, drawn from the top down.
type canvas struct {
	bytes.Buffer
	y int
}

// chart sets mailpool against the best peer of each case. Each row has its own
// scale, since the rates span three orders of magnitude.
func chart(results []result) []byte {
	c := canvas{y: margin + 16}
	c.text(margin, 0, "title", fmt.Sprintf("Mails a second, on %d connections", connections))
	c.text(margin, 22, "small faint",
		"mailpool and the fastest of go-mail, gomail and smtppool or, with a store, a durable peer. "+
			"Each row has its own scale.")
	c.y += 34
	for i, r := range results {
		if i == 0 || r.network() != results[i-1].network() {
			c.heading(r.network())
		}
		c.row(r)
	}
	c.text(margin, 18, "small faint", machine()+", shared with the SMTP server.")
	return fmt.Appendf(nil,
		`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" role="img">
<title>Mails a second: mailpool and the fastest of its peers</title>
%s<rect class="paper" width="100%%" height="100%%" rx="8"/>
%s</svg>
`, chartWidth, c.y+18+margin, chartStyle, c.Bytes())
}

func (c *canvas) heading(network string) {
	c.y += 32
	c.text(margin, -8, "group", network)
	c.text(chartWidth-margin, -8, "small faint end", "mailpool ÷ best peer")
	fmt.Fprintf(c, `<line x1="%d" x2="%d" y1="%d" y2="%[3]d"/>`+"\n", margin, chartWidth-margin, c.y)
	c.y += 12
}

func (c *canvas) row(r result) {
	ours := r.rates[0]
	theirs := r.bestPeer()
	peer := peers[r.store][slices.Index(r.rates[1:], theirs)].name
	c.text(margin, 19, "", r.title)
	c.bar(0, ours/max(ours, theirs), "ours", "small", thousands(ours)+" mailpool")
	c.bar(barHeight+3, theirs/max(ours, theirs), "peer", "small faint", thousands(theirs)+" "+peer)
	tone := "ours"
	if ours < theirs*1.05 {
		tone = "faint"
	}
	c.text(chartWidth-margin, 20, "lead end "+tone, r.lead())
	c.y += rowHeight
}

func (c *canvas) bar(down int, share float64, class, labelClass, label string) {
	length := max(2, int(share*barLongest))
	fmt.Fprintf(c, `<rect class="%s" x="%d" y="%d" width="%d" height="%d" rx="2"/>`+"\n", class, barLeft, c.y+down,
		length, barHeight)
	c.text(barLeft+length+8, down+barHeight-2, labelClass, label)
}

func (c *canvas) text(x, down int, class, words string) {
	fmt.Fprintf(c, `<text class="%s" x="%d" y="%d">%s</text>`+"\n", class, x, c.y+down, html.EscapeString(words))
}
