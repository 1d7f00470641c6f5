package model

import (
	"cmp"
	"context"
	"slices"

	"github.com/agentstore/agentstore/spec"
)

func getApprovalStatus(call spec.ToolCallRecord) spec.ApprovalStatus {
	switch {
	case call.Status.Waiting():
		return spec.ApprovalPending
	case call.Status == spec.CallRejected:
		return spec.ApprovalRejected
	case call.Status == spec.CallExpired, call.Status == spec.CallFailed && !call.Ran && call.ExecutedByRef == "":
		return spec.ApprovalExpired
	}
	return spec.ApprovalApproved
}

func (s *Store) listApprovals(messageID string) []spec.Approval {
	calls := s.listLiveCalls(func(c spec.ToolCallRecord) bool { return c.MessageID == messageID && c.Approver != "" })
	return mapSlice(calls, func(call spec.ToolCallRecord) spec.Approval {
		approval := spec.Approval{
			ToolCallID: call.ToolCallID, Approver: call.Approver, Status: getApprovalStatus(call), ExpiresAt: call.ExpiresAt,
			Remember: call.Remember, DecidedBy: call.ExecutedByRef, DecidedVia: call.DecidedVia,
			Confirmation: call.Confirmation, ProposalID: call.ProposalID,
		}
		if call.Status == spec.CallRejected {
			approval.Reason = call.Error
		}
		return approval
	})
}

func (s *Store) ToolCallApproval(ctx context.Context, toolCallID string, scope spec.Scope) (spec.ApprovalState, error) {
	return executeQuery(ctx, s, callInfo{"ToolCallApproval", toolCallID, spec.RuleApprovals}, cmp.Or(validateID(toolCallID), normalizeArgument(&scope)), func() (spec.ApprovalState, error) {
		call, err := s.findCall(toolCallID, scope)
		return spec.ApprovalState{Status: call.Status, Approver: call.Approver, ExpiresAt: call.ExpiresAt}, err
	})
}

func (s *Store) RememberedApprovals(ctx context.Context, threadID string) ([]string, error) {
	return executeQuery(ctx, s, callInfo{"RememberedApprovals", threadID, spec.RuleRemembered}, validateID(threadID), func() ([]string, error) {
		calls := s.listLiveCalls(func(c spec.ToolCallRecord) bool {
			return c.ThreadID == threadID && c.Remember && getApprovalStatus(c) == spec.ApprovalApproved
		})
		names := mapSlice(calls, func(c spec.ToolCallRecord) string { return c.ToolName })
		slices.Sort(names)
		return slices.Compact(names), nil
	})
}

func (s *Store) PagePendingApprovals(ctx context.Context, inbox spec.Inbox, page spec.PageRequest) (spec.Page[spec.PendingApproval], error) {
	call := callInfo{"PagePendingApprovals", cmp.Or(inbox.Approver, inbox.Requester), spec.RuleInbox}
	return executeQuery(ctx, s, call, cmp.Or(normalizeArgument(&inbox), callsByCreationTime.validateRequest(page)), func() (spec.Page[spec.PendingApproval], error) {
		isPending := func(c spec.ToolCallRecord) bool {
			return s.isLiveThread(c.ThreadID) && c.Status.Waiting() &&
				(c.Approver != "" && c.Approver == inbox.Approver || s.threads[c.ThreadID].Actor.ID == inbox.Requester)
		}
		return selectPage(s, callsByCreationTime, s.calls, isPending, page, func(c spec.ToolCallRecord) spec.PendingApproval {
			return spec.PendingApproval{ToolCall: c.ToolCall, ThreadID: c.ThreadID, Requester: s.threads[c.ThreadID].Actor.ID}
		}), nil
	})
}
