package config

import (
	"slices"
	"strings"
	"sync"
)

// keys.go declares each sensitive key with one of the functions below. That decides what
// is hidden in syntax errors, which variables may be unset until they are needed, and which
// files no template may read. The public package hides secrets when a config is printed,
// and TestNoSecretInALog fails if it misses one that is declared here.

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
	f.secret = true
	return f
}

// secretList is [secret] for a list.
func secretList(element string, dst *[]string) field {
	f := credentialList(element, dst)
	f.secret = true
	return f
}

// secretFile is the path of a file that holds a secret. read is [text] or [credential].
func secretFile(read func(*string) field, dst *string) field {
	f := read(dst)
	f.files = func(c Config) []string { return []string{pathIn(c, *dst)} }
	return f
}

// storeAddress is the store's address. It is a secret, since it may hold a password, and it may name private files.
func storeAddress(dst *string) field {
	f := credential(dst)
	f.secret = true
	f.files = storeFiles
	return f
}

func sqlitePath(store string) (path string, ok bool) {
	path, ok = strings.CutPrefix(store, "sqlite:")
	return strings.TrimPrefix(path, "//"), ok
}

// isSecret reports whether a key of that name is a secret anywhere in the
// schema, and so even where it has been misplaced.
func isSecret(name string) bool { return slices.Contains(secretNames(), name) }

var secretNames = sync.OnceValue(func() []string { return configKeys(new(Config)).secretNames() })

func (k keys) secretNames() (names []string) {
	for name, f := range k {
		if f.secret {
			names = append(names, name)
		}
		if f.schema != nil {
			names = append(names, f.schema().secretNames()...)
		}
	}
	return names
}
