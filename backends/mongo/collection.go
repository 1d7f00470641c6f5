package mongo

import (
	"fmt"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/spec"
)

const (
	collectionPrefix = "agentstore_"
	idField          = "_id"
	idIndexName      = "_id_" // the name of the server's default index
)

// collection maps a table to documents: one for each row, with a field for each non-NULL column.
// A single-column primary key is stored as _id. A composite one is a unique index on ordinary
// fields, the first of which can be a shard key.
type collection struct {
	table   *driver.Table
	name    string
	fields  []string // indexed like table.Columns
	indexes []*index // indexed like table.Indexes
}

type index struct {
	*driver.Index
	name                  string
	fields                []string
	ascending, descending bson.Raw
}

func newCollection(table *driver.Table) *collection {
	c := &collection{table: table, name: collectionPrefix + table.Name}
	for _, column := range table.Columns {
		c.fields = append(c.fields, column.Name)
	}
	if key := table.Primary().Columns; len(key) == 1 {
		c.fields[key[0]] = idField
	}
	for _, idx := range table.Indexes {
		c.indexes = append(c.indexes, c.newIndex(idx))
	}
	return c
}

func (c *collection) newIndex(declaration *driver.Index) *index {
	idx := &index{Index: declaration, name: declaration.Name}
	for _, column := range declaration.Columns {
		idx.fields = append(idx.fields, c.fields[column])
	}
	if slices.Equal(idx.fields, []string{idField}) {
		if len(declaration.Requires) == 0 {
			idx.name = idIndexName
		} else { // The server rejects a second index on _id alone, so add a field that no document has.
			idx.fields = append(idx.fields, "_none")
		}
	}
	ascending, descending := newDocument(), newDocument()
	for _, field := range idx.fields {
		ascending, descending = ascending.appendInt(field, 1), descending.appendInt(field, -1)
	}
	idx.ascending, idx.descending = ascending.buildRaw(), descending.buildRaw()
	return idx
}

func (c *collection) getPrimaryIndex() *index { return c.indexes[0] }

func (c *collection) getIndex(declaration *driver.Index) *index {
	return c.indexes[slices.Index(c.table.Indexes, declaration)]
}

// appendColumn appends v to d as the field that stores column.
func (c *collection) appendColumn(d document, column int, v driver.Value) document {
	return d.appendValue(c.fields[column], c.table.Columns[column].Type, v)
}

func (c *collection) encodeRow(row driver.Row) bson.Raw {
	size := 0
	for i, v := range row {
		size += len(c.fields[i]) + len(v.Str()) + 10
	}
	d := make(document, 4, size+32)
	if c.getPrimaryIndex().name != idIndexName { // The client would otherwise copy the document to add an _id.
		id := bson.NewObjectID()
		d = append(d.appendHeader(idField, bson.TypeObjectID), id[:]...)
	}
	for i, v := range row {
		if !v.IsNull() {
			d = c.appendColumn(d, i, v)
		}
	}
	return d.buildRaw()
}

// encodeUpdate returns the update document that changes the row before into after.
func (c *collection) encodeUpdate(before, after driver.Row) bson.Raw {
	set, unset := newDocument(), newDocument()
	for i, v := range after {
		switch {
		case v == before[i]:
		case v.IsNull():
			unset = unset.appendBool(c.fields[i], true)
		default:
			set = c.appendColumn(set, i, v)
		}
	}
	update := newDocument()
	if !set.isEmpty() {
		update = update.appendDocument("$set", set.buildRaw())
	}
	if !unset.isEmpty() {
		update = update.appendDocument("$unset", unset.buildRaw())
	}
	if update.isEmpty() {
		return touchUpdate // A write that changes nothing must still conflict.
	}
	return update.buildRaw()
}

// decodeRow decodes doc into row. Missing fields are NULL, and unknown fields are ignored.
func (c *collection) decodeRow(doc bson.Raw, row driver.Row) (err error) {
	clear(row)
	text := string(doc) // All of the row's strings share this allocation.
	nextColumn := 0
	visitElements(doc, func(name []byte, v bson.RawValue, end int) bool {
		column := nextColumn // Fields are usually in column order.
		for column < len(c.fields) && c.fields[column] != string(name) {
			column++
		}
		if column == len(c.fields) {
			column = slices.IndexFunc(c.fields[:nextColumn], func(field string) bool { return field == string(name) })
		}
		if column < 0 {
			return true
		}
		nextColumn = column + 1
		var ok bool
		if row[column], ok = decodeValue(c.table.Columns[column].Type, v, text[end-len(v.Value):end]); !ok {
			err = fmt.Errorf("%w: field %s.%s has an invalid value of BSON type %v", spec.ErrCorrupt, c.name, name, v.Type)
		}
		return ok
	})
	for _, column := range c.getPrimaryIndex().Columns {
		if err == nil && row[column].IsNull() {
			return c.newMissingFieldError(column)
		}
	}
	return err
}

func (c *collection) newMissingFieldError(column int) error {
	return fmt.Errorf("%w: a document in collection %s has no field %s", spec.ErrCorrupt, c.name, c.fields[column])
}
