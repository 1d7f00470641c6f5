package badger

import (
	"bytes"
	"slices"
	"sort"
	"sync"
)

const (
	maxGaps          = 4096
	maxInsertRecords = 16384
)

// interval is the half-open key range [low, high).
type interval struct{ low, high []byte }

func (i interval) containsKey(key []byte) bool {
	return bytes.Compare(i.low, key) <= 0 && bytes.Compare(key, i.high) < 0
}

// gapCache caches runs of tombstones, so that only one scan iterates over each. Until a
// compaction drops them, tombstones cost as much to scan as rows, and they accumulate where
// scans start, such as at the head of a queue.
type gapCache struct {
	mu         sync.RWMutex
	sortedGaps []gap // disjoint

	// inserts lists every key inserted after insertsSinceVersion, oldest first, because a scan
	// cannot read those that are newer than its snapshot.
	inserts             []insertRecord
	insertsSinceVersion uint64
}

// gap is an interval that has no live key at sinceVersion or later.
type gap struct {
	interval
	sinceVersion uint64
}

type insertRecord struct {
	key     []byte
	version uint64
}

// findGap returns the cached gap that contains key at version, if any.
func (g *gapCache) findGap(key []byte, version uint64) (interval, bool) {
	g.mu.RLock()
	defer g.mu.RUnlock()
	if i := g.searchGaps(key); i < len(g.sortedGaps) && g.sortedGaps[i].containsKey(key) && g.sortedGaps[i].sinceVersion <= version {
		return g.sortedGaps[i].interval, true
	}
	return interval{}, false
}

// addGap records that no key in deleted was live at version.
func (g *gapCache) addGap(deleted interval, version uint64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if version < g.insertsSinceVersion {
		return
	}
	g.removeInterval(deleted)
	g.sortedGaps = slices.Insert(g.sortedGaps, g.searchGaps(deleted.low), gap{deleted, version})
	for _, insert := range slices.Backward(g.inserts) {
		if insert.version <= version {
			break
		}
		g.excludeKey(insert.key)
	}
}

// recordInserts must be called before version is published to readers.
func (g *gapCache) recordInserts(changes []*change, version uint64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, change := range changes {
		if !change.isInsert {
			continue
		}
		g.excludeKey(change.key)
		if len(g.inserts) == maxInsertRecords {
			g.insertsSinceVersion = g.inserts[maxInsertRecords/4-1].version
			g.inserts = slices.Delete(g.inserts, 0, maxInsertRecords/4)
		}
		g.inserts = append(g.inserts, insertRecord{change.key, version})
	}
}

func (g *gapCache) excludeKey(key []byte) {
	if i := g.searchGaps(key); i < len(g.sortedGaps) && g.sortedGaps[i].containsKey(key) {
		g.removeInterval(interval{key, getSuccessorKey(key)})
	}
}

// removeInterval subtracts removed from the cached gaps. Evicting more is always safe.
func (g *gapCache) removeInterval(removed interval) {
	if len(g.sortedGaps) >= maxGaps {
		g.sortedGaps = nil
	}
	first := g.searchGaps(removed.low)
	end := first
	var remainders []gap
	for ; end < len(g.sortedGaps) && bytes.Compare(g.sortedGaps[end].low, removed.high) < 0; end++ {
		old := g.sortedGaps[end]
		for _, part := range []interval{{old.low, removed.low}, {removed.high, old.high}} {
			if bytes.Compare(part.low, part.high) < 0 {
				remainders = append(remainders, gap{part, old.sinceVersion})
			}
		}
	}
	g.sortedGaps = slices.Replace(g.sortedGaps, first, end, remainders...)
}

// searchGaps returns the index of the first gap whose upper bound is greater than key.
func (g *gapCache) searchGaps(key []byte) int {
	return sort.Search(len(g.sortedGaps), func(i int) bool { return bytes.Compare(g.sortedGaps[i].high, key) > 0 })
}
