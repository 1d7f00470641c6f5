package drivertest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/agentstore/agentstore/backends/driver"
)

// The samples are edge cases of encodings, and are few so that keys collide.
var (
	sampleIDs      = []string{"", "a", "A", "a ", "a\x01", "aa", "B", "007", "$a.b", "'\"", "\uffff", "\U0010ffff", strings.Repeat("z", 512)}
	sampleTexts    = []string{"", "plain", "007", "$text", "nul\x00inside", "\xff\xfe", "é", strings.Repeat("long ", 1000)}
	sampleIntegers = []int64{math.MinInt64 + 1, -256, -1, 0, 1, 255, 256, 1<<53 + 1, math.MaxInt64}
	sampleTimes    = []int64{-62135596800000, -1, 0, 255, 256, 1700000000000, 253402300799999}
)

// generator generates random arguments.
type generator struct {
	*rand.Rand
	schema driver.Schema
}

func pickElement[T any](g generator, elements []T) T { return elements[g.IntN(len(elements))] }

func (g generator) isOneIn(n int) bool { return g.IntN(n) == 0 }

func (g generator) generateValue(typ driver.Type) driver.Value {
	switch typ {
	case driver.ID:
		return driver.String(pickElement(g, sampleIDs))
	case driver.Text, driver.Blob:
		return driver.String(pickElement(g, sampleTexts))
	case driver.Int:
		return driver.Integer(pickElement(g, sampleIntegers))
	case driver.Time:
		return driver.Integer(pickElement(g, sampleTimes))
	default:
		return driver.Integer(g.Int64N(2))
	}
}

func (g generator) generateKey(table *driver.Table, columns []int) driver.Key {
	var key driver.Key
	for _, column := range columns {
		key = append(key, g.generateValue(table.Columns[column].Type))
	}
	return key
}

// generatePrimaryKeys returns one to five keys, which may contain duplicates.
func (g generator) generatePrimaryKeys(table *driver.Table) []driver.Key {
	keys := make([]driver.Key, 1+g.IntN(5))
	for i := range keys {
		keys[i] = g.generateKey(table, table.Primary().Columns)
	}
	return keys
}

func (g generator) generateRange(index *driver.Index) driver.Range {
	prefixLength := g.IntN(len(index.Columns))
	if g.isOneIn(10) {
		prefixLength = len(index.Columns)
	}
	boundColumns := index.Columns[prefixLength:]
	return driver.Range{
		Index:   index,
		Prefix:  g.generateKey(index.Table, index.Columns[:prefixLength]),
		Above:   g.generateKey(index.Table, boundColumns[:g.IntN(len(boundColumns)+1)]),
		Below:   g.generateKey(index.Table, boundColumns[:g.IntN(len(boundColumns)+1)]),
		Reverse: g.isOneIn(2),
		Limit:   g.IntN(5),
	}
}

// generateWrites returns inserts, updates and deletes of distinct rows.
func (g generator) generateWrites(stored model) []driver.Write {
	var writes []driver.Write
	isWritten := map[string]bool{}
	for range 1 + g.IntN(20) {
		table := pickElement(g, g.schema.Tables)
		key := g.generateKey(table, table.Primary().Columns)
		rowID := formatRowID(table, key)
		if isWritten[rowID] {
			continue
		}
		isWritten[rowID] = true
		write := driver.Write{Table: table, Old: stored[rowID].row}
		if write.Old == nil || !g.isOneIn(3) {
			write.New = g.generateRow(table, key, write.Old)
		}
		writes = append(writes, write)
	}
	return writes
}

// generateRow returns a row with the primary key key, and some values copied from old.
func (g generator) generateRow(table *driver.Table, key driver.Key, old driver.Row) driver.Row {
	row := make(driver.Row, len(table.Columns))
	for i, column := range table.Columns {
		switch keyIndex := slices.Index(table.Primary().Columns, i); {
		case keyIndex >= 0:
			row[i] = key[keyIndex]
		case old != nil && g.isOneIn(2):
			row[i] = old[i]
		case g.isOneIn(5): // NULL
		case column.Name == aliasColumn:
			row[i] = driver.String(fmt.Sprintf("a%x", g.Uint64()))
		default:
			row[i] = g.generateValue(column.Type)
		}
	}
	return row
}
