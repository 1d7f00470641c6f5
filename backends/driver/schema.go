package driver

import (
	"fmt"

	"github.com/agentstore/agentstore/spec"
)

// Schema describes the tables of a store. A later version only adds to it: tables
// after the existing tables, columns after a table's existing columns, and indexes.
// The Since field of each is the version that added it, or 0 if it is as old as
// the schema or table that contains it.
type Schema struct {
	// Version is stored with the data, and increases when the stored format changes.
	Version int
	Tables  []*Table
	// Progress, unless nil, receives the calls of [Schema.ReportProgress].
	Progress func(step string, rowCount int64)
}

// CheckVersion returns an error that wraps spec.ErrFormat unless a store of
// storedVersion can be opened with s, either unchanged or after an upgrade.
func (s Schema) CheckVersion(storedVersion int) error {
	if storedVersion < 1 || storedVersion > s.Version {
		return fmt.Errorf("%w: the store has format version %d, and this release reads versions 1 to %d",
			spec.ErrFormat, storedVersion, s.Version)
	}
	return nil
}

// ReportProgress is called by [Driver.Open] while it upgrades an existing store:
// with [StepSchema] before the first change, and then for any step whose duration
// depends on the data, with the number of rows processed so far.
func (s Schema) ReportProgress(step string, rowCount int64) {
	if s.Progress != nil {
		s.Progress(step, rowCount)
	}
}

// StepSchema is the step with which every upgrade begins.
const StepSchema = "schema"

// Table is a set of rows. Names of tables, columns and indexes are lower-case
// words joined by underscores, and may be SQL keywords.
type Table struct {
	ID      int // its index in Schema.Tables, which never changes
	Name    string
	Columns []Column
	Indexes []*Index // the first is the primary key
	Since   int      // see [Schema]
}

// Primary returns the index that identifies rows. Its columns are never NULL.
func (t *Table) Primary() *Index { return t.Indexes[0] }

// Column describes one value of each row. Any column outside the primary key
// may be NULL.
type Column struct {
	Name  string
	Type  Type
	Since int // see [Schema]; the column is NULL in rows that are older
}

// Type is the data type of a column.
type Type int

// ID, Text and Blob values are strings; Int, Time and Bool values are integers.
const (
	ID   Type = iota // 0 to 512 bytes of UTF-8 without NUL, ordered bytewise
	Text             // megabytes of any bytes, mostly UTF-8, stored readably for operators; never indexed
	Blob             // megabytes of any bytes; never indexed
	Int              // 64 bits, signed
	Time             // milliseconds since the Unix epoch
	Bool             // 0 or 1
)

// IsString reports whether values of the type are strings rather than integers.
func (t Type) IsString() bool { return t <= Blob }

// Index orders a table's rows. No two rows have the same entry in it, which the
// driver need not check.
type Index struct {
	ID      int // 0 to 254, unique in the schema, in any order; never changes
	Name    string
	Table   *Table
	Columns []int // indexes into Table.Columns
	// Requires lists the columns, indexed or not, that must be non-NULL for a row to be in the
	// index. No other indexed column is ever NULL.
	Requires []int
	Since    int // see [Schema]
}

// Holds reports whether row, which may be nil, has an entry in the index.
func (x *Index) Holds(row Row) bool {
	if row == nil {
		return false
	}
	for _, column := range x.Requires {
		if row[column].IsNull() {
			return false
		}
	}
	return true
}

// KeyOf returns the key of row's entry in the index.
func (x *Index) KeyOf(row Row) Key {
	key := make(Key, len(x.Columns))
	for i, column := range x.Columns {
		key[i] = row[column]
	}
	return key
}

// Moves reports whether w adds, removes or changes its row's entry in the index.
func (x *Index) Moves(w Write) bool {
	before, after := x.Holds(w.Old), x.Holds(w.New)
	if !before || !after {
		return before != after
	}
	for _, column := range x.Columns {
		if w.Old[column] != w.New[column] {
			return true
		}
	}
	return false
}
