package job

import (
	"context"
	"errors"
	"fmt"
	"uuid"

	"github.com/agentstore/agentstore/backends/core/internal/txn"
	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/spec"
)

var errFenced = errors.New("the job missed its heartbeat timeout, and another handle took it over")

// Worker runs the steps of one job.
type Worker[S any] struct {
	manager       *Manager
	kind          *Kind[S]
	progress      progress // after the last committed step
	state         S        // likewise
	isStored      bool     // whether the job has a row
	isDone        bool
	stopHeartbeat func()
}

// RunJob runs a job and returns its final state. The first step starts with begin,
// which may reject the job or set Step.IsDone. A job that another handle has
// rolled back starts again.
func (m *Manager) RunJob[S any](ctx context.Context, kind *Kind[S], j Job, state S, begin func(*Step, *S) error) (S, error) {
	for {
		w := m.NewWorker(kind, j, state)
		err := w.CommitStep(ctx, func(step *Step, state *S) error {
			err := begin(step, state)
			if err == nil && !step.IsDone {
				step.IsDone = kind.RunStep(step, state)
			}
			return err
		})
		if err == nil {
			err = w.FinishJob(ctx)
		}
		if err = w.StopJob(ctx, err); !errors.Is(err, errFenced) || w.progress.Phase == Committed {
			return w.state, err
		}
	}
}

// NewWorker returns the worker of a new job. The caller must end it with StopJob.
func (m *Manager) NewWorker[S any](kind *Kind[S], j Job, state S) *Worker[S] {
	j.kind, j.worker = kind, uuid.NewV7().String()
	if j.id = kind.Name + "/" + j.worker; kind.SelectRanges != nil {
		j.id = m.exclusiveJobID
	}
	return &Worker[S]{manager: m, kind: kind, progress: progress{Job: j}, state: state}
}

// FinishJob runs the kind's steps until the job is done.
func (w *Worker[S]) FinishJob(ctx context.Context) error {
	for !w.isDone {
		err := w.CommitStep(ctx, func(step *Step, state *S) error {
			step.IsDone = w.kind.RunStep(step, state)
			return nil
		})
		if err != nil {
			return err
		}
	}
	// Reclaim is too slow to follow every small job.
	if w.progress.deletedCount > 0 && (w.isStored || w.kind.AlwaysReclaims) {
		// The rows are deleted even if it fails, and the next job calls it again.
		_ = w.manager.db.Driver.Reclaim(ctx)
	}
	return nil
}

// CommitStep runs work as one step of the job.
func (w *Worker[S]) CommitStep(ctx context.Context, work func(*Step, *S) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	var step *Step
	var state S
	// The transaction may still run after an error, so it reads a copy of the worker.
	previous := *w
	err := w.manager.RunUpdate(ctx, nil, func(t *txn.Tx) error {
		step, state = newStep(t, previous.progress), previous.state
		if err := previous.claimJob(step); err != nil {
			return err
		}
		if err := work(step, &state); err != nil {
			return err
		}
		previous.saveJob(step)
		return nil
	})
	if err != nil {
		return err
	}
	w.progress, w.state, w.isDone = step.progress, state, step.IsDone
	if !w.isStored && !w.isDone {
		w.isStored, w.stopHeartbeat = true, w.manager.startHeartbeat(w.progress.Job)
	}
	return nil
}

// StopJob ends the worker, and converts err to the error for the job's caller. An
// unfinished job is taken over at once, and StopJob waits for that until ctx ends.
func (w *Worker[S]) StopJob(ctx context.Context, err error) error {
	if w.stopHeartbeat != nil {
		w.stopHeartbeat()
	}
	if err != nil && !errors.Is(err, errFenced) && (w.isStored || errors.Is(err, spec.ErrOutcomeUnknown)) {
		_ = w.manager.db.WaitForSignal(ctx, w.manager.startMonitor(w.progress.Job, true).done)
	}
	switch {
	case err == nil || !w.isStored || w.progress.Phase != Committed:
		return err
	case w.kind.CountsAfterCommit:
		return fmt.Errorf("%w: the change was committed, but its count is unknown: %w", spec.ErrOutcomeUnknown, err)
	}
	return nil // the change has taken effect, and any handle can do the cleanup
}

// claimJob checks that a stored job still belongs to the worker, or that a new one may start.
func (w *Worker[S]) claimJob(step *Step) error {
	if w.isStored {
		stored := w.manager.getJob(step.Tx, step.id)
		if stored == nil || stored.worker != step.worker {
			return errFenced
		}
		step.heartbeatCount = stored.heartbeatCount + 1
	} else if w.kind.SelectRanges != nil {
		w.manager.BlockOnJob(step.Tx, step.id)
		step.AcquireGlobalLock(driver.GateExclusive)
	}
	return step.GetError()
}

// saveJob ends a step. It always writes a stored job's row, so that it conflicts
// with a concurrent takeover.
func (w *Worker[S]) saveJob(step *Step) {
	for _, write := range step.pendingDeletes {
		step.DeleteRow(write.Table, write.Old)
	}
	step.deletedCount += len(step.pendingDeletes)
	if table := w.manager.table; !step.IsDone {
		w.manager.putJob(step.Tx, &step.Job)
	} else if w.isStored {
		step.DeleteRow(table.Table, table.EncodeRecord(step.Tx, &step.Job))
	}
}
