package config

import (
	"bytes"
	"maps"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/mailpool/mailpool/internal/config/notes"
	"github.com/mailpool/mailpool/internal/mime/address"
	"github.com/mailpool/mailpool/internal/mime/charset"
	"github.com/mailpool/mailpool/queue"
)

// check reports every fault of cfg, whether it was read from a file, built in Go
// or already resolved.
func check(cfg Config, faults *report) {
	top := faults.top()
	if len(cfg.Servers) == 0 {
		top.fail("servers", "at least one server is required")
	}
	if len(cfg.Models) == 0 {
		top.fail("models", "at least one model is required")
	}
	if !notes.Of(&cfg).Unset.Holds(cfg.Store) {
		top.checkStore(cfg.Store)
	}
	top.notNegative("retention", int64(cfg.Retention))
	top.checkListen("http.listen", cfg.HTTP.Listen, "127.0.0.1:8025")
	top.checkListen("http.public_listen", cfg.HTTP.PublicListen, ":8026")

	top.checkBrand(cfg.Brand)
	if cfg.Sandbox != nil {
		top.checkSandbox(*cfg.Sandbox)
	}

	var servers, models, tokens []string
	for i, server := range cfg.Servers {
		s := faults.section("server", i, server.Name)
		s.checkName(server.Name, &servers)
		s.checkServer(server)
	}
	checkDefaults(cfg, faults, servers)
	for i, model := range cfg.Models {
		s := faults.section("model", i, model.Name)
		model = s.inherit(cfg, model)
		s.checkName(model.Name, &models)
		if len(model.Servers) == 0 && len(cfg.Servers) > 1 {
			s.fail("server", "is required where there are several: %s", strings.Join(servers, ", "))
		}
		s.checkReferences("server", "server", model.Servers, servers)
		s.checkModel(model)
		s.checkEnvelopeIsUsed(model, cfg.Servers)
		s.checkList(model, cfg.Unsubscribe != nil)
	}
	if cfg.Unsubscribe != nil {
		top.checkUnsubscribe(*cfg.Unsubscribe)
	}
	var webhooks, mailboxes []string
	for i, hook := range cfg.Webhooks {
		s := faults.section("webhook", i, hook.Name)
		s.checkName(hook.Name, &webhooks)
		s.checkWebhook(hook)
		if !notes.Of(&cfg).Narrowed {
			s.checkReferences("models", "model", hook.Models, models)
		}
	}
	for i, mailbox := range cfg.Feedback {
		s := faults.section("feedback", i, mailbox.Name)
		s.checkName(mailbox.Name, &mailboxes)
		s.checkMailbox(mailbox)
	}
	if cfg.Submission != nil {
		top.checkSubmission(*cfg.Submission, models)
	}
	for i, token := range cfg.HTTP.Tokens {
		s := faults.section("token", i, token.Name)
		s.checkName(token.Name, &tokens)
		s.checkReferences("models", "model", token.Models, models)
		s.checkToken(token, cfg.HTTP.Tokens[:i])
		s.checkResendModel(token, models)
	}
}

func (s *section) checkPatterns(key string, patterns []string) {
	for _, pattern := range patterns {
		if _, err := address.ParsePattern(pattern); err != nil {
			s.fail(key, "%v", err)
		}
	}
}

func (s *section) checkSandbox(sandbox Sandbox) {
	s.checkPatterns("sandbox.allow", sandbox.Allow)
	_, err := address.Parse(sandbox.RedirectTo)
	if err != nil && sandbox.RedirectTo != "" {
		s.fail("sandbox.redirect_to", "%v", err)
	} else if strings.HasPrefix(sandbox.RedirectTo, "*@") {
		s.fail("sandbox.redirect_to", "takes one address, not a pattern")
	}
}

// checkStore checks the store's address. It never quotes it, since it may hold a password.
func (s *section) checkStore(store string) {
	var ok bool
	scheme, rest, found := strings.Cut(store, ":")
	switch strings.ToLower(scheme) {
	case "", StoreMemory:
		ok = !found
	case "sqlite":
		ok = scheme == "sqlite" && strings.Trim(rest, "/ ") != ""
	case "postgres", "postgresql":
		ok = strings.HasPrefix(rest, "//")
	default:
		// A program may register a store of its own, so only opening one can tell.
		ok = found && storeScheme.MatchString(scheme)
	}
	if !ok {
		s.fail("store", "must be memory, sqlite:PATH or postgres://…")
	}
}

// checkName checks that a name is valid and not yet taken, and then adds it to taken.
func (s *section) checkName(name string, taken *[]string) {
	switch {
	case strings.TrimSpace(name) == "":
		s.fail("name", "is required")
	case strings.ContainsFunc(name, unicode.IsControl):
		s.fail("name", "may not hold a line break or other control character")
	case slices.Contains(*taken, name):
		s.fail("name", "is already taken")
	default:
		*taken = append(*taken, name)
	}
}

// checkReferences checks that each of names is the name of a known server or model, as kind says.
func (s *section) checkReferences(key, kind string, names, known []string) {
	if s.faulty[key] || len(known) == 0 {
		return
	}
	for i, name := range names {
		if !slices.Contains(known, name) {
			s.failAt(s.lines[key], key, "there is no %s %q; %s", kind, name, hint(name, known))
		} else if slices.Contains(names[:i], name) {
			s.failAt(s.lines[key], key, "lists %q twice", name)
		}
	}
}

func (s *section) checkToken(token Token, earlier []Token) {
	switch {
	case token.Token == "" && notes.Of(&token).Fault != nil: // its variable is unset, which CheckTokens reports
	case token.Token == "":
		s.fail("token", "is required")
	case strings.ContainsFunc(token.Token, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }):
		s.fail("token", "may not hold a space or a line break")
	case slices.ContainsFunc(earlier, func(other Token) bool { return other.Token == token.Token }):
		s.fail("token", "is the same as an earlier one")
	}
	if s.lines["models"] > 0 && len(token.Models) == 0 {
		s.fail("models", "is empty; leave the key out to allow every model")
	}
	switch {
	case token.Admin:
	case token.Editor && token.Cancel:
		s.fail("cancel", "does not go with editor, whose token cannot touch mail")
	case token.Feedback && (token.Editor || token.Cancel || token.Support):
		s.fail("feedback", "goes with no other role: its token is for a provider or a script that only reports")
	case len(token.TestTo) > 0 && !token.Editor:
		s.fail("test_to", "is for a token with editor set")
	}
	s.checkPatterns("test_to", token.TestTo)
}

func (s *section) checkResendModel(token Token, models []string) {
	switch {
	case token.Resend == "":
	case !slices.Contains(models, token.Resend):
		s.checkReferences("resend", "model", []string{token.Resend}, models)
	case len(token.Models) > 0 && !slices.Contains(token.Models, token.Resend):
		s.fail("resend", "%q is not one of the token's models", token.Resend)
	case !token.Admin && (token.Editor || token.Feedback):
		s.fail("resend", "does not go with editor or feedback, whose tokens can neither send nor read mail")
	}
}

var (
	hostPattern = regexp.MustCompile(`^[\pL\pN_.-]+$`)
	storeScheme = regexp.MustCompile(`^[a-z][a-z0-9+.-]+$`)
	heloPattern = regexp.MustCompile(`^([\w.-]+|\[[\w.:]+\])$`)
)

func (s *section) checkServer(server Server) {
	s.oneOf("provider", server.Provider, slices.Sorted(maps.Keys(providers))...)
	s.checkTransport(server)
	s.checkHook(server)
	s.checkTLS(server)
	server = withPreset(server)
	if server.Transport == TransportSMTP {
		s.checkSMTP(server)
	} else if !s.faulty["transport"] {
		s.checkAPI(server)
	}
	s.checkRates("rate", server.Rate...)
	s.checkRates("recipient_rate", server.RecipientRate...)
	s.notNegative("timeout", int64(server.Timeout))
	s.notNegative("idle_timeout", int64(server.IdleTimeout))
}

func (s *section) checkSMTP(server Server) {
	if server.Host == "" && server.Provider == "" && !s.faulty["provider"] {
		s.fail("host", "is required")
	}
	if server.Host != "" && !isHost(server.Host) {
		s.fail("host", "must be a host's name or address alone, such as smtp.example.com; the port has its own key")
	}
	if server.Port < 0 || server.Port > 65535 {
		s.fail("port", "must be from 1 to 65535")
	}
	if server.Helo != "" && !heloPattern.MatchString(server.Helo) {
		s.fail("helo", "%q is neither a host's name nor an address in brackets", server.Helo)
	}
	s.checkReplyEncoding(server.ReplyEncoding)
	s.checkLogin(server)
	s.notNegative("window", int64(server.Window))
	if server.Window > 1 && server.Pipelining != nil && !*server.Pipelining {
		s.fail("window", "has no effect where pipelining is false")
	}
}

func isHost(host string) bool {
	_, err := netip.ParseAddr(strings.Trim(host, "[]"))
	return err == nil || hostPattern.MatchString(host)
}

// checkReplyEncoding refuses UTF-16 and its like: a reply's code and line end
// are ASCII, whatever its text is.
func (s *section) checkReplyEncoding(name string) {
	enc, err := charset.Lookup(name)
	if err != nil {
		s.fail("reply_encoding", "%v", err)
		return
	}
	ascii := []byte("\r\n")
	for c := byte(' '); c <= '~'; c++ {
		ascii = append(ascii, c)
	}
	decoded, err := enc.NewDecoder().Bytes(ascii)
	if err != nil || !bytes.Equal(decoded, ascii) {
		s.fail("reply_encoding",
			"%q does not keep ASCII as it is, so no SMTP server replies in it; use one such as GBK, Big5 or Shift_JIS",
			name)
	}
}

func (s *section) checkLogin(server Server) {
	s.oneOf("auth", server.Auth, AuthPlain, AuthLogin, AuthCRAMMD5, AuthXOAuth2)
	hasPassword := server.Password != "" || server.PasswordFile != ""
	if server.Username == "" {
		if hasPassword || server.OAuth2 != nil || server.Auth != "" {
			s.fail("username", "is required with password, password_file, oauth2 or auth")
		}
		return
	}
	if strings.ContainsFunc(server.Username, unicode.IsControl) {
		s.fail("username", "may not hold a line break or other control character")
	}
	if server.Password != "" && server.PasswordFile != "" {
		s.fail("password_file", "cannot be given together with password")
	}
	isXOAuth2 := strings.EqualFold(server.Auth, AuthXOAuth2)
	switch {
	case server.OAuth2 != nil:
		if hasPassword {
			s.fail("oauth2", "cannot be given together with a password")
		} else if server.Auth != "" && !isXOAuth2 {
			s.fail("auth", "must be xoauth2, or left out, where oauth2 is given")
		}
		s.checkOAuth2(*server.OAuth2, notes.Of(&server).Unset)
	case isXOAuth2:
		s.fail("oauth2", "is required where auth is xoauth2")
	case !hasPassword && s.lines["password"] == 0 && !s.faulty["password_file"] && !s.faulty["oauth2"]:
		s.failMissingSecret("password", "is required with username, unless password_file or oauth2 is given")
	}
	if strings.EqualFold(server.Security, SecurityNone) && !server.InsecureAuth && !IsLoopback(server.Host) {
		s.fail("security", "none would send the login in clear; use tls or starttls, or allow it with insecure_auth")
	}
}

func (s *section) checkOAuth2(oauth OAuth2, unset notes.Placeholders) {
	tokenURL, err := url.Parse(oauth.TokenURL)
	if oauth.TokenURL == "" {
		s.fail("oauth2.token_url", "is required")
	} else if !unset.Holds(oauth.TokenURL) && (err != nil || !isPrivateURL(tokenURL)) {
		s.fail("oauth2.token_url", "must be an https:// address, since secrets are sent to it")
	}
	if oauth.ClientID == "" {
		s.failMissingSecret("oauth2.client_id", "is required")
	}
	if oauth.ClientSecret == "" && oauth.RefreshToken == "" {
		s.failMissingSecret("oauth2.client_secret", "is required where there is no refresh_token")
	}
}

// isPrivateURL reports whether nobody on the way can read what is sent to u.
func isPrivateURL(u *url.URL) bool {
	isHTTPS := u.Scheme == "https" && u.Host != ""
	isLocalHTTP := u.Scheme == "http" && IsLoopback(u.Hostname())
	return isHTTPS || isLocalHTTP
}

// IsLoopback reports whether a host is surely this machine.
func IsLoopback(host string) bool {
	ip, _ := netip.ParseAddr(strings.Trim(host, "[]"))
	return ip.IsLoopback() || strings.EqualFold(host, "localhost")
}

func (s *section) checkRates(key string, rates ...queue.Rate) {
	for _, rate := range rates {
		if rate.Count < 1 || rate.Per <= 0 {
			s.fail(key, "needs a count and a duration above zero")
		}
	}
}

// oneOf checks a key that is empty or one of a few words, in any letter case.
func (s *section) oneOf(key, value string, words ...string) {
	if value != "" && !slices.Contains(words, strings.ToLower(value)) {
		s.fail(key, "%q is not known; %s", value, hint(value, words))
	}
}

func (s *section) notNegative(key string, value int64) {
	if value < 0 {
		s.fail(key, "may not be negative")
	}
}
