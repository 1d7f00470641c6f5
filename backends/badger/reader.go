package badger

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/dgraph-io/badger/v4"

	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/backends/driver/keys"
	"github.com/agentstore/agentstore/spec"
)

// reader reads one version, merged with an update's pending changes.
//
// A primary index entry stores its row, and a secondary one stores the primary entry's key.
type reader struct {
	ctx      context.Context
	txn      *badger.Txn
	gapCache *gapCache
	rowCache *rowCache
	pending  *pendingChanges // nil until something is written
}

func (r *reader) Get(table *driver.Table, primaryKeys ...driver.Key) ([]driver.Row, error) {
	rows := make([]driver.Row, len(primaryKeys))
	buf := make([]byte, 0, 96)
	for i, key := range primaryKeys {
		buf = keys.Append(append(buf[:0], entryPrefix), table.Primary(), key)
		var err error
		if rows[i], err = r.getRow(table, buf, nil); err != nil {
			return nil, err
		}
	}
	return rows, nil
}

// getRow returns the row with the primary key key, or nil. It may decode into rowBuffer.
func (r *reader) getRow(table *driver.Table, key []byte, rowBuffer driver.Row) (driver.Row, error) {
	if change, ok := r.pending.findChange(key); ok {
		return change.row, nil
	}
	if value := r.rowCache.findValue(key, r.txn.ReadTs()); value != nil {
		return r.resolveEntry(table.Primary(), key, value, rowBuffer)
	}
	row, err := r.getStoredRow(table, key, rowBuffer)
	if err != nil {
		// Value log garbage collection may have moved the value during the lookup.
		return r.getStoredRow(table, key, rowBuffer)
	}
	return row, nil
}

func (r *reader) getStoredRow(table *driver.Table, key []byte, rowBuffer driver.Row) (row driver.Row, err error) {
	item, err := r.txn.Get(key)
	if errors.Is(err, badger.ErrKeyNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("badger: %w", err)
	}
	err = item.Value(func(value []byte) (err error) {
		row, err = r.resolveEntry(table.Primary(), key, value, rowBuffer)
		return err
	})
	return row, err
}

// resolveEntry returns the row that a stored entry of index contains or references.
func (r *reader) resolveEntry(index *driver.Index, key, value []byte, rowBuffer driver.Row) (driver.Row, error) {
	table := index.Table
	if rowBuffer == nil {
		rowBuffer = make(driver.Row, len(table.Columns))
	}
	switch payload, ok := verifyChecksum(key, value); {
	case !ok:
	case index != table.Primary():
		if row, err := r.getRow(table, payload, rowBuffer); row != nil || err != nil {
			return row, err
		}
	case decodeRow(rowBuffer, table, payload):
		return rowBuffer, nil
	}
	return nil, fmt.Errorf("%w: an entry in index %s of table %s has an invalid checksum, encoding or row reference", spec.ErrCorrupt, index.Name, table.Name)
}

func (r *reader) Scan(scanRange driver.Range, visit func(driver.Row) bool) (err error) {
	keyRange := getKeyInterval(scanRange)
	stored := newCursor(r.txn, r.gapCache, keyRange, scanRange.Reverse)
	defer stored.closeIterator()

	rowBuffer := make(driver.Row, len(scanRange.Index.Table.Columns))
	visitedCount := 0
	emitRow := func(row driver.Row, rowErr error) bool {
		if scanRange.SkipsCorrupt && errors.Is(rowErr, spec.ErrCorrupt) {
			return true
		}
		if err = cmp.Or(rowErr, r.ctx.Err()); err != nil {
			return false
		}
		visitedCount++
		return visit(row) && visitedCount != scanRange.Limit
	}

	// The cursor advances only when another entry is needed, since tombstones may follow.
	hasMore, consumed := false, true
	peekStored := func() bool {
		if consumed {
			hasMore, consumed = stored.advanceToLiveKey(), false
		}
		return hasMore
	}
	// emitStoredBefore emits the stored entries that precede key, or all if key is nil.
	emitStoredBefore := func(key []byte) bool {
		for peekStored() {
			if order := bytes.Compare(stored.key, key); key != nil && (order == 0 || order > 0 != scanRange.Reverse) {
				consumed = order == 0 // a change replaces it
				return true
			}
			if consumed = true; !emitRow(r.resolveEntry(scanRange.Index, stored.key, stored.value, rowBuffer)) {
				return false
			}
		}
		err = stored.err
		return err == nil
	}

	if r.pending.visitChanges(keyRange, scanRange.Reverse, func(c *change) bool {
		return emitStoredBefore(c.key) && (c.row == nil || emitRow(r.getRow(scanRange.Index.Table, c.primaryKey, rowBuffer)))
	}) {
		emitStoredBefore(nil)
	}
	return err
}
