package dnscheck

import (
	"strings"
	"testing"
)

func TestTermsThatReceiversRefuse(t *testing.T) {
	const valid = `
		-all a mx/24 a//64 a:example.com/24//64 ptr ptr:example.com
		ip4:192.0.2.1 ~ip4:192.0.2.0/24 ip6:2001:db8::1 ip6:2001:db8::/48
		include:_spf.example.com. exists:%{i}.example.com redirect=%{d} other=x`
	const invalid = `
		all. a/33 mx: include: include:example include:192.0.2.1 include:a.example.com,b.example.com;
		ip4:mail.example.com ip4:192.0.2.1,192.0.2.2
		ip4:192.0.2.300 ip4:192.0.2.0/33 ip4:192.0.2.1-all ip4:2001:db8::1 ip6:192.0.2.1 redirect=`
	for term := range strings.FieldsSeq(valid) {
		if !isTerm(term) {
			t.Errorf("%s is not taken for SPF", term)
		}
	}
	for term := range strings.FieldsSeq(invalid) {
		if isTerm(term) {
			t.Errorf("%s is taken for SPF", term)
		}
	}
}
