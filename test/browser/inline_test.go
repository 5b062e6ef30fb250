package browser

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/mailpool/mailpool/internal/html/css"
)

var randomPages = flag.Int("pages", 80, "how many random pages to inline; a browser has time for about 500")

// compareStyles is a script that shows each pair of pages side by side, and resolves to the first difference, or "".
// Each page has a frame, whose width and colour scheme are what the page's media queries see.
// A Bare pair is compared as a mail app that drops style sheets would show the inlined page.
const compareStyles = `async (pairs) => {
	const show = (html, width, scheme) => new Promise((shown) => {
		const frame = document.createElement("iframe");
		frame.style = "border:0;height:600px;width:" + width + "px;color-scheme:" + scheme;
		frame.onload = () => shown(frame);
		frame.srcdoc = html;
		document.body.append(frame);
	});
	const elements = (frame) => [...frame.contentDocument.querySelectorAll("html, body, body :not(style)")];
	for (const [n, {Want, Got, Bare}] of pairs.entries()) {
		const frames = await Promise.all([Want, Got].map((html) => show(html, 800, "light")));
		if (Bare) {
			frames[1].contentDocument.querySelectorAll("style").forEach((style) => style.remove());
			const unconditional = (rule) => rule.selectorText && !/:(hover|link)|data-ogsc/.test(rule.selectorText);
			for (const style of frames[0].contentDocument.querySelectorAll("style")) {
				for (let i = style.sheet.cssRules.length - 1; i >= 0; i--) {
					if (style.media || style.dataset.premailer || !unconditional(style.sheet.cssRules[i]))
						style.sheet.deleteRule(i);
				}
			}
		}
		const views = Bare ? [[800, "light"]] : [[800, "light"], [375, "light"], [375, "dark"], [800, "dark"]];
		for (const [width, scheme] of views) {
			for (const frame of frames) Object.assign(frame.style, {width: width + "px", colorScheme: scheme});
			frames[0].getBoundingClientRect(); // forces a layout at the new width
			const query = "(prefers-color-scheme:" + scheme + ") and (width:" + width + "px)";
			if (frames[0].contentWindow.matchMedia(query).matches !== true) return "no " + scheme;
			const [want, got] = frames.map(elements);
			if (want.length !== got.length) return n + ": the trees differ";
			for (const [i, element] of want.entries()) {
				const styles = got[i].computedStyleMap();
				for (const [name, value] of element.computedStyleMap()) {
					// An image's width and height attributes show in its aspect-ratio.
					if (name !== "aspect-ratio" && String(value) !== String(styles.getAll(name))) {
						return [n + ":", Bare ? "without sheets," : "", width, scheme, name, "is", styles.getAll(name),
							"not", value, "in", got[i].cloneNode().outerHTML].join(" ");
					}
				}
			}
		}
		frames.forEach((frame) => frame.remove());
	}
	return "";
}`

func (b browser) expectSameStyles(source string) {
	b.t.Helper()
	type pair struct {
		Want, Got string
		Bare      bool
	}
	inlined := css.Inline(source)
	pairs := must(json.Marshal([]pair{{source, inlined, false}, {source, inlined, true}}))
	script := fmt.Sprintf("(%s)(%s)", compareStyles, pairs)
	difference := must(chromedp.Run(b.ctx, chromedp.Evaluate[string](script, chromedp.EvalAwaitPromise)))
	if difference != "" {
		b.t.Fatalf("%s\n\nbefore:\n%s\n\nafter:\n%s", difference, source, inlined)
	}
}

func TestInlinedMailsLookTheSame(t *testing.T) {
	b := newBrowser(t, "en", "about:")
	paths := must(filepath.Glob("../../internal/html/css/testdata/*.html"))
	if len(paths) == 0 {
		t.Fatal("the sample mails have moved")
	}
	for _, path := range paths {
		b.expectSameStyles(string(must(os.ReadFile(path))))
	}
}

func TestInlinedRandomPagesLookTheSame(t *testing.T) {
	b := newBrowser(t, "en", "about:")
	for seed := range *randomPages {
		b.expectSameStyles(author{rand.New(rand.NewPCG(uint64(seed), 0))}.page())
	}
}

// author writes pages from few names and properties, so that rules often compete.
type author struct{ *rand.Rand }

func (a author) pick(choices ...string) string { return choices[a.IntN(len(choices))] }

// some joins between one and most results of one.
func (a author) some(most int, separator string, one func() string) string {
	all := make([]string, 1+a.IntN(most))
	for i := range all {
		all[i] = one()
	}
	return strings.Join(all, separator)
}

func (a author) page() string {
	sheets := "<style>" + a.some(10, "\n", a.rule) + "</style>"
	sheets += a.some(2, "", a.furtherSheet)
	return "<!doctype html><html><head>" + sheets + "</head><body>" + a.elements(3) + "</body></html>"
}

func (a author) furtherSheet() string {
	attribute := a.pick("", "", ` media="(max-width:600px)"`, ` data-premailer="ignore"`)
	return "<style" + attribute + ">" + a.some(5, "\n", a.rule) + "</style>"
}

func (a author) elements(depth int) string {
	if depth == 0 {
		return a.pick("text", "")
	}
	return a.some(3, "", func() string {
		name := a.pick("div", "div", "section", "span")
		if depth == 1 {
			name = a.pick("p", "a", "b")
		}
		class := a.pick("", ` class="x"`, ` class="y"`, ` class="x y"`)
		id := a.pick("", "", "", ` id="i"`)
		href := a.pick("", ` href="#"`)
		attributes := class + id + href
		if a.IntN(4) == 0 {
			attributes += ` style="` + a.some(2, ";", a.declaration) + `"`
		}
		return "<" + name + attributes + ">" + a.elements(depth-1) + "</" + name + ">"
	})
}

func (a author) rule() string {
	rule := a.some(2, ", ", a.selector)
	if a.IntN(5) == 0 {
		rule = a.pick(
			a.selector()+":hover",
			a.selector()+":link",
			a.selector()+":not(:hover)",
			"[data-ogsc] "+a.selector(),
		)
	}
	rule += "{" + a.some(3, ";", a.declaration) + "}"
	if a.IntN(3) == 0 {
		query := a.pick("(max-width:600px)", "(min-width:601px)", "(prefers-color-scheme:dark)")
		return "@media " + query + "{" + rule + "}"
	}
	return rule
}

func (a author) selector() string {
	combinator := a.pick(" ", " ", ">", " + ", "~")
	return a.some(2, combinator, func() string {
		base := a.pick("*", "div", "p", "a", "span", "body", ".x", ".x", ".y", "#i", "div.y", ".x.y", "[href]", ":root")
		pseudoClass := a.pick(
			"", "", "", "", "", "",
			":first-child", ":nth-child(even)", ":last-of-type", ":not(.x)", ":is(p, #i)", ":where(.y)", ":empty",
		)
		return base + pseudoClass
	})
}

func (a author) declaration() string {
	color := a.pick("red", "#06c", "#abcdef", "rgb(1, 2, 3)", "var(--c)", "var(--c, teal)", "no-such")
	length := fmt.Sprint(a.IntN(30), "px")
	declaration := a.pick(
		"color:"+color,
		"color:"+color,
		"background:"+color,
		"background-color:"+color,
		"--c:"+a.pick("pink", "navy"),
		"margin:"+length,
		"margin-top:"+length,
		"margin-left:"+length,
		"font-size:"+length,
		"line-height:"+length,
		"font:bold "+length+" serif",
		"border:"+length+" solid",
		"border-top-width:"+length,
		"border-color:"+color,
		"border-left:1px dotted",
	)
	return declaration + a.pick("", "", "", "", " !important")
}
