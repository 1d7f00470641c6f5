package scenario

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/agentstore/agentstore/conformance/internal/build"
	"github.com/agentstore/agentstore/conformance/internal/oracle"
	"github.com/agentstore/agentstore/internal/script"
	"github.com/agentstore/agentstore/spec"
)

const mebibyte = 1 << 20

// getPadding returns size bytes of shared text, for a size up to spec.MaxRecordBytes + 1.
func getPadding(size int) string { return getLongestPadding()[:size] }

var getLongestPadding = sync.OnceValue(func() string { return strings.Repeat("0123456789abcdef", spec.MaxRecordBytes/16+1) })

var limitScenarios = []scenario{
	{"one-byte-too-many", spec.RuleLimits, func(f *fixture) {
		oversized := getPadding(spec.MaxRecordBytes + 1)
		oversizedJSON := spec.JSON(`"` + oversized[2:] + `"`)
		f.populateActor(ana, "")
		f.Recording = false
		newAppend := func(change func(*script.AppendMessage)) script.Call {
			return applyChange(build.NewTextMessage("t", "new", ""), change)
		}
		f.expectRejected(spec.ErrTooLarge,
			applyChange(build.NewThread("new"), func(c *script.CreateThread) { c.Title = oversized }), script.SetTitle{ThreadID: "t", Title: oversized},
			build.NewTextMessage("t", "new", oversized), newAppend(func(c *script.AppendMessage) { c.Content, c.Reasoning = oversized[1:], "!" }),
			newAppend(func(c *script.AppendMessage) { c.ActionProposalOutcome = oversizedJSON }),
			newAppend(func(c *script.AppendMessage) { c.Attachments = []spec.Attachment{{MediaID: "x", URL: oversized[1:]}} }),
			newAppend(func(c *script.AppendMessage) { c.FollowUps = make([]string, spec.MaxEntries+1) }),
			script.SetMessageFeedback{MessageID: "m", Feedback: &spec.Feedback{Value: spec.RatingUp, Comment: oversized}},
			applyChange(build.NewToolCall("m", "new"), func(c *script.RecordToolCall) { c.ToolName = oversized }),
			script.FailUnsettledToolCalls{RunID: "r", Reason: oversized},
			applyChange(build.NewRun("new"), func(c *script.RecordRunStart) { c.AgentName = oversized }),
			script.RecordRunEnd{RunID: "r", Status: spec.RunFailed, Error: oversized},
			newTelemetry(applyChange(newGenuiCall("new"), func(g *spec.GenuiCall) { g.ErrorMessage = oversized })),
			build.NewChunkBatch(newLongLived("new"), spec.Chunk{Text: oversized}),
			build.NewTurnBatch(longLived, spec.Turn{Sequence: 9, Role: spec.TurnUser, Content: []spec.Block{spec.TextBlock(oversized)}}),
		)
	}},
	{"batch-too-large", spec.RuleLimits, func(f *fixture) {
		f.Recording = false
		sequences, halfBatch := makeRange(0, spec.MaxEntries+1), getPadding(spec.MaxBatchBytes/2)
		f.expectRejected(spec.ErrTooLarge,
			build.NewChunkBatch(longLived, make([]spec.Chunk, len(sequences))...), build.NewTurnBatch(longLived, newTurns(sequences...)...),
			build.NewChunkBatch(longLived, spec.Chunk{Text: halfBatch}, spec.Chunk{Offset: 1, Text: halfBatch}, spec.Chunk{Offset: 2, Text: "!"}),
			script.ReferencedMediaIDs{ActorRef: ana.ID, MediaIDs: slices.Repeat([]string{"x"}, len(sequences))},
		)
		f.ExpectResult(script.ReferencedMediaIDs{ActorRef: ana.ID, MediaIDs: slices.Repeat([]string{"x"}, spec.MaxEntries)}, []string{})
	}},
	{"message-at-the-limit", spec.RuleLimits, func(f *fixture) {
		f.Recording = false
		content := getPadding(spec.MaxRecordBytes)
		f.RunCalls(build.NewThread("t"), build.NewTextMessage("t", "m", content))
		f.expectError(spec.ErrTooLarge, script.SetMessageToolResults{MessageID: "m", Results: []spec.ToolResult{{ID: "c"}}},
			script.SetMessageFeedback{MessageID: "m", Feedback: &spec.Feedback{Value: spec.RatingUp, Comment: "!"}})
		f.ExpectEqual("the message", f.getThread("t").Messages,
			[]spec.Message{{MessageInput: build.NewTextMessage("t", "m", content).MessageInput, CreatedAt: getTime(0)}})
	}},
	{"call-at-the-limit", spec.RuleLimits, func(f *fixture) {
		f.Recording = false
		f.createThread("t", "m")
		f.RunCalls(build.NewToolCall("m", "small"),
			applyChange(build.NewToolCall("m", "c"), func(c *script.RecordToolCall) { c.ToolName, c.Input = getPadding(spec.MaxRecordBytes-2), "[  ]" }))
		f.expectError(spec.ErrTooLarge,
			applyChange(build.NewUpdate("c", messageScope, spec.CallExecuted), func(c *script.UpdateToolCall) { c.Output = `1` }),
			script.FailUnsettledToolCalls{RunID: "r", Reason: "!"})
		f.ExpectResult(script.ToolCallOutcomes{ToolCallIDs: []string{"small", "c"}, Scope: messageScope},
			[]spec.ToolCallOutcome{{ID: "small", Status: spec.CallPendingApproval}, {ID: "c", Status: spec.CallPendingApproval}})
	}},
	{"batch-at-the-byte-limit", spec.RuleLimits, func(f *fixture) {
		f.Recording = false
		halfBatch := getPadding(spec.MaxBatchBytes / 2)
		expected := []spec.Chunk{{Text: halfBatch}, {Offset: 1, Text: halfBatch}, {Offset: 2, Text: getPadding(mebibyte)}}
		f.ExpectResult(build.NewChunkBatch(longLived, expected[:2]...), 2)
		f.ExpectResult(build.NewChunkBatch(longLived, expected[2]), 1) // A stream has no size limit.
		f.ExpectResult(script.ReadChunks{Stream: "s"}, expected)
	}},
	{"thread-past-16-mib", spec.RuleLimits, func(f *fixture) {
		f.Recording = false
		f.RunCalls(build.NewThread("t"))
		for range 20 {
			f.RunCalls(build.NewTextMessage("t", "", getPadding(mebibyte)))
		}
		f.ExpectEqual("the contents", mapSlice(f.getThread("t").Messages, func(m spec.Message) string { return m.Content }),
			slices.Repeat([]string{getPadding(mebibyte)}, 20))
	}},
}

// dataSizes has the row counts of changes that may exceed one transaction.
type dataSizes struct{ messageCount, chunkCount, batchSize int }

var (
	defaultSizes = dataSizes{messageCount: 1200, chunkCount: 3000, batchSize: 1500}
	fullSizes    = dataSizes{messageCount: 50_000, chunkCount: 1_000_000, batchSize: spec.MaxEntries}
)

func listLargeScenarios(sizes dataSizes) []scenario {
	newScenario := func(format string, size int, run func(*fixture)) scenario {
		return scenario{fmt.Sprintf(format, size), spec.RuleLargeChanges, func(f *fixture) {
			f.Recording = false
			run(f)
		}}
	}
	return []scenario{
		newScenario("fork-and-truncate-%d-messages", sizes.messageCount, func(f *fixture) {
			f.RunCalls(build.NewThreadImport(sizes.messageCount))
			lastID := fmt.Sprint("m", sizes.messageCount-1)
			f.RunCalls(build.NewMessage("t", fmt.Sprint("g", sizes.messageCount)))
			f.expectError(spec.ErrExists, build.NewFork("t", lastID, "copy")) // The last copied message gets an id that exists.
			f.expectError(spec.ErrNotFound, script.GetThread{ThreadID: "copy"}, script.ThreadOfMessage{MessageID: "g1"})
			f.RunCalls(script.Configure{IDPrefix: new("h")})
			f.runAtomicChange(build.NewFork("t", lastID, "copy"), script.LoadThreadForTurn{ThreadID: "copy", MessageLimit: new(1)})
			f.runAtomicChange(script.TruncateFrom{ThreadID: "t", MessageID: "m1"}, script.LoadThreadForTurn{ThreadID: "t", MessageLimit: new(2)})
			f.ExpectEqual("the fork", mapSlice(f.getThread("copy").Messages, func(m spec.Message) string { return m.Content }),
				makeSlice(sizes.messageCount, func(i int) string { return fmt.Sprint("m", i) }))
			f.RunCalls(build.NewMessage("t", lastID))
			f.expectMessageOrder("t", "m0 "+lastID)
		}),
		newScenario("purge-and-erase-%d-messages", sizes.messageCount, func(f *fixture) {
			f.expectFailedImport(build.NewThreadImport(sizes.messageCount).Records)
			f.RunCalls(build.NewThreadImport(sizes.messageCount),
				build.NewFork("t", fmt.Sprint("m", sizes.messageCount-1), "copy"), script.SoftDeleteThread{ThreadID: "copy"})
			expected := spec.Removed{Threads: 1, Messages: int64(sizes.messageCount)}
			f.ExpectEqual("the purged counts",
				f.runAtomicChange(newPurge(1), script.PurgeThreads{Before: getTime(1), DryRun: true}), expected)
			f.ExpectEqual("the erased counts",
				f.runAtomicChange(build.NewErasure(ana.ID), script.LoadThreadForTurn{ThreadID: "t", MessageLimit: new(1)}), expected)
			f.ExpectResult(script.ExportActor{ActorRef: ana.ID}, []spec.Record{})
			f.createThread("t", "g1", "m1")
		}),
		newScenario("truncate-%d-chunks", sizes.chunkCount, func(f *fixture) {
			f.fillStream(longLived, sizes)
			droppedCount := f.runAtomicChange(script.TruncateBefore{Stream: "s", Before: int64(sizes.chunkCount - 1)},
				script.ChunksSince{Stream: "s", Limit: new(1)})
			f.ExpectEqual("the chunks dropped", droppedCount, sizes.chunkCount-1)
			f.ExpectResult(script.ReadChunks{Stream: "s"}, newChunks(int64(sizes.chunkCount-1)))
		}),
		newScenario("sweep-%d-chunks", sizes.chunkCount, func(f *fixture) {
			f.fillStream(ephemeral, sizes)
			f.RunCalls(newFlushAt(ephemeral, 0))
			f.ExpectEqual("the streams swept", f.runAtomicChange(newSweep(2*day), script.ChunksSince{Stream: "s", Limit: new(1)}), []string{"s"})
			f.expectStreamRemoved()
		}),
		newScenario("batches-of-%d", sizes.batchSize, func(f *fixture) {
			// At full size, each batch is at the limits of both entries and bytes.
			text := getPadding(spec.MaxBatchBytes / spec.MaxEntries)
			entries := build.NewChunkRange(0, sizes.batchSize, text)
			f.runAtomicChange(build.NewChunkBatch(longLived, entries...), script.GetStream{Stream: "s"})
			f.ExpectResult(script.ReadChunks{Stream: "s"}, entries)

			turns := build.NewTurnRange(0, sizes.batchSize, text)
			f.ExpectResult(build.NewTurnBatch(longLived, turns...), sizes.batchSize)
			f.ExpectResult(script.ReadTurns{Stream: "s"}, turns)
			f.ExpectResult(script.TruncateTurnsBefore{Stream: "s", Before: spec.MaxCount}, sizes.batchSize)

			rows := makeSlice(sizes.batchSize, func(i int) spec.GenuiCall {
				return applyChange(newGenuiCall(formatID("c", i)), func(g *spec.GenuiCall) { g.ErrorMessage = text })
			})
			f.RunCalls(build.NewRun("r"), newTelemetry(rows...))
			f.ExpectEqual("the telemetry", mapSlice(f.getRunDetail("r").GenuiCalls, func(g spec.GenuiRow) spec.GenuiCall { return g.GenuiCall }), rows)
		}),
	}
}

func (f *fixture) fillStream(stream spec.StreamInput, sizes dataSizes) {
	for offsets := range slices.Chunk(makeRange(0, sizes.chunkCount), sizes.batchSize) {
		f.ExpectResult(newBatchAt(stream, offsets...), len(offsets))
	}
}

// blockingLimit is the duration below which a change may block all other writes.
const blockingLimit = 3 * time.Second

// runAtomicChange runs a large change and returns its result. Meanwhile probe must return
// its result from before or after the change, and appends to another thread must progress.
func (f *fixture) runAtomicChange(change, probe script.Call) any {
	otherThreadID := formatID("unrelated", int(f.CallCount.Load()))
	f.RunCalls(build.NewOwnedThread(otherThreadID, bob.ID))
	before := f.TryCall(probe)
	done := make(chan script.Result, 1)
	started := time.Now()
	go func() { done <- f.TryCall(change) }()

	var probeResults []script.Result
	var longestWait time.Duration
	for len(done) == 0 {
		appendStart := time.Now()
		f.RunCalls(build.NewMessage(otherThreadID, formatID(otherThreadID, len(probeResults))))
		longestWait = max(longestWait, time.Since(appendStart))
		probeResults = append(probeResults, f.TryCall(probe))
		time.Sleep(time.Since(started) / 20)
	}
	result, duration := <-done, time.Since(started)
	f.ExpectSuccess(change.Op(), result.Err)
	if f.Env.Large && duration > blockingLimit && longestWait > duration*9/10 {
		f.ReportMismatch("an append to another thread was blocked during "+change.Op(),
			fmt.Sprintf("a wait of %v out of %v", longestWait, duration), "progress during the change")
	}
	after := f.TryCall(probe)
	for len(probeResults) > 0 && oracle.CompareResults(probeResults[0], before) == nil {
		probeResults = probeResults[1:]
	}
	for _, result := range probeResults {
		if oracle.CompareResults(result, after) != nil {
			f.ReportMismatch(probe.Op()+" observed a partial "+change.Op(), result, after)
		}
	}
	return result.OK
}
