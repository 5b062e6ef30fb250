package shop_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/examples/shop"
	"github.com/mailpool/mailpool/mailpooltest"
)

func TestEachTemplateArrives(t *testing.T) {
	m, inbox := mailpooltest.Open(t, "mailpool.xml", mailpool.WithFS(shop.Files))
	for i, want := range []struct{ model, locale, subject, text string }{
		{"welcome", "", "Welcome to Example Tea, Ada", "FIRSTPOT"},
		{"welcome", "zh-CN", "Ada，欢迎来到示例茶铺", "可享九折"},
		{"order", "", "Your order 1042 is on its way", "25 December at 14:30"},
		{"order", "en", "Your order 1042 is on its way", "Total  ¥491.80"},
		{"order", "zh", "您的订单 1042 已发货", "合计  ¥491.80"},
		{"order", "zh-CN", "您的订单 1042 已发货", "12月25日 14:30 寄出"},
		{"confirm_address", "", "Confirm your address, Ada", "works for 24 hours"},
		{"confirm_address", "zh-CN", "Ada，请确认您的邮箱", "24 小时内有效"},
		{"reset_password", "", "Reset your password", "https://shop.example.com/reset?token=5b1e2d"},
		{"reset_password", "zh-CN", "重置您的密码", "设置新密码"},
		{"receipt", "", "Your receipt for order 1042", "491.80"},
		{"receipt", "zh-CN", "订单 1042 的收据", "2026年12月24日"},
		{"login_code", "", "Your login code", "481516"},
		{"login_code", "zh-CN", "您的登录验证码", "十分钟内有效"},
	} {
		params, err := shop.Files.ReadFile("params/" + want.model + ".json")
		if err != nil {
			t.Fatal(err)
		}
		message := mailpool.Message{
			Model:  want.model,
			To:     []string{"ada@example.com"},
			Locale: want.locale,
			Params: json.RawMessage(params),
		}
		if _, err := m.Send(t.Context(), message); err != nil {
			t.Fatal(err)
		}
		got := inbox.Wait(i + 1)[i]
		if got.Subject != want.subject || !strings.Contains(got.Text, want.text) {
			t.Errorf("want %+v, got %q:\n%s", want, got.Subject, got.Text)
		}
	}
	for _, model := range m.Models() {
		if len(model.Warnings) > 0 {
			t.Errorf("%s: %q", model.Name, model.Warnings)
		}
	}
}
