package render

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/html/sanitize"
	"github.com/mailpool/mailpool/internal/template/markdown"
	"github.com/mailpool/mailpool/internal/template/values"
)

// brandParam is the param by which a message overrules the brand, and in which a template finds it.
const brandParam = "brand"

// brand is a model's, ready for use.
type brand struct {
	markdown.Brand
	// These are names under the root, or empty.
	logoFile, footer string
}

func newBrand(c config.Brand, t *tree) (brand, error) {
	c.Footer = t.admit(c.Footer)
	if !config.LogoIsLink(c.Logo) {
		c.Logo = t.admit(c.Logo)
	}
	return brandFromRooted(c)
}

// overruledBy returns the brand of one message. logo is the model's, if that is a file.
func (b brand) overruledBy(params any, logo markdown.Image) (markdown.Brand, error) {
	result := b.Brand
	if logo.CID != "" {
		result.LogoURL, result.LogoFile = "cid:"+logo.CID, logo
	}
	given := givenBrand(params)
	if given == nil {
		return result, nil
	}
	for _, key := range []string{"name", "url", "logo", "color"} {
		if isNull(given.Values[key]) {
			continue
		}
		// A Go program may give a string of its own type, such as a Color.
		value := reflect.ValueOf(opened(given.Values[key]))
		if value.Kind() != reflect.String || value.Type() == reflect.TypeFor[json.Number]() {
			return result, fmt.Errorf("params.brand.%s: must be text", key)
		}
		if err := overrule(&result, key, strings.TrimSpace(value.String())); err != nil {
			return result, fmt.Errorf("params.brand.%s: %w", key, err)
		}
	}
	return result, nil
}

// overrule takes an empty value to remove the name, the link or the logo.
func overrule(b *markdown.Brand, key, value string) (err error) {
	switch key {
	case "name":
		b.Name = value
	case "url":
		b.URL = value
		if !sanitize.IsHarmlessURL(value) {
			return errors.New("such a link is not safe in mail")
		}
	case "logo":
		b.LogoURL, b.LogoFile = value, markdown.Image{}
		if value != "" && !config.LogoIsLink(value) && !strings.HasPrefix(value, "cid:") {
			return errors.New("must start with https:// or cid:, since a param never names a file")
		}
	case "color":
		if value != "" {
			b.Palette, err = markdown.NewPalette(value)
		}
	}
	return err
}

// givenBrand returns the message's param brand, if that is an object.
func givenBrand(params any) *values.Object {
	param := memberOf(params, brandParam)
	if isNull(param) {
		return nil
	}
	object, _ := opened(param).(*values.Object)
	return object
}

// brandAsParam lets a template print the brand's name and link. A message's own param keeps all that it has.
func brandAsParam(b markdown.Brand, params any) any {
	object := givenBrand(params)
	if param := memberOf(params, brandParam); object == nil && !isNull(param) {
		return param
	}
	object = cmp.Or(object, &values.Object{})
	object.Set("name", b.Name)
	object.Set("url", b.URL)
	return object
}

// memberOf returns one of a message's params, or nil.
func memberOf(params any, name string) any {
	switch params := params.(type) {
	case map[string]any:
		return params[name]
	case json.RawMessage:
		if member := gjson.GetBytes(params, name); member.Exists() {
			return openedJSON(member)
		}
		return nil
	}
	if isNull(params) {
		return nil
	}
	if object, ok := opened(params).(*values.Object); ok {
		return object.Values[name]
	}
	return nil
}
