package badger

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/backends/driver/drivertest"
)

// Long ranges of rows are inserted and deleted, while old snapshots also scan and cache gaps.
func TestScansSkipTombstonesAndOldVersions(t *testing.T) {
	const offsetCount = 400
	type view struct {
		reader   reader
		expected map[int]string
	}
	random := rand.New(rand.NewPCG(1, 2))
	runWithStore(t, t.TempDir(), func(s testStore) {
		stored := map[int]string{}
		var views []view
		cachedGapCount := 0
		for round := range 300 {
			var writes []driver.Write
			from, isDelete := random.IntN(offsetCount), random.IntN(3) > 0
			to := min(offsetCount, from+1+random.IntN(2)*150)
			for offset := from; offset < to; offset++ {
				write := driver.Write{Table: s.Table}
				if text, ok := stored[offset]; ok {
					write.Old = drivertest.Entry("p", offset, text)
				}
				if delete(stored, offset); !isDelete || write.Old == nil && random.IntN(50) == 0 {
					stored[offset] = strconv.Itoa(round)
					write.New = drivertest.Entry("p", offset, stored[offset])
				}
				if write.Old != nil || write.New != nil {
					writes = append(writes, write)
				}
			}
			s.commitWrites(writes...)
			acquired := s.database.snapshots.acquireSnapshot()
			views = append(views, view{s.database.newReader(t.Context(), acquired.version), maps.Clone(stored)})

			for range 4 {
				v := views[max(0, len(views)-1-random.IntN(4)*random.IntN(4))]
				above, below := random.IntN(offsetCount/2)-1, offsetCount-random.IntN(offsetCount/2)
				scanRange := s.Of("p")
				scanRange.Above, scanRange.Below = driver.Key{driver.Integer(int64(above))}, driver.Key{driver.Integer(int64(below))}
				scanRange.Reverse = random.IntN(2) == 0
				actual := map[int]string{}
				requireNoError(t, v.reader.Scan(scanRange, func(row driver.Row) bool {
					actual[int(row[1].Int())] = row[3].Str()
					return true
				}))
				expected := maps.Clone(v.expected)
				maps.DeleteFunc(expected, func(offset int, _ string) bool { return offset <= above || offset >= below })
				if !maps.Equal(actual, expected) {
					t.Fatalf("round %d, reverse %t:\n  actual: %v\nexpected: %v", round, scanRange.Reverse, actual, expected)
				}
			}
			cachedGapCount += len(s.database.gapCache.sortedGaps)
		}
		if cachedGapCount == 0 {
			t.Error("no scan cached a gap, expected at least one")
		}
	})
}

func TestTombstonesAreScannedOnce(t *testing.T) {
	const deletedCount = 10_000
	for _, reverse := range []bool{false, true} {
		runWithStore(t, t.TempDir(), func(s testStore) {
			s.commitWrites(s.Inserts("p", 0, deletedCount+2, "")...)
			s.commitWrites(s.Deletes("p", 1, deletedCount+1, "")...)
			scanRange := s.Of("p")
			scanRange.Reverse = reverse
			// Scanning a tombstone allocates, so allocations measure the work deterministically.
			allocations := testing.AllocsPerRun(3, func() {
				requireNoError(t, s.View(t.Context(), func(r driver.Reader) error {
					return r.Scan(scanRange, func(driver.Row) bool { return true })
				}))
			})
			if allocations > deletedCount/20 {
				t.Errorf("with reverse %t, a repeated scan allocates %v times, expected at most %d", reverse, allocations, deletedCount/20)
			}
			s.commitWrites(s.Inserts("p", deletedCount/2, deletedCount/2+1, "")...)
			s.assertEntryCount("p", 3)
		})
	}
}

func TestOldSnapshotCachesNoGap(t *testing.T) {
	var g gapCache
	for version := range uint64(maxInsertRecords + 1) {
		g.recordInserts([]*change{{key: []byte("b" + strconv.FormatUint(version, 10)), isInsert: true}}, version+1)
	}
	g.addGap(interval{[]byte("a"), []byte("b00")}, 0)
	if _, isCached := g.findGap([]byte("b0"), maxInsertRecords+1); isCached {
		t.Error("a cached gap contains a key that was inserted after its snapshot")
	}
}

func TestScanReturnsLatestLargeValueInBothDirections(t *testing.T) {
	runWithStore(t, t.TempDir(), func(s testStore) {
		var old driver.Row
		for version := range 2 * seekSteps {
			row := drivertest.Entry("p", 0, strings.Repeat("x", version%3*valueThreshold+version))
			s.commitWrites(driver.Write{Table: s.Table, Old: old, New: row})
			old = row
			for _, reverse := range []bool{false, true} {
				scanRange := s.Of("p")
				scanRange.Reverse = reverse
				var actual driver.Row
				requireNoError(t, s.View(t.Context(), func(r driver.Reader) error {
					return r.Scan(scanRange, func(row driver.Row) bool { actual = append(actual, row...); return true })
				}))
				if !slices.Equal(actual, row) {
					t.Fatalf("with reverse %t, Scan did not return the latest version, %d", reverse, version)
				}
			}
		}
	})
}
