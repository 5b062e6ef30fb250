package config

import (
	"os"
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

func TestALinkedFolderIsKnownByEitherPath(t *testing.T) {
	target := t.TempDir()
	other := t.TempDir()
	link := filepath.Join(other, "mailpool")
	if err := os.Symlink(target, link); err != nil {
		t.Skip("this system makes no links:", err)
	}
	if !isSameFolder(target, link) {
		t.Error("a link's target is taken for another folder")
	}
	if isSameFolder(other, link) {
		t.Error("another folder is taken for a link's target")
	}
}
