package badger

import (
	"bytes"
	"slices"

	"github.com/tidwall/btree"

	"github.com/agentstore/agentstore/backends/driver"
)

// writer buffers an update's changes in memory. A Badger transaction would be too small for
// them, and would sort them again for every scan.
type writer struct {
	reader
	keyBuffer []byte // unused capacity, so that several keys share one allocation
	sizeDelta sizeDelta
}

// sizeDelta is the change in data size that an update causes, in bytes.
type sizeDelta struct {
	deletedBytes int64 // the estimated size of deleted rows and their entries
	contentBytes int64 // the net growth of Text and Blob values
}

// isGrowth ignores IDs and integers, which a deletion job must write before it deletes rows.
func (s sizeDelta) isGrowth() bool { return s.contentBytes > 0 }

func countContentBytes(table *driver.Table, row driver.Row) (size int64) {
	for i, value := range row {
		if table.Columns[i].Type != driver.ID {
			size += int64(len(value.Str()))
		}
	}
	return size
}

// Apply ignores the guards, since updates run one at a time.
func (w *writer) Apply(writes []driver.Write, _ driver.Guards) error {
	if w.pending == nil {
		w.pending = newPendingChanges()
	}
	// Deletions are applied first, since one row's new index key may be another's old key.
	for _, write := range writes {
		w.sizeDelta.contentBytes += countContentBytes(write.Table, write.New) - countContentBytes(write.Table, write.Old)
		if write.Old != nil {
			w.deleteOldEntries(write)
		}
	}
	for _, write := range writes {
		if write.New != nil {
			w.putNewEntries(write)
		}
	}
	return nil
}

// deleteOldEntries deletes the entries that a row no longer has.
func (w *writer) deleteOldEntries(write driver.Write) {
	if write.New == nil {
		w.sizeDelta.deletedBytes += int64(estimateRowBytes(write.Old))
	}
	for _, index := range write.Table.Indexes {
		if !index.Holds(write.Old) || !index.Moves(write) {
			continue
		}
		tombstone := &change{key: w.encodeEntryKey(index, write.Old)}
		if write.New == nil {
			w.sizeDelta.deletedBytes += int64(len(tombstone.key))
		}
		if previous, replaced := w.pending.Set(tombstone); replaced && previous.isInsert {
			w.pending.Delete(tombstone) // it was never stored, and needs no tombstone
		}
	}
}

// putNewEntries writes a row, and the entries that it did not have.
func (w *writer) putNewEntries(write driver.Write) {
	primary := w.encodeEntryKey(write.Table.Primary(), write.New)
	for i, index := range write.Table.Indexes {
		key, keyChanged := primary, index.Moves(write)
		if i > 0 {
			if !keyChanged || !index.Holds(write.New) {
				continue
			}
			key = w.encodeEntryKey(index, write.New)
		}
		entry := &change{key: key, primaryKey: primary, table: write.Table, row: write.New, isInsert: keyChanged}
		if previous, replaced := w.pending.Set(entry); replaced {
			entry.isInsert = previous.isInsert
		}
	}
}

func (w *writer) encodeEntryKey(index *driver.Index, row driver.Row) []byte {
	if cap(w.keyBuffer) < 128 {
		w.keyBuffer = make([]byte, 0, 512)
	}
	key := appendEntryKey(w.keyBuffer, index, row)
	w.keyBuffer = key[len(key):]
	return slices.Clip(key)
}

// change is the new state of one index entry.
type change struct {
	key        []byte
	primaryKey []byte // the key of the row's entry in its primary index
	table      *driver.Table
	row        driver.Row // nil deletes the entry
	isInsert   bool       // the entry is not in the stored version
	value      []byte     // set by encodeValue during the commit
}

func (c *change) isPrimaryEntry() bool { return bytes.Equal(c.key, c.primaryKey) }

func (c *change) encodeValue() {
	switch {
	case c.row == nil:
	case c.isPrimaryEntry():
		c.value = appendChecksum(c.key, appendRow(make([]byte, 0, estimateRowBytes(c.row)+checksumSize), c.table, c.row))
	default:
		c.value = appendChecksum(c.key, append(make([]byte, 0, len(c.primaryKey)+checksumSize), c.primaryKey...))
	}
}

// pendingChanges is a set of changes ordered by key. A nil pointer is an empty set.
type pendingChanges struct {
	*btree.BTreeG[*change]
	searchKey change
}

func newPendingChanges() *pendingChanges {
	isKeyLess := func(a, b *change) bool { return bytes.Compare(a.key, b.key) < 0 }
	return &pendingChanges{BTreeG: btree.NewBTreeGOptions(isKeyLess, btree.Options{NoLocks: true})}
}

func (p *pendingChanges) findChange(key []byte) (*change, bool) {
	if p == nil {
		return nil, false
	}
	p.searchKey.key = key
	return p.Get(&p.searchKey)
}

// visitChanges calls visit for each change in keyRange, and returns false if visit did.
func (p *pendingChanges) visitChanges(keyRange interval, reverse bool, visit func(*change) bool) bool {
	if p == nil {
		return true
	}
	hasMore := true
	visitInRange := func(c *change) bool {
		if !keyRange.containsKey(c.key) {
			return reverse && bytes.Equal(c.key, keyRange.high)
		}
		hasMore = visit(c)
		return hasMore
	}
	if reverse {
		p.Descend(&change{key: keyRange.high}, visitInRange)
	} else {
		p.Ascend(&change{key: keyRange.low}, visitInRange)
	}
	return hasMore
}
