package spec

import "sync"

// TranscriptRing is a live buffer of a stream's latest chunks, such as a [Ring].
// [Transcripts.Flush] reads it once, with Since(0), and uses Entries and
// NextOffset.
type TranscriptRing interface {
	Since(from int64) Slice
}

// Ring numbers a stream's chunks and retains the latest of them. It is safe for
// concurrent use.
type Ring struct {
	mu         sync.Mutex
	texts      []string // the chunk at offset n is texts[n%len(texts)]
	nextOffset int64
}

// NewRing returns a ring that retains capacity chunks, and at least one.
func NewRing(capacity int) *Ring {
	return &Ring{texts: make([]string, max(capacity, 1))}
}

// Append assigns text the next offset, and drops the oldest chunk of a full ring.
func (r *Ring) Append(text string) Chunk {
	r.mu.Lock()
	defer r.mu.Unlock()
	chunk := Chunk{Offset: r.nextOffset, Text: text}
	r.texts[r.nextOffset%int64(len(r.texts))] = text
	r.nextOffset++
	return chunk
}

// Since has the semantics of [Transcripts.ChunksSince], so that a reader can resume from
// either. A negative offset is treated as 0.
func (r *Ring) Since(from int64) Slice {
	r.mu.Lock()
	defer r.mu.Unlock()
	from = max(from, 0)
	capacity := int64(len(r.texts))
	start := max(from, r.nextOffset-capacity)
	slice := Slice{Gap: from < start, NextOffset: r.nextOffset, Missing: start - from}
	for offset := start; offset < r.nextOffset; offset++ {
		slice.Entries = append(slice.Entries, Chunk{Offset: offset, Text: r.texts[offset%capacity]})
	}
	return slice
}

// Window is a fixed [TranscriptRing], for a producer that keeps its own buffer. The zero
// Window completes an ephemeral stream at its current NextOffset.
type Window struct {
	Entries    []Chunk `json:"entries"`
	NextOffset int64   `json:"nextOffset"` // up to [MaxCount]+1; higher entries advance it
}

// Since returns the entries at or above from. For 0 it returns all of them, so that a store
// can reject a negative offset.
func (w Window) Since(from int64) Slice {
	slice := Slice{NextOffset: w.NextOffset}
	for _, entry := range w.Entries {
		if from <= 0 || entry.Offset >= from {
			slice.Entries = append(slice.Entries, entry)
		}
	}
	return slice
}
