package history

import (
	"time"

	"github.com/agentstore/agentstore/conformance/internal/build"
	"github.com/agentstore/agentstore/internal/script"
	"github.com/agentstore/agentstore/spec"
)

const ana, bob = build.Ana, build.Bob

// These two calls remove everything that is eligible, regardless of its age.
var (
	sweepAll = script.Sweep{Now: build.StartTime.Add(spec.DefaultRetention + time.Hour)}
	purgeAll = script.PurgeThreads{Before: build.StartTime.Add(time.Hour)}
)

// Streams have an owner, so that erasures race with their writes.
func newEphemeralStream(id string) spec.StreamInput {
	return spec.StreamInput{ID: id, Lifecycle: spec.Ephemeral, ActorRef: ana}
}

func newLongLivedStream(id string) spec.StreamInput {
	return spec.StreamInput{ID: id, Lifecycle: spec.LongLived, ActorRef: ana}
}

func newUpdateBy(toolCallID string, scope spec.Scope, status spec.CallStatus, actorRef string) script.Call {
	return script.UpdateToolCall{ToolCallID: toolCallID, Scope: scope, Status: status, ExecutedByRef: actorRef}
}

var historySpecs = []historySpec{
	{"ending-a-run", []spec.Rule{spec.RuleRunFirstTerminalWins}, 2,
		newPlanGenerator(generateRunEnds, build.NewRun("r0"), build.NewRun("r1"))},
	{"filling-a-run", []spec.Rule{spec.RuleRunDetail, spec.RuleUsageRetry}, 2,
		newPlanGenerator(generateRunContents, build.NewThread("t"), build.NewThread("u"), build.NewRun("r"))},
	{"deciding-a-call", []spec.Rule{spec.RuleCallUpdate, spec.RuleCallFirstTerminalWins}, 2,
		newPlanGenerator(generateDecisions, build.NewThread("t"), build.NewMessage("t", "m"),
			build.NewRunToolCall("m", "c0", "r0"), build.NewRunToolCall("m", "c1", "r1"), build.NewRunToolCall("m", "c2", "r2"))},
	{"update-against-record", []spec.Rule{spec.RuleCallScope}, 2,
		newPlanGenerator(generateScopedUpdates, build.NewThread("t0"), build.NewOwnedThread("t1", bob),
			build.NewMessage("t0", "m0"), build.NewMessage("t1", "m1"), build.NewMessage("t1", "m2"))},
	{"claiming-a-thread", []spec.Rule{spec.RuleOneActiveRun}, 2,
		newPlanGenerator(generateClaims, build.NewThread("t0"), build.NewThread("t1"))},
	{"editing-a-thread", []spec.Rule{spec.RuleThreadPatch, spec.RuleMessagePatch}, 2,
		newPlanGenerator(generateThreadEdits, build.NewTransientThread("t", ana), build.NewOwnedThread("u", bob), build.NewMessage("t", "m"))},
	{"truncate-against-append-and-fork", []spec.Rule{spec.RuleTruncateFrom, spec.RuleFork}, 2,
		newPlanGenerator(generateTruncations, build.NewThreadImport(4))},
	{"overlapping-batches", []spec.Rule{spec.RuleIdempotentOffsets, spec.RuleAtomicBatch}, 2,
		newPlanGenerator(generateOverlappingBatches)},
	{"flush-against-sweep", []spec.Rule{spec.RuleFlush, spec.RuleSweep}, 2,
		newPlanGenerator(generateFlushesAndSweeps, build.NewFlush(newEphemeralStream("s0"), 0, build.NewChunkRange(0, 2, "a")...))},
	{"purge-against-writes", []spec.Rule{spec.RulePurge}, 2,
		newPlanGenerator(generatePurges, build.NewTransientThread("t0", ana), build.NewThread("t1"))},
	{"erase-against-writes", []spec.Rule{spec.RuleErase}, 2,
		newPlanGenerator(generateErasures, build.NewThread("t0"), build.NewOwnedThread("t1", bob),
			build.NewMessage("t0", "m0"), build.NewOwnedRun("r0", "t0", ana))},
	{"any-calls", nil, 2, distributeScript},
	{"large-fork", []spec.Rule{spec.RuleLargeChanges}, 1, newLargePlanGenerator(build.NewFork("t", lastMessageID, "f"))},
	{"large-truncation", []spec.Rule{spec.RuleLargeChanges}, 1, newLargePlanGenerator(script.TruncateFrom{ThreadID: "t", MessageID: "m1"})},
	{"large-erasure", []spec.Rule{spec.RuleLargeChanges}, 1, newLargePlanGenerator(build.NewErasure(ana))},
}

func generateRunEnds(g *argumentGenerator) (writes, reads []script.Call) {
	runID := g.getRoundID("r")
	status := chooseOne(g, spec.RunCompleted, spec.RunFailed, spec.RunCancelled)
	runEnd := script.RecordRunEnd{RunID: runID, Status: status, ErrorCode: g.newUniqueText()}
	writes = []script.Call{runEnd, runEnd, build.NewOwnedRun(runID, "t", chooseOne(g, ana, bob))}
	return writes, []script.Call{
		script.GetRun{RunID: runID},
		script.PageRuns{Status: spec.RunRunning},
	}
}

func generateRunContents(g *argumentGenerator) (writes, reads []script.Call) {
	message, child := build.NewMessage(chooseOne(g, "t", "u"), g.newUniqueText()), build.NewRun(g.newUniqueText())
	message.RunID, child.ParentRunID = "r", "r"
	writes = []script.Call{
		build.NewOwnedUsage(chooseOne(g, g.getRoundID("u"), g.newUniqueText()), ana, "r", 1+g.Int64N(1000)),
		build.NewOwnedUsage(g.newUniqueText(), chooseOne(g, ana, bob), "r", 1),
		build.NewGenuiBatch("r", ana, g.Int64N(1000), g.chooseID("c", 3), g.chooseID("c", 3)),
		message,
		child,
	}
	return writes, []script.Call{
		script.RunDetail{RunID: "r"},
		script.QuotaToday{ActorRef: ana, Day: build.Today},
		script.UsageByDay{ActorRef: ana, FromDay: build.Today, ToDay: build.Today},
	}
}

func generateDecisions(g *argumentGenerator) (writes, reads []script.Call) {
	toolCallID := g.getRoundID("c")
	retried := build.NewDecision("m", toolCallID, spec.CallApproved, bob)
	retried.UpdateID, retried.Remember = g.chooseID("try", 2), new(true)
	writes = []script.Call{
		build.NewDecision("m", toolCallID, chooseOne(g, spec.CallApproved, spec.CallRejected), g.newUniqueText()),
		newUpdateBy(toolCallID, spec.InMessage("m"), chooseOne(g, spec.CallExecuted, spec.CallFailed, spec.CallExpired), g.newUniqueText()),
		retried,
		script.FailUnsettledToolCalls{RunID: g.getRoundID("r"), Reason: g.newUniqueText()},
	}
	return writes, []script.Call{
		script.ToolCallApproval{ToolCallID: toolCallID, Scope: spec.InMessage("m")},
		script.PagePendingApprovals{Approver: build.Approver},
		script.RememberedApprovals{ThreadID: "t"},
		script.GetThread{ThreadID: "t"},
	}
}

// generateScopedUpdates returns updates whose target depends on calls that are being
// recorded, or removed, in other threads.
func generateScopedUpdates(g *argumentGenerator) (writes, reads []script.Call) {
	toolCallID, scope := g.getRoundID("c"), chooseOne(g, spec.InRun("r"), spec.Scope{Everywhere: true}, spec.InThread("t1"))
	toolCall := build.NewToolCall(g.chooseID("m", 3), toolCallID)
	writes = []script.Call{
		toolCall, toolCall, toolCall,
		newUpdateBy(toolCallID, scope, spec.CallApproved, g.newUniqueText()),
		newUpdateBy(toolCallID, scope, spec.CallExecuted, g.newUniqueText()),
		script.FailUnsettledToolCalls{RunID: "r", Reason: g.newUniqueText()},
		chooseOne[script.Call](g, script.TruncateFrom{ThreadID: "t1", MessageID: "m2"},
			build.NewMessage("t1", "m2"), script.SoftDeleteThread{ThreadID: "t1"}),
	}
	return writes, []script.Call{
		script.ToolCallOutcomes{ToolCallIDs: []string{"c0", "c1", "c2"}, Scope: scope},
		script.PagePendingApprovals{Approver: build.Approver},
	}
}

func generateClaims(g *argumentGenerator) (writes, reads []script.Call) {
	threadID, runID := chooseOne(g, "t0", "t0", "t1"), g.chooseID("r", 3)
	writes = []script.Call{
		script.ClaimActiveStream{ThreadID: threadID, RunID: runID},
		script.ClaimActiveStream{ThreadID: threadID, RunID: runID, Replacing: g.chooseID("r", 3)},
		script.ClearActiveStream{ThreadID: threadID, RunID: runID},
		script.SetActiveStream{ThreadID: threadID, RunID: chooseOne(g, runID, "")},
		build.NewMessage(threadID, g.newUniqueText()),
	}
	return writes, []script.Call{script.ThreadHeldByRun{RunID: runID}, script.ListThreads{ActorRef: ana}}
}

// generateThreadEdits returns writes that change different fields of one row, and writes
// that claim the same id in different rows.
func generateThreadEdits(g *argumentGenerator) (writes, reads []script.Call) {
	text := g.newUniqueText()
	writes = []script.Call{
		script.UpdateThread{ThreadID: "t", Patch: chooseOne(g,
			spec.ThreadPatch{Title: &text}, spec.ThreadPatch{Model: &text}, spec.ThreadPatch{Persona: &text}, spec.ThreadPatch{DefaultAgent: &text})},
		chooseOne[script.Call](g,
			script.SetMessageFeedback{MessageID: "m", Feedback: &spec.Feedback{Value: spec.RatingUp, Comment: text}},
			script.SetMessageToolResults{MessageID: "m", Results: []spec.ToolResult{{ID: text, Name: "pay"}}},
			script.SetMessageUI{MessageID: "m", UI: []spec.UIComponent{{ID: text, Component: "card"}}}),
		build.NewMessage(chooseOne(g, "t", "u"), g.getRoundID("m")),
		build.NewOwnedThread(g.getRoundID("t"), chooseOne(g, ana, bob)),
		chooseOne[script.Call](g, script.PromoteThread{ThreadID: "t"}, script.SetTitle{ThreadID: "t", Title: text}, script.SoftDeleteThread{ThreadID: "u"}),
	}
	return writes, []script.Call{script.GetThread{ThreadID: "t"}, script.PageAllThreads{}, script.ThreadOfMessage{MessageID: g.getRoundID("m")}}
}

func generateTruncations(g *argumentGenerator) (writes, reads []script.Call) {
	messageID, forkID := g.chooseID("m", 5), g.getRoundID("f")
	withAttachment := build.NewMessage("t", messageID)
	withAttachment.Role, withAttachment.Attachments = spec.RoleAssistant, []spec.Attachment{{MediaID: "photo"}}
	writes = []script.Call{
		chooseOne(g, build.NewFork("t", messageID, forkID), build.NewFork("t", messageID, g.newUniqueText())),
		script.TruncateFrom{ThreadID: "t", MessageID: messageID},
		withAttachment,
		build.NewMessage(chooseOne(g, "t", forkID), g.newUniqueText()),
		build.NewToolCall(messageID, "c"),
	}
	return writes, []script.Call{
		script.GetThread{ThreadID: chooseOne(g, "t", forkID)},
		script.LoadThreadForTurn{ThreadID: "t", MessageLimit: new(2)},
		script.ReferencedMediaIDs{ActorRef: ana, MediaIDs: []string{"photo"}},
		script.ListThreads{ActorRef: ana},
	}
}

func generateOverlappingBatches(g *argumentGenerator) (writes, reads []script.Call) {
	from, count := 3*g.roundIndex+g.IntN(4), 2+g.IntN(3)
	batch := build.NewChunkBatch(newLongLivedStream("s"), build.NewChunkRange(from, count, g.newUniqueText())...)
	writes = []script.Call{
		batch, batch,
		build.NewTurnBatch(newLongLivedStream("s"), build.NewTurnRange(from, count, g.newUniqueText())...),
		chooseOne[script.Call](g, script.TruncateBefore{Stream: "s", Before: int64(from)}, script.TruncateTurnsBefore{Stream: "s", Before: int64(from)}),
		build.NewChunkBatch(chooseOne(g, newLongLivedStream, newEphemeralStream)(g.getRoundID("new")),
			build.NewChunkRange(from, count, g.newUniqueText())...),
	}
	return writes, []script.Call{
		script.ChunksSince{Stream: "s", From: int64(from)},
		script.GetStream{Stream: "s"},
		script.ReadTurns{Stream: "s"},
	}
}

func generateFlushesAndSweeps(g *argumentGenerator) (writes, reads []script.Call) {
	stream, entries := newEphemeralStream(g.chooseID("s", 2)), build.NewChunkRange(g.IntN(3), 2, g.newUniqueText())
	writes = []script.Call{
		chooseOne[script.Call](g, build.NewFlush(stream, 0, entries...), sweepAll),
		build.NewFlush(stream, 0, entries...),
		sweepAll,
		build.NewChunkBatch(stream, entries...),
		chooseOne[script.Call](g, build.NewTurnBatch(stream, build.NewTurnRange(0, 1, g.newUniqueText())...), script.DeleteStream{Stream: stream.ID}),
	}
	return writes, []script.Call{
		script.ListStreams{},
		script.ChunksSince{Stream: stream.ID},
		script.Sweep{Now: sweepAll.Now, DryRun: true},
	}
}

// generatePurges returns writes that make threads eligible for a purge, and writes
// that make them ineligible.
func generatePurges(g *argumentGenerator) (writes, reads []script.Call) {
	threadID := g.chooseID("t", 3)
	exemption := chooseOne[script.Call](g, script.PromoteThread{ThreadID: threadID}, script.ClaimActiveStream{ThreadID: threadID, RunID: "r"})
	writes = []script.Call{
		chooseOne[script.Call](g, exemption, build.NewTransientThread(threadID, ana), purgeAll),
		purgeAll,
		build.NewTransientThread(threadID, chooseOne(g, ana, bob)),
		chooseOne[script.Call](g, script.SoftDeleteThread{ThreadID: threadID}, script.ClearActiveStream{ThreadID: threadID, RunID: "r"}),
		build.NewMessage(threadID, g.newUniqueText()),
	}
	return writes, []script.Call{script.PageAllThreads{}, script.PurgeThreads{Before: purgeAll.Before, DryRun: true}}
}

func generateErasures(g *argumentGenerator) (writes, reads []script.Call) {
	threadID := g.chooseID("t", 3)
	creation := chooseOne[script.Call](g,
		build.NewThread(threadID), build.NewOwnedRun(g.chooseID("r", 2), threadID, ana), build.NewFork("t0", "m0", g.newUniqueText()),
		build.NewOwnedUsage(g.chooseID("u", 2), ana, "r0", 1+g.Int64N(1000)), build.NewGenuiBatch("r0", chooseOne(g, ana, bob), g.Int64N(1000), "c"),
		build.NewChunkBatch(newLongLivedStream(g.chooseID("s", 2)), build.NewChunkRange(g.IntN(3), 2, g.newUniqueText())...))
	writes = []script.Call{
		chooseOne[script.Call](g, creation, build.NewErasure(ana)),
		build.NewErasure(chooseOne(g, ana, ana, bob)), creation, creation, build.NewMessage(threadID, g.chooseID("m", 2)),
	}
	return writes, []script.Call{
		script.ExportActor{ActorRef: ana},
		script.Export{},
		script.QuotaToday{ActorRef: ana, Day: build.Today},
		script.EraseActor{ActorRef: ana, DryRun: true},
	}
}
