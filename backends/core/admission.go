package core

import (
	"context"

	"github.com/agentstore/agentstore/backends/core/internal/txn"
	"github.com/agentstore/agentstore/backends/driver"
)

func (s *store) ClaimActiveStream(ctx context.Context, threadID, runID, replacing string) (bool, error) {
	c := s.newThreadCall("ClaimActiveStream", threadID)
	c.checkID("runId", runID)
	c.checkOptionalID("replacing", replacing)
	return c.executeWrite(ctx, func(t *txn.Tx) (bool, error) {
		thread := getLiveThread(t, threadID)
		if thread == nil {
			return false, errThreadNotFound
		}
		if thread.ActiveRunID != "" && thread.ActiveRunID != runID && thread.ActiveRunID != replacing {
			return false, nil
		}
		thread.ActiveRunID = runID
		threads.PutRecord(t, thread)
		return true, nil
	})
}

func (s *store) SetActiveStream(ctx context.Context, threadID, runID string) error {
	c := s.newThreadCall("SetActiveStream", threadID)
	c.checkOptionalID("runId", runID)
	return c.changeThread(ctx, func(_ *txn.Tx, thread *threadRow) error {
		thread.ActiveRunID = runID
		return nil
	})
}

func (s *store) ClearActiveStream(ctx context.Context, threadID, runID string) (bool, error) {
	c := s.newThreadCall("ClearActiveStream", threadID)
	c.checkID("runId", runID)
	return c.executeWrite(ctx, func(t *txn.Tx) (bool, error) {
		thread := getLiveThread(t, threadID)
		if thread == nil || thread.ActiveRunID != runID {
			return false, nil
		}
		thread.ActiveRunID = ""
		threads.PutRecord(t, thread)
		return true, nil
	})
}

func (s *store) ThreadHeldByRun(ctx context.Context, runID string) (string, error) {
	c := s.newCallWithID("ThreadHeldByRun", "runId", runID)
	return c.executeRead(ctx, func(t *txn.Tx) (string, error) {
		for thread := range threads.IterateRecords(t, threadsByRun.SelectRange(driver.String(runID)), 1) {
			if thread.isLive() {
				return thread.ID, nil
			}
		}
		return "", errThreadNotFound
	})
}
