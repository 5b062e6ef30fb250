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
// file. It calls wrote after each. Unless forced, it leaves a file that is in conflict.
func (c *Content) Export(ctx context.Context, configPath string, force bool, wrote func(item, path string)) error {
	l, err := c.sync(ctx)
	if err != nil {
		return err
	}
	cat := l.catalog()
	var problems []error
	for _, item := range slices.SortedFunc(maps.Keys(cat.live), inExportOrder) {
		if cat.inConflict(item) && !force {
			problems = append(problems,
				fmt.Errorf("%s has changed on disk since it was edited: "+
					"merge the two in the dashboard, or overwrite the file with --force", item))
			continue
		}
		path, data, err := cat.usersOf(item)[0].encode(item, cat.live[item], configPath)
		if err == nil {
			err = overwrite(path, data)
		}
		problems = append(problems, err)
		if err == nil {
			e := cat.version.Edits[item]
			c.endings.judge(item, e, e.Text)
			wrote(item, path)
		}
	}
	return errors.Join(append(problems, c.endings.save(ctx, c.store))...)
}

// inExportOrder puts each item after those that it may name, for the sake of a process that watches the files.
func inExportOrder(a, b string) int {
	rank := func(item string) int { return slices.Index([]bool{isUpload(item), isFile(item), true}, true) }
	return cmp.Or(rank(a)-rank(b), strings.Compare(a, b))
}

func (u *usage) encode(item, text, configPath string) (path string, data []byte, err error) {
	if item == brandItem {
		data, err = u.encodeBrand(text, configPath)
		return configPath, data, err
	}
	if isFile(item) {
		data, err = u.Renderer.Encode(item, text)
		return u.Renderer.Locate(item), data, err
	}
	data, err = os.ReadFile(configPath)
	if err == nil {
		data, err = config.Reword(configPath, data, u.Name, item[strings.LastIndexByte(item, ':')+1:], text)
	}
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
	old := min(info.Size(), int64(len(data)))
	if _, err := file.WriteAt(data[old:], old); err != nil {
		return errors.Join(err, file.Truncate(info.Size()), file.Close())
	}
	_, err = file.WriteAt(data[:old], 0)
	return errors.Join(err, file.Truncate(int64(len(data))), file.Sync(), file.Close())
}
