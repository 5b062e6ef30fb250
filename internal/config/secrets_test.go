package config

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
)

func TestAnUnsetCredentialFailsOnlyItsUse(t *testing.T) {
	c := resolved(t, mustParse(t, "c.yaml", yamlWith(`host: h, username: u, password_file: "${NO_FILE}"`, "",
		"store: ${NO_STORE}\nhttp: {tokens: [{name: a, token: '${NO_TOKEN}'}]}")))
	_, err := Credentials(c.Servers[0])
	for want, err := range map[string]error{
		`c.yaml:2: server "main": password_file: the environment variable NO_FILE is not set`: err,
		`c.yaml:5: store: the environment variable NO_STORE is not set`:                       CheckStore(c),
		`c.yaml:6: token "a": token: the environment variable NO_TOKEN is not set`:            CheckTokens(c.HTTP),
	} {
		if err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if token := c.HTTP.Tokens[0].Token; token != "" {
		t.Errorf("an unset token is %q", token)
	}

	c.Servers[0].PasswordFile = ""
	c.Servers[0].Password = "p"
	c.Store = "memory"
	c.HTTP.Tokens[0].Token = "t"
	c = resolved(t, c)
	if _, err := Credentials(c.Servers[0]); err != nil || CheckStore(c) != nil || CheckTokens(c.HTTP) != nil {
		t.Errorf("faults outlive their values: %v, %v, %v", err, CheckStore(c), CheckTokens(c.HTTP))
	}
}

func TestPasswordFile(t *testing.T) {
	s := Server{Name: "s", Username: "u", PasswordFile: filepath.Join(t.TempDir(), "password")}
	if _, err := Credentials(s); err == nil || !strings.Contains(err.Error(), "password_file") {
		t.Errorf("a missing file gave %v", err)
	}
	for saved, want := range map[string]string{"\uFEFF p w \r\n": " p w ", "\n": ""} {
		if err := os.WriteFile(s.PasswordFile, []byte(saved), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := Credentials(s); got.Password != want || (err != nil) != (want == "") {
			t.Errorf("%q gave %q, %v", saved, got.Password, err)
		}
	}
}

func TestNoSecretInAnError(t *testing.T) {
	for _, password := range []string{
		"*hunter2",
		"!hunter2",
		"@hunter2",
		"'hunter2",
		`"hunter2\q"`,
		"a: hunter2",
		"[hunter2",
		"{hunter2}",
		"|hunter2",
		">hunter2",
		"hunter2${",
		"`hunter2",
		"&hunter2 &x",
		`"a"hunter2`,
	} {
		_, err := Parse("c.yaml", []byte("servers:\n- name: s\n  password: "+password+"\n  host: h\n"))
		if err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", password, err)
		}
	}
	for name, source := range map[string]string{
		"comma.yaml":  yamlWith("host: h, username: u, password: a,hunter2", "", ""),
		"store.yaml":  yamlWith("host: h", "", "store: host=db password=hunter2"),
		"entity.xml":  "<mailpool><server><password>a&hunter2;</password>",
		"amp.xml":     `<mailpool><server password="a&hunter2"/>`,
		"element.xml": "<mailpool><http><token><token>a<hunter2>b</token>",
		"close.xml":   "<mailpool><server><password>a</hunter2></password>",
	} {
		if _, err := Parse(name, []byte(source)); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

// The tests below go by the schema, so that a secret added later is covered too.

func TestTheSchemaKnowsItsSecrets(t *testing.T) {
	for _, name := range []string{"password", "client_secret", "refresh_token", "token", "store"} {
		if !isSecret(name) {
			t.Errorf("%s is not a secret", name)
		}
	}
	for _, name := range secretNames() {
		for _, value := range []string{"a<hunter2>b</hunter2>", "a&hunter2;", "a</hunter2>"} {
			source := fmt.Sprintf("<mailpool><http><token><%s>%s</%[1]s></token></http></mailpool>", name, value)
			if _, err := Parse("c.xml", []byte(source)); err == nil || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("%s: %v", source, err)
			}
		}
	}
}

// fullWith parses the config that has every key, with another value for the keys that pattern matches.
func fullWith(t *testing.T, pattern, value string) Config {
	t.Helper()
	t.Setenv("SMTP_PASSWORD", "s3cret")
	full, err := os.ReadFile("testdata/full.yaml")
	if err != nil {
		t.Fatal(err)
	}
	n := 0
	key := regexp.MustCompile(`\b(` + pattern + `): (\[.*\]|"?\$\{\w+\}"?|[^,}\n]+)`)
	source := key.ReplaceAllStringFunc(string(full), func(pair string) string {
		name, _, _ := strings.Cut(pair, ":")
		switch {
		case name == "url" && !strings.Contains(pair, "/hook"): // only a webhook's is secret
			return pair
		case strings.Contains(pair, "whsec_") && !strings.Contains(value, "${"):
			return "secret: whsec_hunter2x"
		}
		n++ // tokens must differ
		return fmt.Sprintf("%s: '%s%d'", name, value, n)
	})
	if n == 0 {
		t.Fatalf("testdata/full.yaml lacks %s", pattern)
	}
	return mustParse(t, "c.yaml", source)
}

func TestEveryCredentialMayBeUnsetUntilItIsUsed(t *testing.T) {
	var visit func(keys)
	visit = func(known keys) {
		for name, f := range known {
			if f.schema != nil {
				visit(f.schema())
			}
			if f.credentials == nil {
				continue
			}
			c := resolved(t, fullWith(t, name, "${UNSET_HERE}"))
			errs := []error{CheckStore(c), CheckTokens(c.HTTP), CheckFeedback(c)}
			for _, server := range c.Servers {
				_, err := Credentials(server)
				errs = append(errs, err)
			}
			err := errors.Join(errs...)
			if !strings.Contains(fmt.Sprint(err), name+": the environment variable UNSET_HERE") {
				t.Errorf("an unset %s is never reported: %v", name, err)
			}
		}
	}
	visit(configKeys(new(Config)))
}

func TestNoSecretInALog(t *testing.T) {
	for _, value := range []string{"http://u:hunter2@db:", "http://u:hunter2@${UNSET_HERE}:"} {
		c := resolved(t, fullWith(t, strings.Join(secretNames(), "|"), value))
		before := Clone(c)
		var out bytes.Buffer
		for _, part := range objectsIn(reflect.ValueOf(&c)) {
			fmt.Fprintf(&out, "%v %+[1]v %#[1]v\n", part)
			slog.New(slog.NewJSONHandler(&out, nil)).Info("", "v", part)
			slog.New(slog.NewTextHandler(&out, nil)).Info("", "v", part)
		}
		for line := range strings.Lines(out.String()) {
			if strings.Contains(line, "hunter2") {
				t.Errorf("a secret shows in %s", line)
			}
		}
		for _, visible := range []string{"Host:smtp.example.com", "ClientID:id", "Name:ops", `"Password":"[hidden]"`} {
			if !strings.Contains(out.String(), visible) {
				t.Errorf("%s does not show", visible)
			}
		}
		if !reflect.DeepEqual(c, before) {
			t.Error("printing changed the config")
		}
	}
}

// objectsIn returns every struct, and every pointer to one, that a program can reach from v.
func objectsIn(v reflect.Value) (found []any) {
	switch v.Kind() {
	case reflect.Pointer:
		if v.Elem().Kind() == reflect.Struct {
			found = append(objectsIn(v.Elem()), v.Interface())
		}
	case reflect.Slice:
		for _, item := range v.Seq2() {
			found = append(found, objectsIn(item)...)
		}
	case reflect.Struct:
		found = []any{v.Interface()}
		for field, value := range v.Fields() {
			if field.IsExported() {
				found = append(found, objectsIn(value)...)
			}
		}
	}
	return found
}
