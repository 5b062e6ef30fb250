package smtp

import (
	"crypto/hmac"
	"crypto/md5"
	"encoding/base64"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/mailpool/mailpool/internal/config"
)

// login is who to log in as, with a password or else an OAuth2 access token.
type login struct {
	username, password string
	// mechanism is the only one to use. Default: the best one offered.
	mechanism string
	// insecure lets the secret travel in clear beyond loopback.
	insecure bool
}

const (
	authPlain   = "PLAIN"
	authLogin   = "LOGIN"
	authCRAMMD5 = "CRAM-MD5"
	authXOAuth2 = "XOAUTH2"

	maxChallenges = 3
	// maxCommand is the longest line that a server must take, with its CRLF.
	maxCommand = 512
)

// logIn uses the best mechanism that the server really has. A refused password
// is never tried with a second one, which would count as another failed login.
func (c *conn) logIn(token string) error {
	mechanisms, err := c.mechanisms(token != "")
	if err != nil {
		return &failure{step: stepAuth, err: err}
	}
	var reply reply
	for _, mechanism := range mechanisms {
		reply, err = c.authenticate(mechanism, token)
		if err != nil {
			return err
		}
		if reply.positive() {
			c.session.Mechanism = mechanism
			return nil
		}
		if !lacksMechanism(reply) {
			reply.untried = c.alternativeTo(mechanism)
			return refused(reply)
		}
		c.unsupported.Store(mechanism, true)
	}
	return &failure{
		step: stepAuth,
		err: fmt.Errorf("%w: the server offers %s, but answers %v",
			errNoMechanism, strings.Join(mechanisms, " and "), reply),
	}
}

// alternativeTo returns the mechanism to suggest when one is refused, or "". CRAM-MD5 needs the password in clear on
// the server, and a server that keeps only hashes may offer it all the same.
func (c *conn) alternativeTo(mechanism string) string {
	for _, other := range []string{authPlain, authLogin} {
		if mechanism == authCRAMMD5 && slices.Contains(c.offers.mechanisms, other) {
			return other
		}
	}
	return ""
}

// lacksMechanism reports whether a refusal is of the mechanism, and not of the credentials.
func lacksMechanism(r reply) bool {
	return r.code == codeUnrecognized || r.code == 502 || r.code == 504 || strings.HasPrefix(r.text, "5.7.4 ")
}

// authenticate runs the exchange of RFC 4954, and returns its last reply.
func (c *conn) authenticate(mechanism, token string) (reply, error) {
	secrets := []string{c.password, token}
	respond := func(turn int, challenge []byte) string {
		response := c.response(mechanism, token, turn, challenge)
		secrets = append(secrets, base64.StdEncoding.EncodeToString([]byte(response)))
		return secrets[len(secrets)-1]
	}

	line := "AUTH " + mechanism
	turn := 0
	if mechanism == authPlain || mechanism == authXOAuth2 {
		// A first response that makes the command too long waits for the 334 (section 4).
		whole := line + " " + respond(0, nil)
		if len(whole)+2 <= maxCommand {
			line = whole
			turn = 1
		}
	}
	reply, err := c.converse(stepAuth, line)
	for ; err == nil && reply.code == codeChallenge && turn < maxChallenges; turn++ {
		challenge, _ := base64.StdEncoding.DecodeString(reply.text) // a prompt need not be base64
		reply, err = c.converse(stepAuth, respond(turn, challenge))
	}
	reply.text = redact(reply.text, secrets)
	return reply, err
}

// mechanisms returns those that both sides have and that are safe here, the best first.
func (c *conn) mechanisms(byToken bool) ([]string, error) {
	encrypted := c.session.TLS != ""
	var wanted []string
	switch {
	case c.mechanism != "":
		wanted = []string{strings.ToUpper(c.mechanism)}
	case byToken:
		wanted = []string{authXOAuth2}
	case encrypted:
		wanted = []string{authPlain, authLogin, authCRAMMD5}
	default:
		wanted = []string{authCRAMMD5, authPlain, authLogin}
	}

	offered := c.offers.mechanisms
	usable := slices.DeleteFunc(slices.Clone(wanted), func(m string) bool { return !slices.Contains(offered, m) })
	switch {
	case len(offered) == 0 && !encrypted && c.offers.startTLS:
		return nil, fmt.Errorf("%w: the server offers none in clear; set security: starttls", errNoMechanism)
	case len(offered) == 0:
		return nil, fmt.Errorf("%w: the server offers none; if it needs none, remove username", errNoMechanism)
	case len(usable) == 0:
		return nil, fmt.Errorf("%w: the server offers %s, not %s", errNoMechanism,
			strings.Join(offered, ", "), strings.Join(wanted, " or "))
	}
	host, _, _ := net.SplitHostPort(c.address)
	private := encrypted ||
		c.socket.RemoteAddr().(*net.TCPAddr).IP.IsLoopback() && (c.proxy == "" || config.IsLoopback(host))
	usable = slices.DeleteFunc(usable, func(m string) bool { return !c.mayUse(m, private) })
	if len(usable) == 0 {
		return nil, fmt.Errorf("%w: the secret would travel in clear; "+
			"set security: starttls or tls (or insecure_auth: true)", errNoMechanism)
	}
	// Those that failed on an earlier connection are tried again only if all did.
	hasFailed := func(mechanism string) bool {
		_, failed := c.unsupported.Load(mechanism)
		return failed
	}
	working := slices.DeleteFunc(slices.Clone(usable), hasFailed)
	if len(working) > 0 {
		return working, nil
	}
	return usable, nil
}

func (l login) mayUse(mechanism string, private bool) bool {
	return private || l.insecure || mechanism == authCRAMMD5
}

// response answers by turn and not by prompt, since no two servers word
// LOGIN's prompts alike.
func (l login) response(mechanism, token string, turn int, challenge []byte) string {
	switch {
	case mechanism == authLogin && turn == 0:
		return l.username
	case mechanism == authLogin && turn == 1:
		return l.password
	case mechanism == authPlain && turn <= 1: // some servers ignore it the first time
		return "\x00" + l.username + "\x00" + l.password
	case mechanism == authXOAuth2 && turn == 0:
		return "user=" + l.username + "\x01auth=Bearer " + token + "\x01\x01"
	case mechanism == authCRAMMD5 && turn == 0:
		mac := hmac.New(md5.New, []byte(l.password))
		mac.Write(challenge)
		return fmt.Sprintf("%s %x", l.username, mac.Sum(nil))
	}
	return "" // XOAUTH2 wants an empty line before it gives its refusal
}

// redact guards against a server that quotes what it was sent. A very short
// secret is left alone: blanking its letters out of ordinary words would give it away.
func redact(text string, secrets []string) string {
	for _, secret := range slices.Backward(secrets) {
		if len(secret) >= 4 {
			text = strings.ReplaceAll(text, secret, "[secret]")
		}
	}
	return text
}
