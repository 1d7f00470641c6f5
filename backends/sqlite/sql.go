package sqlite

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agentstore/agentstore/backends/driver"
)

const namePrefix = "agentstore_"

// statementKey identifies a statement without the cost of rendering its SQL.
type statementKey struct {
	sql   string // the whole statement, if index is nil
	index *driver.Index
	kind  statementKind

	changedColumns columnSet // for updateRow

	prefixLength, aboveLength, belowLength uint8 // the lengths of a range's keys
	reverse                                bool
}

type statementKind uint8

const (
	selectRows statementKind = iota
	insertRow
	updateRow
	deleteRow
)

// columnSet is a bit set of column indexes.
type columnSet uint64

const maxColumns = 64

func (s columnSet) hasColumn(column int) bool { return s>>column&1 == 1 }

func newSelectKey(r driver.Range) statementKey {
	return statementKey{
		index: r.Index, kind: selectRows, reverse: r.Reverse,
		prefixLength: uint8(len(r.Prefix)), aboveLength: uint8(len(r.Above)), belowLength: uint8(len(r.Below)),
	}
}

// renderSQL returns the statement's text and the indexes of the columns that it selects.
func (s statementKey) renderSQL() (sql string, selected []int) {
	if s.index == nil {
		return s.sql, nil
	}
	table := s.index.Table
	whereKey := " WHERE " + joinColumns(table, s.index.Columns, "%s = ?", " AND ")
	switch s.kind {
	case insertRow:
		allColumns := filterColumns(table, func(int) bool { return true })
		return fmt.Sprintf("INSERT INTO %s (%s) VALUES (%s)", getTableName(table), joinColumnNames(table, allColumns), renderPlaceholders(len(allColumns))), nil
	case updateRow:
		return "UPDATE " + getTableName(table) + " SET " + joinColumns(table, filterColumns(table, s.changedColumns.hasColumn), "%s = ?", ", ") + whereKey, nil
	case deleteRow:
		return "DELETE FROM " + getTableName(table) + whereKey, nil
	default:
		return s.renderSelect()
	}
}

// renderSelect omits the prefix's columns, whose values the caller has, and LIMIT, since
// SQLite computes rows lazily.
func (s statementKey) renderSelect() (sql string, selected []int) {
	table := s.index.Table
	prefixColumns, boundColumns := s.index.Columns[:s.prefixLength], s.index.Columns[s.prefixLength:]
	selected = filterColumns(table, func(column int) bool { return !slices.Contains(prefixColumns, column) })

	where := []string{joinColumns(table, prefixColumns, "%s = ?", " AND "), renderIndexPredicate(s.index)}
	if s.aboveLength > 0 {
		where = append(where, fmt.Sprintf("(%s) > (%s)", joinColumnNames(table, boundColumns[:s.aboveLength]), renderPlaceholders(int(s.aboveLength))))
	}
	if s.belowLength > 0 {
		where = append(where, fmt.Sprintf("(%s) < (%s)", joinColumnNames(table, boundColumns[:s.belowLength]), renderPlaceholders(int(s.belowLength))))
	}
	order := "%s"
	if s.reverse {
		order = "%s DESC"
	}
	values := cmp.Or(joinColumnNames(table, selected), "1")
	return fmt.Sprintf("SELECT %s FROM %s INDEXED BY %s", values, getTableName(table), getIndexName(s.index)) +
		renderClause("WHERE", strings.Join(slices.DeleteFunc(where, func(term string) bool { return term == "" }), " AND ")) +
		renderClause("ORDER BY", joinColumns(table, boundColumns, order, ", ")), selected
}

var columnTypes = map[driver.Type]string{
	driver.ID: "TEXT", driver.Text: "TEXT", driver.Blob: "BLOB",
	// As a primary key, INTEGER would alias the rowid and have no index for INDEXED BY.
	driver.Int: "INT", driver.Time: "INT", driver.Bool: "INT",
}

// renderCreateTable returns the table's definition at a format version. Its text
// must not change between releases, because [addColumns] compares it.
func renderCreateTable(table *driver.Table, version int) string {
	var columns strings.Builder
	options := "STRICT, WITHOUT ROWID"
	for _, column := range table.Columns {
		if column.Since <= version {
			fmt.Fprintf(&columns, "  %s,\n", renderColumn(column))
		}
		// Without a rowid, a row larger than a quarter of a page needs an overflow page.
		// The choice cannot be changed later, so only the original columns decide it.
		if column.Since <= max(1, table.Since) && (column.Type == driver.Text || column.Type == driver.Blob) {
			options = "STRICT"
		}
	}
	return fmt.Sprintf("CREATE TABLE %s (\n%s  PRIMARY KEY (%s)\n) %s",
		getTableName(table), &columns, joinColumnNames(table, table.Primary().Columns), options)
}

func renderColumn(column driver.Column) string {
	return fmt.Sprintf("%q %s", column.Name, columnTypes[column.Type])
}

func renderCreateIndex(index *driver.Index) string {
	return fmt.Sprintf("CREATE INDEX %s ON %s (%s)%s",
		getIndexName(index), getTableName(index.Table), joinColumnNames(index.Table, index.Columns), renderClause("WHERE", renderIndexPredicate(index)))
}

func getTableName(table *driver.Table) string { return namePrefix + table.Name }

func getIndexName(index *driver.Index) string {
	if index == index.Table.Primary() {
		return "sqlite_autoindex_" + getTableName(index.Table) + "_1"
	}
	return getTableName(index.Table) + "__" + index.Name
}

func renderIndexPredicate(index *driver.Index) string {
	return joinColumns(index.Table, index.Requires, "%s IS NOT NULL", " AND ")
}

func filterColumns(table *driver.Table, include func(column int) bool) (columns []int) {
	for column := range table.Columns {
		if include(column) {
			columns = append(columns, column)
		}
	}
	return columns
}

// joinColumns formats each column's name and joins the results. Backquotes, unlike
// double quotes, never turn the name of a missing column into a string.
func joinColumns(table *driver.Table, columns []int, format, separator string) string {
	items := make([]string, len(columns))
	for i, column := range columns {
		items[i] = fmt.Sprintf(format, "`"+table.Columns[column].Name+"`")
	}
	return strings.Join(items, separator)
}

func joinColumnNames(table *driver.Table, columns []int) string {
	return joinColumns(table, columns, "%s", ", ")
}

func renderPlaceholders(count int) string { return strings.Repeat(", ?", count)[2:] }

func renderClause(keyword, body string) string {
	if body == "" {
		return ""
	}
	return " " + keyword + " " + body
}
