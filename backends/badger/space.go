package badger

import (
	"context"
	"errors"
	"fmt"
	"syscall"
	"time"

	"github.com/dgraph-io/badger/v4"
)

// Badger writes through memory maps, so a full disk kills the process with SIGBUS. Updates
// are therefore rejected while enough space remains for its background writes.
const (
	// openMargin is the space needed to flush the memtables.
	openMargin = 8 * memTableSize
	// shrinkMargin adds space for compactions between the lower levels.
	shrinkMargin = openMargin + 32<<20
	// growMargin adds a reserve, so that deletions still succeed after inserts are rejected.
	growMargin = shrinkMargin + 32<<20
	// maxCompactionBytes is an upper bound on the size of level 0 and the base level.
	maxCompactionBytes = 4 << 30
)

// checkFreeSpace returns an error unless the disk has space for size bytes and the margin.
func (d *database) checkFreeSpace(size int64, isGrowth bool) error {
	requiredBytes := 2*size + growMargin // once in a log and once in a table
	if !isGrowth {
		requiredBytes = 2*size + shrinkMargin
	}
	if freeBytes, err := d.directory.getFreeSpace(d.directory.path); err == nil && freeBytes > requiredBytes+maxCompactionBytes {
		return nil
	}
	// The next compaction copies these two levels before it deletes them.
	for _, level := range d.db.Levels() {
		if level.Level == 0 || level.IsBaseLevel {
			requiredBytes += level.Size
		}
	}
	return d.directory.requireFreeBytes(requiredBytes)
}

func (d *dataDirectory) requireFreeBytes(requiredBytes int64) error {
	freeBytes, err := d.getFreeSpace(d.path)
	if err != nil {
		return fmt.Errorf("badger: measuring free space in %q: %w", d.path, err)
	}
	if freeBytes < requiredBytes {
		return fmt.Errorf("badger: %w: the file system of %q has %d MiB free, and the store requires at least %d MiB",
			syscall.ENOSPC, d.path, freeBytes>>20, requiredBytes>>20)
	}
	return nil
}

const (
	gcInterval = time.Minute
	// A full compaction requires deletions of at least minDeletedBytes and a quarter of the
	// tables' size, so that its cost is proportional to the deletions.
	minDeletedBytes = 4 << 20
)

// runGarbageCollector calls collectGarbage every gcInterval, and for each result channel
// from d.gcRequests. It returns when it receives nil.
func (d *database) runGarbageCollector() {
	ticks := time.Tick(gcInterval)
	for {
		select {
		case result := <-d.gcRequests:
			if result == nil {
				return
			}
			result <- d.collectGarbage()
		case <-ticks:
			if err := d.collectGarbage(); err != nil {
				d.log.Errorf("%v", err)
			}
		}
	}
}

// Reclaim delegates to the collector's goroutine, since Badger's calls cannot be canceled.
func (d *database) Reclaim(ctx context.Context) error {
	result := make(chan error, 1)
	select {
	case d.gcRequests <- result:
	case <-ctx.Done():
		return ctx.Err()
	}
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (d *database) collectGarbage() error {
	flushed, err := d.flushTombstones()
	if flushed && err == nil {
		err = d.db.Flatten(1)
	}
	for err == nil && d.checkFreeSpace(valueLogFileSize/4, false) == nil {
		err = d.db.RunValueLogGC(0.5)
	}
	if err != nil && !errors.Is(err, badger.ErrNoRewrite) {
		return fmt.Errorf("badger: reclaiming disk space: %w", err)
	}
	return nil
}

// flushTombstones moves tombstones out of the memtables and level 0, where they would remain
// until later writes. DropPrefix is Badger's only call that forces this.
func (d *database) flushTombstones() (flushed bool, err error) {
	d.writeMutex.Lock()
	defer d.writeMutex.Unlock()
	if d.fatalErr != nil || d.deletedBytes < minDeletedBytes || d.deletedBytes < d.getTableBytes()/4 || d.checkFreeSpace(0, false) != nil {
		return false, nil
	}
	if d.publishVersion() < d.lastDeleteVersion {
		return false, nil // a view can still read the rows; retry after gcInterval
	}
	b := writeBatch{database: d}
	b.putEntry(flushKey, []byte{})
	if b.commitTxn(); b.err == nil {
		b.err = d.db.DropPrefix(flushKey)
	}
	if b.err != nil {
		return false, d.disableUpdates(b.err)
	}
	d.deletedBytes = 0
	return true, nil
}

// getTableBytes returns the total size of the tables, which a full compaction copies.
func (d *database) getTableBytes() (size int64) {
	for _, level := range d.db.Levels() {
		size += level.Size
	}
	return size
}
