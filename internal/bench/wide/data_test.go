package wide

import (
	"fmt"
	"iter"
	"time"

	"github.com/agentstore/agentstore/internal/bench/sample"
	"github.com/agentstore/agentstore/spec"
)

// A dataset generates the contents of a store. Its value is the number of messages.
//
// A tenth of the messages are in the hot thread, and the rest in threads of 20. The hot actor owns
// that thread and every fourth other thread, and each other actor owns about ten. Every tenth
// message has a tool call (all with the same id), a run, a usage row and a telemetry row. Each
// thread has a short completed stream, and the hot stream is as long as the hot thread.
type dataset int

const (
	minMessageCount = 2000 // so that every list fills a page
	threadLength    = 20
	streamLength    = 5
	usageDays       = 30

	hotActor  = "user-hot"
	hotStream = "stream-hot"
	approver  = "support-team"
)

var (
	epoch = time.Date(2025, time.March, 1, 0, 0, 0, 0, time.UTC)
	// A stream that was completed at farFuture is never swept.
	farFuture = time.Date(2500, time.January, 1, 0, 0, 0, 0, time.UTC)
)

// getHotThreadIndex returns the index of the hot thread, which is the last thread.
func (d dataset) getHotThreadIndex() int  { return (int(d) - d.getHotThreadLength()) / threadLength }
func (d dataset) getHotThreadLength() int { return int(d) / 10 }

func (d dataset) getThreadLength(thread int) int {
	if thread == d.getHotThreadIndex() {
		return d.getHotThreadLength()
	}
	return threadLength
}

func (d dataset) getActorID(thread int) string {
	if thread == d.getHotThreadIndex() || thread%4 == 0 {
		return hotActor
	}
	return fmt.Sprintf("user-%07d", thread/13)
}

func formatThreadID(thread int) string            { return "t" + sample.GetID(thread, 0) }
func formatStreamID(thread int) string            { return "s" + sample.GetID(thread, 0) }
func formatMessageID(thread, position int) string { return "m" + sample.GetID(thread, position) }
func formatMediaID(thread int) string             { return "f" + sample.GetID(thread, 0) }

func getTimestamp(thread, position int) time.Time {
	return epoch.Add(time.Duration(thread)*time.Minute + time.Duration(position)*time.Second)
}

// iterateCallPositions yields the positions of a thread's messages that have a tool call.
func (d dataset) iterateCallPositions(thread int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for position := 1; position < d.getThreadLength(thread) && yield(position); {
			position += 10
		}
	}
}

// yieldRecords yields the dataset in the order of an export.
func (d dataset) yieldRecords(yield func(spec.Record, error) bool) {
	shouldContinue := true
	emit := func(record spec.Record) { shouldContinue = shouldContinue && yield(record, nil) }
	forEachThread := func(emitRecords func(int, func(spec.Record))) {
		for thread := 0; shouldContinue && thread <= d.getHotThreadIndex(); thread++ {
			emitRecords(thread, emit)
		}
	}
	forEachThread(d.emitThread)
	d.forEachRun(func(thread, position int) { emit(d.newRunRecord(thread, position)) })
	for _, isHotActor := range []bool{false, true} { // Usage is ordered by actor.
		forEachThread(func(thread int, emit func(spec.Record)) {
			if isHotActor == (d.getActorID(thread) == hotActor) {
				d.emitUsage(thread, emit)
			}
		})
	}
	d.forEachRun(func(thread, position int) {
		row := spec.GenuiRow{GenuiCall: newGenuiCall(d.getActorID(thread), formatThreadID(thread), sample.GetRunID(thread, position/2)), CreatedAt: epoch}
		emit(spec.Record{Genui: &spec.GenuiRecord{GenuiRow: row}})
	})
	forEachThread(func(thread int, emit func(spec.Record)) {
		stream := spec.Stream{ID: formatStreamID(thread), Lifecycle: spec.Ephemeral, Status: spec.StreamCompleted, CompletedAt: farFuture}
		stream.ActorRef, stream.CreatedAt = d.getActorID(thread), getTimestamp(thread, 0)
		emitStream(stream, streamLength, 1, emit)
	})
	emitStream(spec.Stream{ID: hotStream, Lifecycle: spec.LongLived, Status: spec.StreamOpen, CreatedAt: epoch}, d.getHotThreadLength(), d.getHotThreadLength()/10, emit)
}

// forEachRun visits the runs in id order, which is by turn and then by thread.
func (d dataset) forEachRun(visit func(thread, position int)) {
	for position := range d.iterateCallPositions(d.getHotThreadIndex()) {
		for thread := d.getHotThreadIndex() * min(position/threadLength, 1); thread <= d.getHotThreadIndex(); thread++ {
			visit(thread, position)
		}
	}
}

func (d dataset) emitThread(thread int, emit func(spec.Record)) {
	id, length := formatThreadID(thread), d.getThreadLength(thread)
	calls := d.newToolCalls(thread)
	emit(spec.Record{Thread: &spec.ThreadRecord{
		Actor: spec.Actor{ID: d.getActorID(thread)},
		ID:    id, Title: sample.GetTitle(thread), Persona: "concise", DefaultAgent: "support", ActiveRunID: sample.GetRunID(thread, 0),
		CreatedAt: getTimestamp(thread, 0), UpdatedAt: getTimestamp(thread, length),
		NextMessage: int64(length), NextToolCall: int64(len(calls)), LastToolCallAt: calls[len(calls)-1].CreatedAt,
	}})
	for position := range length {
		message := spec.Message{MessageInput: sample.NewMessage(thread, position), CreatedAt: getTimestamp(thread, position)}
		message.ID = formatMessageID(thread, position)
		if position == 0 {
			message.Attachments = []spec.Attachment{{MediaID: formatMediaID(thread), URL: "/media/scan.png", ContentType: "image/png", Name: "scan.png"}}
		}
		emit(spec.Record{Message: &spec.MessageRecord{ThreadID: id, Position: int64(position), Message: message}})
	}
	for i := range calls {
		emit(spec.Record{ToolCall: &calls[i]})
	}
}

// newToolCalls returns the tool calls of thread, which alternate between executed with a remembered
// approval, and pending.
func (d dataset) newToolCalls(thread int) (calls []spec.ToolCallRecord) {
	for position := range d.iterateCallPositions(thread) {
		call := spec.ToolCallRecord{
			ThreadID: formatThreadID(thread), Position: int64(len(calls)), CreatedAt: getTimestamp(thread, position),
			ToolCallStart: newPendingCall(sample.CallID, formatMessageID(thread, position), sample.GetRunID(thread, position/2)),
		}
		if len(calls)%2 == 0 {
			_, results := sample.NewToolCall(position)
			call.Status, call.Output, call.Remember, call.Ran = spec.CallExecuted, results[0].Output, true, true
		}
		calls = append(calls, call)
	}
	return calls
}

func newPendingCall(id, message, run string) spec.ToolCallStart {
	requests, _ := sample.NewToolCall(0)
	return spec.ToolCallStart{
		ToolCallID: id, MessageID: message, RunID: run, Status: spec.CallPendingApproval, Approver: approver,
		ToolName: requests[0].Name, ToolType: spec.ToolAction, Input: requests[0].Input,
	}
}

func (d dataset) newRunRecord(thread, position int) spec.Record {
	return spec.Record{Run: &spec.RunRecord{
		RunID: sample.GetRunID(thread, position/2), ThreadID: formatThreadID(thread), ActorRef: d.getActorID(thread),
		Status: spec.RunCompleted, StartedAt: getTimestamp(thread, position-1), FinishedAt: getTimestamp(thread, position),
	}}
}

func (d dataset) emitUsage(thread int, emit func(spec.Record)) {
	for position := range d.iterateCallPositions(thread) {
		row := spec.UsageRow{
			UsageInput: sample.NewUsage(d.getActorID(thread), formatThreadID(thread), sample.GetRunID(thread, position/2), position),
			CreatedAt:  epoch.AddDate(0, 0, position/10%usageDays),
		}
		row.ID = sample.GetID(thread, position)
		emit(spec.Record{Usage: &spec.UsageRecord{UsageRow: row}})
	}
}

func newGenuiCall(actor, thread, run string) spec.GenuiCall {
	return spec.GenuiCall{
		ToolCallID: sample.CallID, RunID: run, ThreadID: thread, ActorRef: actor, ToolName: "show", Channel: "web", ModelID: "large-2",
		Mode: spec.GenuiTree, Outcome: spec.GenuiOK, Validity: spec.GenuiFirstTry, Attempt: 1, InputTokens: 900, OutputTokens: 200,
	}
}

func emitStream(stream spec.Stream, chunkCount, turnCount int, emit func(spec.Record)) {
	stream.FirstOffset, stream.NextOffset = new(int64(0)), int64(chunkCount)
	stream.ChunkCount, stream.ByteLength = int64(chunkCount), int64(chunkCount*sample.ChunkBytes)
	emit(spec.Record{Stream: &spec.StreamRecord{Stream: stream, NextSequence: int64(turnCount)}})
	for _, chunk := range sample.NewChunks(0, chunkCount) {
		emit(spec.Record{Chunk: &spec.ChunkRecord{Stream: stream.ID, Chunk: chunk}})
	}
	for sequence := range turnCount {
		emit(spec.Record{Turn: &spec.TurnRecord{Stream: stream.ID, Turn: newTurn(sequence)}})
	}
}

func newTurn(sequence int) spec.Turn {
	return spec.Turn{Sequence: int64(sequence), Role: spec.TurnAssistant, Content: []spec.Block{spec.TextBlock(sample.GetText(sequence, 256))}}
}
