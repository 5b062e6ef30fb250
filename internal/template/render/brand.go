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

// brand is a model's brand, ready for use.
type brand struct {
	markdown.Brand
	// These are names under the root, or empty.
	logoFile, footer string
}

func newBrand(c config.Brand, t *tree) (brand, error) {
	c.Footer = t.addConfigured(c.Footer)
	if !config.LogoIsLink(c.Logo) {
		c.Logo = t.addConfigured(c.Logo)
	}
	return brandFromRooted(c)
}

// overruledBy returns the brand of one message: the model's, with what the param brand replaces. logo is the
// model's logo, if that is a file.
func (b brand) overruledBy(params any, logo markdown.Image) (markdown.Brand, error) {
	result := b.Brand
	if logo.CID != "" {
		result.LogoURL = "cid:" + logo.CID
		result.LogoFile = logo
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
		value := reflect.ValueOf(unpack(given.Values[key]))
		if value.Kind() != reflect.String || value.Type() == reflect.TypeFor[json.Number]() {
			return result, fmt.Errorf("params.brand.%s: must be text", key)
		}
		if err := overrule(&result, key, strings.TrimSpace(value.String())); err != nil {
			return result, fmt.Errorf("params.brand.%s: %w", key, err)
		}
	}
	return result, nil
}

// overrule replaces one part of a brand. An empty value removes the name, the link or the logo.
func overrule(result *markdown.Brand, key, value string) (err error) {
	switch key {
	case "name":
		result.Name = value
	case "url":
		result.URL = value
		return sanitize.CheckURL(value)
	case "logo":
		result.LogoURL = value
		result.LogoFile = markdown.Image{}
		if value != "" && !config.LogoIsLink(value) && !strings.HasPrefix(value, "cid:") {
			return errors.New("must start with https:// or cid:, since a param never names a file")
		}
	case "color":
		if value != "" {
			result.Palette, err = markdown.NewPalette(value)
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
	object, _ := unpack(param).(*values.Object)
	return object
}

// brandAsParam returns the value that a template sees as brand, so that it can print the name and the link. If
// the message has a param of that name, its other members are kept.
func brandAsParam(current markdown.Brand, params any) any {
	object := givenBrand(params)
	param := memberOf(params, brandParam)
	if object == nil && !isNull(param) {
		return param
	}
	object = cmp.Or(object, &values.Object{})
	object.Set("name", current.Name)
	object.Set("url", current.URL)
	return object
}

// memberOf returns one of a message's params, or nil.
func memberOf(params any, name string) any {
	switch params := params.(type) {
	case map[string]any:
		return params[name]
	case json.RawMessage:
		member := gjson.GetBytes(params, name)
		if member.Exists() {
			return unpackJSON(member)
		}
		return nil
	}
	if isNull(params) {
		return nil
	}
	if object, ok := unpack(params).(*values.Object); ok {
		return object.Values[name]
	}
	return nil
}
