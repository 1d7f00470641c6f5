// Package build constructs the calls and records that checks use. Unless a
// parameter says otherwise, a call belongs to actor [Ana], thread "t" and run "r".
package build

import (
	"fmt"
	"time"

	"github.com/agentstore/agentstore/internal/script"
	"github.com/agentstore/agentstore/spec"
)

// The actors. Approver decides every tool call.
const (
	Ana      = "ana"
	Bob      = "bob"
	Approver = "boss"
)

// StartTime is the initial value of the clock in all but generated scripts.
var StartTime = time.Date(2027, time.January, 2, 9, 0, 0, 0, time.UTC)

// Today is the day of [StartTime].
const Today spec.Day = "2027-01-02"

// NewSteps converts calls to steps that do not set the clock.
func NewSteps(calls ...script.Call) []script.Step {
	steps := make([]script.Step, len(calls))
	for i, call := range calls {
		steps[i].Call = call
	}
	return steps
}

// NewThread creates a thread.
func NewThread(id string) script.CreateThread { return NewOwnedThread(id, Ana) }

// NewOwnedThread creates a thread of actorRef.
func NewOwnedThread(id, actorRef string) script.CreateThread {
	return script.CreateThread{ID: id, Actor: spec.Actor{ID: actorRef}}
}

// NewTransientThread creates a transient thread of actorRef.
func NewTransientThread(id, actorRef string) script.CreateThread {
	return script.CreateThread{ID: id, Actor: spec.Actor{ID: actorRef}, Transient: true}
}

// NewMessage appends a user message whose content is its id.
func NewMessage(threadID, id string) script.AppendMessage { return NewTextMessage(threadID, id, id) }

// NewTextMessage appends a user message with the given content.
func NewTextMessage(threadID, id, content string) script.AppendMessage {
	return script.AppendMessage{ThreadID: threadID, ID: id, Role: spec.RoleUser, Content: content}
}

// NewFork copies a thread, up to fromMessageID, to the thread id.
func NewFork(threadID, fromMessageID, id string) script.ForkThread {
	return script.ForkThread{ThreadID: threadID, FromMessageID: fromMessageID, ID: id}
}

// NewToolCall records a tool call that is pending approval.
func NewToolCall(messageID, id string) script.RecordToolCall {
	return NewRunToolCall(messageID, id, "r")
}

// NewRunToolCall records a tool call of runID that is pending approval.
func NewRunToolCall(messageID, id, runID string) script.RecordToolCall {
	return script.RecordToolCall{
		ToolCallID: id, MessageID: messageID, RunID: runID, ToolName: "pay", ToolType: spec.ToolAction,
		Status: spec.CallPendingApproval, Approver: Approver,
	}
}

// NewUpdate sets the status of a tool call.
func NewUpdate(id string, scope spec.Scope, status spec.CallStatus) script.UpdateToolCall {
	return script.UpdateToolCall{ToolCallID: id, Scope: scope, Status: status}
}

// NewDecision sets the status of a tool call only if it is pending approval.
func NewDecision(messageID, id string, status spec.CallStatus, decidedBy string) script.UpdateToolCall {
	return script.UpdateToolCall{
		ToolCallID: id, Scope: spec.InMessage(messageID), Status: status, IfStatus: spec.CallPendingApproval, ExecutedByRef: decidedBy,
	}
}

// NewRun records the start of a run.
func NewRun(id string) script.RecordRunStart { return NewOwnedRun(id, "t", Ana) }

// NewOwnedRun records the start of a run of actorRef in threadID.
func NewOwnedRun(id, threadID, actorRef string) script.RecordRunStart {
	return script.RecordRunStart{RunID: id, ThreadID: threadID, Actor: spec.Actor{ID: actorRef}}
}

// NewRunEnd records the end of a run.
func NewRunEnd(id string, status spec.RunStatus) script.RecordRunEnd {
	return script.RecordRunEnd{RunID: id, Status: status}
}

// NewUsage records input tokens.
func NewUsage(id string, tokens int64) script.RecordUsage { return NewOwnedUsage(id, Ana, "r", tokens) }

// NewOwnedUsage records input tokens of actorRef in runID.
func NewOwnedUsage(id, actorRef, runID string, tokens int64) script.RecordUsage {
	return script.RecordUsage{
		ID: id, ThreadID: "t", ActorRef: actorRef, RunID: runID, ModelID: "small", Purpose: spec.PurposeChat,
		Usage: spec.TokenUsage{InputTokens: tokens},
	}
}

// NewGenuiBatch records a telemetry row of actorRef in runID for each tool call.
func NewGenuiBatch(runID, actorRef string, step int64, toolCallIDs ...string) (batch script.RecordGenuiCalls) {
	for _, id := range toolCallIDs {
		batch.Rows = append(batch.Rows, spec.GenuiCall{
			ToolCallID: id, RunID: runID, ThreadID: "t", ActorRef: actorRef, Step: step, ModelID: "small",
			Mode: spec.GenuiTree, Outcome: spec.GenuiOK, Validity: spec.GenuiFirstTry,
		})
	}
	return batch
}

// NewChunkRange returns count chunks with the same text, starting at offset first.
func NewChunkRange(first, count int, text string) (chunks []spec.Chunk) {
	for i := range count {
		chunks = append(chunks, spec.Chunk{Offset: int64(first + i), Text: text})
	}
	return chunks
}

// NewChunkBatch records chunks.
func NewChunkBatch(stream spec.StreamInput, chunks ...spec.Chunk) script.RecordChunks {
	return script.RecordChunks{StreamInput: stream, Entries: chunks}
}

// NewFlush flushes chunks from a source that ends at nextOffset.
func NewFlush(stream spec.StreamInput, nextOffset int64, chunks ...spec.Chunk) script.Flush {
	return script.Flush{StreamInput: stream, Source: &spec.Window{Entries: chunks, NextOffset: nextOffset}}
}

// NewTurnRange returns count user turns with the same text, starting at sequence first.
func NewTurnRange(first, count int, text string) (turns []spec.Turn) {
	for i := range count {
		turns = append(turns, spec.Turn{Sequence: int64(first + i), Role: spec.TurnUser, Content: []spec.Block{spec.TextBlock(text)}})
	}
	return turns
}

// NewTurnBatch records turns.
func NewTurnBatch(stream spec.StreamInput, turns ...spec.Turn) script.RecordTurns {
	return script.RecordTurns{StreamInput: stream, Turns: turns}
}

// NewErasure erases an actor.
func NewErasure(actorRef string) script.EraseActor { return script.EraseActor{ActorRef: actorRef} }

// NewThreadRecords returns the export of a thread of actorRef. The id of each
// message is idPrefix followed by its position.
func NewThreadRecords(threadID, actorRef, idPrefix string, messageCount int) []spec.Record {
	records := []spec.Record{{Thread: &spec.ThreadRecord{
		ID: threadID, Title: spec.DefaultTitle, CreatedAt: StartTime, UpdatedAt: StartTime,
		Actor: spec.Actor{ID: actorRef}, NextMessage: int64(messageCount),
	}}}
	for i := range messageCount {
		message := spec.Message{MessageInput: NewMessage(threadID, fmt.Sprint(idPrefix, i)).MessageInput, CreatedAt: StartTime}
		records = append(records, spec.Record{Message: &spec.MessageRecord{ThreadID: threadID, Position: int64(i), Message: message}})
	}
	return records
}

// NewThreadImport imports thread "t" with the messages m0, m1 and so on.
func NewThreadImport(messageCount int) script.Import {
	return script.Import{Records: NewThreadRecords("t", Ana, "m", messageCount)}
}
