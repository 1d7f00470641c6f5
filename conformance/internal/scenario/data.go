package scenario

import (
	"fmt"

	"github.com/agentstore/agentstore/conformance/internal/build"
	"github.com/agentstore/agentstore/internal/script"
	"github.com/agentstore/agentstore/spec"
)

var ana, bob = spec.Actor{ID: build.Ana}, spec.Actor{ID: build.Bob}

// applyChange returns a copy of value that change has modified.
func applyChange[T any](value T, change func(*T)) T {
	change(&value)
	return value
}

func mapSlice[A, B any](items []A, convert func(A) B) []B {
	return makeSlice(len(items), func(i int) B { return convert(items[i]) })
}

func makeSlice[T any](length int, newItem func(i int) T) []T {
	items := make([]T, length)
	for i := range items {
		items[i] = newItem(i)
	}
	return items
}

// makeRange returns the numbers in [from, to).
func makeRange(from, to int) []int64 {
	return makeSlice(to-from, func(i int) int64 { return int64(from + i) })
}

// formatID returns an id that sorts in the order of number.
func formatID(prefix string, number int) string { return fmt.Sprintf("%s%06d", prefix, number) }

func getThreadIDs(threads []spec.Thread) []string {
	return mapSlice(threads, func(t spec.Thread) string { return t.ID })
}

func getMessageIDs(messages []spec.Message) []string {
	return mapSlice(messages, func(m spec.Message) string { return m.ID })
}

func getRunIDs(runs []spec.Run) []string {
	return mapSlice(runs, func(r spec.Run) string { return r.RunID })
}

func getStreamIDs(streams []spec.Stream) []string {
	return mapSlice(streams, func(stream spec.Stream) string { return stream.ID })
}

func newToolCallAs(messageID, id string, status spec.CallStatus) script.RecordToolCall {
	return applyChange(build.NewToolCall(messageID, id), func(c *script.RecordToolCall) { c.Status = status })
}

func newGenuiCall(toolCallID string) spec.GenuiCall {
	return build.NewGenuiBatch("r", ana.ID, 0, toolCallID).Rows[0]
}

func newTelemetry(rows ...spec.GenuiCall) script.Call { return script.RecordGenuiCalls{Rows: rows} }

func newLongLived(id string) spec.StreamInput {
	return spec.StreamInput{ID: id, Lifecycle: spec.LongLived}
}

func newEphemeral(id string) spec.StreamInput {
	return spec.StreamInput{ID: id, Lifecycle: spec.Ephemeral}
}

// newChunks returns a chunk with two bytes of text at each offset.
func newChunks(offsets ...int64) []spec.Chunk {
	return mapSlice(offsets, func(offset int64) spec.Chunk {
		return spec.Chunk{Offset: offset, Text: fmt.Sprintf("%02d", offset%100)}
	})
}

func newBatchAt(stream spec.StreamInput, offsets ...int64) script.RecordChunks {
	return build.NewChunkBatch(stream, newChunks(offsets...)...)
}

func newFlushAt(stream spec.StreamInput, nextOffset int64, offsets ...int64) script.Flush {
	return build.NewFlush(stream, nextOffset, newChunks(offsets...)...)
}

func newTurns(sequences ...int64) []spec.Turn {
	return mapSlice(sequences, func(sequence int64) spec.Turn { return spec.Turn{Sequence: sequence, Role: spec.TurnUser} })
}

func newSweep(ms int64) script.Sweep { return script.Sweep{Now: getTime(ms)} }

func newPurge(ms int64) script.PurgeThreads { return script.PurgeThreads{Before: getTime(ms)} }

// newFullMessage returns a message with every field set.
func newFullMessage(id string) spec.MessageInput {
	return spec.MessageInput{
		ID: id, Role: spec.RoleAssistant, Content: "content", RunID: "r", Persona: "persona", AgentName: "agent",
		SentAt: getTime(-5), Reasoning: "reasoning", ReasoningMs: new(int64(7)), FollowUps: []string{"why?", ""},
		ToolCalls: []spec.ToolRequest{{
			ID: "c", Name: "pay", Input: `{"sum":1}`, Kind: "action", ParentID: "p", ActionApproval: `1`, Preflight: `2`, Prepared: `3`,
		}},
		ToolResults: []spec.ToolResult{{ID: "c", Name: "pay", Output: `[]`, Error: "no", Denied: true, Expired: true}},
		Attachments: []spec.Attachment{{MediaID: "pic", URL: "/pic", ContentType: "image/png", Name: "pic.png"}},
		UI: []spec.UIComponent{{
			ID: "u", Component: "card", Props: `{}`, Version: new(int64(2)), FallbackText: "a card", ComponentVersions: `{"card":2}`, ToolCallID: "c",
		}},
		Usage: &spec.TokenUsage{
			InputTokens: 9, OutputTokens: 8, CacheWriteTokens: new(int64(1)), CacheReadTokens: new(int64(2)),
			ReasoningTokens: new(int64(3)), Cost: new(spec.Dollar),
		},
		ActionProposalOutcome: `{"done":true}`,
	}
}

func newFullTurn(sequence int64) spec.Turn {
	return spec.Turn{
		Sequence: sequence, LoopIteration: 3, Role: spec.TurnAssistant, ProducedAt: getTime(-9),
		Content: []spec.Block{
			spec.TextBlock(""),
			{ContentType: spec.ContentDocument, DocumentReference: new("doc")},
			{ContentType: spec.ContentObject, Object: `null`},
			{ContentType: spec.ContentUnspecified},
		},
		ToolCalls: []spec.TurnToolCall{{ToolCallID: "c", ToolName: "pay", ElementID: "e", Arguments: `{"sum":1}`}},
		Metrics: &spec.TurnMetrics{
			InputTokens: 1, OutputTokens: 2, ReasoningTokenCount: 3, CacheCreationTokenCount: 4, CacheReadTokenCount: 5, DurationMs: 6,
		},
	}
}

// populateActor creates one record of each kind for actor. The ids are "t" (thread),
// "m" (message), "r" (run) and "s" (stream), each followed by suffix.
func (f *fixture) populateActor(actor spec.Actor, suffix string) {
	threadID, messageID, runID := "t"+suffix, "m"+suffix, "r"+suffix
	stream := spec.StreamInput{ID: "s" + suffix, ActorRef: actor.ID}
	f.RunCalls(
		build.NewOwnedThread(threadID, actor.ID),
		script.SetActiveStream{ThreadID: threadID, RunID: runID},
		script.RecordRunStart{RunID: runID, ThreadID: threadID, Actor: actor},
		script.AppendMessage{ThreadID: threadID, MessageInput: applyChange(newFullMessage(messageID), func(m *spec.MessageInput) { m.RunID = runID })},
		applyChange(build.NewToolCall(messageID, "c"), func(c *script.RecordToolCall) {
			c.RunID, c.Confirmation = runID, &spec.Confirmation{Title: "Pay?", Verb: "pay"}
		}),
		applyChange(build.NewUsage("u", 5), func(c *script.RecordUsage) { c.ActorRef, c.RunID, c.Cost = actor.ID, runID, new(spec.Dollar) }),
		newTelemetry(applyChange(newGenuiCall("c"), func(g *spec.GenuiCall) { g.ActorRef, g.RunID = actor.ID, runID })),
		newBatchAt(stream, 0, 1),
		build.NewTurnBatch(stream, newFullTurn(0)),
	)
}

// listAllReads returns each kind of read, on the records of populateActor(ana, "").
func listAllReads() []script.Call {
	scope := spec.InMessage("m")
	return []script.Call{
		script.GetThread{ThreadID: "t"}, script.GetThreadActorRef{ThreadID: "t"}, script.DefaultAgentForThread{ThreadID: "t"},
		script.PersonaForThread{ThreadID: "t"}, script.ListThreads{ActorRef: ana.ID}, script.PageThreads{ActorRef: ana.ID},
		script.PageAllThreads{}, script.ThreadHeldByRun{RunID: "r"}, script.PageMessages{ThreadID: "t"},
		script.ThreadOfMessage{MessageID: "m"}, script.ReferencedMediaIDs{ActorRef: ana.ID, MediaIDs: []string{"pic"}},
		script.LoadThreadForTurn{ThreadID: "t"}, script.GetToolCallRunID{ToolCallID: "c", Scope: scope},
		script.ToolCallInput{ToolCallID: "c", Scope: scope}, script.ToolCallOutcomes{ToolCallIDs: []string{"c"}, Scope: scope},
		script.ToolCallApproval{ToolCallID: "c", Scope: scope}, script.RememberedApprovals{ThreadID: "t"},
		script.PagePendingApprovals{Approver: build.Approver}, script.GetRun{RunID: "r"}, script.GetRunActorRef{RunID: "r"},
		script.RunDetail{RunID: "r"}, script.PageRuns{ActorRef: ana.ID},
		script.QuotaToday{ActorRef: ana.ID, Day: build.Today}, script.UsageBetween{ActorRef: ana.ID, FromDay: build.Today, ToDay: build.Today},
		script.UsageByDay{ActorRef: ana.ID, FromDay: build.Today, ToDay: build.Today}, script.ChunksSince{Stream: "s"}, script.ReadChunks{Stream: "s"},
		script.ReadTurns{Stream: "s"}, script.GetStream{Stream: "s"}, script.ListStreams{}, script.PageStreams{}, script.CountStreams{},
		script.Follow{Stream: "s", Limit: 2}, script.Export{}, script.ExportActor{ActorRef: ana.ID}, script.Verify{},
	}
}

func (f *fixture) runAllReads() []any {
	return mapSlice(listAllReads(), func(call script.Call) any { return f.GetResult[any](call) })
}

// expectSameReads requires the results of an earlier runAllReads.
func (f *fixture) expectSameReads(expected []any) {
	for i, call := range listAllReads() {
		f.ExpectResult(call, expected[i])
	}
}
