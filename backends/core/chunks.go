package core

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/agentstore/agentstore/backends/core/internal/txn"
	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/spec"
)

// checkChunks validates a batch, and returns it sorted by offset without duplicates.
func (c *validator) checkChunks(batch []spec.Chunk) []spec.Chunk {
	if c.checkBatch(&batch, c.checkChunk); c.getError() != nil {
		return nil
	}
	return sortAndDeduplicate(batch, func(chunk spec.Chunk) int64 { return chunk.Offset })
}

func (s *store) RecordChunks(ctx context.Context, input spec.StreamInput, chunks []spec.Chunk) (int, error) {
	input.Lifecycle = cmp.Or(input.Lifecycle, spec.LongLived)
	c := s.newStreamCall("RecordChunks", input)
	chunks = c.checkChunks(chunks)
	return c.recordBatch(ctx, input, func(t *txn.Tx, stream *streamRow) (int, error) { return recordChunks(t, stream, chunks, 0) })
}

func (s *store) Flush(ctx context.Context, input spec.StreamInput, source spec.TranscriptRing) (int, error) {
	c := s.newStreamCall("Flush", input)
	var window spec.Slice
	if c.checkCondition(source != nil, "source", "is required"); source != nil {
		window = source.Since(0)
	}
	c.checkOffsetBound("source.nextOffset", window.NextOffset)
	chunks := c.checkChunks(window.Entries)
	return c.recordBatch(ctx, input, func(t *txn.Tx, stream *streamRow) (int, error) {
		addedCount, err := recordChunks(t, stream, chunks, window.NextOffset)
		if stream.Lifecycle == spec.Ephemeral && !stream.isCompleted() {
			stream.Status, stream.CompletedAt = spec.StreamCompleted, s.getCurrentTime()
			flushInlineChunks(t, stream)
		}
		return addedCount, err
	})
}

// recordChunks stores the sorted chunks that are new, and returns their number. It
// raises the stream's next offset to at least nextOffset.
func recordChunks(t *txn.Tx, stream *streamRow, chunks []spec.Chunk, nextOffset int64) (int, error) {
	if len(chunks) > 0 {
		nextOffset = max(nextOffset, chunks[len(chunks)-1].Offset+1)
	}
	if stream.isCompleted() && nextOffset > stream.NextOffset {
		return 0, fmt.Errorf("%w: the stream was completed at offset %d", spec.ErrLifecycle, stream.NextOffset)
	}
	chunks = chunks[findOffsetIndex(chunks, stream.ChunkFloor):]
	if oldCount := findOffsetIndex(chunks, stream.NextOffset); oldCount > 0 {
		chunks = slices.Concat(filterMissingChunks(t, stream, chunks[:oldCount]), chunks[oldCount:])
	}
	for block := range groupIntoBlocks(stream.ID, chunks) {
		storeBlock(t, stream, &block)
	}
	stream.NextOffset = max(stream.NextOffset, nextOffset)
	return len(chunks), nil
}

// findOffsetIndex returns the index of the first sorted chunk at or above offset.
func findOffsetIndex(chunks []spec.Chunk, offset int64) int {
	i, _ := slices.BinarySearchFunc(chunks, offset, func(c spec.Chunk, offset int64) int { return cmp.Compare(c.Offset, offset) })
	return i
}

func (s *store) ChunksSince(ctx context.Context, streamID string, from int64, limit *int) (spec.Slice, error) {
	c := s.newCallWithID("ChunksSince", "stream", streamID)
	c.checkOffsetBound("from", from)
	maxCount := c.checkLimit("limit", limit, math.MaxInt)
	return c.executeRead(ctx, func(t *txn.Tx) (spec.Slice, error) {
		stream := streams.GetRecord(t, driver.String(streamID))
		if stream == nil {
			return spec.Slice{Gap: from > 0}, nil
		}
		slice := spec.Slice{NextOffset: stream.NextOffset, Gap: from < *cmp.Or(stream.FirstOffset, &stream.NextOffset)}
		slice.Entries, slice.More = readChunks(t, stream, from, maxCount, math.MaxInt)
		end := stream.NextOffset
		if n := len(slice.Entries); slice.More && n > 0 {
			end = slice.Entries[n-1].Offset + 1
		} else if slice.More {
			end = from
		}
		slice.Missing = max(end-from, 0) - int64(len(slice.Entries))
		return slice, nil
	})
}

func (s *store) ReadChunks(ctx context.Context, streamID string) ([]spec.Chunk, error) {
	c := s.newCallWithID("ReadChunks", "stream", streamID)
	return c.executeRead(ctx, func(t *txn.Tx) (chunks []spec.Chunk, _ error) {
		if stream := streams.GetRecord(t, driver.String(streamID)); stream != nil {
			chunks, _ = readChunks(t, stream, 0, math.MaxInt, math.MaxInt)
		}
		return chunks, nil
	})
}

// filterMissingChunks returns the sorted candidates that the stream does not
// contain. They must lie between its floor and its next offset.
func filterMissingChunks(t *txn.Tx, stream *streamRow, candidates []spec.Chunk) (missing []spec.Chunk) {
	if stream.ChunkCount == stream.NextOffset-stream.ChunkFloor {
		return nil
	}
	flushInlineChunks(t, stream)
	// The scans are short, because the candidates may be far apart in a long stream.
	for found := true; found && len(candidates) > 0; {
		r := chunkBlocks.SelectRange(driver.String(stream.ID)).SetStart(candidates[0].Offset)
		r.Limit, found = min(len(candidates), 64), false
		chunkBlocks.ScanRecords(t, r, func(block *chunkBlock) bool {
			missing = append(missing, candidates[:findOffsetIndex(candidates, block.First)]...)
			candidates, found = candidates[findOffsetIndex(candidates, block.Last+1):], true
			return len(candidates) > 0
		})
	}
	return append(missing, candidates...)
}

// readChunks returns up to maxCount chunks or about maxBytes, starting at offset from,
// and reports whether more exist.
func readChunks(t *txn.Tx, stream *streamRow, from int64, maxCount, maxBytes int) (chunks []spec.Chunk, more bool) {
	if stream.FirstOffset == nil || from >= stream.NextOffset {
		return nil, false
	}
	from = max(from, *stream.FirstOffset)
	limit, expected := 0, min(stream.ChunkCount, stream.NextOffset-from)
	if int64(maxCount) < expected {
		limit, expected = maxCount+1, int64(maxCount)+1
	}
	chunks = preallocateSlice[spec.Chunk](expected)
	byteCount := 0
	scanBlocks(t, stream, from, limit, func(block *chunkBlock) bool {
		if more = byteCount >= maxBytes; !more {
			chunks = block.appendChunks(chunks, from)
			byteCount += len(block.Text)
			more = len(chunks) > maxCount
		}
		return !more
	})
	if chunks = chunks[:min(len(chunks), maxCount)]; len(chunks) == 0 {
		return nil, more
	}
	return chunks, more
}

// scanBlocks visits a stream's blocks, the inline one last, starting with the one that
// contains offset from. Limit, unless 0, is the most chunks that visit needs.
func scanBlocks(t *txn.Tx, stream *streamRow, from int64, limit int, visit func(*chunkBlock) bool) {
	end, shouldContinue := stream.NextOffset, true
	if stream.Inline.Count > 0 {
		end = stream.Inline.First
	}
	scanRange := func(r txn.Range) {
		if !shouldContinue || from >= end {
			return
		}
		r.Limit = limit
		chunkBlocks.ScanRecords(t, r.SetStart(from), func(block *chunkBlock) bool {
			shouldContinue, from = visit(block), block.Last+1
			return shouldContinue && from < end
		})
	}
	// Without an upper bound, a remote engine fetches limit blocks rather than limit
	// chunks. The chunks lie beyond nearEnd only if the stream has holes.
	if nearEnd := from + int64(limit) + maxBlockChunks; limit > 0 && nearEnd < end {
		scanRange(chunkBlocks.SelectRange(driver.String(stream.ID)).SetEnd(nearEnd))
	}
	scanRange(chunkBlocks.SelectRange(driver.String(stream.ID)))
	if shouldContinue && stream.Inline.Count > 0 && from < end+stream.Inline.Count {
		visit(new(stream.Inline.newBlock(stream.ID)))
	}
}
