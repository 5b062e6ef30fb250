package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// parseBeside reads a config whose password is as written, from a folder that has a file named "secret".
func parseBeside(t *testing.T, secret, written string) Config {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "secret"), []byte(secret), 0o600); err != nil {
		t.Fatal(err)
	}
	server := `host: h, username: u, password: "` + written + `"`
	return resolved(t, mustParse(t, filepath.Join(dir, "c.yaml"), yamlWith(server, "", "")))
}

func TestAVariableFromAFile(t *testing.T) {
	t.Setenv("file", "")
	for _, test := range []struct{ secret, written, want string }{
		{"s3: ${HOME}", "${file:secret}", "s3: ${HOME}"},
		{"s3\n", "<${file:./secret}>", "<s3>"},
		{"\uFEFFs3\r\n", "${file:secret}", "s3"},
		{"\xff\xfes\x003\x00\r\x00\n\x00", "${file:secret}", "s3"},
		{" s3 \n\n", "${file:secret}", " s3 \n"},
		{"s3", "${file:secret:-other}", "s3"},
		{"\n", "${file:secret:-other}", "other"},
		{"s3", "${file:absent:-other}", "other"},
		{"s3", "${file:-other}", "other"},
		{"s3", "$${file:secret}", "${file:secret}"},
	} {
		if got := parseBeside(t, test.secret, test.written).Servers[0].Password; got != test.want {
			t.Errorf("%s with %q gave %q, want %q", test.written, test.secret, got, test.want)
		}
	}
}

func TestAFileThatCannotBeUsedIsNamedAndNotQuoted(t *testing.T) {
	for _, test := range []struct{ secret, written, want string }{
		{"", "${file:absent}", "absent"},
		{"", "${file:.:-other}", "password: "},
		{"hunter2\xff", "${file:secret}", "secret is not text in UTF-8"},
		{strings.Repeat("hunter2", maxVariableFile), "${file:secret}", "secret is over 1 MB"},
	} {
		_, err := Credentials(parseBeside(t, test.secret, test.written).Servers[0])
		if err == nil || !strings.Contains(err.Error(), "c.yaml:2: ") || !strings.Contains(err.Error(), test.want) ||
			strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %.200v, want %q", test.written, err, test.want)
		}
	}
}

func TestAVariablesFileIsPrivate(t *testing.T) {
	c := parseBeside(t, "s3", "${file:secret}")
	if !slices.Contains(PrivateFiles(c), filepath.Join(c.Dir, "secret")) {
		t.Errorf("the private files are %q", PrivateFiles(c))
	}
}
