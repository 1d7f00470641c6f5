package spec

import "time"

// Turn is one structured step of a transcript.
type Turn struct {
	Sequence      int64          `json:"sequence"`      // its key and its order in the stream
	LoopIteration int64          `json:"loopIteration"` // the iteration of the agent's loop; turns may share one
	Role          TurnRole       `json:"role"`
	Content       []Block        `json:"content"`
	ToolCalls     []TurnToolCall `json:"toolCalls"`
	Metrics       *TurnMetrics   `json:"metrics,omitzero"`
	ProducedAt    time.Time      `json:"producedAt,omitzero"`
}

// TurnRole is the author of a turn.
type TurnRole string

// The authors of turns.
const (
	TurnUser          TurnRole = "USER"
	TurnAssistant     TurnRole = "ASSISTANT"
	TurnToolResult    TurnRole = "TOOL_RESULT"
	TurnConfiguration TurnRole = "CONFIGURATION"
	TurnUnspecified   TurnRole = "UNSPECIFIED"
)

// Valid reports whether r is one of the constants.
func (r TurnRole) Valid() bool {
	return r == TurnUser || r == TurnAssistant || r == TurnToolResult || r == TurnConfiguration || r == TurnUnspecified
}

// ContentType names the payload of a [Block].
type ContentType string

// The types of content.
const (
	ContentText        ContentType = "TEXT"
	ContentDocument    ContentType = "DOCUMENT"
	ContentObject      ContentType = "OBJECT"
	ContentUnspecified ContentType = "UNSPECIFIED" // has no payload
)

// Valid reports whether t is one of the constants.
func (t ContentType) Valid() bool {
	return t == ContentText || t == ContentDocument || t == ContentObject || t == ContentUnspecified
}

// Block is one part of a turn's content. Exactly the payload field that matches ContentType must be set.
type Block struct {
	ContentType       ContentType `json:"contentType"`
	Text              *string     `json:"text,omitzero"`
	DocumentReference *string     `json:"documentReference,omitzero"`
	Object            JSON        `json:"object,omitzero"` // any JSON value
}

// TextBlock returns a block of text.
func TextBlock(text string) Block { return Block{ContentType: ContentText, Text: &text} }

// TurnToolCall is a tool call made in a turn.
type TurnToolCall struct {
	ToolCallID string `json:"toolCallId"`
	ToolName   string `json:"toolName"`
	ElementID  string `json:"elementId,omitzero"`
	Arguments  JSON   `json:"arguments"` // must be an object
}

// TurnMetrics has the token counts and the duration of a turn's model call.
type TurnMetrics struct {
	InputTokens             int64 `json:"inputTokens"`
	OutputTokens            int64 `json:"outputTokens"`
	ReasoningTokenCount     int64 `json:"reasoningTokenCount"`
	CacheCreationTokenCount int64 `json:"cacheCreationTokenCount"`
	CacheReadTokenCount     int64 `json:"cacheReadTokenCount"`
	DurationMs              int64 `json:"durationMs"`
}
