package setup

import (
	"reflect"
	"testing"

	"github.com/mailpool/mailpool/internal/html/css"
)

func TestAnEditOrAReloadEndsRememberedStyles(t *testing.T) {
	for name, change := range map[string]func(*Live){
		"edit":   func(l *Live) { l.Overlay(func(base *Setup) *Setup { return new(*base) }) },
		"reload": func(l *Live) { l.Store(&Setup{styles: new(css.Cache)}) },
	} {
		var live Live
		styles := new(css.Cache)
		live.Store(&Setup{styles: styles})
		styles.Open("<style>p{top:0}</style><p>").Inline()
		if reflect.ValueOf(styles).Elem().IsZero() {
			t.Fatal("nothing is remembered")
		}
		change(&live)
		if !reflect.ValueOf(styles).Elem().IsZero() {
			t.Errorf("styles outlive the %s", name)
		}
	}
}
