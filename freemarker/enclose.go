package freemarker

import "slices"

// enclose applies Config.Enclose, if there is one.
func (r *run) enclose(html string, trusted bool) string {
	if r.engine.config.Enclose == nil {
		return html
	}
	enclosed, err := r.engine.config.Enclose(html, trusted)
	r.check(r.node, err)
	return enclosed
}

// disclose applies Config.Disclose, if there is one.
func (r *run) disclose(text string) string {
	if r.engine.config.Disclose == nil {
		return text
	}
	r.spend(len(text) / bytesPerStep)
	return r.engine.config.Disclose(text)
}

// asData turns escaped text that has enclosed data in it into a plain string, which is enclosed as a
// whole if it is printed. Any other value is returned as it is.
func (r *run) asData(val value) value {
	text, isEscaped := val.(escaped)
	if !isEscaped {
		return val
	}
	bare := escaped(r.disclose(string(text)))
	if bare == text {
		return val
	}
	return bare.unescape()
}

// keepsEnclosures lists the built-ins that leave intact the marks that Config.Enclose puts around data. For any
// other, the marks are removed from the target first, and all of the target counts as data.
var keepsEnclosures = []string{
	"html", "web_safe", "xhtml", "xml", "esc", "no_esc", "markup_string", "string", "default", "if_exists",
	"trim", "chop_linebreak", "upper_case", "lower_case", "c_upper_case", "c_lower_case", "replace",
}

// discloseTarget turns the target into plain data, unless the built-in is one of keepsEnclosures.
func (c *call) discloseTarget() {
	if is[escaped](c.target) && !slices.Contains(keepsEnclosures, c.name) {
		c.target = c.asData(c.target)
	}
}

// matchesEnclosure reports whether s matches anything that Config.Enclose has added to text.
func (s *search) matchesEnclosure(text string) bool {
	if s.engine.config.Disclose == nil {
		return false
	}
	for m := range s.all(text) {
		matched := text[m[0]:m[1]]
		if s.disclose(matched) != matched {
			return true
		}
	}
	return false
}
