package scenario

import (
	"slices"

	"github.com/agentstore/agentstore/conformance/internal/build"
	"github.com/agentstore/agentstore/internal/script"
	"github.com/agentstore/agentstore/spec"
)

// Most scenarios use only stream s, with one of the two lifecycles.
var longLived, ephemeral = newLongLived("s"), newEphemeral("s")

var transcriptScenarios = []scenario{
	{"first-open-wins", spec.RuleStreamLifecycle, func(f *fixture) {
		expected := spec.Stream{ID: "s", Lifecycle: spec.Ephemeral, Status: spec.StreamOpen, ActorRef: ana.ID, CreatedAt: getTime(0)}
		f.ExpectResult(script.OpenStream{ID: "s", Lifecycle: spec.Ephemeral, ActorRef: ana.ID}, expected)
		f.setTime(1)
		f.ExpectResult(script.OpenStream{ID: "s", Lifecycle: spec.LongLived, ActorRef: bob.ID}, expected)
		f.expectRejected(spec.ErrLifecycle, newBatchAt(longLived, 0), newBatchAt(longLived),
			newBatchAt(spec.StreamInput{ID: "s"}, 0), build.NewTurnBatch(longLived), newFlushAt(longLived, 0))
		f.ExpectResult(newBatchAt(spec.StreamInput{ID: "new"}), 0)
		f.ExpectEqual("the stream that an empty batch opened", f.getStream("new"),
			spec.Stream{ID: "new", Lifecycle: spec.LongLived, Status: spec.StreamOpen, CreatedAt: getTime(1)})
	}},
	{"offset-written-twice", spec.RuleIdempotentOffsets, func(f *fixture) {
		f.ExpectResult(build.NewChunkBatch(longLived, spec.Chunk{Offset: 2, Text: "first"}), 1)
		f.ExpectResult(build.NewChunkBatch(longLived, spec.Chunk{Offset: 2, Text: "second"}, spec.Chunk{Text: "a"}, spec.Chunk{Text: "b"}), 1)
		f.expectUnchanged(func() { f.ExpectResult(newFlushAt(longLived, 0, 0, 2), 0) })
		f.ExpectResult(script.ReadChunks{Stream: "s"}, []spec.Chunk{{Text: "a"}, {Offset: 2, Text: "first"}})
		f.ExpectEqual("byteLength", f.getStream("s").ByteLength, int64(6))
	}},
	{"bad-entry-in-a-batch", spec.RuleAtomicBatch, func(f *fixture) {
		invalidCalls := []script.Call{
			newBatchAt(ephemeral, 1, -1, 2),
			newFlushAt(ephemeral, 3, 1, -1, 2), build.NewTurnBatch(ephemeral, newTurns(1, -1, 2)...),
		}
		f.expectRejected(spec.ErrInvalid, invalidCalls...)
		f.ExpectResult(script.CountStreams{}, 0)
		f.RunCalls(newBatchAt(ephemeral, 0))
		f.expectRejected(spec.ErrInvalid, invalidCalls...)
		f.RunCalls(newFlushAt(ephemeral, 3))
		f.expectRejected(spec.ErrLifecycle, newBatchAt(ephemeral, 1, 3, 2), newFlushAt(ephemeral, 4, 1))
	}},
	{"stream-counters", spec.RuleStreamCounters, func(f *fixture) {
		expectCounters := func(first *int64, next, count, byteLength int64) {
			f.ExpectEqual("the stream", f.getStream("s"), spec.Stream{
				ID: "s", Lifecycle: spec.LongLived, Status: spec.StreamOpen, CreatedAt: getTime(0),
				FirstOffset: first, NextOffset: next, ChunkCount: count, ByteLength: byteLength,
			})
		}
		f.RunCalls(build.NewChunkBatch(longLived, spec.Chunk{Offset: 7, Text: "é😀"}))
		expectCounters(new(int64(7)), 8, 1, 6)
		f.RunCalls(build.NewChunkBatch(longLived, spec.Chunk{}), newFlushAt(longLived, 2))
		expectCounters(new(int64(0)), 8, 2, 6)
		f.RunCalls(newBatchAt(longLived, spec.MaxCount), script.TruncateBefore{Stream: "s", Before: 1})
		expectCounters(new(int64(7)), spec.MaxCount+1, 2, 8)
		f.RunCalls(script.TruncateBefore{Stream: "s", Before: spec.MaxCount + 1})
		expectCounters(nil, spec.MaxCount+1, 0, 0)
	}},
	{"flush", spec.RuleFlush, func(f *fixture) {
		f.RunCalls(newBatchAt(ephemeral, 3))
		f.setTime(5)
		f.ExpectResult(newFlushAt(ephemeral, 9, 3, 4), 1)
		f.ExpectEqual("the stream", f.getStream("s"), spec.Stream{
			ID: "s", Lifecycle: spec.Ephemeral, Status: spec.StreamCompleted, CreatedAt: getTime(0), CompletedAt: getTime(5),
			FirstOffset: new(int64(3)), NextOffset: 9, ChunkCount: 2, ByteLength: 4,
		})
		f.setTime(6)
		f.expectUnchanged(func() { f.ExpectResult(newFlushAt(ephemeral, 9, 3, 4), 0) })
		f.RunCalls(newFlushAt(newLongLived("log"), 4))
		f.ExpectEqual("a long-lived stream", f.getStream("log"),
			spec.Stream{ID: "log", Lifecycle: spec.LongLived, Status: spec.StreamOpen, CreatedAt: getTime(6), NextOffset: 4})
	}},
	{"flush-a-ring", spec.RuleFlush, func(f *fixture) {
		ring := spec.NewRing(2)
		for _, chunk := range newChunks(0, 1, 2) {
			ring.Append(chunk.Text)
		}
		_, err := f.getStore().Flush(f.Context, ephemeral, ring)
		f.ExpectSuccess("flushing a ring", err)
		f.ExpectResult(script.ChunksSince{Stream: "s"}, spec.Slice{Entries: newChunks(1, 2), Gap: true, NextOffset: 3, Missing: 1})
	}},
	{"completed-stream", spec.RuleFinalEnd, func(f *fixture) {
		f.RunCalls(newFlushAt(ephemeral, 3, 0))
		f.expectRejected(spec.ErrLifecycle, newBatchAt(ephemeral, 3), newFlushAt(ephemeral, 4), newFlushAt(ephemeral, 3, 3))
		f.ExpectResult(newBatchAt(ephemeral, 0, 1), 1)
		f.ExpectResult(newFlushAt(ephemeral, 1, 2), 1)
		f.ExpectResult(build.NewTurnBatch(ephemeral, newTurns(9)...), 1)
		f.ExpectResult(script.ChunksSince{Stream: "s"}, spec.Slice{Entries: newChunks(0, 1, 2), NextOffset: 3})
	}},
	{"since", spec.RuleSince, func(f *fixture) {
		expectSlice := func(from int64, limit *int, expected spec.Slice) {
			expected.NextOffset = 9
			f.ExpectResult(script.ChunksSince{Stream: "s", From: from, Limit: limit}, expected)
		}
		f.RunCalls(newFlushAt(longLived, 9, 7, 0, 1, 2, 3, 4))
		expectSlice(3, nil, spec.Slice{Entries: newChunks(3, 4, 7), Missing: 3})
		expectSlice(4, new(2), spec.Slice{Entries: newChunks(4, 7), Missing: 3})
		expectSlice(0, new(2), spec.Slice{Entries: newChunks(0, 1), More: true})
		expectSlice(5, new(0), spec.Slice{More: true})
		expectSlice(8, nil, spec.Slice{Missing: 1})
		expectSlice(20, nil, spec.Slice{})
		f.ExpectResult(script.ChunksSince{Stream: "absent"}, spec.Slice{})
		f.ExpectResult(script.ChunksSince{Stream: "absent", From: 1}, spec.Slice{Gap: true})
	}},
	{"no-silent-gap", spec.RuleSince, func(f *fixture) {
		f.RunCalls(newBatchAt(longLived, makeRange(0, 10)...), script.TruncateBefore{Stream: "s", Before: 5})
		f.ExpectResult(script.ChunksSince{Stream: "s", From: 2}, spec.Slice{Entries: newChunks(makeRange(5, 10)...), Gap: true, NextOffset: 10, Missing: 3})
		f.RunCalls(script.TruncateBefore{Stream: "s", Before: 10})
		f.ExpectResult(script.ChunksSince{Stream: "s", From: 2}, spec.Slice{Gap: true, NextOffset: 10, Missing: 8})
		f.ExpectResult(script.ChunksSince{Stream: "s", From: 10}, spec.Slice{NextOffset: 10})
	}},
	// A backend may merge individually recorded chunks, up to a byte size or a count.
	{"tokens-one-by-one", spec.RuleSince, func(f *fixture) {
		var allChunks []spec.Chunk
		for _, size := range slices.Concat([]int{0, 1, 400, 0, 623, 1, 1100, 5, 5}, slices.Repeat([]int{1}, 257)) {
			allChunks = append(allChunks, spec.Chunk{Offset: int64(len(allChunks)), Text: getPadding(size)})
		}
		nextOffset, lastBatchEnd := int64(len(allChunks)), len(allChunks)-4
		recordIndividually := func(chunks []spec.Chunk) {
			for _, chunk := range chunks {
				f.ExpectResult(build.NewChunkBatch(longLived, chunk), 1)
			}
		}
		recordIndividually(allChunks[:9])
		f.ExpectResult(build.NewChunkBatch(longLived, allChunks[9:lastBatchEnd]...), lastBatchEnd-9)
		recordIndividually(allChunks[lastBatchEnd:])
		for _, from := range []int64{0, 4, 5, 6, 7, nextOffset - 4, nextOffset - 3, nextOffset - 2} {
			f.ExpectResult(script.ChunksSince{Stream: "s", From: from}, spec.Slice{Entries: allChunks[from:], NextOffset: nextOffset})
			f.ExpectResult(script.ChunksSince{Stream: "s", From: from, Limit: new(1)},
				spec.Slice{Entries: allChunks[from : from+1], NextOffset: nextOffset, More: true})
		}
		f.ExpectResult(script.TruncateBefore{Stream: "s", Before: nextOffset - 1}, len(allChunks)-1)
		f.ExpectResult(script.ReadChunks{Stream: "s"}, allChunks[nextOffset-1:])
	}},
	{"turns", spec.RuleTurns, func(f *fixture) {
		f.ExpectResult(build.NewTurnBatch(longLived, newFullTurn(1), newFullTurn(0)), 2)
		f.ExpectResult(build.NewTurnBatch(longLived, newTurns(10, 1, 2)...), 2)
		f.ExpectResult(script.ReadTurns{Stream: "s"}, append([]spec.Turn{newFullTurn(0), newFullTurn(1)}, newTurns(2, 10)...))
		f.ExpectEqual("the stream", f.getStream("s"), spec.Stream{ID: "s", Lifecycle: spec.LongLived, Status: spec.StreamOpen, CreatedAt: getTime(0)})
		f.ExpectResult(script.ReadTurns{Stream: "absent"}, []spec.Turn{})
		f.expectRejected(spec.ErrInvalid, mapSlice([]func(*spec.Turn){
			func(t *spec.Turn) { t.Content[0].Text = nil },
			func(t *spec.Turn) { t.Content[1].Text = new("") },
			func(t *spec.Turn) { t.Content[3].Object = `{}` },
			func(t *spec.Turn) { t.ToolCalls[0].Arguments = `[]` },
			func(t *spec.Turn) { t.Metrics.DurationMs = -1 },
		}, func(invalidate func(*spec.Turn)) script.Call {
			return build.NewTurnBatch(longLived, applyChange(newFullTurn(3), invalidate))
		})...)
	}},
	{"list-streams", spec.RuleStreamList, func(f *fixture) {
		f.RunCalls(newBatchAt(newLongLived("b")), newBatchAt(newLongLived("a")))
		f.setTime(-1)
		f.RunCalls(newFlushAt(newEphemeral("c"), 0), newBatchAt(newLongLived("a"), 0))
		f.expectIDs("the streams", getStreamIDs(f.GetResult[[]spec.Stream](script.ListStreams{})), "c a b")
		f.ExpectResult(script.CountStreams{}, 3)
		f.RunCalls(script.DeleteStream{Stream: "a"})
		f.ExpectResult(script.ListStreams{}, []spec.Stream{f.getStream("c"), f.getStream("b")})
		f.ExpectResult(script.CountStreams{}, 2)
	}},
}
