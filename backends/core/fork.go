package core

import (
	"context"

	"github.com/agentstore/agentstore/backends/core/internal/job"
	"github.com/agentstore/agentstore/backends/core/internal/txn"
	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/spec"
)

// forkJob copies messages into a staged thread, which becomes visible in the last
// step. Views ignore its locks, because the source does not change.
var forkJob = &job.Kind[forkState]{Name: "fork", AllowsViews: true, RunStep: runForkStep}

type forkState struct {
	ids         *idGenerator
	copiedCount int
	result      spec.Thread
}

func (s *store) ForkThread(ctx context.Context, fork spec.Fork) (spec.Thread, error) {
	c := s.newCallWithID("ForkThread", "threadId", fork.ThreadID)
	c.checkID("fromMessageId", fork.FromMessageID)
	ids := c.checkOrGenerateID(fork.ID)
	j := job.Job{Phase: job.Preparing, Subject: fork.ThreadID}
	state, err := c.executeJob(ctx, forkJob, j, forkState{ids: ids}, func(step *job.Step, _ *forkState) error {
		source := getLiveThread(step.Tx, fork.ThreadID)
		if source == nil {
			return errThreadNotFound
		}
		lastPosition, err := findMessagePosition(step.Tx, source, fork.FromMessageID)
		if err != nil {
			return err
		}
		step.Copy, step.Bound = checkGeneratedID(step.Tx, ids.getPrimaryID()), lastPosition+1
		now := s.getCurrentTime()
		return insertThread(step.Tx, &threadRow{
			IsStaged: true, Actor: source.Actor,
			ID: step.Copy, Title: source.Title, Persona: source.Persona, Model: source.Model,
			DefaultAgent: source.DefaultAgent, Metadata: source.Metadata, CreatedAt: now, UpdatedAt: now,
		})
	})
	return state.result, err
}

func runForkStep(step *job.Step, state *forkState) (isDone bool) {
	getLockedRecord(step.Tx, threads, step.Subject)
	staged := getLockedRecord(step.Tx, threads, step.Copy)
	if step.Phase == job.RollingBack {
		isDone = deleteRootRow(step, threads.Table, threads.EncodeRecord(step.Tx, staged))
	} else {
		isDone = state.copyMessages(step, staged)
		staged.IsStaged, state.result = !isDone, staged.Thread
		threads.PutRecord(step.Tx, staged)
		step.SetRowLock(threads.Table, driver.Key{driver.String(step.Copy)}, !isDone)
	}
	step.LockSubject(threads.Table, !isDone)
	return isDone
}

func (state *forkState) copyMessages(step *job.Step, staged *threadRow) bool {
	state.ids.discardCopyIDs(state.copiedCount)
	var copies []*messageRow
	isDone := step.WalkRange(messages.SelectRange(driver.String(step.Subject)).SetEnd(step.Bound), txn.PageRows, func(stored driver.Row) bool {
		m := messages.DecodeRow(step.Tx, stored)
		if m != nil {
			m.ID = checkGeneratedID(step.Tx, state.ids.getCopyID(state.copiedCount))
			m.ThreadID, m.RunID, m.Feedback = staged.ID, "", nil
			copies = append(copies, m)
			state.copiedCount++
			step.RowBudget -= len(m.Attachments)
		}
		return m != nil
	})
	if !state.ids.isUnique() {
		step.PrefetchRows(messageIDs.Table, mapSlice(copies, func(m *messageRow) driver.Key { return driver.Key{driver.String(m.ID)} }))
	}
	for _, m := range copies {
		if !state.ids.isUnique() && messageIDs.HasRecord(step.Tx, driver.String(m.ID)) {
			step.SetError(newExistsError("message"))
		}
		insertMessage(step.Tx, staged, m)
	}
	return isDone
}
