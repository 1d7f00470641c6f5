package badger

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/agentstore/agentstore/backends/driver/drivertest"
	"github.com/agentstore/agentstore/spec"
)

func TestRejectedOpenChangesNothing(t *testing.T) {
	for name, testCase := range map[string]struct {
		file, content string
		create        bool
		expected      error
	}{
		"no directory":    {"other", "", false, spec.ErrNotFound},
		"empty directory": {"store/.gitkeep", "", false, spec.ErrNotFound},
		"a file":          {"store", "notes", true, spec.ErrFormat},
		"other files":     {"store/notes.txt", "notes", true, spec.ErrFormat},
		"other Badger":    {"store/MANIFEST", "Bdgr", false, spec.ErrFormat},
		"newer version":   {"store/" + formatFile, "agentstore badger format 2\n", true, spec.ErrFormat},
		"no version":      {"store/" + formatFile, "notes", true, spec.ErrFormat},
	} {
		t.Run(name, func(t *testing.T) {
			root := t.TempDir()
			existingFile := filepath.Join(root, testCase.file)
			requireNoError(t, os.MkdirAll(filepath.Dir(existingFile), 0o700))
			requireNoError(t, os.WriteFile(existingFile, []byte(testCase.content), 0o600))
			assertErrorIs(t, Driver(filepath.Join(root, "store")).Open(t.Context(), drivertest.Schema(), testCase.create), testCase.expected)
			requireNoError(t, filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
				if !strings.HasPrefix(existingFile, path) {
					t.Errorf("the rejected Open created %s", path)
				}
				return err
			}))
		})
	}
	assertErrorIs(t, Driver("").Open(t.Context(), drivertest.Schema(), true), spec.ErrInvalid)
}

func TestDirectoryIsPrivateAndLocked(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "odd #%41 é")
	requireNoError(t, os.Mkdir(dir, 0o755))
	runWithStore(t, dir, func(s testStore) {
		if err := Driver(dir).Open(t.Context(), drivertest.Schema(), true); err == nil || !strings.Contains(err.Error(), "in use") {
			t.Errorf("a second Open returned %v, expected an error that the directory is in use", err)
		}
		s.commitWrites(s.Inserts("p", 0, 1, "")...)
	})
	info, err := os.Stat(dir)
	requireNoError(t, err)
	if runtime.GOOS != "windows" && info.Mode().Perm() != 0o700 {
		t.Errorf("the directory has mode %v, expected 0700", info.Mode())
	}
}

func TestEmptyLogsFromACrashAreRemoved(t *testing.T) {
	dir := t.TempDir()
	runWithStore(t, dir, func(s testStore) { s.commitWrites(s.Inserts("p", 0, 3, "")...) })
	for _, name := range []string{"00007.mem", "00008.mem", "000009.vlog"} {
		requireNoError(t, os.WriteFile(filepath.Join(dir, name), nil, 0o600))
	}
	runWithStore(t, dir, func(s testStore) { s.assertEntryCount("p", 3) })
}

func TestMissingManifestDeletesNoTable(t *testing.T) {
	dir := t.TempDir()
	manifest, backupPath := filepath.Join(dir, "MANIFEST"), filepath.Join(t.TempDir(), "MANIFEST")
	runWithStore(t, dir, func(s testStore) { s.commitWrites(s.Inserts("p", 0, 3, "")...) })
	requireNoError(t, os.Rename(manifest, backupPath))
	assertErrorIs(t, Driver(dir).Open(t.Context(), drivertest.Schema(), true), spec.ErrCorrupt)
	requireNoError(t, os.Rename(backupPath, manifest))
	runWithStore(t, dir, func(s testStore) { s.assertEntryCount("p", 3) })
}
