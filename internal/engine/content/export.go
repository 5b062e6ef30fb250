package content

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mailpool/mailpool/internal/config"
)

// Export writes the live edits to their files, and subjects, contents and the brand to the config
// file. It calls wrote after each. Unless force is set, it skips a file that is in conflict.
func (c *Content) Export(ctx context.Context, configPath string, force bool, wrote func(item, path string)) error {
	current, err := c.sync(ctx)
	if err != nil {
		return err
	}
	catalog := current.catalog()
	var problems []error
	for _, item := range slices.SortedFunc(maps.Keys(catalog.live), inExportOrder) {
		if catalog.inConflict(item) && !force {
			problems = append(problems,
				fmt.Errorf("%s has changed on disk since it was edited: "+
					"merge the two in the dashboard, or overwrite the file with --force", item))
			continue
		}
		path, data, err := catalog.usersOf(item)[0].encode(item, catalog.live[item], configPath)
		if err == nil {
			err = overwrite(path, data)
		}
		problems = append(problems, err)
		if err == nil {
			change := catalog.version.Edits[item]
			c.endings.observe(item, change, change.Text)
			wrote(item, path)
		}
	}
	return errors.Join(append(problems, c.endings.save(ctx, c.store))...)
}

// inExportOrder puts uploads first, then other files, then the config's items. A process that watches the files
// then never sees an item before one that it names.
func inExportOrder(a, b string) int {
	rank := func(item string) int {
		switch {
		case isUpload(item):
			return 0
		case isFile(item):
			return 1
		default:
			return 2
		}
	}
	return cmp.Or(rank(a)-rank(b), strings.Compare(a, b))
}

// encode returns the file that holds an item, and the bytes that the file must have to hold text.
func (u *modelUsage) encode(item, text, configPath string) (path string, data []byte, err error) {
	if item == brandItem {
		data, err = u.encodeBrand(text, configPath)
		return configPath, data, err
	}
	if isFile(item) {
		data, err = u.Renderer.Encode(item, text)
		return u.Renderer.Locate(item), data, err
	}
	data, err = os.ReadFile(configPath)
	if err != nil {
		return configPath, data, err
	}
	key := item[strings.LastIndexByte(item, ':')+1:] // "subject" or "content"
	data, err = config.Reword(configPath, data, u.Name, key, text)
	return configPath, data, err
}

// overwrite writes in place, which keeps a file's owner, mode and links. It writes
// the end first, so that a full disk is met before any of the old text is gone.
func overwrite(path string, data []byte) error {
	// An upload or a new translation is as public as any template.
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil { //nolint:gosec // see above
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o644) //nolint:gosec // see above
	if err != nil {
		return err
	}
	info, err := file.Stat()
	if err != nil {
		return errors.Join(err, file.Close())
	}
	overlap := min(info.Size(), int64(len(data)))
	if _, err := file.WriteAt(data[overlap:], overlap); err != nil {
		return errors.Join(err, file.Truncate(info.Size()), file.Close())
	}
	_, err = file.WriteAt(data[:overlap], 0)
	return errors.Join(err, file.Truncate(int64(len(data))), file.Sync(), file.Close())
}
