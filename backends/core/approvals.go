package core

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"

	"github.com/agentstore/agentstore/backends/core/internal/txn"
	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/spec"
)

func (toolCall *toolCallRow) getApprovalStatus() spec.ApprovalStatus {
	switch {
	case toolCall.Status.Waiting():
		return spec.ApprovalPending
	case toolCall.Status == spec.CallRejected:
		return spec.ApprovalRejected
	case toolCall.Status == spec.CallExpired, toolCall.Status == spec.CallFailed && !toolCall.Ran && toolCall.ExecutedByRef == "":
		return spec.ApprovalExpired
	}
	return spec.ApprovalApproved
}

func (toolCall *toolCallRow) newApproval() spec.Approval {
	approval := spec.Approval{
		ToolCallID: toolCall.ToolCallID, Approver: toolCall.Approver, Status: toolCall.getApprovalStatus(), ExpiresAt: toolCall.ExpiresAt,
		Remember: toolCall.Remember, DecidedBy: toolCall.ExecutedByRef, DecidedVia: toolCall.DecidedVia,
		Confirmation: toolCall.Confirmation, ProposalID: toolCall.ProposalID,
	}
	if toolCall.Status == spec.CallRejected {
		approval.Reason = toolCall.Error
	}
	return approval
}

// getRememberedDigest returns the digest of the tool's name if the call is a
// remembered approval, and otherwise "".
func (toolCall *toolCallRow) getRememberedDigest() string {
	if !toolCall.Remember || toolCall.getApprovalStatus() != spec.ApprovalApproved {
		return ""
	}
	return computeDigest(toolCall.ToolName)
}

// computeDigest returns an id for a text, because a text column cannot be indexed.
func computeDigest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}

// attachApprovals sets the approvals of list, whose positions lie in [from, to).
func attachApprovals(t *txn.Tx, thread *threadRow, from, to int64, list []spec.Message) {
	if !thread.HasApprovals || len(list) == 0 {
		return
	}
	byMessage := make(map[string][]spec.Approval)
	toolCalls.ScanRecords(t, callsWithApprover.SelectRange(driver.String(thread.ID)).SetStart(from).SetEnd(to), func(toolCall *toolCallRow) bool {
		byMessage[toolCall.MessageID] = append(byMessage[toolCall.MessageID], toolCall.newApproval())
		return true
	})
	for i := range list {
		list[i].Approvals = byMessage[list[i].ID]
	}
}

func (s *store) ToolCallApproval(ctx context.Context, toolCallID string, scope spec.Scope) (spec.ApprovalState, error) {
	return s.readToolCall(ctx, "ToolCallApproval", toolCallID, scope, func(toolCall *toolCallRow) spec.ApprovalState {
		return spec.ApprovalState{Status: toolCall.Status, Approver: toolCall.Approver, ExpiresAt: toolCall.ExpiresAt}
	})
}

func (s *store) RememberedApprovals(ctx context.Context, threadID string) ([]string, error) {
	c := s.newCallWithID("RememberedApprovals", "threadId", threadID)
	return c.executeRead(ctx, func(t *txn.Tx) ([]string, error) {
		if getLiveThread(t, threadID) == nil {
			return nil, nil
		}
		names := make(map[string]bool)
		// Each short scan skips the remaining calls of the last tool that it read.
		r := callsRemembered.SelectRange(driver.String(threadID))
		r.Limit = 8
		for rowCount := r.Limit; rowCount == r.Limit; {
			var lastToolName string
			rowCount = 0
			toolCalls.ScanRecords(t, r, func(toolCall *toolCallRow) bool {
				names[toolCall.ToolName], lastToolName = true, toolCall.ToolName
				rowCount++
				return true
			})
			r = r.SetCursor(driver.String(computeDigest(lastToolName)))
		}
		return slices.Sorted(maps.Keys(names)), nil
	})
}

func (s *store) PagePendingApprovals(ctx context.Context, inbox spec.Inbox, page spec.PageRequest) (spec.Page[spec.PendingApproval], error) {
	index, actorRef := callsByApprover, inbox.Approver
	if actorRef == "" {
		index, actorRef = callsByRequester, inbox.Requester
	}
	c := s.newCall("PagePendingApprovals", actorRef)
	c.checkExactlyOne("approver and requester", inbox.Approver != "", inbox.Requester != "")
	c.checkOptionalID("the approver or requester", actorRef)
	p := c.checkPageRequest(spec.ListOfApprovals, page)
	return c.executeRead(ctx, func(t *txn.Tx) (spec.Page[spec.PendingApproval], error) {
		getThread := newLiveThreadCache(t)
		return readPage(t, toolCalls, index.SelectRange(driver.String(actorRef)), p, func(toolCall *toolCallRow) (spec.PendingApproval, bool) {
			return spec.PendingApproval{ToolCall: toolCall.ToolCall, ThreadID: toolCall.ThreadID, Requester: toolCall.Requester}, getThread(toolCall.ThreadID) != nil
		}), nil
	})
}
