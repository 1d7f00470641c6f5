package core

import (
	"github.com/agentstore/agentstore/backends/core/internal/job"
	"github.com/agentstore/agentstore/backends/core/internal/migration"
	"github.com/agentstore/agentstore/backends/core/internal/txn"
	"github.com/agentstore/agentstore/backends/driver"
)

// schema is the stored format. The table_*.go files declare its tables. Any change
// to a released format needs a new Version, and states it in its declaration.
var schema = &txn.Schema{Version: 2}

// migrationSteps lists, by ascending version, the changes that existing rows need.
// A new table or an optional column needs none; a derived column needs
// newBackfillStep. Every new version also fences out the processes of older ones.
var migrationSteps []migration.Step

// newBackfillStep returns a step that decodes and encodes each row of a table, which
// computes its derived columns and adds it to the indexes on them.
func newBackfillStep(version int, table *driver.Table) migration.Step {
	return migration.Step{Version: version, Name: "table " + table.Name, Table: table, MigrateRow: func(t *txn.Tx, stored driver.Row) {
		if decoded := declarations[table.ID].decodeRow(t, stored); decoded != nil {
			t.PutRow(table, declarations[table.ID].encodeRecord(t, decoded))
		}
	}}
}

var (
	jobs = declareTable[job.Job](declaration{id: 13, name: "jobs", keyID: 38, key: "id"})

	migrationStates = declareTable[migration.State](declaration{id: 14, name: "migrations", since: 2, keyID: 39, key: "version step"})
)

// jobKinds lists the kinds of job that a handle can take over. Their names are stored.
var jobKinds = []job.AnyKind{
	forkJob, truncateThreadJob, truncateChunksJob, truncateTurnsJob,
	deleteStreamJob, sweepJob, purgeJob, eraseJob, importJob,
}
