package job

import (
	"iter"
	"maps"
	"slices"

	"github.com/agentstore/agentstore/backends/core/internal/row"
	"github.com/agentstore/agentstore/backends/core/internal/txn"
	"github.com/agentstore/agentstore/backends/driver"
)

// progress is what a worker of any kind keeps between steps.
type progress struct {
	Job
	// cursors has the last processed entry of each index. Restarting from the
	// beginning is correct, but some engines are slow to skip deleted rows.
	cursors      map[*driver.Index]driver.Key
	rangeIndex   int // for WalkRanges
	deletedCount int
}

// Step is one transaction of a job, with a budget that keeps it short.
type Step struct {
	*txn.Tx
	progress
	IsDone     bool
	RowBudget  int // the rows that the step may still process
	byteBudget int
	// Deletes are deferred to the end of the step, because each scan after a delete
	// costs a remote engine another round trip.
	pendingDeletes []driver.Write
}

// scanCost is what each scan subtracts from Step.RowBudget.
const scanCost = 4

func newStep(t *txn.Tx, previous progress) *Step {
	t.LockOwner = previous.id
	step := &Step{Tx: t, progress: previous, RowBudget: txn.PageRows, byteBudget: txn.PageBytes}
	step.cursors = make(map[*driver.Index]driver.Key)
	maps.Copy(step.cursors, previous.cursors)
	return step
}

// EnterPhase starts a phase, in which walks start from the beginning again.
func (s *Step) EnterPhase(phase Phase) {
	s.Phase, s.rangeIndex = phase, 0
	clear(s.cursors)
}

func (s *Step) isExhausted() bool {
	return s.RowBudget <= 0 || s.byteBudget <= 0 || len(s.pendingDeletes) >= 2*txn.PageRows || s.GetError() != nil
}

// WalkRange passes to process the rows of r that earlier steps have not processed,
// and reports whether it reached the end. Process reports whether it finished its row.
func (s *Step) WalkRange(r txn.Range, expectedCount int, process func(driver.Row) bool) bool {
	for stored := range s.iterateRemainingRows(r, expectedCount) {
		if s.isExhausted() || !process(stored) {
			return false
		}
		s.RowBudget--
		s.byteBudget -= row.EstimateBytes(stored)
		s.cursors[r.Index] = r.Index.KeyOf(stored)
	}
	s.RowBudget -= scanCost
	return s.GetError() == nil
}

func (s *Step) iterateRemainingRows(r txn.Range, expectedCount int) iter.Seq[driver.Row] {
	cursor := s.cursors[r.Index]
	switch {
	case cursor == nil || !slices.Equal(cursor[:len(r.Prefix)], r.Prefix):
		return s.IterateRows(r, expectedCount)
	case len(cursor) == len(r.Prefix):
		return slices.Values([]driver.Row(nil))
	}
	return s.IterateRows(r.SetCursor(cursor[len(r.Prefix):]...), expectedCount)
}

// WalkRanges is WalkRange for consecutive ranges, which must be the same in each step.
func (s *Step) WalkRanges(ranges []txn.Range, process func(*driver.Table, driver.Row) bool) bool {
	for ; s.rangeIndex < len(ranges); s.rangeIndex++ {
		r := ranges[s.rangeIndex]
		if !s.WalkRange(r, txn.PageRows/16, func(stored driver.Row) bool { return process(r.Index.Table, stored) }) {
			return false
		}
	}
	return true
}

// QueueDelete deletes a stored row at the end of the step.
func (s *Step) QueueDelete(table *driver.Table, stored driver.Row) {
	s.pendingDeletes = append(s.pendingDeletes, driver.Write{Table: table, Old: stored})
}

// DeleteRange passes each row of r to visit and deletes it, and reports whether
// it reached the end.
func (s *Step) DeleteRange(r txn.Range, visit func(driver.Row)) bool {
	return s.WalkRange(r, s.RowBudget, func(stored driver.Row) bool {
		visit(stored)
		s.QueueDelete(r.Index.Table, stored)
		return true
	})
}

// LockSubject locks or unlocks the row of table whose key is the job's Subject.
func (s *Step) LockSubject(table *driver.Table, isLocked bool) {
	s.SetRowLock(table, driver.Key{driver.String(s.Subject)}, isLocked)
}
