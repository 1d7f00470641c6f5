package scenario

import (
	"time"

	"github.com/agentstore/agentstore/conformance/internal/build"
	"github.com/agentstore/agentstore/internal/script"
	"github.com/agentstore/agentstore/spec"
)

var retentionScenarios = []scenario{
	{"rolling-window", spec.RuleFloor, func(f *fixture) {
		f.RunCalls(newBatchAt(longLived, makeRange(0, 1000)...))
		f.ExpectResult(script.TruncateBefore{Stream: "s", Before: 990}, 990)
		stream := f.getStream("s")
		f.ExpectEqual("the counters", []int64{stream.ChunkCount, stream.ByteLength, stream.NextOffset}, []int64{10, 20, 1000})
	}},
	{"retry-below-the-floor", spec.RuleFloor, func(f *fixture) {
		f.RunCalls(newBatchAt(longLived, 0, 1, 2), build.NewTurnBatch(longLived, newTurns(0, 1, 2)...), newBatchAt(newEphemeral("e"), 0))
		f.ExpectResult(script.TruncateBefore{Stream: "s", Before: 100}, 3)
		f.ExpectResult(script.TruncateBefore{Stream: "s", Before: 1}, 0)
		f.ExpectResult(newBatchAt(longLived, 2, 3), 1) // The floor is capped at nextOffset.
		f.ExpectResult(script.TruncateTurnsBefore{Stream: "s", Before: 2}, 2)
		f.ExpectResult(build.NewTurnBatch(longLived, newTurns(1, 3)...), 1)
		f.ExpectResult(script.ReadChunks{Stream: "s"}, newChunks(3))
		f.ExpectResult(script.ReadTurns{Stream: "s"}, newTurns(2, 3))
		f.expectUnchanged(func() { f.ExpectResult(script.TruncateBefore{Stream: "absent", Before: 1}, 0) })
		f.expectRejected(spec.ErrLifecycle, script.TruncateBefore{Stream: "e", Before: 1}, script.TruncateTurnsBefore{Stream: "e", Before: 1})
	}},
	{"sweep-leaves-no-orphans", spec.RuleSweep, func(f *fixture) {
		f.RunCalls(build.NewTurnBatch(ephemeral, newTurns(0)...), newBatchAt(newEphemeral("open"), 0), newFlushAt(newLongLived("log"), 1, 0))
		f.setTime(5)
		f.RunCalls(newFlushAt(ephemeral, 1, 0))
		f.ExpectResult(script.EphemeralRetention{}, int64(day))
		f.ExpectResult(newSweep(5+day), []string{})
		f.setTime(6 + day)
		f.ExpectResult(script.Sweep{}, []string{"s"})
		f.expectStreamRemoved()
		f.ExpectResult(script.CountStreams{}, 3)
	}},
	{"sweep-spares-similar-ids", spec.RuleSweep, func(f *fixture) {
		otherIDs := []string{"a\x01", "a/b", "a:b", "ab"}
		f.RunCalls(newFlushAt(newEphemeral("a"), 1, 0))
		for i, id := range otherIDs {
			f.setTime(int64(10 - i))
			f.RunCalls(newFlushAt(newEphemeral(id), 1, 0))
		}
		f.ExpectResult(newSweep(day+1), []string{"a"})
		for _, id := range otherIDs {
			f.ExpectResult(script.ReadChunks{Stream: id}, newChunks(0))
		}
		f.ExpectResult(newSweep(2*day), otherIDs)
	}},
	{"retention-of-zero", spec.RuleSweep, func(f *fixture) {
		store := f.openSecondStore(spec.WithRetention(0), spec.WithClock(f.Now))
		f.ExpectEqual("the retention", store.EphemeralRetention(), time.Duration(0))
		f.RunCallsOn(store, newFlushAt(ephemeral, 0))
		f.expectIDs("a sweep at the completion time", f.GetResultOn[[]string](store, newSweep(0)), "")
		f.expectIDs("a sweep 1 ms later", f.GetResultOn[[]string](store, newSweep(1)), "s")
	}},
	{"delete-stream", spec.RuleDeleteStream, func(f *fixture) {
		f.RunCalls(newBatchAt(longLived, 0, 1), build.NewTurnBatch(longLived, newTurns(0, 1)...), script.TruncateBefore{Stream: "s", Before: 1},
			script.TruncateTurnsBefore{Stream: "s", Before: 1}, script.DeleteStream{Stream: "s"})
		f.ExpectResult(script.Export{}, []spec.Record{})
		f.expectRejected(spec.ErrNotFound, script.DeleteStream{Stream: "s"})
		f.expectStreamRemoved()
	}},
	{"purge", spec.RulePurge, func(f *fixture) {
		f.populateActor(ana, "")
		f.RunCalls(script.SoftDeleteThread{ThreadID: "t"}, build.NewTransientThread("idle", ana.ID), build.NewTransientThread("busy", ana.ID),
			build.NewTransientThread("fresh", ana.ID), build.NewThread("regular"), build.NewTransientThread("just-deleted", ana.ID),
			script.SetActiveStream{ThreadID: "busy", RunID: "r"})
		f.setTime(5)
		f.RunCalls(build.NewMessage("fresh", "hello"), script.SoftDeleteThread{ThreadID: "just-deleted"}, script.SoftDeleteThread{ThreadID: "t"})
		f.ExpectResult(newPurge(0), spec.Removed{})
		f.ExpectResult(newPurge(5), spec.Removed{Threads: 2, Messages: 1})
		f.expectIDs("the threads", getOwnedThreadIDs(f.GetResult[spec.Page[spec.OwnedThread]](script.PageAllThreads{}).Items), "busy fresh regular")
		f.ExpectResult(script.ReferencedMediaIDs{ActorRef: ana.ID, MediaIDs: []string{"pic"}}, []string{})
		f.ExpectEqual("the usage rows", len(f.getRunDetail("r").Usage), 1)
		f.createThread("t", "m")
		f.expectIDs("the inbox", f.listPendingIDs(spec.Inbox{Approver: build.Approver}), "")
		f.expectRejected(spec.ErrExists, build.NewThread("just-deleted"))
	}},
	{"erase-an-actor", spec.RuleErase, func(f *fixture) {
		f.populateActor(spec.Actor{ID: "ana2"}, "2")
		f.RunCalls(newBatchAt(newLongLived("nobodys"), 0))
		f.expectUnchanged(func() {
			f.populateActor(ana, "")
			f.RunCalls(build.NewThread("deleted"), script.SoftDeleteThread{ThreadID: "deleted"})
			f.ExpectResult(build.NewErasure(ana.ID), spec.Removed{Threads: 2, Messages: 1, Runs: 1, UsageRows: 1, GenuiCalls: 1, Streams: 1})
			f.ExpectResult(build.NewErasure(ana.ID), spec.Removed{})
		})
		f.ExpectResult(newUsageQuery(build.Today, build.Today), spec.Totals{})
		f.populateActor(ana, "")
		f.ExpectResult(newUsageQuery(build.Today, build.Today), spec.Totals{UsedTokens: 5, Cost: spec.Dollar})
	}},
	{"dry-runs", spec.RuleDryRun, func(f *fixture) {
		f.populateActor(ana, "")
		f.RunCalls(newFlushAt(newEphemeral("done"), 0), script.SoftDeleteThread{ThreadID: "t"})
		f.expectUnchanged(func() {
			f.ExpectResult(script.Sweep{Now: getTime(2 * day), DryRun: true}, []string{"done"})
			f.ExpectResult(script.PurgeThreads{Before: getTime(1), DryRun: true}, spec.Removed{Threads: 1, Messages: 1})
			f.ExpectResult(script.EraseActor{ActorRef: ana.ID, DryRun: true},
				spec.Removed{Threads: 1, Messages: 1, Runs: 1, UsageRows: 1, GenuiCalls: 1, Streams: 1})
		})
	}},
}

// expectStreamRemoved requires that no state of stream s remains, including its floors.
func (f *fixture) expectStreamRemoved() {
	f.expectError(spec.ErrNotFound, script.GetStream{Stream: "s"})
	f.RunCalls(newBatchAt(longLived))
	f.ExpectResult(script.ChunksSince{Stream: "s"}, spec.Slice{})
	f.ExpectResult(script.ReadTurns{Stream: "s"}, []spec.Turn{})
	f.ExpectResult(newBatchAt(longLived, 0), 1)
	f.ExpectResult(build.NewTurnBatch(longLived, newTurns(0)...), 1)
}
