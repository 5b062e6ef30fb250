package config

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestPrivateFiles(t *testing.T) {
	c := loadFull(t)
	var want []string
	for _, name := range []string{
		"dkim.pem",
		"full.yaml",
		"key.pem",
		"keys",
		"mail.db",
		"mail.db-journal",
		"mail.db-shm",
		"mail.db-wal",
		"mail.db.lock",
		"password.txt",
	} {
		want = append(want, filepath.Join(c.Dir, name))
	}
	plain := Config{Servers: []Server{{Name: "s", Host: "h"}}, Models: []Model{{Name: "m", From: "a@example.com"}}}
	for name, c := range map[string]Config{
		"as loaded":      c,
		"in a rehearsal": rehearsed(t, c),
		"in a successor": WithPrivateFilesOf(plain, resolved(t, c)),
	} {
		if diff := cmp.Diff(want, PrivateFiles(resolved(t, c))); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestTheStoresOtherFilesArePrivate(t *testing.T) {
	dir := t.TempDir()
	if err := os.Symlink("not-yet.db", filepath.Join(dir, "link.db")); err != nil {
		t.Skip(err)
	}
	for store, file := range map[string]string{
		"sqlite:link.db": "not-yet.db-wal",
		"postgres://db.example.com/mail?sslmode=require&sslkey=" + filepath.Join(dir, "db.key"): "db.key",
	} {
		c := mustParse(t, filepath.Join(dir, "c.yaml"), yamlWith("host: h", "", "store: "+store))
		if got := PrivateFiles(resolved(t, c)); !slices.Contains(got, filepath.Join(dir, file)) {
			t.Errorf("%s: %s is not among %v", store, file, got)
		}
	}
}
