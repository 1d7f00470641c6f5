package core

import (
	"github.com/agentstore/agentstore/backends/core/internal/job"
	"github.com/agentstore/agentstore/backends/core/internal/txn"
	"github.com/agentstore/agentstore/backends/driver"
)

// newRemovalKind returns a kind of job that locks every selected root row, commits
// when it has locked them all, and then deletes them with their children.
func newRemovalKind(name string, isExclusive bool, selectRanges func(*job.Job) []txn.Range) *job.Kind[removalResult] {
	kind := &job.Kind[removalResult]{Name: name, AlwaysReclaims: true}
	if isExclusive {
		kind.SelectRanges = selectRanges
	}
	kind.RunStep = func(step *job.Step, result *removalResult) bool {
		ranges := selectRanges(&step.Job)
		switch step.Phase {
		case job.RollingBack:
			return unlockRanges(step, ranges)
		case job.Preparing:
			isLocked := step.WalkRanges(ranges, func(table *driver.Table, stored driver.Row) bool {
				result.countRow(step.Tx, table, stored)
				step.SetRowLock(table, table.Primary().KeyOf(stored), true)
				return true
			})
			if !isLocked {
				return false
			}
			step.EnterPhase(job.Committed)
		}
		return deleteRanges(step, ranges)
	}
	return kind
}

// Each function below reports whether it finished within the step's budget.

func unlockRanges(step *job.Step, ranges []txn.Range) bool {
	return step.WalkRanges(ranges, func(table *driver.Table, stored driver.Row) bool {
		step.SetRowLock(table, table.Primary().KeyOf(stored), false)
		return true
	})
}

func deleteRanges(step *job.Step, ranges []txn.Range) bool {
	return step.WalkRanges(ranges, func(table *driver.Table, stored driver.Row) bool { return deleteRootRow(step, table, stored) })
}

// deleteRootRow deletes the children of a root row, and then the row.
func deleteRootRow(step *job.Step, table *driver.Table, stored driver.Row) bool {
	if d := declarations[table.ID]; len(d.children) > 0 {
		parent, ok := d.decodeRow(step.Tx, stored).(parentRecord)
		if !ok {
			return false
		}
		for _, child := range d.children {
			if _, isDone := deleteChildren(step, parent, parent.selectChildren(child.table)); !isDone {
				return false
			}
		}
	}
	step.QueueDelete(table, stored)
	return true
}

// deleteChildren deletes the rows of r with their derived rows, and returns their number.
func deleteChildren(step *job.Step, parent parentRecord, r childRange) (deletedCount int64, isDone bool) {
	d := declarations[r.Index.Table.ID]
	_, hasDerivedRows := d.prototype.(derivingRecord)
	isDone = r.isEmpty || step.DeleteRange(r.Range, func(stored driver.Row) {
		if deletedCount++; !hasDerivedRows {
			return
		}
		if child, ok := d.decodeRow(step.Tx, stored).(derivingRecord); ok {
			child.visitDerivedRows(step.Tx, parent, step.QueueDelete)
		}
	})
	return deletedCount, isDone
}

// getLockedRecord reads a row that a job has locked. If it is missing, the
// transaction fails and the record is zero.
func getLockedRecord[R any](t *txn.Tx, table *txn.Table[R], id string) *R {
	if locked := table.GetRecord(t, driver.String(id)); locked != nil {
		return locked
	}
	t.ReportCorruption("the row of a job's subject is missing from %s", table.Name)
	return new(R)
}
