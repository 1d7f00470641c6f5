package spec

import (
	"context"
	"time"
)

// Telemetry stores measurements of generative-UI tool calls. [Runs.RunDetail] returns them.
type Telemetry interface {
	// RecordGenuiCalls stores one atomic batch. A row's key is its run and its
	// tool call. The last write of a key wins, within a batch too, and counts
	// as newly recorded.
	RecordGenuiCalls(ctx context.Context, rows []GenuiCall) error
}

// GenuiCall measures one attempt by a model to generate a UI.
type GenuiCall struct {
	ToolCallID      string        `json:"toolCallId"`
	RunID           string        `json:"runId"`
	ThreadID        string        `json:"threadId"`
	ActorRef        string        `json:"actorRef"`
	AgentName       string        `json:"agentName,omitzero"`
	Step            int64         `json:"step"`
	ToolName        string        `json:"toolName"`
	Channel         string        `json:"channel"`
	Mode            GenuiMode     `json:"mode"`
	ModelID         string        `json:"modelId"`
	Attempt         int64         `json:"attempt"`
	Outcome         GenuiOutcome  `json:"outcome"`
	Validity        GenuiValidity `json:"validity"`
	ErrorCategory   string        `json:"errorCategory,omitzero"`
	ErrorMessage    string        `json:"errorMessage,omitzero"`
	InputTokens     int64         `json:"inputTokens"`
	OutputTokens    int64         `json:"outputTokens"`
	Cost            *Cost         `json:"costUsd,omitzero"`
	CostSource      CostSource    `json:"costSource,omitzero"`
	FirstFrameMs    *int64        `json:"firstFrameMs,omitzero"`
	CompleteFrameMs *int64        `json:"completeFrameMs,omitzero"`
	PayloadBytes    int64         `json:"payloadBytes"`
	Payload         JSON          `json:"payload,omitzero"`
}

// GenuiRow is a stored [GenuiCall].
type GenuiRow struct {
	GenuiCall
	CreatedAt time.Time `json:"createdAt"`
}

// GenuiMode is the format in which a model describes a UI.
type GenuiMode string

// The modes.
const (
	GenuiTree         GenuiMode = "tree"
	GenuiSandbox      GenuiMode = "sandbox"
	GenuiPerComponent GenuiMode = "per-component"
	GenuiShow         GenuiMode = "show"
)

// Valid reports whether m is one of the constants.
func (m GenuiMode) Valid() bool {
	return m == GenuiTree || m == GenuiSandbox || m == GenuiPerComponent || m == GenuiShow
}

// GenuiOutcome records whether a call succeeded.
type GenuiOutcome string

// The outcomes.
const (
	GenuiOK    GenuiOutcome = "ok"
	GenuiError GenuiOutcome = "error"
)

// Valid reports whether o is one of the constants.
func (o GenuiOutcome) Valid() bool { return o == GenuiOK || o == GenuiError }

// GenuiValidity records whether the model's UI was valid on the first attempt, after a retry, or never.
type GenuiValidity string

// The validities.
const (
	GenuiFirstTry GenuiValidity = "first_try"
	GenuiRetried  GenuiValidity = "retried"
	GenuiFailed   GenuiValidity = "failed"
)

// Valid reports whether v is one of the constants.
func (v GenuiValidity) Valid() bool {
	return v == GenuiFirstTry || v == GenuiRetried || v == GenuiFailed
}
