package txn

import (
	"slices"

	"github.com/agentstore/agentstore/backends/driver"
)

// The methods in this file are valid only in an update.

// PrefetchRows reads in one request the rows that GetRow would read one by one.
func (t *Tx) PrefetchRows(table *driver.Table, keys []driver.Key) {
	keys = slices.DeleteFunc(slices.Clone(keys), func(key driver.Key) bool { return t.batch.findEntry(table, key) != nil })
	for page := range slices.Chunk(keys, PageRows) {
		for i, stored := range t.FetchRows(table, page...) {
			t.batch.addEntry(table, page[i], stored)
		}
	}
}

// PrefetchRefs is PrefetchRows for rows of several tables.
func (t *Tx) PrefetchRefs(refs []driver.Ref) {
	keys := make([][]driver.Key, len(t.db.Schema.Tables))
	for _, ref := range refs {
		keys[ref.Table.ID] = append(keys[ref.Table.ID], ref.Key)
	}
	for id, table := range t.db.Schema.Tables {
		t.PrefetchRows(table, keys[id])
	}
}

func (t *Tx) loadEntry(table *driver.Table, key driver.Key) *entry {
	if e := t.batch.findEntry(table, key); e != nil {
		return e
	}
	if rows := t.FetchRows(table, key); rows != nil {
		return t.batch.addEntry(table, key, rows[0])
	}
	return &entry{}
}

// InsertRow takes ownership of a row whose primary key is known to be unused.
func (t *Tx) InsertRow(table *driver.Table, encoded driver.Row) {
	if t.err == nil {
		t.writeRow(t.batch.addEntry(table, table.Primary().KeyOf(encoded), nil), encoded)
	}
}

// PutRow takes ownership of a row, and inserts it or replaces the stored one.
func (t *Tx) PutRow(table *driver.Table, encoded driver.Row) {
	if t.err == nil {
		t.writeRow(t.loadEntry(table, table.Primary().KeyOf(encoded)), encoded)
	}
}

// DeleteRow removes a row that is known to be stored.
func (t *Tx) DeleteRow(table *driver.Table, stored driver.Row) {
	if t.err == nil {
		t.batch.setRow(t.batch.addEntry(table, table.Primary().KeyOf(stored), stored), nil)
	}
}

func (t *Tx) writeRow(e *entry, encoded driver.Row) {
	if t.err == nil && t.db.Schema.IsRoot(e.table) {
		t.prepareRootWrite(e, encoded)
	}
	if t.err == nil {
		t.batch.setRow(e, encoded)
	}
}
