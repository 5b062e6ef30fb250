package batch

import "testing"

func TestHalvesRoundAsInExcel(t *testing.T) {
	for _, tc := range []struct{ shown, value, want string }{
		{"1.00", "1.005", "1.01"},
		{"¥8.57", "8.5749999999999993", "¥8.58"},
		{"(1,029.99)", "-1029.995", "(1,030.00)"},
		{"9.99 元", "9.995", "10.00 元"},
		{"28%", "0.285", "29%"},
		{"1.00", "1.0049", "1.00"},
		{"1.01", "1.005", "1.01"},
		{"v1.5", "v1.5", "v1.5"},
	} {
		got := correctNumber(tc.shown, tc.value)
		if got != tc.want {
			t.Errorf("%s, shown as %s, gave %s, want %s", tc.value, tc.shown, got, tc.want)
		}
	}
}
