package badger

import (
	"io/fs"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
)

func TestUpdatesRequireFreeSpaceMargins(t *testing.T) {
	runWithStore(t, t.TempDir(), func(s testStore) {
		setFreeBytes := func(freeBytes int64) {
			s.database.directory.getFreeSpace = func(string) (int64, error) { return freeBytes, nil }
		}
		s.commitWrites(s.Inserts("p", 0, 10, kibibyteText)...)

		setFreeBytes(growMargin - 1)
		assertErrorIs(t, s.Write(t.Context(), s.Inserts("p", 10, 11, "text")...), syscall.ENOSPC)
		s.commitWrites(s.Deletes("p", 0, 5, kibibyteText)...)

		setFreeBytes(shrinkMargin - 1)
		assertErrorIs(t, s.Write(t.Context(), s.Deletes("p", 5, 10, kibibyteText)...), syscall.ENOSPC)
		s.assertEntryCount("p", 5)

		setFreeBytes(2 * growMargin)
		s.commitWrites(s.Inserts("p", 10, 11, "")...)
		s.assertEntryCount("p", 6)
	})
}

// getClosedFileBytes returns the total size of dir's files, excluding the sparse active logs.
func getClosedFileBytes(t *testing.T, dir string) (size int64) {
	requireNoError(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && filepath.Ext(path) != ".mem" && info.Size() != 2*valueLogFileSize {
			size += info.Size()
		}
		return err
	}))
	return size
}

func TestReclaimFreesDiskSpace(t *testing.T) {
	for name, rowSize := range map[string]int{"tables": 16 << 10, "value log": 1 << 20} {
		t.Run(name, func(t *testing.T) {
			dir, text, batchRows := t.TempDir(), strings.Repeat("x", rowSize), 12<<20/rowSize
			runWithStore(t, dir, func(s testStore) {
				s.commitWrites(s.Inserts("retained", 0, 1, text)...)
				for i := range 6 {
					s.commitWrites(s.Inserts("deleted", i*batchRows, (i+1)*batchRows, text)...)
				}
				acquired := s.database.snapshots.acquireSnapshot()
				s.commitWrites(s.Deletes("deleted", 0, 6*batchRows, text)...)
				requireNoError(t, s.Reclaim(t.Context()))
				if size := getClosedFileBytes(t, dir); size < 32<<20 {
					t.Errorf("the store has %d bytes while a snapshot is open, expected at least 32 MiB", size)
				}

				s.database.snapshots.releaseSnapshot(acquired)
				requireNoError(t, s.Reclaim(t.Context()))
				if size := getClosedFileBytes(t, dir); size > 4<<20 {
					t.Errorf("the store has %d bytes after Reclaim, expected at most 4 MiB", size)
				}
				s.assertEntryCount("retained", 1)
			})
			runWithStore(t, dir, func(s testStore) {
				s.assertEntryCount("retained", 1)
				s.assertEntryCount("deleted", 0)
			})
		})
	}
}

func TestIdleStoreUsesLittleMemory(t *testing.T) {
	measureHeap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	baseline := measureHeap()
	runWithStore(t, t.TempDir(), func(testStore) {
		if size := measureHeap() - baseline; size > 32<<20 {
			t.Errorf("an idle store uses %d MiB of heap, expected at most 32", size>>20)
		}
	})
}
