package job

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"github.com/agentstore/agentstore/backends/core/internal/txn"
	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/backends/driver/keys"
)

// A rowLockError is the id of the job that has locked a row. A scan cannot read
// that job's row, so ResolveError does it afterwards.
type rowLockError string

func (e rowLockError) Error() string { return "a row is locked by job " + string(e) }

// A blockedError ends a transaction that must wait for a job and then be retried.
type blockedError struct{ job Job }

func (e *blockedError) Error() string { return rowLockError(e.job.id).Error() }

// IsBlocked reports whether err means that a transaction must wait for a job.
func IsBlocked(err error) bool {
	_, ok := errors.AsType[*blockedError](err)
	return ok
}

// CheckLock relies on the id of a job starting with the name of its kind.
func (m *Manager) CheckLock(t *txn.Tx, owner string) {
	name, _, _ := strings.Cut(owner, "/")
	if kind := m.kinds[name]; kind == nil || !kind.getTraits().AllowsViews || !t.IsView() {
		t.SetError(rowLockError(owner))
	}
}

func (m *Manager) ResolveError(t *txn.Tx) {
	if id, ok := errors.AsType[rowLockError](t.GetError()); ok {
		t.ClearError()
		m.BlockOnJob(t, string(id))
		t.ReportCorruption("a row is locked by a job that does not exist")
	}
}

// BlockOnJob makes the transaction wait for the job with an id, if it exists.
func (m *Manager) BlockOnJob(t *txn.Tx, id string) {
	if j := m.getJob(t, id); j != nil {
		t.SetError(&blockedError{*j})
	}
}

// BlockOnAnyJob makes the transaction wait until no job exists. It is for a view
// that cannot be retried after it has yielded results.
func (m *Manager) BlockOnAnyJob(t *txn.Tx) {
	for j := range m.iterateJobs(t) {
		t.SetError(&blockedError{*j})
	}
}

// CheckRootWrite blocks a write that adds an entry to a range of the exclusive job,
// whose cursor may already be past it. That job starts under the global lock in
// exclusive mode, so either the write sees the job or the job sees the write.
func (m *Manager) CheckRootWrite(t *txn.Tx, write driver.Write) {
	addsEntry := func(index *driver.Index) bool {
		return index.Table == write.Table && index.Holds(write.New) && index.Moves(write)
	}
	if t.LockOwner == m.exclusiveJobID || write.Old != nil && !slices.ContainsFunc(m.selectedIndexes[write.Table.ID], addsEntry) {
		return
	}
	t.AcquireGlobalLock(driver.GateShared)
	if j := m.getJob(t, m.exclusiveJobID); j != nil {
		for _, r := range j.kind.getTraits().SelectRanges(j) {
			if addsEntry(r.Index) && containsRow(r, write.New) {
				t.SetError(&blockedError{*j})
			}
		}
	}
}

func containsRow(r txn.Range, row driver.Row) bool {
	low, high := keys.Bounds(driver.Range(r))
	entry := keys.AppendEntry(nil, r.Index, row)
	return bytes.Compare(low, entry) <= 0 && bytes.Compare(entry, high) < 0
}

// getExclusiveJobID returns the id that every exclusive job has in a format version.
func getExclusiveJobID(version int) string {
	if version == 1 {
		return "sole"
	}
	return "sole/" + txn.FormatVersionTag(version)
}

const fenceKindName = "fence"

// FenceOlderVersions permanently stores a row under the exclusive job id of each
// older format version. A process of an older release reads that row before it
// inserts a root row or starts an exclusive job, and fails on its version tag.
func (m *Manager) FenceOlderVersions(t *txn.Tx) {
	t.AcquireGlobalLock(driver.GateExclusive)
	for version := 1; version < m.db.Schema.Version; version++ {
		id := getExclusiveJobID(version)
		m.BlockOnJob(t, id)
		m.table.PutRecord(t, &Job{id: id, storedKind: m.formatKind(fenceKindName), Phase: Committed, worker: fenceKindName})
	}
}
