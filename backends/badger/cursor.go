package badger

import (
	"bytes"
	"errors"

	"github.com/dgraph-io/badger/v4"
)

const (
	// seekSteps is the approximate cost of a seek, in iterator steps.
	seekSteps = 8
	// minGapSteps is the minimum cost, in steps, of a run of tombstones that is cached.
	minGapSteps = 32
	// maxGapSteps caches a long run incrementally, before gapCache rejects the snapshot as too old.
	maxGapSteps = 4096
)

// cursor iterates over the live keys of a range. It resolves versions and tombstones itself,
// because Badger's iterator prefetches across any number of them, even outside the range.
type cursor struct {
	txn      *badger.Txn
	iterator *badger.Iterator
	gapCache *gapCache
	bounds   interval
	reverse  bool

	key, value []byte // valid until the cursor advances
	isLive     bool
	hasValue   bool // value belongs to key's latest version
	err        error

	tombstoneRun   interval // the current run of consecutive tombstones
	tombstoneSteps int
}

func newCursor(txn *badger.Txn, cache *gapCache, keyRange interval, reverse bool) cursor {
	low, high := keyRange.low, keyRange.high
	prefixLength := 0
	for prefixLength < min(len(low), len(high)) && low[prefixLength] == high[prefixLength] {
		prefixLength++
	}
	// Prefix lets the iterator skip the tables that do not overlap the range.
	it := txn.NewIterator(badger.IteratorOptions{AllVersions: true, Reverse: reverse, Prefix: low[:prefixLength]})
	if reverse {
		it.Seek(high)
	} else {
		it.Seek(low)
	}
	return cursor{txn: txn, iterator: it, gapCache: cache, bounds: keyRange, reverse: reverse}
}

func (c *cursor) closeIterator() { c.iterator.Close() }

// advanceToLiveKey moves to the next live key, and reports whether there is one.
func (c *cursor) advanceToLiveKey() bool {
	found := c.advanceToNextKey()
	for ; found && !c.isLive; found = c.advanceToNextKey() {
		c.skipTombstone()
	}
	if c.err != nil {
		return false
	}
	if c.tombstoneSteps >= minGapSteps {
		c.gapCache.addGap(c.tombstoneRun, c.txn.ReadTs())
	}
	c.tombstoneRun, c.tombstoneSteps = interval{}, 0
	return found
}

// advanceToNextKey reads the next key in the range, live or deleted, and skips its old versions.
func (c *cursor) advanceToNextKey() bool {
	for c.err == nil && c.iterator.Valid() {
		c.key = append(c.key[:0], c.iterator.Item().Key()...)
		switch {
		case c.bounds.containsKey(c.key):
			c.readVersions()
			return true
		case c.reverse && bytes.Equal(c.key, c.bounds.high): // a seek may stop at the exclusive bound
			c.readVersions()
		default:
			return false
		}
	}
	return false
}

// readVersions loads the latest version of c.key: the first in a forward scan, the last in reverse.
func (c *cursor) readVersions() {
	for steps := 0; ; steps++ {
		if steps == seekSteps {
			c.seekPastInterval(interval{c.key, getSuccessorKey(c.key)})
			if c.reverse {
				c.isLive, c.hasValue = true, false
			}
			break
		}
		if steps == 0 || c.reverse {
			c.loadItem(c.iterator.Item())
		}
		if c.iterator.Next(); !c.iterator.Valid() || !bytes.Equal(c.iterator.Item().Key(), c.key) {
			break
		}
	}
	if c.isLive && !c.hasValue {
		item, err := c.txn.Get(c.key)
		if c.isLive = err == nil; c.isLive {
			c.value, c.err = item.ValueCopy(c.value)
		} else if !errors.Is(err, badger.ErrKeyNotFound) {
			c.err = err
		}
	}
}

// loadItem does not read the value log, where an old version's value may have been collected.
func (c *cursor) loadItem(item *badger.Item) {
	c.isLive = !item.IsDeletedOrExpired()
	if c.hasValue = c.isLive && item.EstimatedSize() < valueThreshold; c.hasValue {
		c.value, c.err = item.ValueCopy(c.value)
	}
}

func (c *cursor) seekPastInterval(keys interval) {
	if c.reverse {
		c.iterator.Seek(getPredecessorKey(keys.low))
	} else {
		c.iterator.Seek(keys.high)
	}
}

// skipTombstone extends tombstoneRun by c.key, or by the cached gap that contains it.
func (c *cursor) skipTombstone() {
	skipped, isCached := c.gapCache.findGap(c.key, c.txn.ReadTs())
	if isCached {
		c.seekPastInterval(skipped)
		c.tombstoneSteps += seekSteps
	} else {
		high := getSuccessorKey(c.key)
		skipped = interval{high[:len(c.key)], high}
		c.tombstoneSteps++
	}
	if c.reverse || c.tombstoneRun.low == nil {
		c.tombstoneRun.low = skipped.low
	}
	if !c.reverse || c.tombstoneRun.high == nil {
		c.tombstoneRun.high = skipped.high
	}
	if c.tombstoneSteps >= maxGapSteps {
		c.gapCache.addGap(c.tombstoneRun, c.txn.ReadTs())
		c.tombstoneSteps = minGapSteps
	}
}
