package drivertest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agentstore/agentstore/backends/driver"
)

// model maps each row's [formatRowID] to the row.
type model map[string]tableRow

type tableRow struct {
	table *driver.Table
	row   driver.Row
}

func formatRowID(table *driver.Table, key driver.Key) string {
	return table.Name + formatKey(table, table.Primary().Columns, key)
}

func (m model) applyWrites(writes []driver.Write) {
	for _, w := range writes {
		if rowID := formatRowID(w.Table, w.Key()); w.New == nil {
			delete(m, rowID)
		} else {
			m[rowID] = tableRow{w.Table, slices.Clone(w.New)}
		}
	}
}

func (m model) checkGet(r driver.Reader, table *driver.Table, keys []driver.Key) error {
	var expected []driver.Row
	for _, key := range keys {
		expected = append(expected, m[formatRowID(table, key)].row)
	}
	actual, err := r.Get(table, keys...)
	if err = cmp.Or(err, diffRows(table, actual, expected)); err != nil {
		return fmt.Errorf("Get(%s, %d keys): %w", table.Name, len(keys), err)
	}
	return nil
}

// checkScan compares a scan with m. A non-zero stopAfter stops it after that many rows.
func (m model) checkScan(r driver.Reader, scanRange driver.Range, stopAfter int) error {
	expected := m.scanRange(scanRange)
	expected = expected[:min(len(expected), cmp.Or(scanRange.Limit, len(expected)), cmp.Or(stopAfter, len(expected)))]
	var actual []driver.Row
	err := r.Scan(scanRange, func(row driver.Row) bool {
		actual = append(actual, slices.Clone(row))
		return len(actual) != stopAfter
	})
	table, boundColumns := scanRange.Index.Table, scanRange.Index.Columns[len(scanRange.Prefix):]
	if err = cmp.Or(err, diffRows(table, actual, expected)); err == nil {
		return nil
	}
	if stopAfter > 0 {
		err = fmt.Errorf("visit returned false at row %d: %w", stopAfter-1, err)
	}
	return fmt.Errorf("Scan(%s.%s, prefix %s, above %s, below %s, reverse %t, limit %d): %w",
		table.Name, scanRange.Index.Name, formatKey(table, scanRange.Index.Columns, scanRange.Prefix),
		formatKey(table, boundColumns, scanRange.Above), formatKey(table, boundColumns, scanRange.Below), scanRange.Reverse, scanRange.Limit, err)
}

func (m model) scanRange(scanRange driver.Range) []driver.Row {
	var rows []driver.Row
	for _, stored := range m {
		if stored.table != scanRange.Index.Table || !scanRange.Index.Holds(stored.row) {
			continue
		}
		entry := scanRange.Index.KeyOf(stored.row)
		boundColumns := entry[len(scanRange.Prefix):]
		if compareKeyPrefix(entry, scanRange.Prefix) == 0 &&
			(len(scanRange.Above) == 0 || compareKeyPrefix(boundColumns, scanRange.Above) > 0) &&
			(len(scanRange.Below) == 0 || compareKeyPrefix(boundColumns, scanRange.Below) < 0) {
			rows = append(rows, stored.row)
		}
	}
	slices.SortFunc(rows, func(a, b driver.Row) int { return compareKeyPrefix(scanRange.Index.KeyOf(a), scanRange.Index.KeyOf(b)) })
	if scanRange.Reverse {
		slices.Reverse(rows)
	}
	return rows
}

// compareKeyPrefix compares the first len(bound) columns of key with bound.
func compareKeyPrefix(key, bound driver.Key) int {
	return slices.CompareFunc(key[:len(bound)], bound, func(a, b driver.Value) int {
		return cmp.Or(cmp.Compare(a.Str(), b.Str()), cmp.Compare(a.Int(), b.Int()))
	})
}

// diffRows reports only the first mismatched row, since there may be thousands.
func diffRows(table *driver.Table, actual, expected []driver.Row) error {
	for i := range max(len(actual), len(expected)) {
		if i >= len(actual) || i >= len(expected) || !slices.Equal(actual[i], expected[i]) || (actual[i] == nil) != (expected[i] == nil) {
			return fmt.Errorf("row %d differs (%d rows, expected %d)\n  actual: %s\nexpected: %s",
				i, len(actual), len(expected), formatRow(table, actual, i), formatRow(table, expected, i))
		}
	}
	return nil
}

func formatRow(table *driver.Table, rows []driver.Row, i int) string {
	switch {
	case i >= len(rows):
		return "no more rows"
	case rows[i] == nil:
		return "nil"
	case len(rows[i]) != len(table.Columns):
		return fmt.Sprintf("a row of %d values", len(rows[i]))
	}
	formatted := make([]string, len(table.Columns))
	for columnIndex, column := range table.Columns {
		formatted[columnIndex] = column.Name + "=" + formatValue(column.Type, rows[i][columnIndex])
	}
	return strings.Join(formatted, " ")
}

func formatKey(table *driver.Table, columns []int, key driver.Key) string {
	formatted := make([]string, len(key))
	for i, value := range key {
		formatted[i] = formatValue(table.Columns[columns[i]].Type, value)
	}
	return "(" + strings.Join(formatted, ", ") + ")"
}

func formatValue(typ driver.Type, value driver.Value) string {
	const maxLength = 20
	switch text := value.Str(); {
	case value.IsNull():
		return "NULL"
	case len(text) > maxLength:
		return fmt.Sprintf("%q…[%d bytes]", text[:maxLength], len(text))
	case text != "" || typ.IsString() && value.Int() == 0: // "" and 0 are the same Value
		return fmt.Sprintf("%q", text)
	default:
		return fmt.Sprint(value.Int())
	}
}
