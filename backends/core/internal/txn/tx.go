package txn

import (
	"fmt"
	"iter"
	"slices"

	"github.com/agentstore/agentstore/backends/core/internal/row"
	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/spec"
)

// PageRows and PageBytes bound what one read loads into memory.
const (
	PageRows  = 1000
	PageBytes = 4 << 20
)

// Tx is one call's access to a snapshot or to a batch.
//
// Its first error is sticky: later reads return nothing, later writes are ignored,
// and that error replaces the result of the transaction's body. A body therefore
// needs no error check after each operation.
type Tx struct {
	LockOwner     string // the owner whose row locks do not block the transaction
	IgnoresLocks  bool
	LocksInserted bool // whether LockOwner locks each root row that is inserted

	db      *DB
	reader  driver.Reader
	batch   *batch // nil in a view
	err     error
	columns row.Columns
}

func (t *Tx) IsView() bool { return t.batch == nil }

func (t *Tx) GetError() error { return t.err }

// SetError fails the transaction, unless err is nil or it has already failed.
func (t *Tx) SetError(err error) {
	if t.err == nil {
		t.err = err
	}
}

// ClearError lets a failed transaction continue.
func (t *Tx) ClearError() { t.err = nil }

// ReportCorruption fails the transaction with spec.ErrCorrupt.
func (t *Tx) ReportCorruption(format string, args ...any) {
	t.SetError(fmt.Errorf("%w: %s", spec.ErrCorrupt, fmt.Sprintf(format, args...)))
}

// setDriverError fails the whole batch unless err is corruption, which affects only
// the call that read the row.
func (t *Tx) setDriverError(err error) {
	t.SetError(err)
	if t.batch != nil && err != nil && t.batch.err == nil && spec.KindOf(err) != spec.ErrCorrupt {
		t.batch.err = err
	}
}

func (t *Tx) runBody(body func(*Tx) error) error {
	err := body(t)
	if t.err == nil {
		return err
	}
	t.db.LockPolicy.ResolveError(t)
	return t.err
}

// GetRow returns the row with a primary key, or nil.
func (t *Tx) GetRow(table *driver.Table, key driver.Key) driver.Row {
	if t.err != nil {
		return nil
	}
	var stored driver.Row
	if t.batch != nil {
		stored = t.loadEntry(table, key).current
	} else if rows := t.FetchRows(table, key); rows != nil {
		stored = rows[0]
	}
	if stored == nil || !t.checkLock(table, stored) {
		return nil
	}
	return stored
}

// FetchRows reads from the driver, bypassing the batch and row locks. It returns
// nil after an error.
func (t *Tx) FetchRows(table *driver.Table, keys ...driver.Key) []driver.Row {
	if t.err != nil || len(keys) == 0 {
		return nil
	}
	rows, err := t.reader.Get(table, keys...)
	if err != nil {
		t.setDriverError(err)
		return nil
	}
	return rows
}

// ScanRows visits rows that are valid only during the visit. A batch retains only
// root rows, for its read set, because a scan may exceed the available memory.
func (t *Tx) ScanRows(r Range, visit func(driver.Row) bool) {
	table := r.Index.Table
	if t.err == nil && t.batch != nil {
		t.SetError(t.batch.flushTable(table))
	}
	if t.err != nil {
		return
	}
	t.setDriverError(t.reader.Scan(driver.Range(r), func(stored driver.Row) bool {
		if t.batch != nil && t.db.Schema.IsRoot(table) {
			stored = t.RetainRow(table, stored)
		}
		return t.checkLock(table, stored) && visit(stored)
	}))
}

// RetainRow returns a copy of a scanned row, which a batch also caches.
func (t *Tx) RetainRow(table *driver.Table, stored driver.Row) driver.Row {
	if t.batch == nil {
		return slices.Clone(stored)
	}
	key := table.Primary().KeyOf(stored)
	if e := t.batch.findEntry(table, key); e != nil {
		return e.current
	}
	return t.batch.addEntry(table, key, slices.Clone(stored)).current
}

// IterateRows yields the rows of a range to a loop that may retain them and use t.
// It reads pages of growing size, the first with expectedCount rows.
func (t *Tx) IterateRows(r Range, expectedCount int) iter.Seq[driver.Row] {
	return func(yield func(driver.Row) bool) {
		for r.Limit = min(max(expectedCount, 1), PageRows); ; r.Limit = min(r.Limit*4, PageRows) {
			var page []driver.Row
			byteCount := 0
			t.ScanRows(r, func(stored driver.Row) bool {
				page = append(page, t.RetainRow(r.Index.Table, stored))
				byteCount += row.EstimateBytes(stored)
				return byteCount < PageBytes
			})
			for _, stored := range page {
				if t.err != nil || !yield(stored) {
					return
				}
			}
			if len(page) < r.Limit && byteCount < PageBytes || len(r.Prefix) == len(r.Index.Columns) {
				return
			}
			r = r.SetCursor(r.Index.KeyOf(page[len(page)-1])[len(r.Prefix):]...)
		}
	}
}
