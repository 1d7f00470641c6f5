package txn

import (
	"iter"

	"github.com/agentstore/agentstore/backends/core/internal/row"
	"github.com/agentstore/agentstore/backends/driver"
)

// Table reads and writes records of type R. A row that cannot be decoded fails
// the transaction.
type Table[R any] struct {
	*driver.Table
	Bind func(*R, *row.Columns)
}

func (table *Table[R]) EncodeRecord(t *Tx, record *R) driver.Row {
	return t.columns.EncodeRecord(table.Table, record, table.Bind)
}

// DecodeRow returns the record that stored contains, or nil if stored is nil or corrupt.
func (table *Table[R]) DecodeRow(t *Tx, stored driver.Row) *R {
	if stored == nil {
		return nil
	}
	record := new(R)
	if !table.fillRecord(t, stored, record) {
		return nil
	}
	return record
}

func (table *Table[R]) fillRecord(t *Tx, stored driver.Row, record *R) bool {
	err := t.columns.DecodeRow(table.Table, stored, record, table.Bind)
	t.SetError(err)
	return err == nil
}

// GetRecord returns the record with a primary key, or nil.
func (table *Table[R]) GetRecord(t *Tx, key ...driver.Value) *R {
	return table.DecodeRow(t, t.GetRow(table.Table, key))
}

// HasRecord reports whether a primary key is in use, without decoding its row.
func (table *Table[R]) HasRecord(t *Tx, key ...driver.Value) bool {
	return t.GetRow(table.Table, key) != nil
}

// InsertRecord writes a record whose primary key is known to be unused.
func (table *Table[R]) InsertRecord(t *Tx, record *R) {
	t.InsertRow(table.Table, table.EncodeRecord(t, record))
}

// PutRecord inserts or replaces a record.
func (table *Table[R]) PutRecord(t *Tx, record *R) {
	t.PutRow(table.Table, table.EncodeRecord(t, record))
}

// SelectRange returns the range of the records whose primary key starts with prefix.
func (table *Table[R]) SelectRange(prefix ...driver.Value) Range {
	return Range{Index: table.Primary(), Prefix: prefix}
}

// ScanRecords is the fastest way to read a range. Visit must not use t or retain
// its argument.
func (table *Table[R]) ScanRecords(t *Tx, r Range, visit func(*R) bool) {
	var record, zero R
	t.ScanRows(r, func(stored driver.Row) bool {
		record = zero
		return table.fillRecord(t, stored, &record) && visit(&record)
	})
}

// ListRecords returns convert's result for each record of a range. Convert must
// not use t or retain its argument.
func (table *Table[R]) ListRecords[T any](t *Tx, r Range, convert func(*R) T) (list []T) {
	table.ScanRecords(t, r, func(record *R) bool {
		list = append(list, convert(record))
		return true
	})
	return list
}

// GetFirstRecord returns the first record of a range, or nil.
func (table *Table[R]) GetFirstRecord(t *Tx, r Range) *R {
	for record := range table.IterateRecords(t, r, 1) {
		return record
	}
	return nil
}

// IterateRecords is [Tx.IterateRows] for records.
func (table *Table[R]) IterateRecords(t *Tx, r Range, expectedCount int) iter.Seq[*R] {
	return func(yield func(*R) bool) {
		for stored := range t.IterateRows(r, expectedCount) {
			if record := table.DecodeRow(t, stored); record == nil || !yield(record) {
				return
			}
		}
	}
}
