package txn

import (
	"slices"
	"strconv"
	"strings"

	"github.com/agentstore/agentstore/backends/core/internal/row"
	"github.com/agentstore/agentstore/backends/driver"
)

const lockColumnName = "held_by"

// BindLock declares the lock column, which makes a table a root table. A root row
// guards the rows that belong to it: every transaction that uses those reads it.
//
// The column contains the owner of a lock that outlasts a transaction. In an
// unlocked row it contains the tag of the format version, which a process of an
// older release treats as a lock, so that it cannot change a migrated store.
func BindLock(c *row.Columns) { c.ReserveColumn(lockColumnName, driver.ID) }

// LockPolicy decides what a row lock means. Each method may fail the transaction.
type LockPolicy interface {
	// CheckLock is called, possibly during a scan, for a row that another owner has locked.
	CheckLock(t *Tx, owner string)
	// CheckRootWrite is called before a root row is inserted or replaced.
	CheckRootWrite(t *Tx, write driver.Write)
	// ResolveError may replace the error of a transaction whose body has returned.
	ResolveError(t *Tx)
}

// FormatVersionTag returns the tag of a format version, such as "v2".
func FormatVersionTag(version int) string { return "v" + strconv.Itoa(version) }

// CheckVersionTag reports whether s is the tag of a format version, and fails the
// transaction if that version is newer than the schema's.
func (t *Tx) CheckVersionTag(s string) bool {
	digits, hasPrefix := strings.CutPrefix(s, "v")
	version, err := strconv.Atoi(digits)
	if !hasPrefix || err != nil {
		return false
	}
	t.SetError(t.db.Schema.CheckVersion(version))
	return true
}

// GetLockOwner returns the owner of a row's lock, or "" if it is not locked.
func (t *Tx) GetLockOwner(table *driver.Table, stored driver.Row) string {
	column := t.db.Schema.lockColumns[table.ID]
	if column == 0 || stored[column] == t.db.unlocked || t.CheckVersionTag(stored[column].Str()) {
		return ""
	}
	return stored[column].Str()
}

// checkLock reports whether the transaction may use a row.
func (t *Tx) checkLock(table *driver.Table, stored driver.Row) bool {
	if owner := t.GetLockOwner(table, stored); owner != "" && owner != t.LockOwner && !t.IgnoresLocks {
		t.db.LockPolicy.CheckLock(t, owner)
	}
	return t.err == nil
}

// SetRowLock locks an existing root row for LockOwner, or unlocks it.
func (t *Tx) SetRowLock(table *driver.Table, key driver.Key, isLocked bool) {
	if e := t.loadEntry(table, key); t.err == nil {
		changed := slices.Clone(e.current)
		changed[t.db.Schema.lockColumns[table.ID]] = t.getLockValue(isLocked)
		t.batch.setRow(e, changed)
	}
}

func (t *Tx) getLockValue(isLocked bool) driver.Value {
	if isLocked {
		return driver.String(t.LockOwner)
	}
	return t.db.unlocked
}

// CopyLock copies the lock column, if table has one, since records do not contain it.
func (t *Tx) CopyLock(table *driver.Table, target, source driver.Row) {
	if column := t.db.Schema.lockColumns[table.ID]; column != 0 {
		target[column] = source[column]
	}
}

// prepareRootWrite checks a write to a root row, and fills in its lock column.
func (t *Tx) prepareRootWrite(e *entry, encoded driver.Row) {
	if e.current == nil {
		encoded[t.db.Schema.lockColumns[e.table.ID]] = t.getLockValue(t.LocksInserted)
	} else if t.checkLock(e.table, e.current) {
		t.CopyLock(e.table, encoded, e.current)
	}
	t.db.LockPolicy.CheckRootWrite(t, driver.Write{Table: e.table, Old: e.current, New: encoded})
}

// AcquireNamedLock makes the update conflict with any other that acquires name.
func (t *Tx) AcquireNamedLock(name string) {
	if !slices.Contains(t.batch.guards.Locks, name) {
		t.batch.guards.Locks = append(t.batch.guards.Locks, name)
	}
}

// AcquireGlobalLock makes the update hold the store-wide lock in at least mode.
func (t *Tx) AcquireGlobalLock(mode driver.Gate) {
	t.batch.guards.Gate = max(t.batch.guards.Gate, mode)
}
