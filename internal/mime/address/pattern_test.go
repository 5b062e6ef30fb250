package address

import "testing"

func TestPatternMatchesWholeDomains(t *testing.T) {
	for pattern, addresses := range map[string]map[string]bool{
		"*@Corp.example": {
			"ada@corp.example":               true,
			"ADA@CORP.EXAMPLE":               true,
			"ada@notcorp.example":            false,
			"ada@corp.example.com":           false,
			"ada@mail.corp.example":          false,
			"corp.example@example.com":       false,
			`"ada@example.com"@corp.example`: false,
			"ada%example.com@corp.example":   false,
			"example.com!ada@corp.example":   false,
		},
		"*@*.corp.example":  {"ada@mail.corp.example": true, "ada@corp.example": false, "ada@notcorp.example": false},
		"qa+*@corp.example": {"qa+7@corp.example": true, "qa@corp.example": false, "aqa+7@corp.example": false},
		"a*a@corp.example":  {"aa@corp.example": true, "a@corp.example": false},
		" qa@corp.example ": {"QA@corp.example": true, "qa2@corp.example": false},
		"*@例子.example":      {"ada@xn--fsqu00a.example": true},
	} {
		p, err := ParsePattern(pattern)
		for addr, want := range addresses {
			if err != nil || p.Matches(addr) != want {
				t.Errorf("%s matches %s: %v, %v", pattern, addr, !want, err)
			}
		}
	}
	for _, pattern := range []string{
		"",
		"*",
		"*@*",
		"corp.example",
		"@corp.example",
		"*@corp.*",
		"*@*corp.example",
		"*a*@corp.example",
		"QA <qa@corp.example>",
		"a@b.example, c@d.example",
	} {
		if _, err := ParsePattern(pattern); err == nil {
			t.Errorf("%q was taken", pattern)
		}
	}
}
