// Package baseline contains a straightforward implementation of the measured calls on each engine.
//
// The baselines are as durable as the backends, and use one transaction for each call, prepared
// statements and suitable indexes. They have no argument validation, group commit or optimized
// encoding.
package baseline

import (
	"context"
	"math"
	"time"
	"uuid"

	"github.com/agentstore/agentstore/spec"
)

// Store is the part of [spec.Store] that the baselines implement.
type Store interface {
	CreateThread(ctx context.Context, input spec.ThreadInput) (spec.Thread, error)
	GetThread(ctx context.Context, threadID string) (spec.ThreadDetail, error)
	ListThreads(ctx context.Context, actorRef string, limit *int) ([]spec.Thread, error)
	AppendMessage(ctx context.Context, threadID string, input spec.MessageInput) (spec.Message, error)
	LoadThreadForTurn(ctx context.Context, threadID string, limit *int) (spec.TurnWindow, error)
	RecordChunks(ctx context.Context, stream spec.StreamInput, chunks []spec.Chunk) (int, error)
	ChunksSince(ctx context.Context, stream string, from int64, limit *int) (spec.Slice, error)
	Close() error
}

const unlimited = math.MaxInt32

func resolveLimit(limit *int, defaultLimit int) int {
	if limit == nil {
		return defaultLimit
	}
	return *limit
}

func getCurrentTime() time.Time { return time.Now().UTC().Truncate(time.Millisecond) }

func resolveID(id string) string {
	if id == "" {
		return uuid.NewV7().String()
	}
	return id
}

type thread struct {
	spec.Thread  `bson:",inline"`
	Actor        string `json:"actor"`
	Deleted      bool   `json:"deleted,omitzero"`
	HasAssistant bool   `json:"hasAssistant,omitzero"`
	Length       int64  `json:"length,omitzero"`
}

func newThread(input spec.ThreadInput) thread {
	createdAt := getCurrentTime()
	return thread{
		ID: resolveID(input.ID), Actor: input.Actor.ID, Title: input.Title, Persona: input.Persona, Metadata: input.Metadata,
		CreatedAt: createdAt, UpdatedAt: createdAt,
	}
}

func (t *thread) applyMessage(message spec.Message) {
	t.Length++
	t.LastMessagePreview = getPreview(message)
	t.HasAssistant = t.HasAssistant || message.Role == spec.RoleAssistant
	if message.CreatedAt.After(t.UpdatedAt) {
		t.UpdatedAt = message.CreatedAt
	}
}

// A threadReader returns a thread and its last limit messages, oldest first. Each
// baseline embeds one, which provides both thread reads of [Store].
type threadReader func(ctx context.Context, threadID string, limit int) (thread, []spec.Message, error)

func (read threadReader) GetThread(ctx context.Context, threadID string) (spec.ThreadDetail, error) {
	t, messages, err := read(ctx, threadID, unlimited)
	return spec.ThreadDetail{Thread: t.Thread, Messages: messages}, err
}

func (read threadReader) LoadThreadForTurn(ctx context.Context, threadID string, limit *int) (spec.TurnWindow, error) {
	t, messages, err := read(ctx, threadID, resolveLimit(limit, unlimited))
	return spec.TurnWindow{Title: t.Title, HasAssistantMessage: t.HasAssistant, Messages: messages}, err
}

func newMessage(input spec.MessageInput) spec.Message {
	input.ID = resolveID(input.ID)
	return spec.Message{MessageInput: input, CreatedAt: getCurrentTime()}
}

func getPreview(message spec.Message) string {
	count := 0
	for i := range message.Content {
		if count++; count > spec.PreviewLength {
			return message.Content[:i]
		}
	}
	return message.Content
}

// streamCounters summarize a stream, or the chunks that one call adds to it.
type streamCounters struct {
	First, Next, Count, Bytes int64
}

func (c *streamCounters) addChunk(chunk spec.Chunk) {
	if c.Count == 0 || chunk.Offset < c.First {
		c.First = chunk.Offset
	}
	c.Next = max(c.Next, chunk.Offset+1)
	c.Count++
	c.Bytes += int64(len(chunk.Text))
}

func (c *streamCounters) newSlice(from int64, entries []spec.Chunk) spec.Slice {
	end := c.Next
	if len(entries) > 0 {
		end = entries[len(entries)-1].Offset + 1
	}
	return spec.Slice{
		Entries: entries, Gap: from < c.First, NextOffset: c.Next,
		Missing: max(end-from-int64(len(entries)), 0), More: end < c.Next,
	}
}
