package model

import (
	"cmp"
	"context"

	"github.com/agentstore/agentstore/spec"
)

var callsByCreationTime = pageOrder[spec.ToolCallRecord]{spec.ListOfApprovals, func(c spec.ToolCallRecord) spec.Place {
	return spec.Place{Millis: c.CreatedAt.UnixMilli(), ID: c.ThreadID, Position: c.Position}
}, false}

// listLiveCalls returns the matching calls of live threads, oldest first.
func (s *Store) listLiveCalls(match func(spec.ToolCallRecord) bool) []spec.ToolCallRecord {
	return selectRows(s.calls, func(c spec.ToolCallRecord) bool { return match(c) && s.isLiveThread(c.ThreadID) }, callsByCreationTime.compareRows)
}

func (s *Store) findCall(toolCallID string, scope spec.Scope) (spec.ToolCallRecord, error) {
	calls := s.listLiveCalls(func(c spec.ToolCallRecord) bool {
		return c.ToolCallID == toolCallID && (scope.Everywhere ||
			c.MessageID == scope.MessageID || c.ThreadID == scope.ThreadID || c.RunID != "" && c.RunID == scope.RunID)
	})
	if len(calls) != 1 {
		s.recordRule(spec.RuleCallScope)
	}
	if len(calls) == 0 {
		return spec.ToolCallRecord{}, spec.ErrNotFound
	}
	return calls[len(calls)-1], nil
}

func (d *tables) putCall(call spec.ToolCallRecord) {
	d.calls[compositeKey{call.MessageID, call.ToolCallID}] = call
}

func (s *Store) RecordToolCall(ctx context.Context, start spec.ToolCallStart) error {
	return executeCommand(ctx, s, callInfo{"RecordToolCall", start.ToolCallID, spec.RuleCallKey}, normalizeRecord(&start), func() error {
		message, err := s.getMessage(start.MessageID)
		if err != nil || hasKey(s.calls, compositeKey{start.MessageID, start.ToolCallID}) {
			return err
		}
		thread := s.threads[message.ThreadID]
		thread.LastToolCallAt = getLaterTime(thread.LastToolCallAt, s.getNow())
		s.putCall(spec.ToolCallRecord{
			ThreadID: thread.ID, Position: thread.NextToolCall, Ran: start.Status.Running(),
			ToolCallStart: start, CreatedAt: thread.LastToolCallAt,
		})
		thread.NextToolCall++
		s.threads[thread.ID] = thread
		return nil
	})
}

func (s *Store) UpdateToolCall(ctx context.Context, update spec.ToolCallUpdate) (bool, error) {
	return executeQuery(ctx, s, callInfo{"UpdateToolCall", update.ToolCallID, spec.RuleCallUpdate}, normalizeRecord(&update), func() (bool, error) {
		call, err := s.findCall(update.ToolCallID, update.Scope)
		switch {
		case err != nil:
			return false, err
		case update.UpdateID != "" && update.UpdateID == call.LastUpdateID:
			s.recordRule(spec.RuleCallUpdate)
			return true, nil
		case call.Status.Terminal():
			s.recordRule(spec.RuleCallFirstTerminalWins)
			return false, nil
		case update.IfStatus != "" && update.IfStatus != call.Status, call.Status.Running() && update.Status.Waiting():
			s.recordRule(spec.RuleCallUpdate)
			return false, nil
		case update.Status == spec.CallApproved && call.Status != spec.CallApproved && !call.ExpiresAt.IsZero():
			s.recordRule(spec.RuleCallExpiry)
			if s.getNow().After(call.ExpiresAt) {
				return false, nil
			}
		}
		call = applyUpdate(call, update)
		if err := validateSize(call.ToolCall); err != nil {
			return false, err
		}
		s.putCall(call)
		return true, nil
	})
}

func applyUpdate(call spec.ToolCallRecord, update spec.ToolCallUpdate) spec.ToolCallRecord {
	call.Status = update.Status
	call.Ran = call.Ran || update.Status.Running()
	call.LastUpdateID = update.UpdateID
	call.Output = cmp.Or(update.Output, call.Output)
	call.Error = cmp.Or(update.Error, call.Error)
	call.ExecutionMs = cmp.Or(update.ExecutionMs, call.ExecutionMs)
	call.ExecutedByRef = cmp.Or(update.ExecutedByRef, call.ExecutedByRef)
	call.Remember = *cmp.Or(update.Remember, &call.Remember)
	call.DecidedVia = cmp.Or(update.DecidedVia, call.DecidedVia)
	return call
}

func (s *Store) GetToolCallRunID(ctx context.Context, toolCallID string, scope spec.Scope) (string, error) {
	return executeQuery(ctx, s, callInfo{"GetToolCallRunID", toolCallID, spec.RuleCallScope}, cmp.Or(validateID(toolCallID), normalizeArgument(&scope)), func() (string, error) {
		call, err := s.findCall(toolCallID, scope)
		return call.RunID, err
	})
}

func (s *Store) ToolCallInput(ctx context.Context, toolCallID string, scope spec.Scope) (spec.JSON, error) {
	return executeQuery(ctx, s, callInfo{"ToolCallInput", toolCallID, spec.RuleCallScope}, cmp.Or(validateID(toolCallID), normalizeArgument(&scope)), func() (spec.JSON, error) {
		call, err := s.findCall(toolCallID, scope)
		return call.Input, err
	})
}

func (s *Store) ToolCallOutcomes(ctx context.Context, toolCallIDs []string, scope spec.Scope) ([]spec.ToolCallOutcome, error) {
	return executeQuery(ctx, s, callInfo{"ToolCallOutcomes", "", spec.RuleCallScope}, cmp.Or(normalizeArgument(&scope), validateIDs(toolCallIDs)), func() ([]spec.ToolCallOutcome, error) {
		var outcomes []spec.ToolCallOutcome
		for _, toolCallID := range removeDuplicates(toolCallIDs) {
			if call, err := s.findCall(toolCallID, scope); err == nil {
				outcomes = append(outcomes, spec.ToolCallOutcome{ID: toolCallID, Status: call.Status, Output: call.Output, Error: call.Error})
			}
		}
		return outcomes, nil
	})
}

func (s *Store) FailUnsettledToolCalls(ctx context.Context, runID, reason string) (int, error) {
	update := spec.ToolCallUpdate{Status: spec.CallFailed, Error: reason}
	return executeQuery(ctx, s, callInfo{"FailUnsettledToolCalls", runID, spec.RuleFailUnsettled}, cmp.Or(validateID(runID), validateSize(update)), func() (int, error) {
		calls := s.listLiveCalls(func(c spec.ToolCallRecord) bool { return c.RunID == runID && c.Status == spec.CallPendingApproval })
		for _, call := range calls {
			if err := validateSize(applyUpdate(call, update).ToolCall); err != nil {
				return 0, err
			}
		}
		for _, call := range calls {
			s.putCall(applyUpdate(call, update))
		}
		return len(calls), nil
	})
}
