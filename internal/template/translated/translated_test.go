package translated

import (
	"strings"
	"testing"
)

func TestSuffixes(t *testing.T) {
	for locale, want := range map[string]string{
		"de":           "_de",
		"de_CH_formal": "_de_CH_formal _de_CH _de",
		"sr_Latn_RS":   "_sr_Latn_RS _sr_Latn _sr_RS _sr",
		"zh":           "_zh",
		"zh_CN":        "_zh_CN _zh_Hans _zh_SG _zh",
		"zh_HK":        "_zh_HK _zh_Hant _zh_TW _zh_MO _zh",
		"zh_Hant":      "_zh_Hant _zh_TW _zh_HK _zh_MO _zh",
		"zh_Hans_HK":   "_zh_Hans_HK _zh_Hans _zh_CN _zh_SG _zh",
	} {
		got := strings.Join(Suffixes(locale), " ")
		if got != want+" " {
			t.Errorf("%s: got %s, want %s", locale, got, want)
		}
	}
}
