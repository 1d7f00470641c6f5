package txn

import (
	"slices"

	"github.com/agentstore/agentstore/backends/core/internal/row"
	"github.com/agentstore/agentstore/backends/driver"
)

// A batch is one driver transaction, shared by the calls that commit together. It
// buffers their writes, so that a row which several of them change is written
// once, and so that the writes of a failed call can be rolled back.
type batch struct {
	db           *DB
	writer       driver.Writer
	entries      map[rowID]*entry
	rootEntries  []*entry
	dirtyEntries []*entry
	dirtyTables  uint64       // a bit for each table id
	undoLog      []undoRecord // of the running call
	guards       driver.Guards
	changeCount  int
	byteCount    int
	err          error
}

type rowID struct {
	tableID int
	key     [maxKeyColumns]driver.Value
}

// An entry is the batch's state for one primary key. A nil row does not exist.
type entry struct {
	table     *driver.Table
	key       driver.Key
	stored    driver.Row // in the driver
	current   driver.Row // after the calls so far
	isDirty   bool
	isWritten bool
}

type undoRecord struct {
	entry    *entry
	previous driver.Row
}

func newRowID(table *driver.Table, key driver.Key) rowID {
	id := rowID{tableID: table.ID}
	copy(id.key[:], key)
	return id
}

func (b *batch) isFull() bool { return b.changeCount >= 2*PageRows || b.byteCount >= PageBytes }

func (b *batch) findEntry(table *driver.Table, key driver.Key) *entry {
	return b.entries[newRowID(table, key)]
}

// addEntry caches the driver's row for a key, unless the key already has an entry.
func (b *batch) addEntry(table *driver.Table, key driver.Key, stored driver.Row) *entry {
	id := newRowID(table, key)
	e := b.entries[id]
	if e == nil {
		e = &entry{table: table, key: key, stored: stored, current: stored}
		b.entries[id] = e
		if b.db.Schema.IsRoot(table) {
			b.rootEntries = append(b.rootEntries, e)
		}
	}
	return e
}

func (b *batch) setRow(e *entry, current driver.Row) {
	b.undoLog = append(b.undoLog, undoRecord{e, e.current})
	b.changeCount++
	b.byteCount += row.EstimateBytes(current)
	b.assignRow(e, current)
}

func (b *batch) assignRow(e *entry, current driver.Row) {
	e.current = current
	if !e.isDirty {
		e.isDirty = true
		b.dirtyEntries = append(b.dirtyEntries, e)
		b.dirtyTables |= 1 << e.table.ID
	}
}

func (b *batch) newTx() *Tx { return &Tx{db: b.db, reader: b.writer, batch: b} }

// runBody adds the writes of body to the batch, unless body fails.
func (b *batch) runBody(body func(*Tx) error) error {
	b.undoLog = b.undoLog[:0]
	err := b.newTx().runBody(body)
	if err != nil {
		for _, undo := range slices.Backward(b.undoLog) {
			b.assignRow(undo.entry, undo.previous)
		}
		b.changeCount -= len(b.undoLog)
	}
	return err
}

// flushTable makes the buffered writes visible to a scan of table.
func (b *batch) flushTable(table *driver.Table) error {
	if b.dirtyTables&(1<<table.ID) != 0 {
		b.applyWrites(b.takeWrites(), driver.Guards{})
	}
	return b.err
}

// finishWrites applies the remaining writes, with the guards of the whole batch.
func (b *batch) finishWrites() error {
	writes := b.takeWrites()
	if b.changeCount == 0 {
		// Calls that only read take effect at the snapshot, and need no guard.
		b.applyWrites(writes, driver.Guards{})
		return b.err
	}
	for _, e := range b.rootEntries {
		if !e.isWritten && e.stored != nil {
			b.guards.Pins = append(b.guards.Pins, driver.Ref{Table: e.table, Key: e.key})
		}
	}
	b.applyWrites(writes, b.guards)
	return b.err
}

func (b *batch) takeWrites() []driver.Write {
	writes := make([]driver.Write, 0, len(b.dirtyEntries))
	for _, e := range b.dirtyEntries {
		if !slices.Equal(e.stored, e.current) {
			writes = append(writes, driver.Write{Table: e.table, Old: e.stored, New: e.current})
			e.stored, e.isWritten = e.current, true
		}
		e.isDirty = false
	}
	b.dirtyEntries, b.dirtyTables = b.dirtyEntries[:0], 0
	return writes
}

func (b *batch) applyWrites(writes []driver.Write, guards driver.Guards) {
	isEmpty := len(writes)+len(guards.Pins)+len(guards.Locks) == 0 && guards.Gate == driver.GateFree
	if b.err == nil && !isEmpty {
		b.err = b.writer.Apply(writes, guards)
	}
}

// resetState prepares the batch for a transaction, and reuses the memory of a small one.
func (b *batch) resetState(db *DB, writer driver.Writer) {
	if b.entries == nil || len(b.entries) > PageRows/4 {
		*b = batch{db: db, writer: writer, entries: make(map[rowID]*entry)}
		return
	}
	clear(b.entries)
	*b = batch{
		db: db, writer: writer, entries: b.entries,
		rootEntries: clearSlice(b.rootEntries), dirtyEntries: clearSlice(b.dirtyEntries), undoLog: clearSlice(b.undoLog),
	}
}

func clearSlice[T any](list []T) []T {
	clear(list[:cap(list)])
	return list[:0]
}
