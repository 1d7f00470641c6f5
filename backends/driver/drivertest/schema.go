package drivertest

import (
	"context"
	"slices"
	"testing"

	"github.com/agentstore/agentstore/backends/driver"
)

const (
	// aliasColumn is indexed without the primary key, so its values must be unique.
	aliasColumn = "alias"
	// scoreColumn is the index of the column that version 2 adds to entries.
	scoreColumn = 4
)

// Schema returns the tables that [Run] uses, which a driver's own tests may reuse.
// They have every column type and kind of index, and SQL keywords as names.
//
//	order    id | group, rank, at, done, text, data
//	entries  parent, offset | alias, text
//	marks    name, at |
func Schema() driver.Schema { return SchemaAtVersion(1) }

// SchemaAtVersion returns version 1, 2 or 3 of [Schema], as [RunUpgrade] uses them.
// Versions 2 and 3 each add columns and indexes, and version 2 adds a table. The
// IDs of the added indexes are neither contiguous nor ordered.
func SchemaAtVersion(version int) driver.Schema {
	tables := slices.DeleteFunc(declareTables(), func(t *driver.Table) bool { return t.Since > version })
	for id, table := range tables {
		table.ID = id
		table.Columns = slices.DeleteFunc(table.Columns, func(c driver.Column) bool { return c.Since > version })
		table.Indexes = slices.DeleteFunc(table.Indexes, func(x *driver.Index) bool { return x.Since > version })
		for _, index := range table.Indexes {
			index.Table = table
		}
	}
	return driver.Schema{Version: version, Tables: tables}
}

func declareTables() []*driver.Table {
	return []*driver.Table{{
		Name: "order",
		Columns: []driver.Column{
			{Name: "id", Type: driver.ID},
			{Name: "group", Type: driver.ID},
			{Name: "rank", Type: driver.Int},
			{Name: "at", Type: driver.Time},
			{Name: "done", Type: driver.Bool},
			{Name: "text", Type: driver.Text},
			{Name: "data", Type: driver.Blob},
			{Name: "default", Type: driver.ID, Since: 3},
		},
		Indexes: []*driver.Index{
			{ID: 0, Name: "primary", Columns: []int{0}},
			{ID: 1, Name: "by_group", Columns: []int{1, 3, 0}, Requires: []int{1, 3}},
			{ID: 2, Name: "by_rank", Columns: []int{4, 2, 0}, Requires: []int{2, 4}},
			{ID: 3, Name: "with_text", Columns: []int{3, 0}, Requires: []int{3, 5}},
			{ID: 254, Name: "with_data", Columns: []int{2, 0}, Requires: []int{2, 6}, Since: 2},
			{ID: 9, Name: "by_default", Columns: []int{7, 0}, Requires: []int{7}, Since: 3},
		},
	}, {
		Name: "entries",
		Columns: []driver.Column{
			{Name: "parent", Type: driver.ID},
			{Name: "offset", Type: driver.Int},
			{Name: aliasColumn, Type: driver.ID},
			{Name: "text", Type: driver.Text},
			{Name: "score", Type: driver.Int, Since: 2},
		},
		Indexes: []*driver.Index{
			{ID: 4, Name: "primary", Columns: []int{0, 1}},
			{ID: 5, Name: "by_alias", Columns: []int{2}, Requires: []int{2}},
			{ID: 40, Name: "by_offset", Columns: []int{1, 0}, Since: 2},
			{ID: 20, Name: "by_score", Columns: []int{4, 0, 1}, Requires: []int{4}, Since: 3},
		},
	}, {
		Name: "marks",
		Columns: []driver.Column{
			{Name: "at", Type: driver.Time},
			{Name: "name", Type: driver.ID},
			{Name: "note", Type: driver.Text, Since: 2},
			{Name: "data", Type: driver.Blob, Since: 3},
		},
		Indexes: []*driver.Index{
			{ID: 6, Name: "primary", Columns: []int{1, 0}},
			{ID: 7, Name: "by_time", Columns: []int{0, 1}},
		},
	}, {
		Name:  "labels",
		Since: 2,
		Columns: []driver.Column{
			{Name: "name", Type: driver.ID},
			{Name: "rank", Type: driver.Int},
			{Name: "done", Type: driver.Bool, Since: 3},
		},
		Indexes: []*driver.Index{
			{ID: 31, Name: "primary", Columns: []int{0}},
			{ID: 30, Name: "by_rank", Columns: []int{1, 0}, Requires: []int{1}},
			{ID: 12, Name: "with_rank", Columns: []int{0}, Requires: []int{1}, Since: 3},
		},
	}}
}

// Entries adds helpers for the entries table of [Schema] to an open driver.
type Entries struct {
	driver.Driver
	Table *driver.Table
}

// OpenEntries opens d, creating its store if it is missing. The caller closes it.
func OpenEntries(ctx context.Context, d driver.Driver) (Entries, error) {
	schema := Schema()
	return Entries{d, schema.Tables[1]}, d.Open(ctx, schema, true)
}

// Entry returns a row of the entries table.
func Entry(parent string, offset int, text string) driver.Row {
	return driver.Row{driver.String(parent), driver.Integer(int64(offset)), {}, driver.String(text)}
}

// Inserts returns the writes that insert parent's entries at offsets in [from, to).
func (e Entries) Inserts(parent string, from, to int, text string) []driver.Write {
	writes := make([]driver.Write, 0, to-from)
	for offset := from; offset < to; offset++ {
		writes = append(writes, driver.Write{Table: e.Table, New: padRow(e.Table, Entry(parent, offset, text))})
	}
	return writes
}

// Deletes returns the writes that undo [Entries.Inserts].
func (e Entries) Deletes(parent string, from, to int, text string) []driver.Write {
	writes := e.Inserts(parent, from, to, text)
	for i, w := range writes {
		writes[i].Old, writes[i].New = w.New, nil
	}
	return writes
}

// Write applies writes in one update.
func (e Entries) Write(ctx context.Context, writes ...driver.Write) error {
	return e.Update(ctx, func(w driver.Writer) error { return w.Apply(writes, driver.Guards{}) })
}

// Of returns the range of parent's entries.
func (e Entries) Of(parent string) driver.Range {
	return driver.Range{Index: e.Table.Primary(), Prefix: driver.Key{driver.String(parent)}}
}

// Count returns the number of parent's entries, and fails the test on an error.
func (e Entries) Count(t testing.TB, parent string) (n int) {
	t.Helper()
	err := e.View(t.Context(), func(r driver.Reader) error {
		return r.Scan(e.Of(parent), func(driver.Row) bool {
			n++
			return true
		})
	})
	if err != nil {
		t.Fatalf("counting the entries of %q: %v", parent, err)
	}
	return n
}
