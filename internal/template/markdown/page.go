package markdown

import (
	"cmp"
	"fmt"
	"html"
	"slices"
	"strings"

	"golang.org/x/text/language"
)

// page writes a skeleton's HTML, in which the params are still stand-ins.
type page struct {
	skeleton
	available map[string]Image // the images that the Markdown may show, by path

	out         strings.Builder
	images      []string // the CIDs of the images that the page shows
	rightToLeft bool
}

var rightToLeftScripts = []string{"Arab", "Hebr", "Thaa", "Syrc", "Nkoo", "Adlm"}

func (p *page) write() error {
	tag := language.Make(p.language)
	script, _ := tag.Script()
	p.rightToLeft = slices.Contains(rightToLeftScripts, script.String())
	if p.unframed {
		p.writePreview()
		return p.writeMarkdown(p.body, false)
	}

	// Webmail drops the attributes of html, so the outer table has them too.
	locale := fmt.Sprintf(`lang="%s" dir="%s"`, html.EscapeString(p.language), pick(p.rightToLeft, "rtl", "ltr"))
	p.print(`<!doctype html>`+"\n"+`<html `, locale, `>
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width,initial-scale=1">
<meta name="color-scheme" content="light dark">
<meta name="supported-color-schemes" content="light dark">
`, styleSheet, `</head>
<body style="margin:0;padding:0;background:`+pageColor+`;-webkit-text-size-adjust:100%">`+"\n")
	p.writePreview()
	p.print(layoutTable, ` width="100%" `, locale, `><tr>`,
		`<td class="page" align="center" style="padding:32px 8px;background:`+pageColor+`">`+"\n",
		// Outlook knows no max-width.
		`<!--[if mso]>`+layoutTable+` width="600"><tr><td><![endif]-->`+"\n",
		layoutTable+` width="100%" style="max-width:600px;border-collapse:separate;table-layout:fixed;`+
			`font-family:`+fonts+`">`+"\n")
	p.writeHeader()
	p.print(`<tr><td class="sheet" align="`, p.startSide(), `" style="padding:32px 5% 16px;background:`+sheetColor+
		`;border:1px solid `+ruleColor+`;border-radius:12px;color:`+textColor+
		`;font-size:16px;line-height:25px;word-break:break-word">`+"\n")
	if err := p.writeMarkdown(p.body, false); err != nil {
		return err
	}
	p.print("</td></tr>\n")
	if err := p.writeFooter(tag); err != nil {
		return err
	}
	p.print("</table>\n<!--[if mso]></td></tr></table><![endif]-->\n", cellEnd, "</body>\n</html>\n")
	return nil
}

func (p *page) print(parts ...string) {
	for _, part := range parts {
		p.out.WriteString(part)
	}
}

// startSide returns the side at which lines of text start.
func (p *page) startSide() string { return pick(p.rightToLeft, "right", "left") }

// writePreview writes the hidden preview text. It is padded with blanks, or an inbox would go on with the first
// words of the mail.
func (p *page) writePreview() {
	if p.hasPreview {
		p.print(`<div style="display:none;max-height:0;overflow:hidden;mso-hide:all">`, standIn(previewParam),
			strings.Repeat("\u034f\u200c\u00a0", 80), "</div>\n")
	}
}

func (p *page) writeHeader() {
	if !p.hasName && !p.hasLogo {
		return
	}
	// With images off, the logo's alt text stands in the same type as a name would.
	const nameStyle = "color:" + titleColor + ";font-size:20px;font-weight:700;line-height:28px;text-decoration:none"
	p.print(`<tr><td class="title" align="center" style="padding:0 16px 24px;word-break:break-word;` + nameStyle + `">`)
	if p.hasURL {
		p.print(`<a href="`, standIn(urlParam), `" class="title" style="`+nameStyle+`">`)
	}
	if p.hasLogo {
		p.print(`<img class="logo" src="`, standIn(logoParam), `" alt="`, standIn(nameParam), `"`, p.logoSize(),
			` style="max-width:100%;border:0;vertical-align:middle;`+nameStyle+`">`)
	} else {
		p.print(standIn(nameParam))
	}
	p.print(pick(p.hasURL, "</a>", ""), "</td></tr>\n")
}

// logoSize returns the attributes that fit the logo into its box. The size of a linked logo is unknown, so only
// its height is set.
func (p *page) logoSize() string {
	if p.logo.CID == "" {
		return fmt.Sprintf(` height="%d"`, logoHeight)
	}
	p.noteImage(p.logo)
	scale := min(1, logoHeight/float64(p.logo.Height), logoWidth/float64(p.logo.Width))
	return fmt.Sprintf(` width="%.0f" height="%.0f"`, scale*float64(p.logo.Width), scale*float64(p.logo.Height))
}

// noteImage records that the page shows an image, which the mail must therefore carry.
func (p *page) noteImage(image Image) {
	if !slices.Contains(p.images, image.CID) {
		p.images = append(p.images, image.CID)
	}
}

// unsubscribeWords holds the label of the unsubscribe link, by language.
var unsubscribeWords = map[string]string{
	"ar": "إلغاء الاشتراك", "de": "Abmelden", "en": "Unsubscribe", "es": "Darse de baja", "fr": "Se désabonner",
	"he": "ביטול הרשמה", "it": "Annulla l’iscrizione", "ja": "配信停止", "ko": "수신 거부", "nl": "Afmelden",
	"pt": "Cancelar inscrição", "ru": "Отписаться", "zh": "退订", "zh-Hant": "取消訂閱",
}

func (p *page) writeFooter(tag language.Tag) error {
	if strings.TrimSpace(p.footer) == "" && !p.hasUnsubscribe {
		return nil
	}
	p.print(`<tr><td class="faint" align="center" style="padding:24px 16px 0;color:` + faintColor +
		`;font-size:13px;line-height:20px;word-break:break-word">` + "\n")
	if err := p.writeMarkdown(p.footer, true); err != nil {
		return err
	}
	if p.hasUnsubscribe {
		base, _ := tag.Base()
		script, _ := tag.Script()
		word := cmp.Or(unsubscribeWords[base.String()+"-"+script.String()], unsubscribeWords[base.String()],
			unsubscribeWords["en"])
		p.print(footerParagraphStart, `<a href="`, standIn(unsubscribeParam), `"`, footerLinkStyle, `>`,
			word, "</a></p>\n")
	}
	p.print("</td></tr>\n")
	return nil
}

const (
	footerParagraphStart = `<p style="margin:0 0 8px">`
	footerLinkStyle      = ` style="color:` + faintColor + `"`
)

func pick(condition bool, ifTrue, ifFalse string) string {
	if condition {
		return ifTrue
	}
	return ifFalse
}
