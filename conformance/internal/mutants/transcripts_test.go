package mutants

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"unicode/utf8"

	"github.com/agentstore/agentstore/spec"
)

var transcriptMutants = []mutant{
	newMutant[ignoresLifecycleMismatch](spec.RuleStreamLifecycle),
	newMutant[lastWriteWins](spec.RuleIdempotentOffsets),
	newMutant[countsRepeatsAsNew](spec.RuleIdempotentOffsets),
	newMutant[storesPrefixOfInvalidBatch](spec.RuleAtomicBatch),
	newMutant[countsCharacters](spec.RuleStreamCounters),
	newMutant[flushIgnoresNextOffset](spec.RuleFlush),
	newMutant[dropsChunksPastTheEnd](spec.RuleFinalEnd),
	newMutant[sinceIsExclusive](spec.RuleSince),
	newMutant[emptyStreamHasNoGap](spec.RuleSince),
	newMutant[ordersTurnsAsText](spec.RuleTurns),
	newMutant[listsStreamsByID](spec.RuleStreamList),
	newMutant[followerOmitsSkipEvents](spec.RuleFollow),
}

type ignoresLifecycleMismatch struct{ *baseStore }

func (s ignoresLifecycleMismatch) RecordChunks(ctx context.Context, stream spec.StreamInput, chunks []spec.Chunk) (int, error) {
	if stored, err := s.GetStream(ctx, stream.ID); err == nil && stream.Lifecycle.Valid() {
		stream.Lifecycle = stored.Lifecycle
	}
	return s.Store.RecordChunks(ctx, stream, chunks)
}

type lastWriteWins struct{ *baseStore }

func (s lastWriteWins) RecordChunks(ctx context.Context, stream spec.StreamInput, chunks []spec.Chunk) (int, error) {
	added, err := s.Store.RecordChunks(ctx, stream, chunks)
	if err != nil {
		return 0, err
	}
	for _, chunk := range chunks {
		s.state.Store([2]any{stream.ID, chunk.Offset}, chunk.Text)
	}
	return added, nil
}

func (s lastWriteWins) ReadChunks(ctx context.Context, stream string) ([]spec.Chunk, error) {
	chunks, err := s.Store.ReadChunks(ctx, stream)
	return editItems(chunks, func(chunk *spec.Chunk) {
		if text, ok := loadState[string](s.baseStore, [2]any{stream, chunk.Offset}); ok {
			chunk.Text = text
		}
	}), err
}

type countsRepeatsAsNew struct{ *baseStore }

func (s countsRepeatsAsNew) RecordChunks(ctx context.Context, stream spec.StreamInput, chunks []spec.Chunk) (int, error) {
	_, err := s.Store.RecordChunks(ctx, stream, chunks)
	return len(chunks), err
}

type storesPrefixOfInvalidBatch struct{ *baseStore }

func (s storesPrefixOfInvalidBatch) RecordChunks(ctx context.Context, stream spec.StreamInput, chunks []spec.Chunk) (int, error) {
	if invalidIndex := slices.IndexFunc(chunks, func(c spec.Chunk) bool { return c.Offset < 0 }); invalidIndex > 0 {
		_, _ = s.Store.RecordChunks(ctx, stream, chunks[:invalidIndex])
	}
	return s.Store.RecordChunks(ctx, stream, chunks)
}

type countsCharacters struct{ *baseStore }

func (s countsCharacters) GetStream(ctx context.Context, stream string) (spec.Stream, error) {
	streamInfo, err := s.Store.GetStream(ctx, stream)
	chunks, _ := s.ReadChunks(ctx, stream)
	for _, chunk := range chunks {
		streamInfo.ByteLength -= int64(len(chunk.Text) - utf8.RuneCountInString(chunk.Text))
	}
	return streamInfo, err
}

type flushIgnoresNextOffset struct{ *baseStore }

func (s flushIgnoresNextOffset) Flush(ctx context.Context, stream spec.StreamInput, source spec.TranscriptRing) (int, error) {
	if source != nil {
		source = spec.Window{Entries: source.Since(0).Entries}
	}
	return s.Store.Flush(ctx, stream, source)
}

type dropsChunksPastTheEnd struct{ *baseStore }

func (s dropsChunksPastTheEnd) RecordChunks(ctx context.Context, stream spec.StreamInput, chunks []spec.Chunk) (int, error) {
	if stored, err := s.GetStream(ctx, stream.ID); err == nil && stored.Status == spec.StreamCompleted {
		chunks = slices.DeleteFunc(slices.Clone(chunks), func(c spec.Chunk) bool { return c.Offset >= stored.NextOffset })
	}
	return s.Store.RecordChunks(ctx, stream, chunks)
}

type sinceIsExclusive struct{ *baseStore }

func (s sinceIsExclusive) ChunksSince(ctx context.Context, stream string, from int64, limit *int) (spec.Slice, error) {
	slice, err := s.Store.ChunksSince(ctx, stream, from, limit)
	slice.Entries = slices.DeleteFunc(slice.Entries, func(c spec.Chunk) bool { return c.Offset == from && from > 0 })
	return slice, err
}

type emptyStreamHasNoGap struct{ *baseStore }

func (s emptyStreamHasNoGap) ChunksSince(ctx context.Context, stream string, from int64, limit *int) (spec.Slice, error) {
	slice, err := s.Store.ChunksSince(ctx, stream, from, limit)
	slice.Gap = slice.Gap && len(slice.Entries) > 0
	return slice, err
}

type ordersTurnsAsText struct{ *baseStore }

func (s ordersTurnsAsText) ReadTurns(ctx context.Context, stream string) ([]spec.Turn, error) {
	turns, err := s.Store.ReadTurns(ctx, stream)
	slices.SortFunc(turns, func(a, b spec.Turn) int { return cmp.Compare(fmt.Sprint(a.Sequence), fmt.Sprint(b.Sequence)) })
	return turns, err
}

type listsStreamsByID struct{ *baseStore }

func (s listsStreamsByID) ListStreams(ctx context.Context) ([]spec.Stream, error) {
	streams, err := s.Store.ListStreams(ctx)
	slices.SortFunc(streams, func(a, b spec.Stream) int { return cmp.Compare(a.ID, b.ID) })
	return streams, err
}

type followerOmitsSkipEvents struct{ *baseStore }

func (s followerOmitsSkipEvents) Follow(ctx context.Context, stream string, from int64) iter.Seq2[spec.Event, error] {
	return filterItems(s.Store.Follow(ctx, stream, from), func(event *spec.Event) bool { return event.Skipped == 0 })
}
