package spec

import (
	"context"
	"iter"
	"time"
)

// Transcripts stores resumable streams. A stream contains raw chunks, keyed by offset, and
// structured turns, keyed by sequence. Both may be written in any order and leave holes. The
// first write of a key wins, also within a batch, so a retry is always safe.
//
// RecordChunks, Flush and RecordTurns are atomic batches, and return the number of new
// entries. They open a stream that does not exist, even for an empty batch, and reject one
// with another lifecycle ([ErrLifecycle]).
type Transcripts interface {
	// OpenStream opens a stream, or returns the existing one unchanged.
	OpenStream(ctx context.Context, stream StreamInput) (Stream, error)
	// RecordChunks stores chunks. A completed stream's end is final, so a chunk at
	// or past its NextOffset is [ErrLifecycle]; a late one may still fill a hole.
	RecordChunks(ctx context.Context, stream StreamInput, entries []Chunk) (int, error)
	// Flush stores everything that source retains, advances NextOffset to the source's and, if the
	// stream is ephemeral, completes it, all atomically. Flushing again keeps the first
	// CompletedAt, and a higher NextOffset is then [ErrLifecycle]. A nil source is [ErrInvalid].
	Flush(ctx context.Context, stream StreamInput, source TranscriptRing) (int, error)
	// RecordTurns stores turns, even in a completed stream. It never changes the chunks or their offsets.
	RecordTurns(ctx context.Context, stream StreamInput, turns []Turn) (int, error)
	// ChunksSince reads the retained chunks from an offset on: at most limit of
	// them, or all for nil. An unknown stream is empty, with a gap if from is
	// above 0. From may be as high as [MaxCount]+1.
	ChunksSince(ctx context.Context, stream string, from int64, limit *int) (Slice, error)
	// ReadChunks reads all retained chunks, by offset.
	ReadChunks(ctx context.Context, stream string) ([]Chunk, error)
	// ReadTurns reads all retained turns, by sequence.
	ReadTurns(ctx context.Context, stream string) ([]Turn, error)
	// GetStream returns a stream's metadata in constant time.
	GetStream(ctx context.Context, stream string) (Stream, error)
	// ListStreams returns the metadata of every stream, by CreatedAt and then id.
	ListStreams(ctx context.Context) ([]Stream, error)
	// PageStreams is ListStreams, with pagination.
	PageStreams(ctx context.Context, page PageRequest) (Page[Stream], error)
	// CountStreams returns the number of streams.
	CountStreams(ctx context.Context) (int, error)
}

// Follower tails streams.
type Follower interface {
	// Follow yields a stream's chunks starting at offset from, and then each new chunk that any
	// handle records: in ascending order, each once. It never waits at a hole. Each range of
	// skipped offsets, before a chunk or before the end of a completed stream, is a separate
	// [Event]. A slow follower blocks no other call.
	//
	// It waits for a stream that does not exist yet, and ends once a completed stream is read to
	// its end. Otherwise it ends with an error: the context's, [ErrClosed], or [ErrNotFound] if
	// the stream is removed while it is followed.
	Follow(ctx context.Context, stream string, from int64) iter.Seq2[Event, error]
}

// Event is one item from [Follower.Follow]: a chunk or, if Skipped is above 0, a range of that
// many skipped offsets that starts at Offset.
type Event struct {
	Chunk
	Skipped int64 `json:"skipped,omitzero"`
}

// Lifecycle selects a stream's retention policy. It is fixed when the stream is opened.
type Lifecycle string

const (
	// Ephemeral streams are completed by a flush, and retained in full until a sweep.
	Ephemeral Lifecycle = "ephemeral"
	// LongLived streams never complete, and are bounded by truncation.
	LongLived Lifecycle = "long-lived"
)

// Valid reports whether l is one of the constants.
func (l Lifecycle) Valid() bool { return l == Ephemeral || l == LongLived }

// StreamStatus indicates whether a stream can still grow.
type StreamStatus string

// The statuses of a stream.
const (
	StreamOpen      StreamStatus = "open"
	StreamCompleted StreamStatus = "completed"
)

// Valid reports whether s is one of the constants.
func (s StreamStatus) Valid() bool { return s == StreamOpen || s == StreamCompleted }

// StreamInput identifies a stream, and has the settings to open it with if it does not exist.
type StreamInput struct {
	ID string `json:"stream"`
	// Lifecycle is required by OpenStream and Flush. For RecordChunks and
	// RecordTurns, unset means [LongLived].
	Lifecycle Lifecycle `json:"lifecycle,omitzero"`
	// ActorRef is the owner, whose erasure and export then cover the stream.
	// Only the call that opens the stream sets it.
	ActorRef string `json:"actorRef,omitzero"`
}

// Stream describes a transcript.
type Stream struct {
	ID          string       `json:"stream"`
	Lifecycle   Lifecycle    `json:"lifecycle"`
	Status      StreamStatus `json:"status"`
	ActorRef    string       `json:"actorRef,omitzero"`
	CreatedAt   time.Time    `json:"createdAt"`
	CompletedAt time.Time    `json:"completedAt,omitzero"`
	FirstOffset *int64       `json:"firstOffset,omitzero"` // the oldest retained; nil if none is
	NextOffset  int64        `json:"nextOffset"`           // above every offset ever recorded or flushed
	ByteLength  int64        `json:"byteLength"`           // of the retained chunks
	ChunkCount  int64        `json:"chunkCount"`           // of the retained chunks
}

// Chunk is one part of a stream's raw output.
type Chunk struct {
	Offset int64  `json:"offset"`
	Text   string `json:"chunk"`
}

// Slice is the part of a stream that starts at a requested offset.
type Slice struct {
	Entries []Chunk `json:"entries"`
	// Gap reports that the requested offset is below the oldest retained one or, if nothing is
	// retained, below NextOffset.
	Gap        bool  `json:"gap"`
	NextOffset int64 `json:"nextOffset"`
	// Missing counts the offsets, from the requested one up to NextOffset, that are not in
	// Entries. If More is set it counts only up to the last entry.
	Missing int64 `json:"missing"`
	// More reports that the limit excluded retained chunks.
	More bool `json:"more,omitzero"`
}
