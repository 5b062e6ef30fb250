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

func credentials(server Server, kind string) (Server, error) {
	var values []string
	login := server
	login.HookSecret = "" // only a process that serves the hook needs it
	serverKeys(&login).walk(func(f field) {
		if f.credentials != nil {
			values = append(values, f.credentials()...)
		}
	})
	if err := notes.Of(&server).Unset.Err(values...); err != nil {
		return Server{}, err
	}
	fault := &Error{Section: fmt.Sprintf("%s %q", kind, server.Name), Key: "password", Message: "is empty"}
	if server.PasswordFile != "" {
		fault.Key = "password_file"
		data, err := os.ReadFile(server.PasswordFile)
		if err != nil {
			fault.Message = err.Error()
			return Server{}, fault
		}
		server.Password = strings.TrimRight(strings.TrimPrefix(string(data), "\uFEFF"), "\r\n")
		server.PasswordFile = ""
	}
	if server.Username != "" && server.Password == "" && server.OAuth2 == nil {
		return Server{}, fault
	}
	return server, nil
}

// WithoutCredentials returns a resolved server with its login and proxy removed. Such a server can be opened even
// where [Credentials] fails, but cannot be used to send.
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
