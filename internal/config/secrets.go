package config

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
)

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

// Credentials returns a resolved server ready to log in, with its password
// file read into Password. It fails if a credential names an unset variable.
func Credentials(s Server) (Server, error) {
	values := []string{s.Username, s.Password, s.PasswordFile}
	if o := s.OAuth2; o != nil {
		values = append(append(values, o.TokenURL, o.ClientID, o.ClientSecret, o.RefreshToken), o.Scopes...)
	}
	if err := s.unset.err(values...); err != nil {
		return Server{}, err
	}
	fault := &Error{Section: fmt.Sprintf("server %q", s.Name), Key: "password", Message: "is empty"}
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

// CheckStore fails if the store's address names an unset variable.
func CheckStore(c Config) error { return c.unset.err(c.Store) }

// CheckTokens fails if a token names an unset variable. Such a token is empty.
func CheckTokens(h HTTP) error {
	var errs []error
	for _, t := range h.Tokens {
		if t.Token == "" && t.unset != nil {
			errs = append(errs, t.unset)
		}
	}
	return errors.Join(errs...)
}

// The types that hold secrets print and log as copies without them. Each copy
// has a type of its own, with no methods, or printing it would never end.
type (
	shownConfig Config
	shownServer Server
	shownOAuth2 OAuth2
	shownHTTP   HTTP
	shownToken  Token
)

func hide(secret string) string {
	if secret == "" {
		return ""
	}
	return "[hidden]"
}

func (c Config) shown() shownConfig {
	if scheme, _, _ := strings.Cut(c.Store, ":"); scheme != "sqlite" && Durable(c) {
		c.Store = hide(c.Store)
	}
	c.unset = nil
	c.HTTP = HTTP(c.HTTP.shown())
	c.Servers = slices.Clone(c.Servers)
	for i, s := range c.Servers {
		c.Servers[i] = Server(s.shown())
	}
	return shownConfig(c)
}

func (s Server) shown() shownServer {
	s.Password, s.unset = hide(s.Password), nil
	if s.OAuth2 != nil {
		s.OAuth2 = new(OAuth2(s.OAuth2.shown()))
	}
	return shownServer(s)
}

func (o OAuth2) shown() shownOAuth2 {
	o.ClientSecret, o.RefreshToken = hide(o.ClientSecret), hide(o.RefreshToken)
	return shownOAuth2(o)
}

func (h HTTP) shown() shownHTTP {
	h.Tokens = slices.Clone(h.Tokens)
	for i, t := range h.Tokens {
		h.Tokens[i] = Token(t.shown())
	}
	return shownHTTP(h)
}

func (t Token) shown() shownToken {
	t.Token = hide(t.Token)
	return shownToken(t)
}

// String leaves out secrets.
func (c Config) String() string { return fmt.Sprintf("%+v", c.shown()) }

// GoString leaves out secrets.
func (c Config) GoString() string { return c.String() }

// LogValue leaves out secrets.
func (c Config) LogValue() slog.Value { return slog.AnyValue(c.shown()) }

// String leaves out secrets.
func (s Server) String() string { return fmt.Sprintf("%+v", s.shown()) }

// GoString leaves out secrets.
func (s Server) GoString() string { return s.String() }

// LogValue leaves out secrets.
func (s Server) LogValue() slog.Value { return slog.AnyValue(s.shown()) }

// String leaves out secrets.
func (o OAuth2) String() string { return fmt.Sprintf("%+v", o.shown()) }

// GoString leaves out secrets.
func (o OAuth2) GoString() string { return o.String() }

// LogValue leaves out secrets.
func (o OAuth2) LogValue() slog.Value { return slog.AnyValue(o.shown()) }

// LogValue leaves out secrets.
func (h HTTP) LogValue() slog.Value { return slog.AnyValue(h.shown()) }

// String leaves out the secret.
func (t Token) String() string { return fmt.Sprintf("%+v", t.shown()) }

// GoString leaves out the secret.
func (t Token) GoString() string { return t.String() }

// LogValue leaves out the secret.
func (t Token) LogValue() slog.Value { return slog.AnyValue(t.shown()) }
