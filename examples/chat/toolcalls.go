package main

import (
	"context"
	"errors"
	"time"

	"github.com/agentstore/agentstore/spec"
)

var errAlreadyDecided = errors.New("the tool call was already decided, or has expired")

// requestApproval records request as pending the approval of r.user, and returns the id of the
// message that contains it.
func (a *agent) requestApproval(ctx context.Context, r run, request spec.ToolRequest) (messageID string, err error) {
	message, err := a.store.AppendMessage(ctx, r.threadID, spec.MessageInput{
		Role: spec.RoleAssistant, RunID: r.id, Content: "May I use this tool?", ToolCalls: []spec.ToolRequest{request},
	})
	if err != nil {
		return "", err
	}
	return message.ID, a.store.RecordToolCall(ctx, spec.ToolCallStart{
		ToolCallID: request.ID, MessageID: message.ID, RunID: r.id,
		ToolName: request.Name, ToolType: spec.ToolAction, Input: request.Input,
		Status: spec.CallPendingApproval, Approver: r.user, ExpiresAt: time.Now().Add(a.approvalTimeout),
	})
}

// recordDecision sets the status of a pending call. IfStatus ensures that only one of several
// concurrent decisions is applied.
func (a *agent) recordDecision(ctx context.Context, messageID, callID, user string, decision spec.CallStatus) error {
	applied, err := a.store.UpdateToolCall(ctx, spec.ToolCallUpdate{
		ToolCallID: callID, Scope: spec.InMessage(messageID),
		IfStatus: spec.CallPendingApproval, Status: decision, ExecutedByRef: user,
	})
	if err == nil && !applied {
		return errAlreadyDecided
	}
	return err
}

// awaitDecision polls the status of a call, and marks the call expired after ExpiresAt, which the
// store does not do automatically.
func (a *agent) awaitDecision(ctx context.Context, messageID, callID string) (spec.CallStatus, error) {
	for ; ; time.Sleep(100 * time.Millisecond) {
		state, err := a.store.ToolCallApproval(ctx, callID, spec.InMessage(messageID))
		if err != nil || !state.Status.Waiting() {
			return state.Status, err
		}
		if time.Now().After(state.ExpiresAt) {
			if err := a.recordDecision(ctx, messageID, callID, "", spec.CallExpired); err != nil && !errors.Is(err, errAlreadyDecided) {
				return "", err
			}
		}
	}
}

// runToolIfApproved waits for the decision, runs the tool if it is approved, and stores the result.
func (a *agent) runToolIfApproved(ctx context.Context, messageID string, request spec.ToolRequest) (*spec.ToolResult, error) {
	status, err := a.awaitDecision(ctx, messageID, request.ID)
	if err != nil {
		return nil, err
	}
	result := spec.ToolResult{ID: request.ID, Name: request.Name}
	switch status {
	case spec.CallApproved:
		result.Output = simulateSendEmail()
		_, err := a.store.UpdateToolCall(ctx, spec.ToolCallUpdate{
			ToolCallID: request.ID, Scope: spec.InMessage(messageID), Status: spec.CallExecuted, Output: result.Output,
		})
		if err != nil {
			return nil, err
		}
	case spec.CallRejected:
		result.Denied = true
	default:
		result.Expired = true
	}
	return &result, a.store.SetMessageToolResults(ctx, messageID, []spec.ToolResult{result})
}
