package config

import (
	"errors"
	"slices"
	"strings"
	"sync"
)

// keys.go declares a key with one of the next functions, and all else follows:
// what is hidden in print and in syntax errors, which variables may be unset
// until they are needed, and which files no template may read.

// credential is text that only some runs need, so that an unset variable in it
// is no fault until then.
func credential(dst *string) field {
	f := text(dst)
	f.credentials = func() []string { return []string{*dst} }
	return f
}

// credentialList is [credential] for a list.
func credentialList(element string, dst *[]string) field {
	f := texts(element, dst)
	f.credentials = func() []string { return *dst }
	return f
}

// secret is a credential of which no part may be shown.
func secret(dst *string) field {
	f := credential(dst)
	f.hide = func() {
		if *dst != "" {
			*dst = hidden
		}
	}
	return f
}

// secretList is [secret] for a list.
func secretList(element string, dst *[]string) field {
	f := credentialList(element, dst)
	f.hide = func() { *dst = each(*dst, func(string) string { return hidden }) }
	return f
}

const hidden = "[hidden]"

// secretFile is the path of a file that holds a secret. read is [text] or [credential].
func secretFile(read func(*string) field, dst *string) field {
	f := read(dst)
	f.files = func(c Config) []string { return []string{c.path(*dst)} }
	return f
}

// storeAddress is a secret, since it may hold a password, or else names secret files.
func storeAddress(dst *string) field {
	f := credential(dst)
	f.hide = func() {
		if _, isFile := sqlitePath(*dst); !isFile && Durable(Config{Store: *dst}) {
			*dst = hidden
		}
	}
	f.files = Config.storeFiles
	return f
}

func sqlitePath(store string) (path string, ok bool) {
	path, ok = strings.CutPrefix(store, "sqlite:")
	return strings.TrimPrefix(path, "//"), ok
}

// hideSecrets overwrites the secrets in the fields that k is bound to.
func (k keys) hideSecrets() {
	k.walk(func(f field) {
		if f.hide != nil {
			f.hide()
		}
	})
}

// isSecret reports whether a key of that name is a secret anywhere in the
// schema, and so even where it has been misplaced.
func isSecret(name string) bool { return slices.Contains(secretNames(), name) }

var secretNames = sync.OnceValue(func() []string { return new(Config).keys().secretNames() })

func (k keys) secretNames() (names []string) {
	for name, f := range k {
		if f.hide != nil {
			names = append(names, name)
		}
		if f.schema != nil {
			names = append(names, f.schema().secretNames()...)
		}
	}
	return names
}

// placeholder is a credential left as it was written, because a variable in it
// is unset. It lapses when its field is given another value.
type placeholder struct {
	written string
	fault   *Error
}

type pending []placeholder

func (p pending) holds(value string) bool { return p.err(value) != nil }

// err returns the faults of the placeholders that are among values.
func (p pending) err(values ...string) error {
	var errs []error
	for _, placeholder := range p {
		if slices.Contains(values, placeholder.written) {
			errs = append(errs, placeholder.fault)
		}
	}
	return errors.Join(errs...)
}
