package spec

import (
	"context"
	"time"
)

const (
	// DefaultTitle is the title of a thread created without one.
	DefaultTitle = "New chat"
	// PreviewLength is the maximum number of code points in [Thread.LastMessagePreview]. A byte
	// that is not UTF-8 counts as one, and is kept.
	PreviewLength = 120
)

// Threads stores conversations.
//
// A soft-deleted thread, its messages and its tool calls are unknown to every call, with these
// exceptions: deleting it again succeeds, its id and its messages' ids stay reserved,
// [Messages.ReferencedMediaIDs] counts it, and it is exported, purged and erased.
type Threads interface {
	// CreateThread creates a thread. An id that is in use returns [ErrExists].
	CreateThread(ctx context.Context, input ThreadInput) (Thread, error)
	// GetThread reads a thread with all its messages.
	GetThread(ctx context.Context, threadID string) (ThreadDetail, error)
	// GetThreadActorRef returns the actor id of a thread's owner.
	GetThreadActorRef(ctx context.Context, threadID string) (string, error)
	// DefaultAgentForThread returns [Thread.DefaultAgent], which may be empty.
	DefaultAgentForThread(ctx context.Context, threadID string) (string, error)
	// PersonaForThread returns [Thread.Persona], which may be empty.
	PersonaForThread(ctx context.Context, threadID string) (string, error)
	// ListThreads lists an actor's threads that are not transient, by UpdatedAt
	// and then id, both descending. A nil limit means [DefaultPageSize].
	ListThreads(ctx context.Context, actorRef string, limit *int) ([]Thread, error)
	// PageThreads is ListThreads, with pagination.
	PageThreads(ctx context.Context, actorRef string, page PageRequest) (Page[Thread], error)
	// PageAllThreads lists the threads of all actors, including transient ones, by id.
	PageAllThreads(ctx context.Context, page PageRequest) (Page[OwnedThread], error)
	// SetTitle renames a thread. The title may be empty.
	SetTitle(ctx context.Context, threadID, title string) error
	// UpdateThread changes the settings that are set in patch.
	UpdateThread(ctx context.Context, threadID string, patch ThreadPatch) error
	// PromoteThread makes a transient thread a regular one. It does not change a regular thread.
	PromoteThread(ctx context.Context, threadID string) error
	// SoftDeleteThread hides a thread until [Retention.PurgeThreads] removes
	// it. Deleting it again keeps the time of the first deletion.
	SoftDeleteThread(ctx context.Context, threadID string) error
	// ForkThread copies a thread up to and including one of its messages. The copies get new ids,
	// keep their order and CreatedAt, and lose Feedback and RunID. Owner, title, settings and
	// metadata are copied. The fork has the current time as CreatedAt, is not transient and has no
	// active run, tool calls or usage. [ErrNotFound] for the source or the message precedes
	// [ErrExists] for the id.
	ForkThread(ctx context.Context, fork Fork) (Thread, error)
}

// Admission decides which run may write to a thread. The run need not have been recorded. None
// of these calls changes [Thread.UpdatedAt].
type Admission interface {
	// ClaimActiveStream makes runID the thread's active run if the thread has none, or if its
	// active run is runID or replacing (which may be empty). It reports whether the claim
	// succeeded. Of concurrent claims, exactly one succeeds.
	ClaimActiveStream(ctx context.Context, threadID, runID, replacing string) (bool, error)
	// SetActiveStream sets the active run unconditionally. An empty runID clears it.
	SetActiveStream(ctx context.Context, threadID, runID string) error
	// ClearActiveStream clears the thread's active run if it is runID, and reports whether it did.
	// For an unknown thread it returns false.
	ClearActiveStream(ctx context.Context, threadID, runID string) (bool, error)
	// ThreadHeldByRun returns the id of the thread whose active run is runID: the lowest id if
	// there are several, [ErrNotFound] if there is none.
	ThreadHeldByRun(ctx context.Context, runID string) (string, error)
}

// ClearActiveRun clears a thread's active run only if it is runID, so that a run which ends
// late cannot clear a newer run's claim.
func ClearActiveRun(ctx context.Context, store Admission, threadID, runID string) error {
	_, err := store.ClearActiveStream(ctx, threadID, runID)
	return err
}

// ThreadInput describes a new thread.
type ThreadInput struct {
	ID        string `json:"id,omitzero"` // generated if empty
	Actor     Actor  `json:"actor"`
	Title     string `json:"title,omitzero"`     // [DefaultTitle] if empty
	Transient bool   `json:"transient,omitzero"` // unlisted until it is promoted
	Persona   string `json:"persona,omitzero"`
	Metadata  JSON   `json:"metadata,omitzero"`
}

// ThreadPatch changes a thread's settings. A nil field is unchanged, and a pointer to "" clears the setting.
type ThreadPatch struct {
	Title        *string `json:"title,omitzero"`
	Model        *string `json:"model,omitzero"`
	DefaultAgent *string `json:"defaultAgent,omitzero"`
	Persona      *string `json:"persona,omitzero"`
	// Metadata replaces the thread's. An absent value keeps it, and null clears it.
	Metadata JSON `json:"metadata,omitzero"`
}

// Fork is the argument of [Threads.ForkThread].
type Fork struct {
	ThreadID      string `json:"threadId"`
	FromMessageID string `json:"fromMessageId"`
	ID            string `json:"id,omitzero"` // of the new thread; generated if empty
}

// Thread is a conversation without its messages.
type Thread struct {
	ID        string    `json:"id"`
	Title     string    `json:"title"`
	Transient bool      `json:"transient"`
	CreatedAt time.Time `json:"createdAt"`
	// UpdatedAt is set by AppendMessage, SetTitle, UpdateThread and the promotion of a transient
	// thread. It never decreases.
	UpdatedAt    time.Time `json:"updatedAt"`
	Persona      string    `json:"persona,omitzero"`
	Model        string    `json:"model,omitzero"`
	DefaultAgent string    `json:"defaultAgent,omitzero"`
	ActiveRunID  string    `json:"activeRunId,omitzero"`
	// LastMessagePreview is the start of the last remaining message's content.
	LastMessagePreview string `json:"lastMessagePreview,omitzero"`
	Metadata           JSON   `json:"metadata,omitzero"`
}

// ThreadDetail is a thread with its messages, in the order of recording.
type ThreadDetail struct {
	Thread
	Messages []Message `json:"messages"`
}

// OwnedThread is a thread with its owner.
type OwnedThread struct {
	Thread
	Actor Actor `json:"actor"`
}
