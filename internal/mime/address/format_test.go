package address

import "testing"

func TestAReadableAddressIsReadBackAsOne(t *testing.T) {
	for name, want := range map[string]string{
		"":          "j@example.com",
		"王小明":       "王小明 <j@example.com>",
		"Doe, Jöhn": `"Doe, Jöhn" <j@example.com>`,
	} {
		original := Address{Name: name, Addr: "j@example.com"}
		got := original.Readable()
		parsed, err := Parse(got)
		if got != want || parsed != original {
			t.Errorf("got %s, want %s; it is read as %v, %v", got, want, parsed, err)
		}
	}
}
