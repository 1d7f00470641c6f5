package spec

import (
	"context"
	"time"
)

// ToolCalls stores the status and outcome of the tool calls that a model requested. A call's
// key is its message id and its own id, because providers reuse ids such as "call_0". Every
// lookup by id therefore takes a [Scope].
type ToolCalls interface {
	// RecordToolCall records a call on a message, which must exist. Recording
	// the same key again changes nothing.
	RecordToolCall(ctx context.Context, call ToolCallStart) error
	// UpdateToolCall changes a call and reports whether the update applied. The first matching
	// case determines the result:
	//
	//  1. UpdateID is set, and is that of the change that applied last: true,
	//     and nothing changes.
	//  2. The call is terminal, or IfStatus is set and is not its status: false.
	//  3. A running call would change to waiting: false.
	//  4. The call would become approved, from another status, after its
	//     ExpiresAt: false.
	//  5. The call would exceed its size limit: [ErrTooLarge].
	//  6. Otherwise it applies.
	UpdateToolCall(ctx context.Context, update ToolCallUpdate) (bool, error)
	// GetToolCallRunID returns the id of the run that recorded a call, which may be empty.
	GetToolCallRunID(ctx context.Context, toolCallID string, scope Scope) (string, error)
	// ToolCallInput returns the input that a call was recorded with.
	ToolCallInput(ctx context.Context, toolCallID string, scope Scope) (JSON, error)
	// ToolCallOutcomes returns one outcome for each distinct known id, in input order.
	ToolCallOutcomes(ctx context.Context, toolCallIDs []string, scope Scope) ([]ToolCallOutcome, error)
	// FailUnsettledToolCalls fails the run's calls that are pending_approval, and returns their
	// count. It updates each with [CallFailed] and reason as its Error. A proposed call outlives
	// its run, and is unchanged.
	FailUnsettledToolCalls(ctx context.Context, runID, reason string) (int, error)
}

// Scope restricts the lookup of a tool call. Exactly one field must be set. Within a scope the
// newest call wins: by CreatedAt, then thread id, then the order of recording.
type Scope struct {
	MessageID  string `json:"messageId,omitzero"`
	RunID      string `json:"runId,omitzero"`
	ThreadID   string `json:"threadId,omitzero"`
	Everywhere bool   `json:"everywhere,omitzero"` // across all actors
}

// InMessage is the exact scope, and the one to use for decisions.
func InMessage(messageID string) Scope { return Scope{MessageID: messageID} }

// InRun is the scope of the calls that a run recorded.
func InRun(runID string) Scope { return Scope{RunID: runID} }

// InThread is the scope of a thread's calls.
func InThread(threadID string) Scope { return Scope{ThreadID: threadID} }

// CallStatus is the state of a tool call: waiting, running or terminal.
type CallStatus string

// The statuses of a tool call.
const (
	CallProposed        CallStatus = "proposed"
	CallPendingApproval CallStatus = "pending_approval"

	CallApproved     CallStatus = "approved"
	CallAutoExecuted CallStatus = "auto_executed"

	CallExecuted CallStatus = "executed"
	CallRejected CallStatus = "rejected"
	CallFailed   CallStatus = "failed"
	CallExpired  CallStatus = "expired"
)

// Waiting reports whether the call awaits a decision.
func (s CallStatus) Waiting() bool { return s == CallProposed || s == CallPendingApproval }

// Running reports whether the call may run and has no outcome yet.
func (s CallStatus) Running() bool { return s == CallApproved || s == CallAutoExecuted }

// Terminal reports whether the call can no longer change.
func (s CallStatus) Terminal() bool {
	return s == CallExecuted || s == CallRejected || s == CallFailed || s == CallExpired
}

// Valid reports whether s is one of the constants.
func (s CallStatus) Valid() bool { return s.Waiting() || s.Running() || s.Terminal() }

// ToolType indicates whether a tool has side effects.
type ToolType string

// The types of tool.
const (
	ToolRead   ToolType = "read"
	ToolAction ToolType = "action"
)

// Valid reports whether t is one of the constants.
func (t ToolType) Valid() bool { return t == ToolRead || t == ToolAction }

// ToolCallStart is a tool call as it is first recorded.
type ToolCallStart struct {
	ToolCallID string     `json:"toolCallId"`
	MessageID  string     `json:"messageId"`
	ToolName   string     `json:"toolName"`
	ToolType   ToolType   `json:"toolType"`
	Input      JSON       `json:"input,omitzero"`
	Status     CallStatus `json:"status"`
	RunID      string     `json:"runId,omitzero"`
	// Approver is the person or role who must decide, if anyone must.
	Approver string `json:"approver,omitzero"`
	// ExpiresAt is the last instant at which the call can be approved. The store
	// never expires a call by itself.
	ExpiresAt    time.Time     `json:"expiresAt,omitzero"`
	Confirmation *Confirmation `json:"confirmation,omitzero"`
	ProposalID   string        `json:"proposalId,omitzero"`
}

// ToolCallUpdate changes a tool call. Its unset fields keep the stored values.
type ToolCallUpdate struct {
	ToolCallID string `json:"toolCallId"`
	Scope
	Status CallStatus `json:"status"`
	// IfStatus makes the update conditional, so that of two concurrent decisions exactly one applies.
	IfStatus CallStatus `json:"ifStatus,omitzero"`
	// UpdateID is an idempotency key: a retry of the update that applied last returns true.
	UpdateID      string `json:"updateId,omitzero"`
	Output        JSON   `json:"output,omitzero"`
	Error         string `json:"error,omitzero"`
	ExecutionMs   *int64 `json:"executionMs,omitzero"`
	ExecutedByRef string `json:"executedByRef,omitzero"` // who decided
	// Remember records that this tool needs no further approval in this thread.
	Remember   *bool  `json:"remember,omitzero"`
	DecidedVia string `json:"decidedVia,omitzero"` // the channel through which the decision was made
}

// ToolCall is a stored tool call. Its Status is the current one.
type ToolCall struct {
	ToolCallStart
	Output        JSON   `json:"output,omitzero"`
	Error         string `json:"error,omitzero"`
	ExecutionMs   *int64 `json:"executionMs,omitzero"`
	ExecutedByRef string `json:"executedByRef,omitzero"`
	Remember      bool   `json:"remember,omitzero"`
	DecidedVia    string `json:"decidedVia,omitzero"`
	// CreatedAt never precedes that of a call recorded earlier in the same
	// thread, even one that has since been truncated.
	CreatedAt time.Time `json:"createdAt"`
}

// ToolCallOutcome is a call's current status and result.
type ToolCallOutcome struct {
	ID     string     `json:"id"`
	Status CallStatus `json:"status"`
	Output JSON       `json:"output,omitzero"`
	Error  string     `json:"error,omitzero"`
}
