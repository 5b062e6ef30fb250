package config

import (
	"path/filepath"
	"testing"
)

func TestTheDefaultStoreIsNamedAfterTheConfig(t *testing.T) {
	for config, want := range map[string]string{
		"/srv/shop/mailpool.xml":       "/srv/shop/mailpool.db",
		"/srv/shop/mail.staging.yaml":  "/srv/shop/mail.staging.db",
		"/etc/mailpool/mailpool.xml":   "/var/lib/mailpool/mailpool.db",
		"/etc/mailpool/news.yml":       "/var/lib/mailpool/news.db",
		"/etc/mailpools/mailpool.yaml": "/etc/mailpools/mailpool.db",
	} {
		if got := filepath.ToSlash(DefaultStoreFile(config)); got != want {
			t.Errorf("for %s it is %s, want %s", config, got, want)
		}
	}
}
