package badger

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/backends/driver/drivertest"
	"github.com/agentstore/agentstore/spec"
)

var kibibyteText = strings.Repeat("x", 1024)

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func assertErrorIs(t *testing.T, err, expected error) {
	t.Helper()
	if !errors.Is(err, expected) {
		t.Fatalf("the error is %v, expected %v", err, expected)
	}
}

// testStore is an open driver, with access to its unexported fields.
type testStore struct {
	drivertest.Entries
	t        *testing.T
	database *database
}

// runWithStore opens the store in dir for the duration of run.
func runWithStore(t *testing.T, dir string, run func(testStore)) {
	t.Helper()
	d := &database{dir: dir}
	entries, err := drivertest.OpenEntries(t.Context(), d)
	requireNoError(t, err)
	defer func() { requireNoError(t, d.Close()) }()
	run(testStore{entries, t, d})
}

func (s testStore) commitWrites(writes ...driver.Write) {
	s.t.Helper()
	requireNoError(s.t, s.Write(s.t.Context(), writes...))
}

func (s testStore) assertEntryCount(parent string, expected int) {
	s.t.Helper()
	if actual := s.Count(s.t, parent); actual != expected {
		s.t.Fatalf("%q has %d entries, expected %d", parent, actual, expected)
	}
}

func TestDriver(t *testing.T) {
	drivertest.Run(t, func(t *testing.T) driver.Driver { return Driver(t.TempDir()) })
}

func TestEntryKeysAvoidReservedPrefix(t *testing.T) {
	runWithStore(t, t.TempDir(), func(s testStore) {
		s.Table.Primary().ID = '!'
		s.commitWrites(s.Inserts("badger!", 0, 1, "")...)
		s.assertEntryCount("badger!", 1)
	})
}

func TestCorruptionIsReported(t *testing.T) {
	for pattern, size := range map[string]int{"*.sst": 100, "*.vlog": valueThreshold} {
		t.Run(pattern, func(t *testing.T) {
			dir := t.TempDir()
			runWithStore(t, dir, func(s testStore) { s.commitWrites(s.Inserts("p", 0, 1, "secret"+strings.Repeat(" ", size))...) })
			// Badger verifies only the newest value log on Open, so reopen to start another.
			runWithStore(t, dir, func(testStore) {})

			files, err := filepath.Glob(filepath.Join(dir, pattern))
			requireNoError(t, err)
			content, err := os.ReadFile(files[0])
			requireNoError(t, err)
			requireNoError(t, os.WriteFile(files[0], bytes.Replace(content, []byte("secret"), []byte("secreT"), 1), 0o600))

			runWithStore(t, dir, func(s testStore) {
				requireNoError(t, s.View(t.Context(), func(r driver.Reader) error {
					_, err := r.Get(s.Table, driver.Key{driver.String("p"), driver.Integer(0)})
					assertErrorIs(t, err, spec.ErrCorrupt)
					assertErrorIs(t, r.Scan(s.Of("p"), func(driver.Row) bool { return true }), spec.ErrCorrupt)
					return nil
				}))
			})
		})
	}
}

func TestFailedSyncStopsUpdates(t *testing.T) {
	dir := t.TempDir()
	runWithStore(t, dir, func(s testStore) {
		s.database.log.Errorf("Error while curlf sync: %v\n", errors.New("input/output error"))
		assertErrorIs(t, s.Write(t.Context(), s.Inserts("unknown", 0, 1, "")...), spec.ErrOutcomeUnknown)
		s.assertEntryCount("unknown", 0)
		if err := s.Write(t.Context(), s.Inserts("rejected", 0, 1, "")...); spec.KindOf(err) != spec.KindStorage {
			t.Errorf("Update after a failed sync returned %v, expected a storage error", err)
		}
	})
	runWithStore(t, dir, func(s testStore) { s.commitWrites(s.Inserts("rejected", 0, 1, "")...) })
}
