package oauth

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/store"
)

const saveTimeout = 5 * time.Second

// Keeper holds a mailer's sources across reloads. Some endpoints replace the
// refresh token at each use, and the configured one then stops working.
type Keeper struct {
	Logger *slog.Logger
	// Documents, if set before the first token is asked for, keeps the newest
	// refresh tokens across restarts and for all who share the store.
	Documents store.Documents

	sources sync.Map // by grant, quoted
}

// Source returns the one source for a grant.
func (k *Keeper) Source(g config.OAuth2) *Source {
	key := fmt.Sprintf("%q", append([]string{g.TokenURL, g.ClientID, g.ClientSecret, g.RefreshToken}, g.Scopes...))
	source, _ := k.sources.LoadOrStore(key, &Source{keeper: k, grant: g, refresh: g.RefreshToken})
	return source.(*Source)
}

// documentAndCipher returns the name of a grant's document, and the cipher that seals it.
// Both come from the configured token, so that a new one in the config starts
// afresh, and a copy of the store alone gives nothing away.
func documentAndCipher(g config.OAuth2) (name string, _ cipher.AEAD) {
	key := sha256.Sum256([]byte(g.RefreshToken))
	block, _ := aes.NewCipher(key[:])                // it cannot fail with a key of 32 bytes
	sealer, _ := cipher.NewGCMWithRandomNonce(block) // it cannot fail with an AES block
	return fmt.Sprintf("oauth2/%x", sha256.Sum256(key[:])), sealer
}

// load returns the stored refresh token, or "".
func (k *Keeper) load(ctx context.Context, grant config.OAuth2) string {
	if k.Documents == nil {
		return ""
	}
	name, sealer := documentAndCipher(grant)
	token, err := k.Documents.Document(ctx, name)
	if token != nil {
		token, err = sealer.Open(nil, nil, token, nil)
	}
	if err != nil {
		k.Logger.Warn("cannot read the newest OAuth2 refresh token from the store", "error", err)
	}
	return string(token)
}

// save stores a new refresh token. It goes on after ctx ends, because the token that it replaces may no longer work.
func (k *Keeper) save(ctx context.Context, grant config.OAuth2, token string) (ok bool) {
	if k.Documents == nil {
		return true
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), saveTimeout)
	defer cancel()
	name, sealer := documentAndCipher(grant)
	err := k.Documents.PutDocument(ctx, name, sealer.Seal(nil, nil, []byte(token), nil))
	if err != nil {
		k.Logger.Warn("cannot keep the new OAuth2 refresh token in the store", "error", err)
	}
	return err == nil
}
