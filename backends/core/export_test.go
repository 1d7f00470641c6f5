package core

import (
	"cmp"
	"context"
	"slices"

	"github.com/agentstore/agentstore/backends/core/internal/migration"
	"github.com/agentstore/agentstore/backends/core/internal/row"
	"github.com/agentstore/agentstore/backends/core/internal/txn"
	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/spec"
)

// GetSchema returns the current schema.
func GetSchema() driver.Schema { return schema.Schema }

// A titleCount is the number of threads that had a title when the test version's
// migration ran. Counting a thread twice would show that a step was repeated.
type titleCount struct {
	Digest      string
	ThreadCount int64
}

func (count *titleCount) BindColumns(c *row.Columns) {
	c.BindID("digest", &count.Digest)
	c.BindCount("thread_count", &count.ThreadCount)
}

var (
	titleCounts    *txn.Table[titleCount]
	threadsByTitle txn.Index
)

// AddTestVersion extends the schema by one version, as a release would: with a
// table, a derived column of threads, and an index on that column. No store may be
// open while it or restore runs.
func AddTestVersion() (restore func()) {
	savedSchema, savedDeclarations, savedSteps := *schema, declarations, migrationSteps
	savedTable, savedBind := *threads.Table, threads.Bind
	schema.Version++
	version := schema.Version

	threads.Columns, threads.Bind = nil, func(thread *threadRow, c *row.Columns) {
		savedBind(thread, c)
		c.BeginVersion(version)
		c.BindOptionalID("title_digest", new(computeDigest(thread.Title)))
	}
	row.DeclareColumns(threads.Table, threads.Bind)
	threadsByTitle = threads.DeclareIndex(200, "by_title", "title_digest id", "title_digest").SetVersion(version)
	titleCounts = declareTable[titleCount](declaration{id: len(schema.Tables), name: "title_counts", since: version, keyID: 201, key: "digest"})

	migrationSteps = append(slices.Clip(migrationSteps), newBackfillStep(version, threads.Table), migration.Step{
		Version: version, Name: "title counts", Table: threads.Table,
		MigrateRow: func(t *txn.Tx, stored driver.Row) {
			digest := computeDigest(cmp.Or(threads.DecodeRow(t, stored), &threadRow{}).Title)
			count := cmp.Or(titleCounts.GetRecord(t, driver.String(digest)), &titleCount{Digest: digest})
			count.ThreadCount++
			titleCounts.PutRecord(t, count)
		},
	})
	return func() {
		*schema, declarations, migrationSteps = savedSchema, savedDeclarations, savedSteps
		*threads.Table, threads.Bind = savedTable, savedBind
	}
}

// CountThreadsByTitle counts the threads with a title through the test version's
// index, and through its table.
func CountThreadsByTitle(ctx context.Context, s spec.Store, title string) (indexCount, tableCount int, err error) {
	digest := driver.String(computeDigest(title))
	err = s.(*store).jobs.RunView(ctx, func(t *txn.Tx) error {
		indexCount = len(threads.ListRecords(t, threadsByTitle.SelectRange(digest), copyRecord))
		tableCount = int(cmp.Or(titleCounts.GetRecord(t, digest), &titleCount{}).ThreadCount)
		return nil
	})
	return indexCount, tableCount, err
}

// ListDependentTables returns the child tables and the derived tables.
func ListDependentTables() []*driver.Table {
	return slices.DeleteFunc(slices.Clone(schema.Tables), func(table *driver.Table) bool {
		return declarations[table.ID].parent == nil && !declarations[table.ID].isDerived
	})
}
