package spec

import (
	"context"
	"time"
)

// Messages stores the messages of a thread, in the order of recording. Message ids are unique
// across the store. Patching a message changes neither its position nor [Thread.UpdatedAt].
type Messages interface {
	// AppendMessage adds a message to the end of a thread. If the thread already has the id, it
	// returns the stored message and changes nothing, so a retry is safe. If the thread is known,
	// an id from another thread returns [ErrExists].
	AppendMessage(ctx context.Context, threadID string, input MessageInput) (Message, error)
	// PageMessages reads a part of a thread. Each page is oldest first, in either direction. An
	// unknown thread is [ErrNotFound].
	PageMessages(ctx context.Context, query MessageQuery, page PageRequest) (Page[Message], error)
	// ThreadOfMessage returns the id of the thread that a message is in.
	ThreadOfMessage(ctx context.Context, messageID string) (string, error)
	// SetMessageToolResults replaces a message's ToolResults.
	SetMessageToolResults(ctx context.Context, messageID string, results []ToolResult) error
	// SetMessageUI replaces a message's UI.
	SetMessageUI(ctx context.Context, messageID string, ui []UIComponent) error
	// SetMessageFeedback replaces a message's Feedback. Nil clears it.
	SetMessageFeedback(ctx context.Context, messageID string, feedback *Feedback) error
	// TruncateFrom removes a message, all later ones and their tool calls, and frees their ids.
	// Runs, usage and [Thread.UpdatedAt] are unchanged. A message that is not in the thread is
	// [ErrNotFound].
	TruncateFrom(ctx context.Context, threadID, messageID string) error
	// ReferencedMediaIDs returns the distinct ids in mediaIDs that are attached to a message in
	// one of the actor's threads, in input order.
	ReferencedMediaIDs(ctx context.Context, actorRef string, mediaIDs []string) ([]string, error)
}

// TurnReader reads the window of a thread that a model turn is about to send.
type TurnReader interface {
	// LoadThreadForTurn reads a thread's newest messages: all of them for a nil limit, none for 0.
	// Its latency depends on the window's size, not on the thread's.
	LoadThreadForTurn(ctx context.Context, threadID string, messageLimit *int) (TurnWindow, error)
}

// TurnWindow is the result of [TurnReader.LoadThreadForTurn].
type TurnWindow struct {
	Title string `json:"title"`
	// HasAssistantMessage covers all of the thread's messages, not only the window.
	HasAssistantMessage bool `json:"hasAssistantMessage"`
	// Messages are oldest first. They have only ID, Role, Content, CreatedAt,
	// SentAt, Persona, ToolCalls, ToolResults, Attachments and
	// ActionProposalOutcome.
	Messages []Message `json:"messages"`
}

// MessageQuery selects a thread and the direction of pagination.
type MessageQuery struct {
	ThreadID string `json:"threadId"`
	// Backward starts with the newest messages and continues with older ones.
	Backward bool `json:"backward,omitzero"`
	// PastMessageID starts the first page after that message, which must be in the thread
	// ([ErrNotFound]). It is ignored if the request has a cursor.
	PastMessageID string `json:"pastMessageId,omitzero"`
}

// Role is the author of a message.
type Role string

// The authors of messages.
const (
	RoleUser      Role = "user"
	RoleAssistant Role = "assistant"
	RoleSystem    Role = "system"
)

// Valid reports whether r is one of the constants.
func (r Role) Valid() bool { return r == RoleUser || r == RoleAssistant || r == RoleSystem }

// MessageInput has the fields of a message that the caller provides.
type MessageInput struct {
	ID                    string        `json:"id,omitzero"` // generated if empty
	Role                  Role          `json:"role"`
	Content               string        `json:"content"`
	RunID                 string        `json:"runId,omitzero"`
	Persona               string        `json:"persona,omitzero"`
	AgentName             string        `json:"agentName,omitzero"`
	SentAt                time.Time     `json:"sentAt,omitzero"` // by the sender's clock
	Reasoning             string        `json:"reasoning,omitzero"`
	ReasoningMs           *int64        `json:"reasoningMs,omitzero"`
	ToolCalls             []ToolRequest `json:"toolCalls,omitempty"`
	ToolResults           []ToolResult  `json:"toolResults,omitempty"`
	Attachments           []Attachment  `json:"attachments,omitempty"`
	FollowUps             []string      `json:"followUps,omitempty"`
	UI                    []UIComponent `json:"ui,omitempty"`
	Usage                 *TokenUsage   `json:"usage,omitzero"` // for display; totals come from [Usage]
	ActionProposalOutcome JSON          `json:"actionProposalOutcome,omitzero"`
}

// Message is a stored message.
type Message struct {
	MessageInput
	CreatedAt time.Time `json:"createdAt"`
	Feedback  *Feedback `json:"feedback,omitzero"`
	// Approvals has an entry for each of the message's recorded tool calls that
	// names an approver, in the order of recording.
	Approvals []Approval `json:"approvals,omitempty"`
}

// Attachment is a file that belongs to a message.
type Attachment struct {
	MediaID     string `json:"mediaId"`
	URL         string `json:"url"`
	ContentType string `json:"contentType"`
	Name        string `json:"name"`
}

// ToolRequest is a tool call as the model requested it. Its status and outcome are stored by [ToolCalls].
type ToolRequest struct {
	ID             string `json:"id"`
	Name           string `json:"name"`
	Input          JSON   `json:"input,omitzero"`
	Kind           string `json:"kind,omitzero"`
	ParentID       string `json:"parentId,omitzero"`
	ActionApproval JSON   `json:"actionApproval,omitzero"`
	Preflight      JSON   `json:"preflight,omitzero"`
	Prepared       JSON   `json:"prepared,omitzero"`
}

// ToolResult is the result of the [ToolRequest] with the same ID.
type ToolResult struct {
	ID      string `json:"id"`
	Name    string `json:"name"`
	Output  JSON   `json:"output,omitzero"`
	Error   string `json:"error,omitzero"`
	Denied  bool   `json:"denied,omitzero"`
	Expired bool   `json:"expired,omitzero"`
}

// UIComponent is a UI element that an agent displayed with a message.
type UIComponent struct {
	ID                string `json:"id"`
	Component         string `json:"component"`
	Props             JSON   `json:"props,omitzero"`
	Version           *int64 `json:"version,omitzero"`
	FallbackText      string `json:"fallbackText,omitzero"`
	ComponentVersions JSON   `json:"componentVersions,omitzero"`
	ToolCallID        string `json:"toolCallId,omitzero"`
}

// Rating is the value of a [Feedback].
type Rating string

// The ratings.
const (
	RatingUp   Rating = "up"
	RatingDown Rating = "down"
)

// Valid reports whether r is one of the constants.
func (r Rating) Valid() bool { return r == RatingUp || r == RatingDown }

// Feedback is a reader's rating of and comment on a message.
type Feedback struct {
	Value     Rating    `json:"value"`
	Comment   string    `json:"comment,omitzero"`
	UpdatedAt time.Time `json:"updatedAt,omitzero"` // the store's clock if unset
}
