package job

import (
	"context"
	"errors"
	"iter"
	"strings"
	"sync"

	"github.com/agentstore/agentstore/backends/core/internal/txn"
	"github.com/agentstore/agentstore/backends/driver"
)

// Manager runs the jobs of one handle, and retries transactions that a job blocks.
type Manager struct {
	db             *txn.DB
	table          *txn.Table[Job]
	kinds          map[string]AnyKind
	exclusiveJobID string
	// selectedIndexes has, by table id, the indexes that exclusive jobs select rows by.
	selectedIndexes [txn.MaxTables][]*driver.Index

	mu       sync.Mutex
	monitors map[string]*monitor // by worker
}

// NewManager returns a manager that stores its jobs in table, and makes it the
// lock policy of db.
func NewManager(db *txn.DB, table *txn.Table[Job], kinds ...AnyKind) *Manager {
	m := &Manager{
		db: db, table: table, exclusiveJobID: getExclusiveJobID(db.Schema.Version),
		kinds: make(map[string]AnyKind), monitors: make(map[string]*monitor),
	}
	for _, kind := range kinds {
		traits := kind.getTraits()
		if m.kinds[traits.Name] = kind; traits.SelectRanges != nil {
			for _, r := range traits.SelectRanges(&Job{}) {
				m.selectedIndexes[r.Index.Table.ID] = append(m.selectedIndexes[r.Index.Table.ID], r.Index)
			}
		}
	}
	db.LockPolicy = m
	return m
}

// RunView runs body on a snapshot in which no job has locked a row that it reads.
func (m *Manager) RunView(ctx context.Context, body func(*txn.Tx) error) error {
	return m.retryWhileBlocked(ctx, func() error { return m.db.RunView(ctx, body) })
}

// RunUpdate commits body at a time when no job has locked a row that it uses.
func (m *Manager) RunUpdate(ctx context.Context, prefetchKeys []driver.Ref, body func(*txn.Tx) error) error {
	return m.retryWhileBlocked(ctx, func() error { return m.db.RunUpdate(ctx, prefetchKeys, body) })
}

func (m *Manager) retryWhileBlocked(ctx context.Context, attempt func() error) error {
	for {
		err := attempt()
		blocked, ok := errors.AsType[*blockedError](err)
		if !ok {
			return err
		}
		if err := m.waitForJob(ctx, blocked.job); err != nil {
			return err
		}
	}
}

// getJob returns the job with an id, or nil if there is none or its row is a fence.
func (m *Manager) getJob(t *txn.Tx, id string) *Job {
	if j := m.table.GetRecord(t, driver.String(id)); j != nil && m.resolveKind(t, j) {
		return j
	}
	return nil
}

func (m *Manager) iterateJobs(t *txn.Tx) iter.Seq[*Job] {
	return func(yield func(*Job) bool) {
		for j := range m.table.IterateRecords(t, m.table.SelectRange(), txn.PageRows) {
			if m.resolveKind(t, j) && !yield(j) {
				return
			}
		}
	}
}

// resolveKind sets j.kind from its stored name, and reports whether j is a job.
func (m *Manager) resolveKind(t *txn.Tx, j *Job) bool {
	name := j.storedKind
	if tag, rest, ok := strings.Cut(name, "/"); ok && t.CheckVersionTag(tag) {
		name = rest
	}
	if j.kind = m.kinds[name]; j.kind == nil && name != fenceKindName {
		t.ReportCorruption("jobs.kind is outside its domain")
	}
	return j.kind != nil && t.GetError() == nil
}

// putJob tags the job's kind with the format version, so that a process of an
// older release cannot take the job over.
func (m *Manager) putJob(t *txn.Tx, j *Job) {
	j.storedKind = m.formatKind(j.kind.getTraits().Name)
	m.table.PutRecord(t, j)
}

func (m *Manager) formatKind(name string) string {
	return txn.FormatVersionTag(m.db.Schema.Version) + "/" + name
}
