package config

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/mailpool/mailpool/internal/config/notes"
)

// Credentials returns a resolved server ready to log in, with its password
// file read into Password. It fails if a credential names an unset variable.
func Credentials(s Server) (Server, error) { return credentials(s, "server") }

func credentials(s Server, kind string) (Server, error) {
	var values []string
	login := s
	login.HookSecret = "" // only a process that serves the hook needs it
	serverKeys(&login).walk(func(f field) {
		if f.credentials != nil {
			values = append(values, f.credentials()...)
		}
	})
	if err := notes.Of(&s).Unset.Err(values...); err != nil {
		return Server{}, err
	}
	fault := &Error{Section: fmt.Sprintf("%s %q", kind, s.Name), Key: "password", Message: "is empty"}
	if s.PasswordFile != "" {
		fault.Key = "password_file"
		data, err := os.ReadFile(s.PasswordFile)
		if err != nil {
			fault.Message = err.Error()
			return Server{}, fault
		}
		s.Password = strings.TrimRight(strings.TrimPrefix(string(data), "\uFEFF"), "\r\n")
		s.PasswordFile = ""
	}
	if s.Username != "" && s.Password == "" && s.OAuth2 == nil {
		return Server{}, fault
	}
	return s, nil
}

// WithoutCredentials returns a resolved server that can be opened, though not used, whatever [Credentials] says of it.
func WithoutCredentials(s Server) Server {
	s.Username = ""
	s.Password = ""
	s.PasswordFile = ""
	s.OAuth2 = nil
	s.AccessKeyID = ""
	s.SecretAccessKey = ""
	s.Proxy = ""
	return s
}

// CheckStore fails if the store's address names an unset variable.
func CheckStore(c Config) error { return notes.Of(&c).Unset.Err(c.Store) }

// CheckTokens fails if a token names an unset variable. Such a token is empty.
func CheckTokens(h HTTP) error {
	var errs []error
	for _, t := range h.Tokens {
		if t.Token == "" {
			errs = append(errs, notes.Of(&t).Fault)
		}
	}
	return errors.Join(errs...)
}
