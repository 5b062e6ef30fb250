package inbox

import (
	"crypto/hmac"
	"crypto/md5"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
)

// Auth is the one account that an inbox knows.
type Auth struct {
	// Mechanisms are offered in this order: any of PLAIN, LOGIN, CRAM-MD5 and
	// XOAUTH2.
	Mechanisms []string
	Username   string
	Password   string
	// ValidToken judges a bearer token, for XOAUTH2.
	ValidToken func(token string) bool
	// Prompts are LOGIN's two challenges. Default: "Username:", "Password:".
	Prompts *[2]string
}

func (s *session) auth(arg string) {
	s.inbox.updateCounters(func(c *Counters) { c.Logins++ })
	mechanism, initial, _ := strings.Cut(arg, " ")
	mechanism = strings.ToUpper(mechanism)
	s.step("AUTH", mechanism, func() string {
		account := s.inbox.opts.Auth
		offered := account != nil && s.extended && !s.awaitsTLS() && s.user == ""
		if !offered || !slices.Contains(account.Mechanisms, mechanism) {
			return s.refuseViolation("503 5.5.1", "an AUTH that was not offered")
		}
		if !s.verify(account, mechanism, initial) {
			return "535 5.7.8 authentication credentials invalid"
		}
		s.user = account.Username
		return "235 2.7.0 authentication successful"
	})
}

// verify runs a mechanism's exchange. The client's first response may have
// come with the command (RFC 4954 4).
func (s *session) verify(account *Auth, mechanism, initial string) bool {
	first := func(prompt string) string {
		if initial != "" {
			return s.decodeResponse(initial)
		}
		return s.challenge(prompt)
	}
	switch mechanism {
	case "PLAIN":
		_, credentials, _ := strings.Cut(first(""), "\x00")
		return credentials == account.Username+"\x00"+account.Password
	case "LOGIN":
		prompts := [2]string{"Username:", "Password:"}
		if account.Prompts != nil {
			prompts = *account.Prompts
		}
		username := first(prompts[0])
		password := s.challenge(prompts[1])
		return username == account.Username && password == account.Password
	case "CRAM-MD5":
		nonce := "<" + rand.Text() + "@inbox.example.com>"
		mac := hmac.New(md5.New, []byte(account.Password))
		mac.Write([]byte(nonce))
		return s.challenge(nonce) == fmt.Sprintf("%s %x", account.Username, mac.Sum(nil))
	case "XOAUTH2":
		token, named := strings.CutPrefix(first(""), "user="+account.Username+"\x01auth=Bearer ")
		token, ended := strings.CutSuffix(token, "\x01\x01")
		if named && ended && account.ValidToken(token) {
			return true
		}
		// The reason comes as a challenge, which the client must answer.
		s.challenge(`{"status":"401","schemes":"bearer"}`)
	}
	return false
}

func (s *session) challenge(prompt string) string {
	s.say("334 " + base64.StdEncoding.EncodeToString([]byte(prompt)))
	line, _ := s.readLine()
	return s.decodeResponse(line)
}

func (s *session) decodeResponse(line string) string {
	response, err := base64.StdEncoding.DecodeString(line)
	if err != nil && line != "*" && line != "=" { // * cancels the exchange, and = is an empty response
		s.violation("an AUTH response that is not base64")
	}
	return string(response)
}
