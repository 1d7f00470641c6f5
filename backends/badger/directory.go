package badger

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dgraph-io/badger/v4"
	"github.com/gofrs/flock"

	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/spec"
)

const (
	formatFile     = "AGENTSTORE"
	formatTempFile = "AGENTSTORE.tmp"
	lockFile       = "AGENTSTORE.lock"
	formatLine     = "agentstore badger format %d\n"
)

// ignoredFiles may exist in a directory that is treated as empty.
var ignoredFiles = []string{formatFile, formatTempFile, lockFile, "lost+found", ".DS_Store", ".gitkeep"}

// dataDirectory is a store's directory, locked for one handle.
type dataDirectory struct {
	path     string
	lock     *flock.Flock
	handle   *os.File
	lastSync time.Time

	storedVersion int // when the directory was locked; 0 if it had no store

	getFreeSpace func(dir string) (int64, error)
}

// lockDirectory locks dir, and prepares its files for Badger to open.
func lockDirectory(dir string, schema driver.Schema, create bool) (_ *dataDirectory, err error) {
	if dir == "" || strings.ContainsRune(dir, 0) {
		return nil, fmt.Errorf("%w: %q is not a valid directory path", spec.ErrInvalid, dir)
	}
	d := &dataDirectory{getFreeSpace: getFreeSpace}
	if d.path, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	// Validate dir before locking it, so that an unrelated directory gets no lock file.
	if version, err := d.readFormatVersion(schema); err != nil {
		return nil, err
	} else if version == 0 && !create {
		return nil, fmt.Errorf("%w: no store exists in %q", spec.ErrNotFound, d.path)
	}
	if err := os.MkdirAll(d.path, 0o700); err != nil {
		return nil, err
	}
	d.lock = flock.New(filepath.Join(d.path, lockFile))
	if locked, err := d.lock.TryLock(); err != nil {
		return nil, fmt.Errorf("badger: locking %q: %w", d.path, err)
	} else if !locked {
		return nil, fmt.Errorf("badger: %q is in use by another handle or process, and a Badger store allows only one", d.path)
	}
	if err := d.prepareFiles(schema); err != nil {
		return nil, errors.Join(err, d.lock.Unlock())
	}
	return d, nil
}

// readFormatVersion returns 0 for a missing or empty directory, and an error for a non-store.
func (d *dataDirectory) readFormatVersion(schema driver.Schema) (version int, err error) {
	if info, err := os.Stat(d.path); errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	} else if err == nil && !info.IsDir() {
		return 0, fmt.Errorf("%w: %q is not a directory", spec.ErrFormat, d.path)
	}
	// A concurrent Open creates the format file before other files, so list them before reading it.
	entries, err := os.ReadDir(d.path)
	if err != nil {
		return 0, err
	}
	format, err := os.ReadFile(filepath.Join(d.path, formatFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return 0, err
	}
	if len(format) == 0 {
		if slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return !slices.Contains(ignoredFiles, e.Name()) }) {
			return 0, fmt.Errorf("%w: directory %q is not empty and contains no store", spec.ErrFormat, d.path)
		}
		return 0, nil
	}
	if _, err := fmt.Sscanf(string(format), formatLine, &version); err != nil {
		return 0, fmt.Errorf("%w: the %s file in %q contains no format version", spec.ErrFormat, formatFile, d.path)
	}
	return version, schema.CheckVersion(version)
}

func (d *dataDirectory) prepareFiles(schema driver.Schema) (err error) {
	if d.storedVersion, err = d.readFormatVersion(schema); err != nil {
		return err
	}
	if err := d.requireFreeBytes(openMargin); err != nil {
		return err
	}
	if d.storedVersion > 0 {
		err = d.removeEmptyLogs()
	} else {
		err = d.initializeStore(schema.Version)
	}
	if err != nil {
		return err
	}
	d.handle, err = os.Open(d.path)
	return err
}

// initializeStore creates the format file of a new store. Badger's files follow the umask,
// so the directory's mode restricts access to them.
func (d *dataDirectory) initializeStore(version int) error {
	if err := os.Chmod(d.path, 0o700); err != nil {
		return err
	}
	return errors.Join(d.writeFormatFile(version), syncDir(filepath.Dir(d.path)))
}

// writeFormatFile replaces the format file atomically and durably.
func (d *dataDirectory) writeFormatFile(version int) error {
	file, err := os.OpenFile(filepath.Join(d.path, formatTempFile), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(file, formatLine, version)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return errors.Join(os.Rename(file.Name(), filepath.Join(d.path, formatFile)), syncDir(d.path))
}

// removeEmptyLogs removes the empty logs that a crash leaves, which Badger cannot open.
func (d *dataDirectory) removeEmptyLogs() error {
	entries, err := os.ReadDir(d.path)
	if err != nil {
		return err
	}
	_, manifestErr := os.Stat(filepath.Join(d.path, badger.ManifestFilename))
	for _, entry := range entries {
		switch filepath.Ext(entry.Name()) {
		case ".sst":
			if manifestErr != nil { // Badger would create a new manifest and delete every table
				return fmt.Errorf("%w: the store has .sst files but no manifest: %w", spec.ErrCorrupt, manifestErr)
			}
		case ".mem", ".vlog":
			info, err := entry.Info()
			if err == nil && info.Size() == 0 {
				err = os.Remove(filepath.Join(d.path, entry.Name()))
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// syncNewFiles syncs the directory if it was modified, because Badger does not sync the
// directory entries of new log files.
func (d *dataDirectory) syncNewFiles() error {
	const clockTick = 10 * time.Millisecond // the maximum lag of a file's modification time
	info, err := d.handle.Stat()
	if err != nil || info.ModTime().Add(clockTick).Before(d.lastSync) {
		return err
	}
	d.lastSync = time.Now()
	return syncDir(d.path)
}

func (d *dataDirectory) releaseLock() error { return errors.Join(d.handle.Close(), d.lock.Unlock()) }
