// Package driver defines the interface that a storage engine implements to become a backend:
// tables with ordered indexes, snapshot reads and atomic writes. Package core declares the
// tables and implements every rule about threads and runs.
package driver

import "context"

// Driver is one handle on an engine. Its methods are called concurrently, after
// Open has succeeded, and none is running when Close is called.
//
// A method's context applies only to that call, including its Reader or Writer. When it is
// done, the method stops waiting and returns an error that wraps ctx.Err().
//
// Its errors should wrap a spec.Kind where one applies, and must not quote a
// password or the value of a Text or Blob column.
type Driver interface {
	// Open connects and, if create is set, creates the schema's tables in a new
	// store. Without create, a missing store is spec.ErrNotFound and nothing is
	// created. Data that is not a store is spec.ErrFormat.
	//
	// The driver stores the schema's version with the data, and passes the stored
	// one to [Schema.CheckVersion]. If that is older, Open upgrades the store: it
	// records the new version no later than its first change, and adds the tables,
	// columns and indexes that the store lacks. A table or column takes constant
	// time, and an index includes the existing rows. The core does the rest of a
	// migration through Update.
	//
	// Other processes may be creating or upgrading the same store, and Open resumes
	// the work of one that crashed. A failed Open releases its resources, and is not
	// followed by Close.
	Open(ctx context.Context, schema Schema, create bool) error

	// View calls read once and returns its error. The snapshot contains every update
	// acknowledged before the call, and only durable ones. A long view must not block updates.
	View(ctx context.Context, read func(Reader) error) error

	// Update calls write in a transaction and commits it durably, or rolls back and returns
	// write's error. After a conflict it calls write again in a new transaction, because the
	// core does not retry. If the commit's outcome is unknown, its error wraps
	// spec.ErrOutcomeUnknown; any other error means that nothing changed.
	//
	// The core runs one update at a time on a handle. Updates through different
	// handles must be serializable, or have snapshot isolation and honour [Guards].
	// The simplest implementation acquires a global lock before the snapshot.
	Update(ctx context.Context, write func(Writer) error) error

	// Watch calls changed, until ctx is done, when another handle may have changed rows of
	// table. A nil key means any row, and must be reported once watching has begun; a driver may
	// simply report it at a short interval. A driver that allows only one handle returns nil
	// immediately. After an error, the core calls Watch again.
	Watch(ctx context.Context, table *Table, changed func(Key)) error

	// Reclaim is called after a deletion. It frees the deleted rows' storage as far as the
	// engine can without blocking other calls, and may do nothing.
	Reclaim(ctx context.Context) error

	Close() error
}

// Reader reads from a snapshot, for one goroutine, until its View or Update
// returns. A stored value of the wrong type is spec.ErrCorrupt.
type Reader interface {
	// Get returns a row, or nil, for each primary key. keys may have thousands of elements, and
	// duplicates. The caller retains the rows and does not modify them.
	Get(table *Table, keys ...Key) ([]Row, error)

	// Scan calls visit for the rows of r in order, until visit returns false. The driver may
	// reuse the Row between calls, but not the memory of its strings. visit does not call the
	// Reader. It may stop early in an unlimited range of millions of rows, so the driver should
	// fetch them in pages.
	Scan(r Range, visit func(Row) bool) error
}

// Writer is a Reader that sees the changes applied through it.
type Writer interface {
	Reader

	// Apply executes writes, each on a different row. An update may call it several times, with
	// a total of at most about 16 MiB of values and 100,000 rows. guards applies to the whole
	// update, and writes may be empty.
	Apply(writes []Write, guards Guards) error
}

// Write inserts, updates or deletes one row. The driver may retain, but not modify, the
// rows.
type Write struct {
	Table *Table
	Old   Row // as it is stored; nil for an insert
	New   Row // nil for a delete
}

// Key returns the primary key of the row written.
func (w Write) Key() Key {
	if w.New != nil {
		return w.Table.Primary().KeyOf(w.New)
	}
	return w.Table.Primary().KeyOf(w.Old)
}

// Guards make snapshot isolation serializable, by declaring additional conflicts between
// concurrent updates. A driver whose updates are already serializable, or run one at a time,
// ignores them.
//
// Of two conflicting updates, the later to commit must have read the other's writes, or
// retry. Guards are passed after the reads, so blocking on a lock is insufficient: implement
// each as a write that the engine detects as a conflict.
type Guards struct {
	// Pins is the read set: existing rows that the update depends on. Each conflicts with
	// another update that writes the row or lists it in Pins.
	Pins []Ref
	// Locks conflict with locks of the same name.
	Locks []string
	// Gate is the mode in which the update acquires the store's global lock.
	Gate Gate
}

// Gate is a mode of the store's global lock.
type Gate int

// GateFree acquires no lock. GateExclusive conflicts with itself and with GateShared.
// GateShared is frequent, and should rarely conflict with itself.
const (
	GateFree Gate = iota
	GateShared
	GateExclusive
)

// Ref identifies a row.
type Ref struct {
	Table *Table
	Key   Key
}

// Range selects consecutive entries of an index.
type Range struct {
	Index *Index
	// Prefix fixes the index's leading columns.
	Prefix Key
	// Above and Below, unless empty, are exclusive bounds on the columns after
	// the prefix. An entry is compared with a bound as a tuple, on as many
	// columns as the bound has.
	Above, Below Key
	Reverse      bool
	// Limit, unless 0, is the maximum number of rows to visit.
	Limit int
	// SkipsCorrupt, which is never combined with a limit, asks a scan to omit a row
	// that it cannot decode instead of failing, so that a migration can finish.
	SkipsCorrupt bool
}
