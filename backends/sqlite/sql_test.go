package sqlite

import (
	"context"
	"strings"
	"testing"

	"github.com/agentstore/agentstore/backends/core"
	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/backends/memory"
)

// schemaRecorder records the schema that the core passes to Open.
type schemaRecorder struct {
	driver.Driver
	schema driver.Schema
}

func (s *schemaRecorder) Open(ctx context.Context, schema driver.Schema, create bool) error {
	s.schema = schema
	return s.Driver.Open(ctx, schema, create)
}

func getCoreSchema(t *testing.T) driver.Schema {
	recorder := &schemaRecorder{Driver: memory.Driver()}
	store, err := core.Open(t.Context(), recorder)
	requireNoError(t, err)
	requireNoError(t, store.Close())
	return recorder.schema
}

// Every kind of scan must be one pass over its own index, constrained by all its keys.
func TestScansUseTheirIndex(t *testing.T) {
	path, schema := newPath(t), getCoreSchema(t)
	openAndCloseDriver(t, Driver(path), schema)
	db := openSQL(t, path)

	checkPlan := func(s statementKey) {
		query, _ := s.renderSQL()
		args := make([]any, strings.Count(query, "?"))
		var plan string
		rows, err := db.Query("EXPLAIN QUERY PLAN "+query, args...)
		requireNoError(t, err)
		defer rows.Close()
		for rows.Next() {
			var step string
			requireNoError(t, rows.Scan(new(int), new(int), new(int), &step))
			plan += step + "\n"
		}
		requireNoError(t, rows.Err())
		usesIndex := strings.Contains(plan, getIndexName(s.index)) ||
			s.index == s.index.Table.Primary() && (len(args) == 0 || strings.Contains(plan, "PRIMARY KEY"))
		if !usesIndex || strings.Count(plan, "\n") != 1 || strings.Count(plan, "?") < len(args) {
			t.Errorf("%s\nhas this plan, expected a single pass over its index:\n%s", query, plan)
		}
	}
	for _, table := range schema.Tables {
		for _, index := range table.Indexes {
			columnCount := uint8(len(index.Columns))
			for prefix := range columnCount + 1 {
				for above := range columnCount - prefix + 1 {
					for below := range columnCount - prefix + 1 {
						checkPlan(statementKey{index: index, prefixLength: prefix, aboveLength: above, belowLength: below})
						checkPlan(statementKey{index: index, prefixLength: prefix, aboveLength: above, belowLength: below, reverse: true})
					}
				}
			}
		}
	}
}

func TestTextIsStoredAsText(t *testing.T) {
	path := newPath(t)
	e := openEntries(t, Driver(path))
	requireNoError(t, e.Write(t.Context(), e.Inserts("007", 0, 1, "nul\x00 \xff")...))
	var actual string
	requireNoError(t, openSQL(t, path).QueryRow(`SELECT concat_ws(' ', typeof(text), octet_length(text), typeof(offset))
		FROM agentstore_entries WHERE parent = '007'`).Scan(&actual))
	if expected := "text 6 integer"; actual != expected {
		t.Errorf("the stored types and length are %q, expected %q", actual, expected)
	}
}
