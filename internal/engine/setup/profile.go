package setup

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"hash/crc32"
	"slices"

	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/store"
)

// profileOf hashes the settings on which services that share a model or a
// webhook must agree: those that decide who is mailed, by which account, and
// where events go. What may well differ by machine, such as workers, paths and
// secrets, is left out.
func profileOf(cfg config.Config) store.Profile {
	accounts := map[string]any{}
	for _, s := range cfg.Servers {
		accounts[s.Name] = []any{
			s.Name, s.Transport, s.Host, s.Port, s.Username, s.Connections, s.Rate, s.RecipientRate,
		}
	}
	profile := store.Profile{Models: map[string]string{}, Webhooks: map[string]string{}, Retention: cfg.Retention}
	for _, m := range cfg.Models {
		settings := []any{
			cfg.Sandbox, cfg.Retention, m.From, m.EnvelopeFrom, m.DKIM != nil,
			m.Suppress, m.List, m.InDoubt, m.Retry, m.Expire, m.Rate,
		}
		for _, server := range m.Servers {
			settings = append(settings, accounts[server])
		}
		profile.Models[m.Name] = digest(settings...)
	}
	for _, w := range cfg.Webhooks {
		profile.Webhooks[w.Name] = digest(cfg.Retention, w.URL, w.Events, w.Models)
	}
	return profile
}

// originOf hashes the settings that decide where a model's mail is sent. See [store.Entry.Origin].
func originOf(m config.Model, cfg config.Config) uint32 {
	settings := []any{cfg.Sandbox}
	for _, s := range cfg.Servers {
		if slices.Contains(m.Servers, s.Name) {
			settings = append(settings, s.Transport, s.Host, s.Port, s.Endpoint, s.Username)
		}
	}
	return max(1, crc32.ChecksumIEEE([]byte(digest(settings...))))
}

func digest(settings ...any) string {
	text, _ := json.Marshal(settings) // strings and numbers cannot fail
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:8])
}
