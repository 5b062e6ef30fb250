package setup

import (
	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/mime/compose"
)

// keyDirs lets all the models that name one folder and selector share its listing and its keys.
type keyDirs map[config.DKIM]*compose.KeyDir

// keysOf reads a model's own DKIM key, and lists its folder of keys. dkim may be nil.
func (dirs keyDirs) keysOf(dkim *config.DKIM) (keys compose.Keys, err error) {
	if dkim == nil {
		return keys, nil
	}
	if dkim.KeyFile != "" {
		keys.Own, err = compose.LoadSigner(dkim.Domain, dkim.Selector, dkim.KeyFile)
	}
	if dkim.KeyDir == "" || err != nil {
		return keys, err
	}
	shared := config.DKIM{KeyDir: dkim.KeyDir, Selector: dkim.Selector}
	if dirs[shared] == nil {
		dirs[shared], err = compose.OpenKeyDir(dkim.KeyDir, dkim.Selector)
	}
	keys.Dir = dirs[shared]
	return keys, err
}
