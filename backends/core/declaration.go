package core

import (
	"iter"
	"slices"

	"github.com/agentstore/agentstore/backends/core/internal/row"
	"github.com/agentstore/agentstore/backends/core/internal/txn"
	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/spec"
)

// A declaration describes a table. Export, import, removal and verification follow
// from it, and from the interfaces below that the table's record type implements.
// Tables are exported and verified in the order of their ids.
type declaration struct {
	id    int
	name  string
	since int // the format version that added it, or 0
	keyID int // the index id of the primary key
	key   string

	// ownerIndex names the index of a root table that starts with the owning actor.
	ownerIndex string
	// parent is the root table that the rows belong to. Its key is a prefix of theirs.
	parent *driver.Table
	// isDerived means that the rows are computed from those of an earlier table.
	isDerived bool

	// The rest is set by declareTable.
	table        *driver.Table
	children     []*declaration
	prototype    record // a zero record, for type assertions
	newRecord    func() record
	decodeRow    func(*txn.Tx, driver.Row) record // returns nil for a corrupt row
	encodeRecord func(*txn.Tx, record) driver.Row
}

// declarations is indexed by table id.
var declarations [txn.MaxTables]*declaration

// A record is a pointer to a decoded row.
type record interface{ BindColumns(*row.Columns) }

// An exportedRecord has a field in spec.Record.
type exportedRecord interface {
	record
	exportRecords(emit func(spec.Record))
	// loadRecord copies source, and returns false if that belongs to another table.
	loadRecord(source *spec.Record) bool
	// validateRecord checks the exported fields and their size, and normalizes them.
	validateRecord(*validator)
	getSortKey() sortKey
}

// A parentRecord belongs to a table that has child tables.
type parentRecord interface {
	record
	selectChildren(child *driver.Table) childRange
	// newAudit returns an audit of its children that reports to c. During an import
	// t is nil, and the columns that are not exported are not yet set.
	newAudit(c *validator, t *txn.Tx) audit
}

// A childRange locates one parent's rows in a child table.
type childRange struct {
	txn.Range
	isEmpty bool   // the parent's counters show that a scan would find nothing
	inline  record // a last child that is stored in the parent's row, or nil
}

// An audit checks a series of records in export order, and then their totals.
type audit interface {
	checkRecord(record)
	checkTotals()
}

// A derivingRecord is a child that has rows in derived tables.
type derivingRecord interface {
	visitDerivedRows(t *txn.Tx, parent parentRecord, visit func(*driver.Table, driver.Row))
}

func declareTable[R any, P interface {
	*R
	record
}](d declaration) *txn.Table[R] {
	table := schema.DeclareTable(d.id, d.name, func(r *R, c *row.Columns) { P(r).BindColumns(c) })
	table.Since = d.since
	table.DeclareIndex(d.keyID, "key", d.key)
	d.table, d.prototype = table.Table, P(new(R))
	d.newRecord = func() record { return P(new(R)) }
	d.encodeRecord = func(t *txn.Tx, r record) driver.Row { return table.EncodeRecord(t, r.(P)) }
	d.decodeRow = func(t *txn.Tx, stored driver.Row) record {
		if decoded := table.DecodeRow(t, stored); decoded != nil {
			return P(decoded)
		}
		return nil
	}
	if declarations[d.id] = &d; d.parent != nil {
		parent := declarations[d.parent.ID]
		parent.children = append(parent.children, &d)
		slices.SortFunc(parent.children, func(a, b *declaration) int { return a.id - b.id })
	}
	return table
}

// selectAllRoots returns the ranges of all root rows, in export order.
func selectAllRoots() (ranges []txn.Range) {
	for _, table := range schema.Tables {
		if schema.IsRoot(table) {
			ranges = append(ranges, txn.Range{Index: table.Primary()})
		}
	}
	return ranges
}

// selectActorRoots returns the ranges of the root rows that an actor owns, in export order.
func selectActorRoots(actorRef string) []txn.Range {
	return mapSlice(selectAllRoots(), func(r txn.Range) txn.Range {
		d := declarations[r.Index.Table.ID]
		i := slices.IndexFunc(d.table.Indexes, func(index *driver.Index) bool { return index.Name == d.ownerIndex })
		return txn.Range{Index: d.table.Indexes[i], Prefix: driver.Key{driver.String(actorRef)}}
	})
}

func newChildRange(child *driver.Table, parentID string) childRange {
	return childRange{Index: child.Primary(), Prefix: driver.Key{driver.String(parentID)}}
}

// iterateChildren yields the children of a record in export order, with their
// declaration and their row. The row of an inline child is nil.
func (d *declaration) iterateChildren(t *txn.Tx, parent record) iter.Seq[childEntry] {
	return func(yield func(childEntry) bool) {
		for _, child := range d.children {
			r := parent.(parentRecord).selectChildren(child.table)
			if !r.isEmpty {
				for stored := range t.IterateRows(r.Range, txn.PageRows) {
					if decoded := child.decodeRow(t, stored); decoded == nil || !yield(childEntry{child, decoded, stored}) {
						return
					}
				}
			}
			if r.inline != nil && !yield(childEntry{child, r.inline, nil}) {
				return
			}
		}
	}
}

type childEntry struct {
	declaration *declaration
	record      record
	row         driver.Row
}
