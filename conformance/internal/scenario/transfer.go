package scenario

import (
	"errors"
	"io"

	"github.com/agentstore/agentstore/conformance/internal/build"
	"github.com/agentstore/agentstore/internal/script"
	"github.com/agentstore/agentstore/spec"
)

var transferScenarios = []scenario{
	{"export-has-everything-in-order", spec.RuleExport, func(f *fixture) {
		f.runSampleCalls()
		f.ExpectResult(script.Export{}, newSampleExport())
	}},
	{"export-of-one-actor", spec.RuleExport, func(f *fixture) {
		f.populateActor(ana, "")
		expected := f.GetExport()
		f.populateActor(spec.Actor{ID: "ana2"}, "2")
		f.RunCalls(newBatchAt(newLongLived("nobodys"), 0))
		f.ExpectResult(script.ExportActor{ActorRef: ana.ID}, expected)
	}},
	{"export-is-a-snapshot", spec.RuleExport, func(f *fixture) {
		f.runSampleCalls()
		var actual []spec.Record
		for record, err := range f.getStore().Export(f.Context) {
			f.ExpectSuccess("Export", err)
			if actual = append(actual, record); len(actual) == 1 {
				f.RunCalls(build.NewRunEnd("r", spec.RunFailed), build.NewUsage("late", 1), script.DeleteStream{Stream: "s"})
			}
		}
		f.ExpectEqual("an export during which the store changed", actual, newSampleExport())
	}},
	{"imported-store-goes-on", spec.RuleImport, func(f *fixture) {
		f.RunCalls(script.Import{Records: newSampleExport()})
		f.ExpectResult(script.Export{}, newSampleExport())
		f.setTime(-1)
		f.RunCalls(build.NewMessage("t", "new"), build.NewToolCall("new", "new"), build.NewUsage("u", 100), build.NewUsage("a", 1))
		f.ExpectResult(newBatchAt(longLived, 0, 2), 1)
		f.expectIDs("the inbox", f.listPendingIDs(spec.Inbox{Approver: build.Approver}), "z a new")
		f.expectIDs("the usage", mapSlice(f.getRunDetail("r").Usage, func(u spec.UsageRow) string { return u.ID }), "u a")
		f.ExpectResult(newUsageQuery(build.Today, build.Today), spec.Totals{UsedTokens: 6})
		f.expectMessageOrder("t", "m new")
		f.expectRejected(spec.ErrExists, build.NewThread("deleted"))
	}},
	{"import-never-mixes", spec.RuleImport, func(f *fixture) {
		for _, call := range []script.Call{
			build.NewThread("other"), build.NewRun("other"), build.NewUsage("other", 1),
			newTelemetry(newGenuiCall("other")), newBatchAt(spec.StreamInput{ID: "other", ActorRef: ana.ID}),
		} {
			f.RunCalls(call)
			f.expectRejected(spec.ErrExists, script.Import{Records: newSampleExport()})
			f.RunCalls(build.NewErasure(ana.ID))
		}
		f.RunCalls(script.Import{Records: newSampleExport()})
	}},
	{"import-refuses-damage", spec.RuleImport, func(f *fixture) {
		const thread, message, callA, callZ, run, stream, chunk, turn = 1, 2, 3, 4, 5, 8, 9, 10
		for _, corrupt := range []func(r []spec.Record){
			func(r []spec.Record) { r[run] = spec.Record{} },
			func(r []spec.Record) { r[run].Usage = r[run+1].Usage },
			func(r []spec.Record) { r[0] = r[thread] },
			func(r []spec.Record) { r[run], r[run+1] = r[run+1], r[run] },
			func(r []spec.Record) { r[callA], r[callZ] = r[callZ], r[callA] },
			func(r []spec.Record) { r[thread].Thread.NextMessage = 0 },
			func(r []spec.Record) { r[thread].Thread.NextToolCall = 1 },
			func(r []spec.Record) { r[message].Message.ThreadID = "deleted" },
			func(r []spec.Record) { r[message].Message.Role = "robot" },
			func(r []spec.Record) { r[callZ].ToolCall.MessageID = "absent" },
			func(r []spec.Record) { r[callA].ToolCall.CreatedAt = getTime(-1) },
			func(r []spec.Record) { r[callZ].ToolCall.ToolCallID = "a" },
			func(r []spec.Record) { r[run].Run.Status = spec.RunCompleted },
			func(r []spec.Record) { r[stream].Stream.ChunkCount++ },
			func(r []spec.Record) { r[stream].Stream.NextOffset-- },
			func(r []spec.Record) { r[stream].Stream.Status = spec.StreamCompleted },
			func(r []spec.Record) { r[chunk].Chunk.Text += "!" },
			func(r []spec.Record) { r[turn].Turn.Sequence++ },
			func(r []spec.Record) { r[turn].Turn.Stream = "t" },
			func(r []spec.Record) { r[chunk].Chunk.Stream, r[turn].Turn.Stream = "t", "t" },
			func(r []spec.Record) { r[stream].Stream.TurnFloor = 5 },
			func(r []spec.Record) { r[stream].Stream.ChunkFloor = 2 },
			func(r []spec.Record) { r[stream].Stream.FirstOffset = nil },
			func(r []spec.Record) { r[stream].Stream.Lifecycle = spec.Ephemeral },
			func(r []spec.Record) { r[callZ].ToolCall.ThreadID = "deleted" },
		} {
			records := newSampleExport()
			corrupt(records)
			f.expectRejected(spec.ErrInvalid, script.Import{Records: records})
		}
		f.expectRejected(spec.ErrInvalid, script.Import{Records: newSampleExport()[:chunk]})
		f.RunCalls(script.Import{Records: newSampleExport()})
	}},
	{"import-is-cut-off", spec.RuleImport, func(f *fixture) {
		f.expectFailedImport(newSampleExport())
		f.RunCalls(script.Import{Records: newSampleExport()})
	}},
	{"sound-store-verifies", spec.RuleVerify, func(f *fixture) {
		f.ExpectVerified()
		f.runSampleCalls()
		f.ExpectVerified()
	}},
}

// runSampleCalls makes the calls whose export is newSampleExport.
func (f *fixture) runSampleCalls() {
	f.createThread("t", "m", "dropped")
	f.RunCalls(build.NewThread("deleted"), build.NewToolCall("m", "z"), build.NewToolCall("m", "a"),
		build.NewToolCall("dropped", "c"), script.TruncateFrom{ThreadID: "t", MessageID: "dropped"},
		build.NewRun("r"), build.NewUsage("u", 5), newTelemetry(newGenuiCall("c")), newBatchAt(longLived, 0, 1),
		build.NewTurnBatch(longLived, newTurns(4)...), script.TruncateBefore{Stream: "s", Before: 1})
	f.setTime(3)
	f.RunCalls(script.SoftDeleteThread{ThreadID: "deleted"})
}

func newSampleExport() []spec.Record {
	newCallRecord := func(id string, position int64) spec.Record {
		return spec.Record{ToolCall: &spec.ToolCallRecord{
			ThreadID: "t", Position: position, ToolCallStart: build.NewToolCall("m", id).ToolCallStart, CreatedAt: getTime(0),
		}}
	}
	return []spec.Record{
		{Thread: &spec.ThreadRecord{ID: "deleted", Title: "New chat", CreatedAt: getTime(0), UpdatedAt: getTime(0), Actor: ana, DeletedAt: getTime(3)}},
		{Thread: &spec.ThreadRecord{
			ID: "t", Title: "New chat", CreatedAt: getTime(0), UpdatedAt: getTime(0),
			Actor: ana, NextMessage: 2, NextToolCall: 3, LastToolCallAt: getTime(0),
		}},
		{Message: &spec.MessageRecord{ThreadID: "t", MessageInput: build.NewMessage("t", "m").MessageInput, CreatedAt: getTime(0)}},
		newCallRecord("a", 1),
		newCallRecord("z", 0),
		{Run: &spec.RunRecord{RunID: "r", ThreadID: "t", ActorRef: ana.ID, Status: spec.RunRunning, StartedAt: getTime(0)}},
		{Usage: &spec.UsageRecord{UsageInput: build.NewUsage("u", 5).UsageInput, CreatedAt: getTime(0), Rank: 1 << 50}},
		{Genui: &spec.GenuiRecord{GenuiCall: newGenuiCall("c"), CreatedAt: getTime(0)}},
		{Stream: &spec.StreamRecord{
			ChunkFloor: 1, NextSequence: 5,
			ID: "s", Lifecycle: spec.LongLived, Status: spec.StreamOpen, CreatedAt: getTime(0),
			FirstOffset: new(int64(1)), NextOffset: 2, ByteLength: 2, ChunkCount: 1,
		}},
		{Chunk: &spec.ChunkRecord{Stream: "s", Chunk: newChunks(1)[0]}},
		{Turn: &spec.TurnRecord{Stream: "s", Turn: newTurns(4)[0]}},
	}
}

// expectFailedImport imports valid records from a source that then fails, which must import nothing.
func (f *fixture) expectFailedImport(records []spec.Record) {
	err := f.getStore().Import(f.Context, func(yield func(spec.Record, error) bool) {
		for _, record := range records {
			if !yield(record, nil) {
				return
			}
		}
		yield(spec.Record{}, io.ErrUnexpectedEOF)
	})
	if !errors.Is(err, io.ErrUnexpectedEOF) {
		f.ReportMismatch("Import did not return its source's error", script.Result{Err: err}, io.ErrUnexpectedEOF.Error())
	}
	f.ExpectResult(script.Export{}, []spec.Record{})
}
