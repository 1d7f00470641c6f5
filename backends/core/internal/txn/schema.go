package txn

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agentstore/agentstore/backends/core/internal/row"
	"github.com/agentstore/agentstore/backends/driver"
)

// The limits that the fixed-size fields of a batch put on a schema.
const (
	MaxTables     = 64
	maxKeyColumns = 4
)

// Schema collects the declarations of tables. Engines store the ids of tables and
// indexes, so each declaration states its own. An invalid declaration panics.
type Schema struct {
	driver.Schema
	lockColumns [MaxTables]int // by table id; 0 for a table that has none
}

// DeclareTable adds a table with the columns that bind lists. Its first index
// becomes its primary key.
func (s *Schema) DeclareTable[R any](id int, name string, bind func(*R, *row.Columns)) *Table[R] {
	table := &driver.Table{ID: id, Name: name}
	row.DeclareColumns(table, bind)
	s.Tables = append(s.Tables, make([]*driver.Table, max(id+1-len(s.Tables), 0))...)
	if s.Tables[id] != nil {
		panic(fmt.Sprintf("tables %s and %s both have id %d", s.Tables[id].Name, name, id))
	}
	s.Tables[id], s.lockColumns[id] = table, max(findColumn(table, lockColumnName), 0)
	return &Table[R]{table, bind}
}

// IsRoot reports whether table has a lock column; see [BindLock].
func (s *Schema) IsRoot(table *driver.Table) bool { return s.lockColumns[table.ID] != 0 }

// DeclareIndex adds an index on the space-separated columns. It contains only the
// rows in which no required column is NULL.
func (table *Table[R]) DeclareIndex(id int, name, columns string, required ...string) Index {
	index := &driver.Index{
		ID: id, Name: name, Table: table.Table,
		Columns: table.getColumnIndexes(strings.Fields(columns)), Requires: table.getColumnIndexes(required),
	}
	if len(table.Indexes) == 0 && len(index.Columns) > maxKeyColumns {
		panic(fmt.Sprintf("the primary key of %s has more than %d columns", table.Name, maxKeyColumns))
	}
	table.Indexes = append(table.Indexes, index)
	return Index{index}
}

func (table *Table[R]) getColumnIndexes(names []string) (indexes []int) {
	for _, name := range names {
		index := findColumn(table.Table, name)
		if index < 0 {
			panic(fmt.Sprintf("table %s has no column %s", table.Name, name))
		}
		indexes = append(indexes, index)
	}
	return indexes
}

func findColumn(table *driver.Table, name string) int {
	return slices.IndexFunc(table.Columns, func(column driver.Column) bool { return column.Name == name })
}
