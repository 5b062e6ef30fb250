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
	// Cache keeps skeletons for the next mail. Set it only for a template, whose skeletons hold no recipient's data.
	Cache bool

	mu         sync.RWMutex // guards the rest
	forms      map[skeleton]*form
	formsBytes int
}

// maxCachedBytes bounds a converter's cache of forms. A template has a form for each way through its loops and
// conditions.
const maxCachedBytes = 2 << 20

// skeleton is all that decides a mail's elements.
type skeleton struct {
	body, footer string
	language     string
	logo         Image

	hasPreview, hasName, hasURL, hasLogo, hasUnsubscribe, unframed bool
}

// The indexes of the values that the theme's frame prints. They come before the template's own params.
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
func (c *Converter) Append(dst []byte, mail Mail) (page []byte, images []string, _ error) {
	colors := mail.Brand.Palette
	params := make([]param, frameParams, 4*frameParams)
	for index, text := range [frameParams]string{
		previewParam:     mail.Preview,
		nameParam:        mail.Brand.Name,
		urlParam:         mail.Brand.URL,
		logoParam:        mail.Brand.LogoURL,
		unsubscribeParam: mail.Unsubscribe,
		buttonParam:      colors.button,
		labelParam:       colors.label,
		edgeParam:        colors.edge,
		linkParam:        colors.link,
		darkLinkParam:    colors.darkLink,
	} {
		params[index] = param{html: html.EscapeString(text), trusted: index >= buttonParam}
	}
	key := skeleton{
		language:       cmp.Or(mail.Language, "en"),
		logo:           mail.Brand.LogoFile,
		hasPreview:     strings.TrimSpace(mail.Preview) != "",
		hasName:        mail.Brand.Name != "",
		hasURL:         mail.Brand.URL != "",
		hasLogo:        mail.Brand.LogoURL != "",
		hasUnsubscribe: mail.Unsubscribe != "",
		unframed:       mail.Unframed,
	}
	var bodyErr, footerErr error
	key.body, params, bodyErr = takeParams(mail.Body, params)
	key.footer, params, footerErr = takeParams(mail.Footer, params)
	if err := cmp.Or(bodyErr, footerErr); err != nil {
		return dst, nil, err
	}
	f, err := c.formOf(key)
	if err != nil {
		return dst, nil, err
	}
	page, err = f.fill(dst, params)
	return page, f.images, err
}

// formOf returns the form for a skeleton, from the cache or else by parsing its Markdown.
func (c *Converter) formOf(key skeleton) (*form, error) {
	c.mu.RLock()
	result := c.forms[key]
	c.mu.RUnlock()
	if result != nil {
		return result, nil
	}
	p := page{skeleton: key, available: c.Images}
	if err := p.write(); err != nil {
		return nil, err
	}
	result = newForm(p.out.String(), p.images)
	if c.Cache {
		c.cacheForm(key, result)
	}
	return result, nil
}

// cacheForm adds a form to the cache. A full cache is emptied first: the skeletons in real use soon come back.
func (c *Converter) cacheForm(key skeleton, result *form) {
	size := len(key.body) + len(key.footer) + result.size
	if size > maxCachedBytes {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.forms == nil || c.formsBytes+size > maxCachedBytes {
		c.forms = map[skeleton]*form{}
		c.formsBytes = 0
	}
	c.forms[key] = result
	c.formsBytes += size
}
