package spec

import (
	"context"
	"time"
)

// Approvals reads the approval state of tool calls. A decision is recorded with [ToolCalls.UpdateToolCall].
type Approvals interface {
	// ToolCallApproval returns a call's status, approver and expiry time.
	ToolCallApproval(ctx context.Context, toolCallID string, scope Scope) (ApprovalState, error)
	// RememberedApprovals returns the sorted, distinct tool names of the thread's calls that have
	// Remember set and map to [ApprovalApproved], with or without an approver.
	RememberedApprovals(ctx context.Context, threadID string) ([]string, error)
	// PagePendingApprovals lists the waiting calls in an inbox, expired or not,
	// oldest first: by CreatedAt, then thread id, then the order of recording.
	PagePendingApprovals(ctx context.Context, inbox Inbox, page PageRequest) (Page[PendingApproval], error)
}

// Inbox selects waiting calls. Exactly one field must be set.
type Inbox struct {
	Approver  string `json:"approver,omitzero"`  // the calls with this Approver
	Requester string `json:"requester,omitzero"` // all waiting calls in this actor's threads
}

// PendingApproval is a call that waits for a decision.
type PendingApproval struct {
	ToolCall
	ThreadID  string `json:"threadId"`
	Requester string `json:"requester"` // the thread's owner
}

// ApprovalState is a call's status with its approver and expiry time.
type ApprovalState struct {
	Status    CallStatus `json:"status"`
	Approver  string     `json:"approver,omitzero"`
	ExpiresAt time.Time  `json:"expiresAt,omitzero"`
}

// ApprovalStatus is the decision that a call's [CallStatus] implies.
type ApprovalStatus string

// The approval statuses, each with the calls that map to it.
const (
	// ApprovalPending is a waiting call.
	ApprovalPending ApprovalStatus = "pending"
	// ApprovalApproved is a running or executed call, or a failed one that was
	// running before or has an ExecutedByRef.
	ApprovalApproved ApprovalStatus = "approved"
	// ApprovalRejected is a rejected call.
	ApprovalRejected ApprovalStatus = "rejected"
	// ApprovalExpired is an expired call, or a failed one that nobody approved.
	ApprovalExpired ApprovalStatus = "expired"
)

// Approval is a call that has an approver, as returned in [Message.Approvals].
type Approval struct {
	ToolCallID   string         `json:"toolCallId"`
	Approver     string         `json:"approver"`
	Status       ApprovalStatus `json:"status"`
	ExpiresAt    time.Time      `json:"expiresAt,omitzero"`
	Remember     bool           `json:"remember,omitzero"`
	DecidedBy    string         `json:"decidedBy,omitzero"` // the call's ExecutedByRef
	DecidedVia   string         `json:"decidedVia,omitzero"`
	Reason       string         `json:"reason,omitzero"` // a rejected call's Error
	Confirmation *Confirmation  `json:"confirmation,omitzero"`
	ProposalID   string         `json:"proposalId,omitzero"`
}

// Confirmation is the prompt that is shown to an approver.
type Confirmation struct {
	Title  string `json:"title"`
	Verb   string `json:"verb"`
	Detail string `json:"detail,omitzero"`
}
