package markdown

// The theme's look is all in style attributes, since some clients drop style sheets. The
// sheet adds only the dark mode and a tighter fit on phones. Classes are there for it alone.
// Blocks with a background or a border are tables, because Outlook gives those only to cells.

const (
	pageColor  = "#f3f4f6"
	sheetColor = "#ffffff"
	panelColor = "#f3f4f6"
	ruleColor  = "#e1e4e8"
	textColor  = "#2a2f36"
	titleColor = "#12161b"
	faintColor = "#5f6874"

	darkPageColor  = "#111316"
	darkSheetColor = "#1c1f24"
	darkPanelColor = "#292d34"
	darkRuleColor  = "#383e47"
	darkTextColor  = "#dde1e6"
	darkTitleColor = "#f6f7f9"
	darkFaintColor = "#9ca5b1"

	fonts = "-apple-system,BlinkMacSystemFont,'Segoe UI',Roboto,'Helvetica Neue',Arial," +
		"'PingFang SC','Microsoft YaHei',sans-serif"
	codeFonts = "ui-monospace,Menlo,Consolas,monospace"

	// textWidth is the room within the sheet, in pixels, which Outlook must be told for each image.
	textWidth  = 536
	logoHeight = 40
	logoWidth  = 240 // at most

	layoutTable    = `<table role="presentation" cellpadding="0" cellspacing="0" border="0"`
	paragraphStart = `<p style="margin:0 0 16px">`
	cellEnd        = "</td></tr></table>\n"
)

var (
	linkColor = standIn(linkParam)

	// headingStyles holds the size of each level of heading. Deeper levels look like the last.
	headingStyles = [...]string{
		1: "font-size:26px;line-height:34px",
		2: "font-size:19px;line-height:27px",
		3: "font-size:16px;line-height:24px",
	}

	linkStyle = ` class="link" style="color:` + linkColor + `"`

	buttonStart = layoutTable + ` style="margin:8px 0 24px;border-collapse:separate"><tr>` +
		`<td class="button" align="center" style="background:` + standIn(buttonParam) +
		`;border:1px solid ` + standIn(edgeParam) + `;border-radius:8px;mso-padding-alt:12px 26px">`
	buttonStyle = ` style="display:inline-block;padding:12px 26px;color:` + standIn(labelParam) +
		`;font-size:16px;font-weight:600;line-height:22px;text-decoration:none"`

	oneTimeCodeStart = layoutTable + ` width="100%" style="margin:8px 0 24px"><tr>` +
		`<td class="panel title" align="center" dir="ltr" style="padding:20px 12px;background:` + panelColor +
		`;border-radius:8px;color:` + titleColor + `;font-family:` + codeFonts +
		`;font-size:32px;font-weight:700;letter-spacing:4px;line-height:40px">`

	panelStart = layoutTable + ` width="100%" style="margin:8px 0 24px"><tr>` +
		`<td class="panel" style="padding:16px 20px 0;background:` + panelColor + `;border-radius:8px">`

	codeBlockStart = layoutTable + ` width="100%" style="margin:0 0 16px"><tr>` +
		`<td class="panel" dir="ltr" style="padding:14px 16px;background:` + panelColor + `;border-radius:8px">` +
		`<pre style="margin:0;font-family:` + codeFonts + `;font-size:14px;line-height:21px;white-space:pre-wrap">`

	codeSpanStyle = ` class="panel" style="padding:2px 5px;background:` + panelColor +
		`;border-radius:4px;font-family:` + codeFonts + `;font-size:14px"`

	rule = `<hr class="rule" style="margin:24px 0;border:0;border-top:1px solid ` + ruleColor + `">` + "\n"

	// A table that is too wide for a phone scrolls by itself, and does not widen the whole mail.
	// The tag is left open for the sides of its columns.
	tableStart = `<div style="margin:0 0 24px;overflow-x:auto">` +
		`<table width="100%" cellpadding="0" cellspacing="0" border="0" ` +
		`style="border-collapse:collapse;font-size:15px;line-height:22px"`

	styleSheet = `<style>
@media (max-width:480px){.page{padding:16px 8px!important}.sheet{padding:24px 18px 8px!important}}
@media (prefers-color-scheme:dark){
body,.page{background:` + darkPageColor + `!important}
.sheet{background:` + darkSheetColor + `!important;border-color:` + darkRuleColor + `!important}
.sheet,.sheet td{color:` + darkTextColor + `!important}
.title,.sheet .title{color:` + darkTitleColor + `!important}
.faint,.faint a,.sheet th{color:` + darkFaintColor + `!important}
.panel{background:` + darkPanelColor + `!important}
.rule,.sheet td,.sheet th{border-color:` + darkRuleColor + `!important}
.link{color:` + standIn(darkLinkParam) + `!important}
.sheet .button{background:` + standIn(darkLinkParam) + `!important;border-color:transparent!important}
.button a{color:` + darkPageColor + `!important}
.logo{padding:6px 10px;background:` + sheetColor + `;border-radius:8px}
}
</style>
<!--[if mso]><style>td,th,h1,h2,h3,h4,h5,h6{font-family:Arial,sans-serif}</style><![endif]-->
`
)
