package sqlite

import (
	sqldriver "database/sql/driver"

	"github.com/agentstore/agentstore/backends/driver"
)

func (c *conn) Get(table *driver.Table, keys ...driver.Key) ([]driver.Row, error) {
	rows := make([]driver.Row, len(keys))
	for i, key := range keys {
		err := c.Scan(driver.Range{Index: table.Primary(), Prefix: key}, func(row driver.Row) bool {
			rows[i] = row
			return false
		})
		if err != nil {
			return nil, err
		}
	}
	return rows, nil
}

func (c *conn) Scan(r driver.Range, visit func(driver.Row) bool) error {
	if c.txErr != nil {
		return c.txErr
	}
	c.bindKey(r.Index, 0, r.Prefix)
	c.bindKey(r.Index, len(r.Prefix), r.Above)
	c.bindKey(r.Index, len(r.Prefix), r.Below)

	var row driver.Row
	var decodeErr error
	visitedCount := 0
	c.txErr = c.queryRows(newSelectKey(r), func(stmt *statement) bool {
		if row == nil {
			row = make(driver.Row, len(r.Index.Table.Columns))
			for i, value := range r.Prefix {
				row[r.Index.Columns[i]] = value
			}
		}
		decodeErr = stmt.decodeRow(row, r.Index.Table)
		visitedCount++
		return decodeErr == nil && visit(row) && visitedCount != r.Limit
	})
	if c.txErr != nil {
		return c.txErr
	}
	return decodeErr
}

// decodeRow copies the selected values into row.
func (s *statement) decodeRow(row driver.Row, table *driver.Table) error {
	for i, columnIndex := range s.columnIndexes {
		column := &table.Columns[columnIndex]
		ok := false
		switch value := s.values[i].(type) {
		case nil:
			row[columnIndex], ok = driver.Value{}, true
		case int64:
			row[columnIndex] = driver.Integer(value)
			ok = !column.Type.IsString() && !row[columnIndex].IsNull()
		case string:
			row[columnIndex], ok = driver.String(value), column.Type.IsString()
		case []byte:
			row[columnIndex], ok = driver.String(string(value)), column.Type == driver.Blob
		}
		if !ok {
			return newCorruptionError("column %s.%s contains a value of the wrong type", getTableName(table), column.Name)
		}
	}
	return nil
}

// Apply ignores the guards, since the database's write lock serializes updates.
func (c *conn) Apply(writes []driver.Write, _ driver.Guards) error {
	for i := 0; i < len(writes) && c.txErr == nil; i++ {
		c.txErr = c.applyWrite(writes[i])
	}
	return c.txErr
}

func (c *conn) applyWrite(w driver.Write) error {
	s := statementKey{index: w.Table.Primary()}
	switch {
	case w.Old == nil:
		s.kind = insertRow
		for i, value := range w.New {
			c.bindValue(w.Table.Columns[i].Type, value)
		}
		return c.execStatement(s)
	case w.New == nil:
		s.kind = deleteRow
	default:
		// SQLite rewrites every index on a column that is set, changed or not.
		s.kind = updateRow
		for i, value := range w.New {
			if value != w.Old[i] {
				s.changedColumns |= 1 << i
				c.bindValue(w.Table.Columns[i].Type, value)
			}
		}
		if s.changedColumns == 0 {
			return nil
		}
	}
	for _, column := range s.index.Columns {
		c.bindValue(w.Table.Columns[column].Type, w.Old[column])
	}
	return c.execStatement(s)
}

// bindKey binds key to the columns of index, starting at firstColumn.
func (c *conn) bindKey(index *driver.Index, firstColumn int, key driver.Key) {
	for i, value := range key {
		c.bindValue(index.Table.Columns[index.Columns[firstColumn+i]].Type, value)
	}
}

func (c *conn) bindValue(typ driver.Type, value driver.Value) {
	arg := sqldriver.NamedValue{Ordinal: len(c.args) + 1}
	switch {
	case value.IsNull():
	case typ == driver.Blob:
		arg.Value = []byte(value.Str())
	case typ.IsString():
		arg.Value = value.Str()
	default:
		arg.Value = value.Int()
	}
	c.args = append(c.args, arg)
}
