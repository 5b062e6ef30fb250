package setup

import (
	"slices"
	"testing"
)

func TestNamesOfAMachine(t *testing.T) {
	const table = "127.0.1.1 web1.corp.example web1 shop.example\n192.0.2.1 web1.other.example # web1\n"
	names := namesOf("Web1", table)
	for name, want := range map[string]bool{
		"web1": true, "web1.corp.example": true, "shop.example": false, "web1.other.example": false,
	} {
		if slices.Contains(names, name) != want {
			t.Errorf("%s: the names are %v", name, names)
		}
	}
}
