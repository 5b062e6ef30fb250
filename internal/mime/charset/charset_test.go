package charset

import "testing"

func TestLookup(t *testing.T) {
	for _, tt := range []struct {
		names       []string
		bytes, text string
	}{
		{[]string{"", "UTF-8", "utf8", " Utf_8 "}, "調", "調"},
		{[]string{"GBK", "gb2312", "CP936", "ms936", "GB18030", "EUC_CN"}, "\xd5{", "調"},
		{[]string{"Big5", "cp950"}, "\xbd\xd5", "調"},
		{[]string{"Shift_JIS", "shift-jis", "SJIS", "cp932"}, "\x92\xb2", "調"},
		{[]string{"UTF-16", "utf16"}, "\xff\xfe\xbf\x8a", "調"},
		{[]string{"UTF-16"}, "\xfe\xff\x8a\xbf", "調"},
		{[]string{"UTF-16BE"}, "\x8a\xbf", "調"},
		{[]string{"ISO-8859-1", "ISO8859_1", "latin-1", "cp1252", "windows-1252"}, "\xe9", "é"},
		{[]string{"cp437"}, "\x82", "é"},
	} {
		for _, name := range tt.names {
			enc, err := Lookup(name)
			if err != nil {
				t.Errorf("Lookup(%q): %v", name, err)
				continue
			}
			if text, _ := enc.NewDecoder().String(tt.bytes); text != tt.text {
				t.Errorf("%s decodes %q as %q, want %q", name, tt.bytes, text, tt.text)
			}
		}
	}
	for _, name := range []string{"klingon", "iso-2022-kr", "UTF-7"} {
		if _, err := Lookup(name); err == nil {
			t.Errorf("Lookup(%q) found an encoding that cannot be decoded", name)
		}
	}
}
