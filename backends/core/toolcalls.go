package core

import (
	"cmp"
	"context"
	"time"

	"github.com/agentstore/agentstore/backends/core/internal/txn"
	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/spec"
)

func (toolCall *toolCallRow) compareCreation(other *toolCallRow) int {
	return cmp.Or(toolCall.CreatedAt.Compare(other.CreatedAt), cmp.Compare(toolCall.ThreadID, other.ThreadID), cmp.Compare(toolCall.Position, other.Position))
}

var errToolCallNotFound = newNotFoundError("tool call")

// newToolCallFinder returns a function that returns the newest call with an id in
// scope, or nil.
func newToolCallFinder(t *txn.Tx, scope spec.Scope) func(id string) *toolCallRow {
	if scope.MessageID != "" {
		thread, location := locateMessage(t, scope.MessageID)
		return func(id string) *toolCallRow {
			if thread == nil {
				return nil
			}
			return toolCalls.GetRecord(t, driver.String(thread.ID), driver.Integer(location.Position), driver.String(id))
		}
	}
	getThread := newLiveThreadCache(t)
	return func(id string) *toolCallRow {
		var r txn.Range
		switch {
		case scope.Everywhere:
			r = callsByID.SelectRange(driver.String(id))
		case scope.RunID != "":
			r = callsByRun.SelectRange(driver.String(scope.RunID), driver.String(id))
		case getThread(scope.ThreadID) != nil:
			r = callsByThread.SelectRange(driver.String(scope.ThreadID), driver.String(id))
		default:
			return nil
		}
		for toolCall := range toolCalls.IterateRecords(t, r.ReverseOrder(), 1) {
			if getThread(toolCall.ThreadID) != nil {
				return toolCall
			}
		}
		return nil
	}
}

// guardScope makes the update conflict with the insertion of a call into scope. A search
// that finds nothing needs it too, because that result may depend on an earlier write
// in its batch. The thread's row guards the scope of a message or a thread.
func guardScope(t *txn.Tx, scope spec.Scope) {
	if scope.RunID != "" {
		t.AcquireNamedLock(scope.RunID)
	} else if scope.Everywhere {
		t.AcquireGlobalLock(driver.GateExclusive)
	}
}

func (s *store) RecordToolCall(ctx context.Context, start spec.ToolCallStart) error {
	c := s.newCall("RecordToolCall", start.ToolCallID)
	c.checkToolCallStart(&start)
	c.addPrefetchKey(messageIDs.Table, driver.String(start.MessageID))
	return c.executeChange(ctx, func(t *txn.Tx) error {
		thread, location := locateMessage(t, start.MessageID)
		if thread == nil {
			return errMessageNotFound
		}
		if toolCalls.HasRecord(t, driver.String(thread.ID), driver.Integer(location.Position), driver.String(start.ToolCallID)) {
			return nil
		}
		thread.LastToolCallAt = getLaterTime(thread.LastToolCallAt, s.getCurrentTime())
		insertToolCall(t, thread, location.Position, spec.ToolCallRecord{
			ThreadID: thread.ID, Position: thread.NextToolCall, Ran: start.Status.Running(),
			ToolCallStart: start, CreatedAt: thread.LastToolCallAt,
		})
		thread.NextToolCall++
		threads.PutRecord(t, thread)
		guardScope(t, spec.InRun(start.RunID))
		t.AcquireGlobalLock(driver.GateShared)
		return nil
	})
}

// insertToolCall stores a call whose key is unused. The caller stores the thread.
func insertToolCall(t *txn.Tx, thread *threadRow, messagePosition int64, record spec.ToolCallRecord) {
	toolCalls.InsertRecord(t, &toolCallRow{record, messagePosition, thread.Actor.ID})
	thread.HasApprovals = thread.HasApprovals || record.Approver != ""
}

func (s *store) UpdateToolCall(ctx context.Context, update spec.ToolCallUpdate) (bool, error) {
	c := s.newCallWithID("UpdateToolCall", "toolCallId", update.ToolCallID)
	c.checkToolCallUpdate(&update)
	if update.MessageID != "" {
		c.addPrefetchKey(messageIDs.Table, driver.String(update.MessageID))
	}
	return c.executeWrite(ctx, func(t *txn.Tx) (bool, error) {
		guardScope(t, update.Scope)
		toolCall := newToolCallFinder(t, update.Scope)(update.ToolCallID)
		switch {
		case toolCall == nil:
			return false, errToolCallNotFound
		case update.UpdateID != "" && update.UpdateID == toolCall.LastUpdateID:
			return true, nil
		case !toolCall.acceptsUpdate(update, s.getCurrentTime()):
			return false, nil
		}
		return true, applyUpdate(t, toolCall, update)
	})
}

func (toolCall *toolCallRow) acceptsUpdate(update spec.ToolCallUpdate, now time.Time) bool {
	switch {
	case toolCall.Status.Terminal(),
		update.IfStatus != "" && update.IfStatus != toolCall.Status,
		toolCall.Status.Running() && update.Status.Waiting():
		return false
	case update.Status == spec.CallApproved && toolCall.Status != spec.CallApproved:
		return toolCall.ExpiresAt.IsZero() || !now.After(toolCall.ExpiresAt)
	}
	return true
}

func applyUpdate(t *txn.Tx, toolCall *toolCallRow, update spec.ToolCallUpdate) error {
	toolCall.Status, toolCall.LastUpdateID = update.Status, update.UpdateID
	toolCall.Ran = toolCall.Ran || toolCall.Status.Running()
	toolCall.Output = cmp.Or(update.Output, toolCall.Output)
	toolCall.Error = cmp.Or(update.Error, toolCall.Error)
	toolCall.ExecutionMs = cmp.Or(update.ExecutionMs, toolCall.ExecutionMs)
	toolCall.ExecutedByRef = cmp.Or(update.ExecutedByRef, toolCall.ExecutedByRef)
	toolCall.DecidedVia = cmp.Or(update.DecidedVia, toolCall.DecidedVia)
	copyIfSet(&toolCall.Remember, update.Remember)
	toolCalls.PutRecord(t, toolCall)
	return checkRecordSize(spec.SizeOf(toolCall.ToolCall))
}

func (s *store) FailUnsettledToolCalls(ctx context.Context, runID, reason string) (int, error) {
	c := s.newCallWithID("FailUnsettledToolCalls", "runId", runID)
	failure := spec.ToolCallUpdate{Status: spec.CallFailed, Error: reason}
	c.checkSize(spec.SizeOf(failure))
	return c.executeWrite(ctx, func(t *txn.Tx) (failedCount int, _ error) {
		guardScope(t, spec.InRun(runID))
		getThread := newLiveThreadCache(t)
		for _, toolCall := range listWaitingCalls(t, runID) {
			// A proposed call may become pending concurrently, so its thread joins the read set too.
			if getThread(toolCall.ThreadID) == nil || toolCall.Status != spec.CallPendingApproval {
				continue
			}
			if err := applyUpdate(t, toolCall, failure); err != nil {
				return 0, err
			}
			failedCount++
		}
		return failedCount, nil
	})
}

// listWaitingCalls returns a run's waiting calls, and retains no other row in the batch.
func listWaitingCalls(t *txn.Tx, runID string) (waiting []*toolCallRow) {
	t.ScanRows(callsByRun.SelectRange(driver.String(runID)), func(row driver.Row) bool {
		toolCall := toolCalls.DecodeRow(t, row)
		if toolCall != nil && toolCall.Status.Waiting() {
			t.RetainRow(toolCalls.Table, row)
			waiting = append(waiting, toolCall)
		}
		return toolCall != nil
	})
	return waiting
}

// readToolCall executes a read of the newest call with an id in scope.
func (s *store) readToolCall[T any](ctx context.Context, op, id string, scope spec.Scope, selectResult func(*toolCallRow) T) (T, error) {
	c := s.newCallWithID(op, "toolCallId", id)
	c.checkScope(scope)
	return c.executeRead(ctx, func(t *txn.Tx) (zero T, _ error) {
		toolCall := newToolCallFinder(t, scope)(id)
		if toolCall == nil {
			return zero, errToolCallNotFound
		}
		return selectResult(toolCall), nil
	})
}

func (s *store) GetToolCallRunID(ctx context.Context, toolCallID string, scope spec.Scope) (string, error) {
	return s.readToolCall(ctx, "GetToolCallRunID", toolCallID, scope, func(toolCall *toolCallRow) string { return toolCall.RunID })
}

func (s *store) ToolCallInput(ctx context.Context, toolCallID string, scope spec.Scope) (spec.JSON, error) {
	return s.readToolCall(ctx, "ToolCallInput", toolCallID, scope, func(toolCall *toolCallRow) spec.JSON { return toolCall.Input })
}

func (s *store) ToolCallOutcomes(ctx context.Context, toolCallIDs []string, scope spec.Scope) ([]spec.ToolCallOutcome, error) {
	c := s.newCall("ToolCallOutcomes", "")
	c.checkIDList("toolCallIds", &toolCallIDs)
	c.checkScope(scope)
	return c.executeRead(ctx, func(t *txn.Tx) (outcomes []spec.ToolCallOutcome, _ error) {
		findCall := newToolCallFinder(t, scope)
		for _, id := range toolCallIDs {
			if toolCall := findCall(id); toolCall != nil {
				outcomes = append(outcomes, spec.ToolCallOutcome{ID: id, Status: toolCall.Status, Output: toolCall.Output, Error: toolCall.Error})
			}
		}
		return outcomes, nil
	})
}
