// Package job runs changes that may not fit in one transaction. A job locks the
// root rows that it affects and runs in steps, each a transaction. Its row in the
// jobs table lets any handle finish it after it has committed, or roll it back
// before. A job that finishes in its first step never has a row. The package knows
// no kind of job by name.
package job

import (
	"context"

	"github.com/agentstore/agentstore/backends/core/internal/row"
	"github.com/agentstore/agentstore/backends/core/internal/txn"
)

// Job is a row of the jobs table.
type Job struct {
	Phase   Phase
	Subject string // the id of what the job changes
	Copy    string // the id of what it creates
	Bound   int64  // a limit whose meaning depends on the kind

	id             string // also the owner of its row locks
	storedKind     string // a version tag, a slash and the kind's name; version 1 has only the name
	worker         string // changes at a takeover, which fences out the previous worker
	heartbeatCount int64  // increases while the worker is running

	kind AnyKind
}

func (j *Job) BindColumns(c *row.Columns) {
	c.BindID("id", &j.id)
	c.BindID("kind", &j.storedKind)
	c.BindEnum("phase", &j.Phase)
	c.BindID("worker", &j.worker)
	c.BindCount("beats", &j.heartbeatCount)
	c.BindOptionalID("subject", &j.Subject)
	c.BindOptionalID("copy", &j.Copy)
	c.BindCount("bound", &j.Bound)
}

// Phase determines whether an abandoned job is finished or rolled back.
type Phase string

// The phases of a job.
const (
	Preparing   Phase = "preparing" // no change is visible yet
	Committed   Phase = "committed" // the change has taken effect, and only cleanup remains
	RollingBack Phase = "undoing"
)

func (p Phase) Valid() bool { return p == Preparing || p == Committed || p == RollingBack }

// Kind describes a kind of job whose worker keeps a state of type S between steps.
type Kind[S any] struct {
	Traits
	// RunStep advances the job, and reports whether it is done. It receives a copy
	// of the state, because its transaction may be retried. After a takeover the
	// state starts as zero.
	RunStep func(*Step, *S) bool
}

// Traits are the properties of a [Kind] that do not depend on its state.
type Traits struct {
	Name string
	// SelectRanges, unless nil, makes the kind exclusive, and returns the root rows
	// that a job locks. One exclusive job runs at a time, so that two never wait for
	// each other, and no other transaction may add a row to its ranges.
	SelectRanges func(*Job) []txn.Range
	// AllowsViews lets views read the rows that the job has locked.
	AllowsViews bool
	// AlwaysReclaims calls Driver.Reclaim even after a job of one step that deleted rows.
	AlwaysReclaims bool
	// CountsAfterCommit means that the caller's result is complete only after the last step.
	CountsAfterCommit bool
}

// AnyKind is a pointer to a [Kind] with any state type.
type AnyKind interface {
	getTraits() *Traits
	resumeJob(ctx context.Context, m *Manager, j Job) error
}

func (t *Traits) getTraits() *Traits { return t }

func (kind *Kind[S]) resumeJob(ctx context.Context, m *Manager, j Job) error {
	return (&Worker[S]{manager: m, kind: kind, progress: progress{Job: j}, isStored: true}).FinishJob(ctx)
}
