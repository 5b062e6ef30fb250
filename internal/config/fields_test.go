package config

import (
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// The tests in this file go by reflection, so that they fail when a field is
// added and one of the lists of fields is not told.

// everyField returns a Config in which no exported field is zero, at any depth.
func everyField() (c Config) {
	populate(reflect.ValueOf(&c).Elem())
	return c
}

func populate(v reflect.Value) {
	switch kind := v.Kind(); {
	case !v.CanSet():
	case kind == reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		populate(v.Elem())
	case kind == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		populate(v.Index(0))
	case kind == reflect.Struct:
		for _, field := range v.Fields() {
			populate(field)
		}
	case kind == reflect.String:
		v.SetString("given")
	case kind == reflect.Bool:
		v.SetBool(true)
	default:
		v.Set(reflect.ValueOf(7).Convert(v.Type()))
	}
}

// fieldsOf returns the exported values in c that are not zero, by paths such as
// "Servers.OAuth2.ClientID". In a list, the last item that has a field wins.
func fieldsOf(c Config) map[string]any {
	fields := map[string]any{}
	var visit func(path string, v reflect.Value)
	visit = func(path string, v reflect.Value) {
		switch kind := v.Kind(); {
		case !v.CanInterface() || v.IsZero():
		case kind == reflect.Struct:
			for field, value := range v.Fields() {
				visit(path+"."+field.Name, value)
			}
		case kind == reflect.Pointer && v.Elem().Kind() == reflect.Struct:
			visit(path, v.Elem())
		case kind == reflect.Slice:
			for _, item := range v.Seq2() {
				visit(path, item)
			}
		default:
			fields[path[1:]] = v.Interface()
		}
	}
	visit("", reflect.ValueOf(c))
	return fields
}

func TestEveryFieldHasAKey(t *testing.T) {
	read := fieldsOf(loadFull(t))
	for path := range fieldsOf(everyField()) {
		// The defaults are read through a model's keys.
		if _, ok := read[strings.Replace(path, "Defaults.", "Models.", 1)]; !ok {
			t.Errorf("%s is not read from testdata/full.yaml: declare its key in keys.go, and use it there", path)
		}
	}
}

func TestAFieldThatSoundsSecretIsDeclaredSo(t *testing.T) {
	soundsSecret := regexp.MustCompile(`(?i)(pass|secret|token|key|credential|proxy|url|file)\w*$`)
	public := []string{"Servers.CAFile", "Servers.OAuth2.TokenURL", "Servers.AccessKeyID", "Submission.CertFile",
		"Unsubscribe.URL", "Feedback.CAFile", "Feedback.OAuth2.TokenURL", "Brand.URL", "Models.Brand.URL",
		"Defaults.Brand.URL"}
	for path := range fieldsOf(everyField()) {
		if !soundsSecret.MatchString(path) || slices.Contains(public, path) {
			continue
		}
		// With this field alone set, it is either hidden or a private file.
		c := everyField()
		keepOnly(reflect.ValueOf(&c).Elem(), "", "."+path)
		if len(secretFiles(c)) > 0 {
			continue
		}
		declared := false
		configKeys(&c).walk(func(f field) {
			declared = declared || f.secret && slices.Contains(f.credentials(), "given")
		})
		if !declared {
			t.Errorf("%s: declare it in keys.go with secret or secretFile, or list it here as public", path)
		}
		if strings.Contains(c.String(), "given") {
			t.Errorf("%s shows in print: hide it in print.go of the public package", path)
		}
	}
}

// keepOnly empties every string in v but the one at keep.
func keepOnly(v reflect.Value, path, keep string) {
	switch kind := v.Kind(); {
	case !v.CanSet():
	case kind == reflect.Struct:
		for field, value := range v.Fields() {
			keepOnly(value, path+"."+field.Name, keep)
		}
	case kind == reflect.Pointer:
		keepOnly(v.Elem(), path, keep)
	case kind == reflect.Slice:
		keepOnly(v.Index(0), path, keep)
	case kind == reflect.String && path != keep:
		v.SetZero()
	}
}

func TestARehearsalKeepsOrLeavesOutEveryFieldOnPurpose(t *testing.T) {
	replaced := map[string]any{
		"Store":              "memory",
		"Servers.Host":       "127.0.0.1",
		"Servers.Port":       2500,
		"Servers.Security":   "none",
		"Servers.Transport":  "smtp",
		"Unsubscribe.Secret": "for a rehearsal: given",
	}
	leftOut := []string{
		"Unsubscribe.OldSecrets",
		"Servers.SNSTopic",
		"Servers.HookSecret",
		"Servers.Endpoint",
		"Servers.Region",
		"Servers.AccessKeyID",
		"Servers.SecretAccessKey",
		"Servers.ConfigurationSet",
		"Servers.Proxy",
		"Servers.CAFile",
		"Servers.TLSServerName",
		"Servers.TLSFingerprint",
		"Servers.TLSLegacy",
		"Servers.ReplyEncoding",
		"Servers.Username",
		"Servers.Password",
		"Servers.PasswordFile",
		"Servers.Auth",
		"Servers.InsecureAuth",
		"Servers.OAuth2.TokenURL",
		"Servers.OAuth2.ClientID",
		"Servers.OAuth2.ClientSecret",
		"Servers.OAuth2.Scopes",
		"Servers.OAuth2.RefreshToken",
	}
	want := fieldsOf(everyField())
	maps.Copy(want, replaced)
	for path := range want {
		if slices.Contains(leftOut, path) || strings.HasPrefix(path, "Webhooks.") ||
			strings.HasPrefix(path, "Feedback.") {
			want[path] = nil
		}
	}
	rehearsal, err := Redirect(everyField(), ":2500")
	if err != nil {
		t.Fatal(err)
	}
	got := fieldsOf(rehearsal)
	for path := range want {
		if !reflect.DeepEqual(got[path], want[path]) {
			const advice = "Allow a new field in rehearsal.go if it can reach nothing; else list it here"
			t.Errorf("%s is %v, want %v. %s", path, got[path], want[path], advice)
		}
	}
}

func TestCloneSharesNothing(t *testing.T) {
	original := everyField()
	clone := Clone(original)
	if !reflect.DeepEqual(original, clone) {
		t.Error("the clone differs")
	}
	checkApart(t, "Config", reflect.ValueOf(original), reflect.ValueOf(clone))
}

func checkApart(t *testing.T, path string, a, b reflect.Value) {
	switch kind := a.Kind(); {
	case kind == reflect.Struct:
		for i := range a.NumField() {
			if field := a.Type().Field(i); field.IsExported() {
				checkApart(t, path+"."+field.Name, a.Field(i), b.Field(i))
			}
		}
	case kind != reflect.Map && kind != reflect.Pointer && kind != reflect.Slice:
	case a.Pointer() == b.Pointer():
		t.Errorf("%s is shared", path)
	case kind == reflect.Pointer:
		checkApart(t, path, a.Elem(), b.Elem())
	case kind == reflect.Slice:
		checkApart(t, path, a.Index(0), b.Index(0))
	}
}
