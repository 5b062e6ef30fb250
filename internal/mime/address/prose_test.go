package address

import "testing"

func TestPick(t *testing.T) {
	for want, texts := range map[string][]string{
		"ada@example.com": {
			`"ada@example.com" <ada@example.com>`,
			"mailto:ada@example.com?subject=Hi",
			"小王（ada@example.com）",
			"ada@example.com.",
			"ada@example.com。",
			"\u200bada@exam\u00adple.com\ufeff",
			"收件人：ａｄａ＠example.com",
			"'ada@example.com'",
			"“ada@example.com”",
			"\u00a0ada@example.com\n",
		},
		"o'brien+7@example.com":  {"<o'brien+7@example.com>"},
		"小王@xn--fsqu00a.example": {"小王@例子.example"},
		"xn--fsqu00a.example":    {"例子.example"},
		`"taro..y"@example.com`:  {"taro..y@example.com"},
		"@exam":                  {"@exam"},
		"小王":                     {" 小王 "},
	} {
		for _, text := range texts {
			if got := Pick(text); got != want {
				t.Errorf("Pick(%q) = %q, want %q", text, got, want)
			}
		}
	}
}

func TestRedact(t *testing.T) {
	const reply = `451 4.7.0 <ada@example.com>: slow down, "b ob"@example.com and 小王@例子.example too, Eve@example.com.`
	const want = "451 4.7.0 <…@…>: slow down, …@… and …@… too, Eve@example.com."
	if got := Redact(reply, "eve@example.com"); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
