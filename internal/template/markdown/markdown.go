// Package markdown turns what a template has printed into a finished HTML mail, in mailpool's theme.
//
// A param never meets the Markdown parser. The template engine encloses each value that it
// prints in marks. Here each such value is taken out, and a plain word stands in for it. What
// is left is the mail's skeleton, which is parsed once for all the mails that share it. The
// values are then put into the HTML, each escaped for the place where its word has ended up.
package markdown

import (
	"cmp"
	"html"
	"strings"
	"sync"
)

// Mail is what a mail is made from.
type Mail struct {
	// Body and Footer are Markdown, with each param enclosed by [Enclose].
	Body, Footer string
	// Preview is the text that an inbox shows beside the subject.
	Preview string
	Brand   Brand
	// Language is a tag such as zh-CN.
	Language string
	// Unsubscribe, unless it is empty, is a link that the footer offers.
	Unsubscribe string
	// Unframed leaves out all but the preview and the body, for a layout to place.
	Unframed bool
}

// Image is a picture that travels inside the mail.
type Image struct {
	CID           string
	Width, Height int
}

// A Converter makes the mails of one template. It is safe for concurrent use.
type Converter struct {
	// Images are the files that the Markdown may show, by their paths as it writes them.
	Images map[string]Image
	// Remember keeps skeletons for the next mail. It is for templates, whose skeletons hold no recipient's data.
	Remember bool

	mu         sync.RWMutex // guards the rest
	forms      map[skeleton]*form
	formsBytes int
}

// rememberedBytes bounds a converter's forms. A template has one for each way through its loops and conditions.
const rememberedBytes = 2 << 20

// skeleton is all that decides a mail's elements.
type skeleton struct {
	body, footer string
	language     string
	logo         Image

	hasPreview, hasName, hasURL, hasLogo, hasUnsubscribe, unframed bool
}

// The frame's values come first among a mail's params.
const (
	previewParam = iota
	nameParam
	urlParam
	logoParam
	unsubscribeParam
	buttonParam
	labelParam
	edgeParam
	linkParam
	darkLinkParam
	frameParams
)

// Append appends the mail's HTML to dst, and also returns the CIDs of the images that it shows.
// A param that cannot stand where it is printed gives a [*ParamError].
func (c *Converter) Append(dst []byte, m Mail) (page []byte, images []string, _ error) {
	colors := m.Brand.Palette
	params := make([]param, frameParams, 4*frameParams)
	for index, text := range [frameParams]string{
		previewParam:     m.Preview,
		nameParam:        m.Brand.Name,
		urlParam:         m.Brand.URL,
		logoParam:        m.Brand.LogoURL,
		unsubscribeParam: m.Unsubscribe,
		buttonParam:      colors.button,
		labelParam:       colors.label,
		edgeParam:        colors.edge,
		linkParam:        colors.link,
		darkLinkParam:    colors.darkLink,
	} {
		params[index] = param{html: html.EscapeString(text), trusted: index >= buttonParam}
	}
	s := skeleton{
		language:       cmp.Or(m.Language, "en"),
		logo:           m.Brand.LogoFile,
		hasPreview:     strings.TrimSpace(m.Preview) != "",
		hasName:        m.Brand.Name != "",
		hasURL:         m.Brand.URL != "",
		hasLogo:        m.Brand.LogoURL != "",
		hasUnsubscribe: m.Unsubscribe != "",
		unframed:       m.Unframed,
	}
	var bodyErr, footerErr error
	s.body, params, bodyErr = takeParams(m.Body, params)
	s.footer, params, footerErr = takeParams(m.Footer, params)
	if err := cmp.Or(bodyErr, footerErr); err != nil {
		return dst, nil, err
	}
	f, err := c.formOf(s)
	if err != nil {
		return dst, nil, err
	}
	page, err = f.fill(dst, params)
	return page, f.images, err
}

func (c *Converter) formOf(s skeleton) (*form, error) {
	c.mu.RLock()
	f := c.forms[s]
	c.mu.RUnlock()
	if f != nil {
		return f, nil
	}
	p := page{skeleton: s, available: c.Images}
	if err := p.write(); err != nil {
		return nil, err
	}
	f = newForm(p.out.String(), p.images)
	if c.Remember {
		c.remember(s, f)
	}
	return f, nil
}

// remember starts afresh when it is full: the skeletons in real use soon come back.
func (c *Converter) remember(s skeleton, f *form) {
	size := len(s.body) + len(s.footer) + f.size
	if size > rememberedBytes {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.forms == nil || c.formsBytes+size > rememberedBytes {
		c.forms = map[skeleton]*form{}
		c.formsBytes = 0
	}
	c.forms[s] = f
	c.formsBytes += size
}
