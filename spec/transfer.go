package spec

import (
	"context"
	"iter"
	"time"
)

// Exporter reads a store's data as backend-independent records. Package dump writes them to a file.
type Exporter interface {
	// Export yields one consistent snapshot of a live store, in bounded memory:
	//
	//   - threads by id, each followed by its messages by position, and then its
	//     tool calls by their message's position and their id;
	//   - runs by id;
	//   - usage rows by actor and id;
	//   - telemetry rows by run and tool call;
	//   - streams by id, each followed by its chunks and then its turns, in order.
	//
	// It stops after yielding an error.
	Export(ctx context.Context) iter.Seq2[Record, error]
	// ExportActor is Export for what [Retention.EraseActor] would remove.
	ExportActor(ctx context.Context, actorRef string) iter.Seq2[Record, error]
}

// Importer fills an empty store from an export.
type Importer interface {
	// Import stores all the records or none, in bounded memory. A store that has any data is
	// [ErrExists]. Records that violate the order of an export, or that no sequence of calls could
	// have produced, are [ErrInvalid] or [ErrTooLarge]. An error that records yields ends the
	// import, and is wrapped in its result. Records must not come from this store, whose calls may
	// wait for the import.
	Import(ctx context.Context, records iter.Seq2[Record, error]) error
}

// Verifier checks a store's internal consistency.
type Verifier interface {
	// Verify reads one complete snapshot, and returns each counter, index entry or reference that
	// is inconsistent with the rows, and each value outside its domain. A consistent store has no
	// problems. It stops after [MaxProblems].
	Verify(ctx context.Context) ([]Problem, error)
}

// MaxProblems is the maximum number of problems that [Verifier.Verify] reports.
const MaxProblems = 1000

// Problem is one inconsistency that [Verifier.Verify] found.
type Problem struct {
	Where  string `json:"where"` // the table and key, in the backend's terms
	Detail string `json:"detail"`
}

// Record is one item of an export. Exactly one field is set.
type Record struct {
	Thread   *ThreadRecord   `json:"thread,omitzero"`
	Message  *MessageRecord  `json:"message,omitzero"`
	ToolCall *ToolCallRecord `json:"toolCall,omitzero"`
	Run      *RunRecord      `json:"run,omitzero"`
	Usage    *UsageRecord    `json:"usage,omitzero"`
	Genui    *GenuiRecord    `json:"genui,omitzero"`
	Stream   *StreamRecord   `json:"stream,omitzero"`
	Chunk    *ChunkRecord    `json:"chunk,omitzero"`
	Turn     *TurnRecord     `json:"turn,omitzero"`
}

// ThreadRecord is an exported thread. Its LastMessagePreview is empty, since it is derived from the messages.
type ThreadRecord struct {
	OwnedThread
	DeletedAt time.Time `json:"deletedAt,omitzero"`
	// NextMessage and NextToolCall are the positions that the thread assigns next. Both count from
	// 0, and truncation does not lower them. A fork's messages keep their positions, and its
	// NextMessage is one past the last of them.
	NextMessage  int64 `json:"nextMessage"`
	NextToolCall int64 `json:"nextToolCall"`
	// LastToolCallAt is the CreatedAt of the last call ever recorded in it.
	LastToolCallAt time.Time `json:"lastToolCallAt,omitzero"`
}

// MessageRecord is an exported message. Its Approvals are empty, since they are derived from the tool calls.
type MessageRecord struct {
	ThreadID string `json:"threadId"`
	Position int64  `json:"position"`
	Message
}

// ToolCallRecord is an exported tool call.
type ToolCallRecord struct {
	ThreadID string `json:"threadId"`
	Position int64  `json:"position"`
	ToolCall
	Ran          bool   `json:"ran,omitzero"`          // it has, or once had, a running status
	LastUpdateID string `json:"lastUpdateId,omitzero"` // of the change that applied last
}

// Rank keeps the order of recording among a run's children, among its usage rows
// and among its telemetry rows. Only the order of two ranks has meaning; each
// store chooses the numbers, from 0 to [MaxCount], and an import keeps them.
type Rank int64

// RunRecord is an exported run.
type RunRecord struct {
	Run
	Rank Rank `json:"rank,omitzero"`
}

// UsageRecord is an exported usage row.
type UsageRecord struct {
	UsageRow
	Rank Rank `json:"rank,omitzero"`
}

// GenuiRecord is an exported telemetry row.
type GenuiRecord struct {
	GenuiRow
	Rank Rank `json:"rank,omitzero"`
}

// StreamRecord is an exported stream. An import checks its FirstOffset,
// ByteLength and ChunkCount against the chunks that follow.
type StreamRecord struct {
	Stream
	ChunkFloor   int64 `json:"chunkFloor"`   // see [Retention.TruncateBefore]
	TurnFloor    int64 `json:"turnFloor"`    // see [Retention.TruncateTurnsBefore]
	NextSequence int64 `json:"nextSequence"` // past every turn ever recorded
}

// ChunkRecord is an exported chunk.
type ChunkRecord struct {
	Stream string `json:"stream"`
	Chunk
}

// TurnRecord is an exported turn.
type TurnRecord struct {
	Stream string `json:"stream"`
	Turn
}
