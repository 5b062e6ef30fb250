package setup

import (
	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/mime/compose"
)

// keyDirs lets all the models that name one folder and selector share its listing and its keys.
type keyDirs map[config.DKIM]*compose.KeyDir

// keysOf reads a model's own key, and lists its folder. c may be nil.
func (dirs keyDirs) keysOf(c *config.DKIM) (keys compose.Keys, err error) {
	if c == nil {
		return keys, nil
	}
	if c.KeyFile != "" {
		keys.Own, err = compose.LoadSigner(c.Domain, c.Selector, c.KeyFile)
	}
	if c.KeyDir == "" || err != nil {
		return keys, err
	}
	shared := config.DKIM{KeyDir: c.KeyDir, Selector: c.Selector}
	if dirs[shared] == nil {
		dirs[shared], err = compose.OpenKeyDir(c.KeyDir, c.Selector)
	}
	keys.Dir = dirs[shared]
	return keys, err
}
