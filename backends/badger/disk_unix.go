//go:build unix

package badger

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

func getFreeSpace(dir string) (int64, error) {
	var stat unix.Statfs_t
	err := unix.Statfs(dir, &stat)
	return int64(stat.Bavail) * int64(stat.Bsize), err //nolint:unconvert // the types differ between systems
}

func syncDir(path string) error {
	dir, err := os.Open(path)
	if errors.Is(err, fs.ErrPermission) {
		return nil // a parent directory without read permission cannot be synced
	} else if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
