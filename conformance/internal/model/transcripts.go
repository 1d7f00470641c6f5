package model

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"time"

	"github.com/agentstore/agentstore/spec"
)

var streamsByCreationTime = pageOrder[spec.StreamRecord]{spec.ListOfStreams, func(s spec.StreamRecord) spec.Place {
	return spec.Place{Millis: s.CreatedAt.UnixMilli(), ID: s.ID}
}, false}

func (d *tables) listChunks(stream string, from int64) []spec.Chunk {
	records := selectRows(d.chunks, func(c spec.ChunkRecord) bool { return c.Stream == stream && c.Offset >= from },
		orderBy(func(c spec.ChunkRecord) int64 { return c.Offset }))
	return mapSlice(records, func(c spec.ChunkRecord) spec.Chunk { return c.Chunk })
}

func (d *tables) listTurns(stream string) []spec.Turn {
	records := selectRows(d.turns, func(t spec.TurnRecord) bool { return t.Stream == stream },
		orderBy(func(t spec.TurnRecord) int64 { return t.Sequence }))
	return mapSlice(records, func(t spec.TurnRecord) spec.Turn { return t.Turn })
}

// toStream computes the stream's counters from its chunks.
func (d *tables) toStream(record spec.StreamRecord) spec.Stream {
	stream := record.Stream
	stream.FirstOffset, stream.ChunkCount, stream.ByteLength = nil, 0, 0
	for _, chunk := range d.listChunks(stream.ID, 0) {
		stream.FirstOffset = cmp.Or(stream.FirstOffset, &chunk.Offset)
		stream.ChunkCount++
		stream.ByteLength += int64(len(chunk.Text))
	}
	return stream
}

// getOrNewStream returns the stream, or a new one with the settings of input. It stores nothing.
func (s *Store) getOrNewStream(input spec.StreamInput) spec.StreamRecord {
	if stream, ok := s.streams[input.ID]; ok {
		return stream
	}
	return spec.StreamRecord{
		ID: input.ID, Lifecycle: input.Lifecycle, Status: spec.StreamOpen, ActorRef: input.ActorRef, CreatedAt: s.getNow(),
	}
}

// getWritableStream is getOrNewStream with the lifecycle check of the calls that write entries.
func (s *Store) getWritableStream(input spec.StreamInput) (spec.StreamRecord, error) {
	input.Lifecycle = cmp.Or(input.Lifecycle, spec.LongLived)
	stream := s.getOrNewStream(input)
	if stream.Lifecycle != input.Lifecycle {
		s.recordRule(spec.RuleStreamLifecycle)
		return stream, spec.ErrLifecycle
	}
	return stream, nil
}

func (s *Store) OpenStream(ctx context.Context, input spec.StreamInput) (spec.Stream, error) {
	argumentErr := cmp.Or(normalizeArgument(&input), checkValid(input.Lifecycle != ""))
	return executeQuery(ctx, s, callInfo{"OpenStream", input.ID, spec.RuleStreamLifecycle}, argumentErr, func() (spec.Stream, error) {
		s.streams[input.ID] = s.getOrNewStream(input)
		return s.toStream(s.streams[input.ID]), nil
	})
}

func (s *Store) RecordChunks(ctx context.Context, input spec.StreamInput, chunks []spec.Chunk) (int, error) {
	return executeQuery(ctx, s, callInfo{"RecordChunks", input.ID, spec.RuleStreamCounters}, cmp.Or(normalizeArgument(&input), normalizeBatch(&chunks)), func() (int, error) {
		return s.recordChunks(input, chunks, 0)
	})
}

func (s *Store) Flush(ctx context.Context, input spec.StreamInput, source spec.TranscriptRing) (int, error) {
	var window spec.Slice
	if source != nil {
		window = source.Since(0)
	}
	argumentErr := cmp.Or(normalizeArgument(&input), checkValid(input.Lifecycle != "" && source != nil), validateOffsetBound(window.NextOffset), normalizeBatch(&window.Entries))
	return executeQuery(ctx, s, callInfo{"Flush", input.ID, spec.RuleFlush}, argumentErr, func() (int, error) {
		addedCount, err := s.recordChunks(input, window.Entries, window.NextOffset)
		if stream := s.streams[input.ID]; err == nil && stream.Lifecycle == spec.Ephemeral {
			stream.Status, stream.CompletedAt = spec.StreamCompleted, s.defaultToNow(stream.CompletedAt)
			s.streams[input.ID] = stream
		}
		return addedCount, err
	})
}

func (s *Store) recordChunks(input spec.StreamInput, chunks []spec.Chunk, nextOffset int64) (addedCount int, err error) {
	stream, err := s.getWritableStream(input)
	if err != nil {
		return 0, err
	}
	for _, chunk := range chunks {
		nextOffset = max(nextOffset, chunk.Offset+1)
	}
	if stream.Status == spec.StreamCompleted {
		s.recordRule(spec.RuleFinalEnd)
		if nextOffset > stream.NextOffset {
			return 0, spec.ErrLifecycle
		}
	}
	for _, chunk := range chunks {
		switch key := (positionKey{stream.ID, chunk.Offset}); {
		case chunk.Offset < stream.ChunkFloor:
			s.recordRule(spec.RuleFloor)
		case hasKey(s.chunks, key):
			s.recordRule(spec.RuleIdempotentOffsets)
		default:
			s.chunks[key] = spec.ChunkRecord{Stream: stream.ID, Chunk: chunk}
			addedCount++
		}
	}
	stream.NextOffset = max(stream.NextOffset, nextOffset)
	s.streams[stream.ID] = stream
	return addedCount, nil
}

func (s *Store) RecordTurns(ctx context.Context, input spec.StreamInput, turns []spec.Turn) (int, error) {
	return executeQuery(ctx, s, callInfo{"RecordTurns", input.ID, spec.RuleTurns}, cmp.Or(normalizeArgument(&input), normalizeBatch(&turns)), func() (addedCount int, err error) {
		stream, err := s.getWritableStream(input)
		if err != nil {
			return 0, err
		}
		for _, turn := range turns {
			stream.NextSequence = max(stream.NextSequence, turn.Sequence+1)
			switch key := (positionKey{stream.ID, turn.Sequence}); {
			case turn.Sequence < stream.TurnFloor:
				s.recordRule(spec.RuleFloor)
			case !hasKey(s.turns, key):
				s.turns[key] = spec.TurnRecord{Stream: stream.ID, Turn: turn}
				addedCount++
			}
		}
		s.streams[stream.ID] = stream
		return addedCount, nil
	})
}

func (s *Store) ChunksSince(ctx context.Context, streamID string, from int64, maxCount *int) (spec.Slice, error) {
	return executeQuery(ctx, s, callInfo{"ChunksSince", streamID, spec.RuleSince}, cmp.Or(validateID(streamID), validateOffsetBound(from), validateLimit(maxCount)), func() (spec.Slice, error) {
		record, ok := s.streams[streamID]
		if !ok {
			return spec.Slice{Gap: from > 0}, nil
		}
		stream := s.toStream(record)
		slice := spec.Slice{
			Entries:    s.listChunks(streamID, from),
			Gap:        from < *cmp.Or(stream.FirstOffset, &stream.NextOffset),
			NextOffset: stream.NextOffset,
		}
		end := max(from, stream.NextOffset)
		if maxCount != nil && len(slice.Entries) > *maxCount {
			slice.Entries, slice.More, end = slice.Entries[:*maxCount], true, from
			if *maxCount > 0 {
				end = slice.Entries[*maxCount-1].Offset + 1
			}
		}
		slice.Missing = end - from - int64(len(slice.Entries))
		return slice, nil
	})
}

func (s *Store) ReadChunks(ctx context.Context, stream string) ([]spec.Chunk, error) {
	return executeQuery(ctx, s, callInfo{"ReadChunks", stream, spec.RuleSince}, validateID(stream), func() ([]spec.Chunk, error) { return s.listChunks(stream, 0), nil })
}

func (s *Store) ReadTurns(ctx context.Context, stream string) ([]spec.Turn, error) {
	return executeQuery(ctx, s, callInfo{"ReadTurns", stream, spec.RuleTurns}, validateID(stream), func() ([]spec.Turn, error) { return s.listTurns(stream), nil })
}

func (s *Store) GetStream(ctx context.Context, stream string) (spec.Stream, error) {
	return executeQuery(ctx, s, callInfo{"GetStream", stream, spec.RuleStreamCounters}, validateID(stream), func() (spec.Stream, error) {
		return s.toStream(s.streams[stream]), checkFound(hasKey(s.streams, stream))
	})
}

func (s *Store) ListStreams(ctx context.Context) ([]spec.Stream, error) {
	return executeQuery(ctx, s, callInfo{"ListStreams", "", spec.RuleStreamList}, nil, func() ([]spec.Stream, error) {
		return mapSlice(selectRows(s.streams, matchAll, streamsByCreationTime.compareRows), s.toStream), nil
	})
}

func (s *Store) PageStreams(ctx context.Context, page spec.PageRequest) (spec.Page[spec.Stream], error) {
	return executeQuery(ctx, s, callInfo{"PageStreams", "", spec.RuleStreamList}, streamsByCreationTime.validateRequest(page), func() (spec.Page[spec.Stream], error) {
		return selectPage(s, streamsByCreationTime, s.streams, matchAll, page, s.toStream), nil
	})
}

func (s *Store) CountStreams(ctx context.Context) (int, error) {
	return executeQuery(ctx, s, callInfo{"CountStreams", "", spec.RuleStreamList}, nil, func() (int, error) { return len(s.streams), nil })
}

// Follow polls the stream every millisecond, so it can miss a removal if the id is reused immediately.
func (s *Store) Follow(ctx context.Context, streamID string, from int64) iter.Seq2[spec.Event, error] {
	return func(yield func(spec.Event, error) bool) {
		for nextOffset, streamExisted, completed := from, false, false; ; time.Sleep(time.Millisecond) {
			events, err := executeQuery(ctx, s, callInfo{"Follow", streamID, spec.RuleFollow}, cmp.Or(validateID(streamID), validateOffsetBound(from)), func() (events []spec.Event, err error) {
				stream, ok := s.streams[streamID]
				if streamExisted && !ok {
					return nil, spec.ErrNotFound
				}
				streamExisted, completed = ok, stream.Status == spec.StreamCompleted
				skipTo := func(offset int64) {
					if offset > nextOffset {
						events = append(events, spec.Event{Offset: nextOffset, Skipped: offset - nextOffset})
					}
				}
				for _, chunk := range s.listChunks(streamID, nextOffset) {
					skipTo(chunk.Offset)
					events, nextOffset = append(events, spec.Event{Chunk: chunk}), chunk.Offset+1
				}
				if completed {
					skipTo(stream.NextOffset)
				}
				return events, nil
			})
			if !yieldAll(yield, events, err) || completed {
				return
			}
			if s.NonBlocking {
				yield(spec.Event{}, ErrWouldBlock)
				return
			}
		}
	}
}

// yieldAll yields err or else the items, and reports whether iteration should continue.
func yieldAll[T any](yield func(T, error) bool, items []T, err error) bool {
	if err != nil {
		yield(*new(T), err)
		return false
	}
	return !slices.ContainsFunc(items, func(item T) bool { return !yield(item, nil) })
}
