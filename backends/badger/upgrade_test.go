package badger

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"

	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/backends/driver/drivertest"
	"github.com/agentstore/agentstore/spec"
)

const (
	version1RowCount = 3*indexBatchRows + 1
	byOffsetStep     = "index entries.by_offset"
)

func createVersion1Store(t *testing.T) (dir string) {
	dir = t.TempDir()
	runWithStore(t, dir, func(s testStore) { s.commitWrites(s.Inserts("p", 0, version1RowCount, "text")...) })
	return dir
}

// newVersion2Schema returns a schema that calls onBatch before each batch of byOffsetStep.
func newVersion2Schema(onBatch func(rowCount int64)) driver.Schema {
	schema := drivertest.SchemaAtVersion(2)
	schema.Progress = func(step string, rowCount int64) {
		if step == byOffsetStep {
			onBatch(rowCount)
		}
	}
	return schema
}

// assertUpgradeCompletes opens dir at version 2, and checks the progress and the new index.
func assertUpgradeCompletes(t *testing.T, dir string, expectedRowCounts ...int64) {
	t.Helper()
	var rowCounts []int64
	d, schema := Driver(dir), newVersion2Schema(func(rowCount int64) { rowCounts = append(rowCounts, rowCount) })
	requireNoError(t, d.Open(t.Context(), schema, false))
	defer func() { requireNoError(t, d.Close()) }()
	if !slices.Equal(rowCounts, expectedRowCounts) {
		t.Errorf("the reported row counts are %v, expected %v", rowCounts, expectedRowCounts)
	}
	entryCount := 0
	requireNoError(t, d.View(t.Context(), func(r driver.Reader) error {
		return r.Scan(driver.Range{Index: schema.Tables[1].Indexes[2]}, func(driver.Row) bool { entryCount++; return true })
	}))
	if entryCount != version1RowCount {
		t.Errorf("the new index has %d entries, expected %d", entryCount, version1RowCount)
	}
}

func TestKilledIndexBuildResumesAtCheckpoint(t *testing.T) {
	const dirVariable = "AGENTSTORE_TEST_UPGRADE_DIRECTORY"
	if dir := os.Getenv(dirVariable); dir != "" {
		requireNoError(t, Driver(dir).Open(t.Context(), newVersion2Schema(func(rowCount int64) {
			if rowCount > 0 {
				fmt.Print(rowCount)
				process, err := os.FindProcess(os.Getpid())
				requireNoError(t, errors.Join(err, process.Kill()))
				select {}
			}
		}), false))
		return
	}

	dir := createVersion1Store(t)
	for range 2 {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), dirVariable+"="+dir)
		if output, err := child.Output(); err == nil || string(output) != strconv.Itoa(indexBatchRows) {
			t.Fatalf("the child ended with error %v and output %q, expected a kill after one batch", err, output)
		}
		// Version 1 would not maintain the incomplete index.
		assertErrorIs(t, Driver(dir).Open(t.Context(), drivertest.Schema(), false), spec.ErrFormat)
	}
	assertUpgradeCompletes(t, dir, 0, indexBatchRows)
	assertUpgradeCompletes(t, dir)
}

func TestIndexBuildStopsOnFullDisk(t *testing.T) {
	d := &database{dir: createVersion1Store(t)}
	assertErrorIs(t, d.Open(t.Context(), newVersion2Schema(func(rowCount int64) {
		if rowCount > 0 {
			d.directory.getFreeSpace = func(string) (int64, error) { return growMargin - 1, nil }
		}
	}), false), syscall.ENOSPC)
	assertUpgradeCompletes(t, d.dir, 0, indexBatchRows, 2*indexBatchRows)
}

func TestUpgradeInterruptedBeforeRenameKeepsVersion(t *testing.T) {
	dir := createVersion1Store(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	schema := drivertest.SchemaAtVersion(2)
	schema.Progress = func(string, int64) { cancel() }
	assertErrorIs(t, Driver(dir).Open(ctx, schema, false), context.Canceled)
	requireNoError(t, os.WriteFile(filepath.Join(dir, formatTempFile), []byte("agentstore badger format 1000\n"), 0o600))

	runWithStore(t, dir, func(s testStore) { s.assertEntryCount("p", version1RowCount) })
	assertUpgradeCompletes(t, dir, 0, indexBatchRows, 2*indexBatchRows, 3*indexBatchRows)
}

func TestIndexBuildReportsCorruption(t *testing.T) {
	primary := drivertest.Schema().Tables[1].Primary()
	for name, key := range map[string][]byte{
		"row":        appendEntryKey(nil, primary, drivertest.Entry("p", 7, "")),
		"checkpoint": {checkpointPrefix, byte(drivertest.SchemaAtVersion(2).Tables[1].Indexes[2].ID)},
	} {
		t.Run(name, func(t *testing.T) {
			dir := createVersion1Store(t)
			runWithStore(t, dir, func(s testStore) {
				b := writeBatch{database: s.database}
				b.putEntry(key, []byte("no checksum"))
				b.commitTxn()
				requireNoError(t, b.err)
			})
			assertErrorIs(t, Driver(dir).Open(t.Context(), drivertest.SchemaAtVersion(2), false), spec.ErrCorrupt)
		})
	}
}

func TestRowMayEndOnlyAtVersionBoundary(t *testing.T) {
	table := &driver.Table{Columns: []driver.Column{{}, {}, {Since: 2}, {Since: 2}, {Since: 4}}}
	fullRow := slices.Repeat(driver.Row{driver.String("value")}, len(table.Columns))
	for columnCount, expectedOK := range []bool{false, false, true, false, true, true} {
		actual, expected := slices.Clone(fullRow), slices.Clone(fullRow)
		clear(expected[columnCount:])
		data := appendRow(nil, table, fullRow[:columnCount])
		if ok := decodeRow(actual, table, data); ok != expectedOK || ok && !slices.Equal(actual, expected) {
			t.Errorf("%d columns decoded as %v with ok = %t, expected ok = %t", columnCount, actual, ok, expectedOK)
		}
		if decodeRow(actual, table, append(data, 0x80)) {
			t.Errorf("%d columns and a truncated varint were decoded, expected a failure", columnCount)
		}
	}
}
