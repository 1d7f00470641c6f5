package mutants

import (
	"cmp"
	"context"
	"slices"

	"github.com/agentstore/agentstore/spec"
)

var toolCallMutants = []mutant{
	newMutant[recordingAgainUpdates](spec.RuleCallKey),
	newMutant[updateIgnoresRun](spec.RuleCallScope),
	newMutant[lateOutcomeWins](spec.RuleCallFirstTerminalWins),
	newMutant[ignoresCondition](spec.RuleCallUpdate),
	newMutant[expiryIsOffByOne](spec.RuleCallExpiry),
	newMutant[failsProposalsToo](spec.RuleFailUnsettled),
	newMutant[undecidedReadsAsApproved](spec.RuleApprovals),
	newMutant[remembersRejections](spec.RuleRemembered),
	newMutant[inboxOmitsProposals](spec.RuleInbox),
}

type recordingAgainUpdates struct{ *baseStore }

func (s recordingAgainUpdates) RecordToolCall(ctx context.Context, call spec.ToolCallStart) error {
	if err := s.Store.RecordToolCall(ctx, call); err != nil {
		return err
	}
	_, err := s.UpdateToolCall(ctx, spec.ToolCallUpdate{ToolCallID: call.ToolCallID, Scope: spec.InMessage(call.MessageID), Status: call.Status})
	return err
}

type updateIgnoresRun struct{ *baseStore }

func (s updateIgnoresRun) UpdateToolCall(ctx context.Context, update spec.ToolCallUpdate) (bool, error) {
	if update.Scope == spec.InRun(update.RunID) && spec.ValidID(update.RunID) {
		update.Scope = spec.Scope{Everywhere: true}
	}
	return s.Store.UpdateToolCall(ctx, update)
}

type lateOutcomeWins struct{ *baseStore }

func (s lateOutcomeWins) UpdateToolCall(ctx context.Context, update spec.ToolCallUpdate) (bool, error) {
	applied, err := s.Store.UpdateToolCall(ctx, update)
	if err == nil && !applied && update.Status.Terminal() && update.IfStatus == "" {
		s.state.Store(update.ToolCallID, update.Status)
		return true, nil
	}
	return applied, err
}

func (s lateOutcomeWins) ToolCallOutcomes(ctx context.Context, toolCallIDs []string, scope spec.Scope) ([]spec.ToolCallOutcome, error) {
	outcomes, err := s.Store.ToolCallOutcomes(ctx, toolCallIDs, scope)
	return editItems(outcomes, func(outcome *spec.ToolCallOutcome) {
		lastStatus, _ := loadState[spec.CallStatus](s.baseStore, outcome.ID)
		outcome.Status = cmp.Or(lastStatus, outcome.Status)
	}), err
}

type ignoresCondition struct{ *baseStore }

func (s ignoresCondition) UpdateToolCall(ctx context.Context, update spec.ToolCallUpdate) (bool, error) {
	if update.IfStatus.Valid() {
		update.IfStatus = ""
	}
	return s.Store.UpdateToolCall(ctx, update)
}

type expiryIsOffByOne struct{ *baseStore }

func (s expiryIsOffByOne) UpdateToolCall(ctx context.Context, update spec.ToolCallUpdate) (bool, error) {
	state, err := s.ToolCallApproval(ctx, update.ToolCallID, update.Scope)
	if err == nil && update.Status == spec.CallApproved && state.ExpiresAt.Equal(s.config.Now()) {
		return false, nil
	}
	return s.Store.UpdateToolCall(ctx, update)
}

type failsProposalsToo struct{ *baseStore }

func (s failsProposalsToo) FailUnsettledToolCalls(ctx context.Context, runID, reason string) (int, error) {
	failed, err := s.Store.FailUnsettledToolCalls(ctx, runID, reason)
	for _, record := range s.exportRecords(ctx) {
		if call := record.ToolCall; err == nil && call != nil && call.RunID == runID && call.Status == spec.CallProposed {
			_, _ = s.UpdateToolCall(ctx, spec.ToolCallUpdate{ToolCallID: call.ToolCallID, Scope: spec.InMessage(call.MessageID), Status: spec.CallFailed})
		}
	}
	return failed, err
}

type undecidedReadsAsApproved struct{ *baseStore }

func (s undecidedReadsAsApproved) GetThread(ctx context.Context, threadID string) (spec.ThreadDetail, error) {
	thread, err := s.Store.GetThread(ctx, threadID)
	for _, message := range thread.Messages {
		for i, approval := range message.Approvals {
			if state, _ := s.ToolCallApproval(ctx, approval.ToolCallID, spec.InMessage(message.ID)); state.Status == spec.CallFailed {
				message.Approvals[i].Status = spec.ApprovalApproved
			}
		}
	}
	return thread, err
}

type remembersRejections struct{ *baseStore }

func (s remembersRejections) RememberedApprovals(ctx context.Context, threadID string) ([]string, error) {
	tools, err := s.Store.RememberedApprovals(ctx, threadID)
	for _, record := range s.exportRecords(ctx) {
		if call := record.ToolCall; call != nil && call.ThreadID == threadID && call.Remember && call.Status == spec.CallRejected {
			tools = append(tools, call.ToolName)
		}
	}
	slices.Sort(tools)
	return slices.Compact(tools), err
}

type inboxOmitsProposals struct{ *baseStore }

func (s inboxOmitsProposals) PagePendingApprovals(ctx context.Context, inbox spec.Inbox, page spec.PageRequest) (spec.Page[spec.PendingApproval], error) {
	result, err := s.Store.PagePendingApprovals(ctx, inbox, page)
	result.Items = slices.DeleteFunc(result.Items, func(call spec.PendingApproval) bool { return call.Status == spec.CallProposed })
	return result, err
}
