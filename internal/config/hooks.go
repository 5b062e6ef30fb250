package config

import (
	"crypto/ecdsa"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"strings"
	"unicode"

	"github.com/mailpool/mailpool/internal/config/notes"
)

// HookProvider returns the provider whose reports a server's hook takes, or "" if it has no hook_secret.
func HookProvider(s Server) string {
	if s.HookSecret == "" {
		return ""
	}
	return strings.ToLower(s.Provider)
}

// CheckHookSecrets fails if a server's hook_secret names an unset variable.
func CheckHookSecrets(servers ...Server) error {
	var errs []error
	for _, s := range servers {
		errs = append(errs, notes.Of(&s).Unset.Err(s.HookSecret))
	}
	return errors.Join(errs...)
}

// SendGridKey reads a hook_secret as SendGrid shows its verification key.
func SendGridKey(secret string) (*ecdsa.PublicKey, error) {
	der, decodeErr := base64.StdEncoding.DecodeString(secret)
	parsed, _ := x509.ParsePKIXPublicKey(der) // nil if that is no key
	key, isECDSA := parsed.(*ecdsa.PublicKey)
	if decodeErr != nil || !isECDSA {
		return nil, errors.New("must be the verification key of SendGrid's signed event webhook, in base64")
	}
	return key, nil
}

// ResendKey reads a hook_secret as Resend shows its signing secret.
func ResendKey(secret string) ([]byte, error) {
	key, err := WebhookKey(Webhook{Secret: secret})
	if err != nil {
		return nil, errors.New("must be the signing secret of Resend's webhook: whsec_ and a key in base64")
	}
	return key, nil
}

// checkHook checks a server's hook_secret, and never quotes it.
func (s *section) checkHook(server Server) {
	if server.HookSecret == "" {
		return
	}
	var err error
	switch HookProvider(server) {
	case "postmark", "mailgun":
		if strings.ContainsFunc(server.HookSecret, unicode.IsSpace) {
			err = errors.New("must have no spaces or line breaks")
		}
	case "sendgrid":
		_, err = SendGridKey(server.HookSecret)
	case "resend":
		_, err = ResendKey(server.HookSecret)
	default:
		s.fail("hook_secret", "needs provider: postmark, mailgun, sendgrid or resend; SES reports through sns_topic")
	}
	if err != nil && !notes.Of(&server).Unset.Holds(server.HookSecret) {
		s.fail("hook_secret", "%v", err)
	}
}
