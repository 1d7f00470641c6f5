package baseline

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/agentstore/agentstore/spec"
)

type memoryStore struct {
	threadReader
	mu        sync.RWMutex
	threads   map[string]*thread
	byActor   map[string][]*thread      // newest last
	messages  map[string][]spec.Message // by thread id
	threadIDs map[string]string         // by message id
	streams   map[string]streamCounters
	chunks    map[string][]spec.Chunk // by stream id
}

// NewMemory returns a store of maps and slices under a mutex. Its reads return copies.
func NewMemory() Store {
	s := &memoryStore{
		threads: map[string]*thread{}, byActor: map[string][]*thread{},
		messages: map[string][]spec.Message{}, threadIDs: map[string]string{},
		streams: map[string]streamCounters{}, chunks: map[string][]spec.Chunk{},
	}
	s.threadReader = s.readLatestMessages
	return s
}

func (s *memoryStore) Close() error { return nil }

func (s *memoryStore) CreateThread(_ context.Context, input spec.ThreadInput) (spec.Thread, error) {
	t := newThread(input)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.threads[t.ID] != nil {
		return spec.Thread{}, spec.ErrExists
	}
	s.threads[t.ID] = &t
	s.insertIntoList(&t)
	return t.Thread, nil
}

func (s *memoryStore) findListIndex(t *thread) int {
	i, _ := slices.BinarySearchFunc(s.byActor[t.Actor], t, func(a, b *thread) int {
		return cmp.Or(a.UpdatedAt.Compare(b.UpdatedAt), cmp.Compare(a.ID, b.ID))
	})
	return i
}

func (s *memoryStore) insertIntoList(t *thread) {
	s.byActor[t.Actor] = slices.Insert(s.byActor[t.Actor], s.findListIndex(t), t)
}

func (s *memoryStore) ListThreads(_ context.Context, actor string, limit *int) ([]spec.Thread, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	listedThreads := getLastItems(s.byActor[actor], resolveLimit(limit, spec.DefaultPageSize))
	threads := make([]spec.Thread, 0, len(listedThreads))
	for _, t := range slices.Backward(listedThreads) {
		threads = append(threads, t.Thread)
	}
	return threads, nil
}

func (s *memoryStore) AppendMessage(_ context.Context, threadID string, input spec.MessageInput) (spec.Message, error) {
	message := newMessage(input)
	s.mu.Lock()
	defer s.mu.Unlock()
	t := s.threads[threadID]
	if t == nil || t.Deleted {
		return spec.Message{}, spec.ErrNotFound
	}
	if _, exists := s.threadIDs[message.ID]; exists {
		return spec.Message{}, spec.ErrExists
	}
	s.threadIDs[message.ID] = threadID
	s.messages[threadID] = append(s.messages[threadID], message)
	cloneReferences(&s.messages[threadID][t.Length])
	i := s.findListIndex(t)
	s.byActor[t.Actor] = slices.Delete(s.byActor[t.Actor], i, i+1)
	t.applyMessage(message)
	s.insertIntoList(t)
	return message, nil
}

func (s *memoryStore) readLatestMessages(_ context.Context, threadID string, limit int) (thread, []spec.Message, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	t := s.threads[threadID]
	if t == nil || t.Deleted {
		return thread{}, nil, spec.ErrNotFound
	}
	messages := slices.Clone(getLastItems(s.messages[threadID], limit))
	for i := range messages {
		cloneReferences(&messages[i])
	}
	return *t, messages, nil
}

func getLastItems[T any](items []T, n int) []T { return items[max(len(items)-n, 0):] }

// cloneReferences copies the slices and pointers that sample messages contain.
func cloneReferences(m *spec.Message) {
	m.ToolCalls, m.ToolResults = slices.Clone(m.ToolCalls), slices.Clone(m.ToolResults)
	if m.Usage != nil {
		m.Usage = new(*m.Usage)
	}
}

func (s *memoryStore) RecordChunks(_ context.Context, input spec.StreamInput, chunks []spec.Chunk) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	stream, storedChunks := s.streams[input.ID], s.chunks[input.ID]
	previousCount := len(storedChunks)
	for _, chunk := range chunks {
		if chunk.Offset >= stream.Next {
			storedChunks = append(storedChunks, chunk)
		} else if i, found := findOffset(storedChunks, chunk.Offset); found {
			continue
		} else {
			storedChunks = slices.Insert(storedChunks, i, chunk)
		}
		stream.addChunk(chunk)
	}
	s.streams[input.ID], s.chunks[input.ID] = stream, storedChunks
	return len(storedChunks) - previousCount, nil
}

func (s *memoryStore) ChunksSince(_ context.Context, id string, from int64, limit *int) (spec.Slice, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	stream, storedChunks := s.streams[id], s.chunks[id]
	i, _ := findOffset(storedChunks, from)
	count := min(len(storedChunks)-i, resolveLimit(limit, unlimited))
	return stream.newSlice(from, slices.Clone(storedChunks[i:i+count])), nil
}

func findOffset(chunks []spec.Chunk, offset int64) (int, bool) {
	return slices.BinarySearchFunc(chunks, offset, func(c spec.Chunk, offset int64) int { return cmp.Compare(c.Offset, offset) })
}
