// Package migration updates the rows of a store after the driver has added the
// tables, columns and indexes of a new format version. Each transaction stores its
// cursor, so a migration can stop at any point and several processes can share it.
package migration

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/agentstore/agentstore/backends/core/internal/job"
	"github.com/agentstore/agentstore/backends/core/internal/row"
	"github.com/agentstore/agentstore/backends/core/internal/txn"
	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/spec"
)

// Step passes each row of a table to a function.
type Step struct {
	Version int
	Name    string // unique in its version, and stored
	Table   *driver.Table
	// MigrateRow may read and write any row. A corrupt row is skipped, so that the
	// store still opens and Verify can report it.
	MigrateRow func(*txn.Tx, driver.Row)
}

// State is a row of the migrations table, which has one for each started step.
type State struct {
	version  int64
	name     string
	isDone   bool
	rowCount int64
	cursor   string // the last migrated primary key; see formatCursor
}

func (s *State) BindColumns(c *row.Columns) {
	c.BindCount("version", &s.version)
	c.BindID("step", &s.name)
	c.BindBool("done", &s.isDone)
	c.BindCount("row_count", &s.rowCount)
	c.BindOptionalString("cursor", driver.Blob, &s.cursor)
}

// Migrator migrates one store.
type Migrator struct {
	Schema         *txn.Schema
	Jobs           *job.Manager
	States         *txn.Table[State]
	ReportProgress func(step string, rowCount int64)
	IsStarted      bool // set when RunSteps finds an unfinished step

	// skipsJobs is set when corruption prevents a job from finishing. The rows that
	// jobs have locked then stay as they are, and only calls on them fail.
	skipsJobs bool
}

// RunSteps fences out processes of older releases, and then runs the unfinished
// steps in order. It writes nothing to a store that is up to date.
func (m *Migrator) RunSteps(ctx context.Context, steps []Step) error {
	steps = slices.Concat(m.listFenceSteps(), steps)
	var isDone bool
	err := m.Jobs.RunView(ctx, func(t *txn.Tx) error {
		isDone = !slices.ContainsFunc(m.loadStates(t, steps), func(s State) bool { return !s.isDone })
		return nil
	})
	if err != nil {
		return err
	}
	for m.IsStarted = !isDone; !isDone; {
		var advanced []State
		maxRows := txn.PageRows
		err := m.Jobs.RunUpdate(ctx, nil, func(t *txn.Tx) error {
			advanced = m.advanceSteps(t, steps, maxRows)
			maxRows = max(maxRows/4, 1) // a long retry would conflict with an older process again
			return nil
		})
		if spec.KindOf(err) == spec.ErrCorrupt && !m.skipsJobs {
			m.skipsJobs = true
			continue
		} else if err != nil {
			return err
		}
		for _, state := range advanced {
			if state.rowCount > 0 {
				m.ReportProgress(state.name, state.rowCount)
			}
		}
		isDone = len(advanced) == 0 || advanced[len(advanced)-1].isDone
	}
	return nil
}

// listFenceSteps returns a step for each root table that writes the version tag into
// its lock column; see [txn.BindLock]. They come first, so that no older process
// changes a row after a backfill has processed it.
func (m *Migrator) listFenceSteps() (steps []Step) {
	for _, table := range m.Schema.Tables {
		if m.Schema.IsRoot(table) {
			steps = append(steps, Step{m.Schema.Version, "version tags in " + table.Name, table, func(t *txn.Tx, stored driver.Row) {
				if owner := t.GetLockOwner(table, stored); owner != "" {
					m.Jobs.BlockOnJob(t, owner)
				} else {
					t.SetRowLock(table, table.Primary().KeyOf(stored), false)
				}
			}})
		}
	}
	return steps
}

// loadStates returns the state of each step.
func (m *Migrator) loadStates(t *txn.Tx, steps []Step) []State {
	states := make([]State, len(steps))
	for i, step := range steps {
		states[i] = State{version: int64(step.Version), name: step.Name}
	}
	for stored := range m.States.IterateRecords(t, m.States.SelectRange(), txn.PageRows) {
		t.SetError(m.Schema.CheckVersion(int(stored.version)))
		if i := slices.IndexFunc(states, func(s State) bool { return s.version == stored.version && s.name == stored.name }); i >= 0 {
			states[i] = *stored
		}
	}
	return states
}

// advanceSteps migrates up to maxRows rows, and returns the states that it changed.
// The last of them is done only if all steps are.
func (m *Migrator) advanceSteps(t *txn.Tx, steps []Step, maxRows int) (advanced []State) {
	t.IgnoresLocks = true
	rowCount, byteCount := 0, 0
	for i, state := range m.loadStates(t, steps) {
		if state.isDone {
			continue
		}
		if i == 0 && state.cursor == "" {
			m.Jobs.FenceOlderVersions(t)
			m.skipCorruption(t)
		}
		table := steps[i].Table
		var page []driver.Row
		t.ScanRows(txn.Range{Index: table.Primary(), Above: parseCursor(table, state.cursor), SkipsCorrupt: true}, func(stored driver.Row) bool {
			page = append(page, t.RetainRow(table, stored))
			rowCount, byteCount = rowCount+1, byteCount+row.EstimateBytes(stored)
			return rowCount < maxRows && byteCount < txn.PageBytes
		})
		if t.GetError() != nil {
			return nil
		}
		for _, stored := range page {
			steps[i].MigrateRow(t, stored)
			m.skipCorruption(t)
		}
		state.rowCount, state.cursor = state.rowCount+int64(len(page)), "" // a cursor contains a user's ids
		if state.isDone = rowCount < maxRows && byteCount < txn.PageBytes; !state.isDone {
			state.cursor = formatCursor(table, page[len(page)-1])
		}
		m.States.PutRecord(t, &state)
		if advanced = append(advanced, state); !state.isDone {
			break
		}
	}
	return advanced
}

func (m *Migrator) skipCorruption(t *txn.Tx) {
	if err := t.GetError(); spec.KindOf(err) == spec.ErrCorrupt || m.skipsJobs && job.IsBlocked(err) {
		t.ClearError()
	}
}

// formatCursor terminates each column of a row's key with NUL, which no id contains.
func formatCursor(table *driver.Table, stored driver.Row) string {
	var cursor strings.Builder
	for _, column := range table.Primary().Columns {
		if table.Columns[column].Type.IsString() {
			cursor.WriteString(stored[column].Str() + "\x00")
		} else {
			cursor.WriteString(strconv.FormatInt(stored[column].Int(), 10) + "\x00")
		}
	}
	return cursor.String()
}

func parseCursor(table *driver.Table, cursor string) (key driver.Key) {
	values := strings.Split(cursor, "\x00")
	for i, value := range values[:min(len(values)-1, len(table.Primary().Columns))] {
		if n, err := strconv.ParseInt(value, 10, 64); err == nil && !table.Columns[table.Primary().Columns[i]].Type.IsString() {
			key = append(key, driver.Integer(n))
		} else {
			key = append(key, driver.String(value))
		}
	}
	return key
}
