package spec

import (
	"context"
	"time"
)

// Runs stores one row for each turn of an agent. The thread id of a run, usage row or
// telemetry row is not a foreign key, so costs remain after the thread is removed.
type Runs interface {
	// RecordRunStart creates a running run. Starting it again with the same thread and actor id
	// changes nothing, even after it ended; with other ids it returns [ErrExists].
	RecordRunStart(ctx context.Context, start RunStart) error
	// RecordRunEnd gives a running run its terminal status, and reports whether it did. For an
	// ended or unknown run it returns false and changes nothing.
	RecordRunEnd(ctx context.Context, end RunEnd) (bool, error)
	// GetRun reads a run.
	GetRun(ctx context.Context, runID string) (Run, error)
	// GetRunActorRef returns the actor id of a run's owner.
	GetRunActorRef(ctx context.Context, runID string) (string, error)
	// RunDetail reads a run with all records that refer to it.
	RunDetail(ctx context.Context, runID string) (RunDetail, error)
	// PageRuns lists runs by StartedAt and then id, both descending.
	PageRuns(ctx context.Context, filter RunFilter, page PageRequest) (Page[Run], error)
}

// RunFilter selects the runs that match all its set fields. At least one must be set, so that
// an omitted id cannot list the runs of all actors.
type RunFilter struct {
	ActorRef string    `json:"actorRef,omitzero"`
	ThreadID string    `json:"threadId,omitzero"`
	Status   RunStatus `json:"status,omitzero"`
}

// RunStatus is the state of a run.
type RunStatus string

// A run is running until it changes, once, to one of the terminal statuses.
const (
	RunRunning   RunStatus = "running"
	RunCompleted RunStatus = "completed"
	RunFailed    RunStatus = "failed"
	RunCancelled RunStatus = "cancelled"
)

// Terminal reports whether s is the status of an ended run.
func (s RunStatus) Terminal() bool { return s == RunCompleted || s == RunFailed || s == RunCancelled }

// Valid reports whether s is one of the constants.
func (s RunStatus) Valid() bool { return s == RunRunning || s.Terminal() }

// RunStart is the argument of [Runs.RecordRunStart].
type RunStart struct {
	RunID       string `json:"runId"`
	ThreadID    string `json:"threadId"`
	Actor       Actor  `json:"actor"`
	AgentName   string `json:"agentName,omitzero"`
	ParentRunID string `json:"parentRunId,omitzero"` // the run that delegated to this one
	Durable     bool   `json:"durable,omitzero"`     // it runs as a replay-safe workflow
}

// RunEnd is the argument of [Runs.RecordRunEnd].
type RunEnd struct {
	RunID        string    `json:"runId"`
	Status       RunStatus `json:"status"`              // a terminal one
	FinishedAt   time.Time `json:"finishedAt,omitzero"` // the store's clock if unset
	StepCount    *int64    `json:"stepCount,omitzero"`
	InputTokens  *int64    `json:"inputTokens,omitzero"`
	OutputTokens *int64    `json:"outputTokens,omitzero"`
	Cost         *Cost     `json:"costUsd,omitzero"`
	Error        string    `json:"error,omitzero"` // kept only for a failed run
	ErrorCode    string    `json:"errorCode,omitzero"`
	TTFTMs       *int64    `json:"ttftMs,omitzero"`  // time to first text; kept only for a completed run
	ModelID      string    `json:"modelId,omitzero"` // kept only for a completed run
}

// Run is a stored run: its start and, once it has ended, its end.
type Run struct {
	RunID        string    `json:"runId"`
	ThreadID     string    `json:"threadId"`
	ActorRef     string    `json:"actorRef"`
	TenantRef    string    `json:"tenantRef,omitzero"`
	AgentName    string    `json:"agentName,omitzero"`
	ParentRunID  string    `json:"parentRunId,omitzero"`
	Durable      bool      `json:"durable,omitzero"`
	Status       RunStatus `json:"status"`
	StartedAt    time.Time `json:"startedAt"`
	FinishedAt   time.Time `json:"finishedAt,omitzero"`
	StepCount    *int64    `json:"stepCount,omitzero"`
	InputTokens  *int64    `json:"inputTokens,omitzero"`
	OutputTokens *int64    `json:"outputTokens,omitzero"`
	Cost         *Cost     `json:"costUsd,omitzero"`
	Error        string    `json:"error,omitzero"`
	ErrorCode    string    `json:"errorCode,omitzero"`
	TTFTMs       *int64    `json:"ttftMs,omitzero"`
	ModelID      string    `json:"modelId,omitzero"`
}

// RunDetail is a run with all records that refer to it. Each list is oldest first.
type RunDetail struct {
	Run Run `json:"run"`
	// Messages of one thread are in the order of recording. Threads are merged
	// by time and then thread id, where a message counts as no older than the
	// run's earlier messages in its thread.
	Messages []Message `json:"messages"`
	// ToolCalls are ordered by CreatedAt, thread id and the order of recording.
	ToolCalls []ToolCall `json:"toolCalls"`
	// Usage, GenuiCalls and Children are in the order of recording.
	Usage      []UsageRow `json:"usage"`
	GenuiCalls []GenuiRow `json:"genuiCalls"`
	Children   []Run      `json:"children"`
}
