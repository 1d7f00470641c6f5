package wide

import (
	"context"

	"github.com/agentstore/agentstore/internal/bench/sample"
	"github.com/agentstore/agentstore/spec"
)

var firstDay, lastDay = spec.DayOf(epoch), spec.DayOf(epoch.AddDate(0, 0, usageDays))

var readOperations = []operation{
	{name: "GetThread", call: func(ctx context.Context, f *fixture) error {
		return checkNonZero(f.GetThread(ctx, f.getThreadID()))
	}},
	{name: "GetThread:hot-thread", scalesWithStore: true, call: func(ctx context.Context, f *fixture) error {
		return checkNonZero(f.GetThread(ctx, f.getHotThreadID()))
	}},
	{name: "GetThreadActorRef", call: func(ctx context.Context, f *fixture) error {
		return checkNonZero(f.GetThreadActorRef(ctx, f.getThreadID()))
	}},
	{name: "DefaultAgentForThread", call: func(ctx context.Context, f *fixture) error {
		return checkNonZero(f.DefaultAgentForThread(ctx, f.getThreadID()))
	}},
	{name: "PersonaForThread", call: func(ctx context.Context, f *fixture) error {
		return checkNonZero(f.PersonaForThread(ctx, f.getThreadID()))
	}},
	{name: "ListThreads", call: func(ctx context.Context, f *fixture) error {
		return checkNonEmpty(f.ListThreads(ctx, f.getOwnerID(), &pageRequest.Size))
	}},
	{name: "ListThreads:hot-actor", call: listHotActorThreads},
	{name: "PageThreads:hot-actor-deep", call: func(ctx context.Context, f *fixture) error {
		middleCursor := spec.ListOfThreads.Cursor(spec.Place{Millis: getTimestamp(f.getHotThreadIndex()/2, 0).UnixMilli(), ID: formatThreadID(f.getHotThreadIndex() / 2)})
		return checkFullPage(f.PageThreads(ctx, hotActor, spec.PageRequest{Cursor: middleCursor, Size: pageRequest.Size}))
	}},
	{name: "PageAllThreads", call: func(ctx context.Context, f *fixture) error {
		cursor := spec.ListOfAllThreads.Cursor(spec.Place{ID: formatThreadID(f.threadIndex / 2)})
		return checkFullPage(f.PageAllThreads(ctx, spec.PageRequest{Cursor: cursor, Size: pageRequest.Size}))
	}},
	{name: "ThreadHeldByRun", call: func(ctx context.Context, f *fixture) error {
		return checkNonZero(f.ThreadHeldByRun(ctx, f.getRunID()))
	}},

	{name: "PageMessages", call: func(ctx context.Context, f *fixture) error {
		return checkFullPage(f.PageMessages(ctx, spec.MessageQuery{ThreadID: f.getThreadID()}, pageRequest))
	}},
	{name: "PageMessages:hot-thread-deep", call: func(ctx context.Context, f *fixture) error {
		query := spec.MessageQuery{ThreadID: f.getHotThreadID(), Backward: true, PastMessageID: formatMessageID(f.getHotThreadIndex(), pageRequest.Size+f.threadIndex)}
		return checkFullPage(f.PageMessages(ctx, query, pageRequest))
	}},
	{name: "ThreadOfMessage", call: func(ctx context.Context, f *fixture) error {
		return checkNonZero(f.ThreadOfMessage(ctx, f.getMessageID()))
	}},
	{name: "ReferencedMediaIDs", call: func(ctx context.Context, f *fixture) error {
		return checkNonEmpty(f.ReferencedMediaIDs(ctx, f.getOwnerID(), []string{formatMediaID(f.threadIndex), f.getUniqueID()}))
	}},
	{name: "LoadThreadForTurn", call: func(ctx context.Context, f *fixture) error {
		return checkNonZero(f.LoadThreadForTurn(ctx, f.getThreadID(), new(threadLength)))
	}},
	{name: "LoadThreadForTurn:hot-thread", call: func(ctx context.Context, f *fixture) error {
		return checkNonZero(f.LoadThreadForTurn(ctx, f.getHotThreadID(), new(threadLength)))
	}},

	{name: "GetToolCallRunID:in-message", call: newCallLookup(func(f *fixture) spec.Scope { return spec.InMessage(f.getMessageID()) })},
	{name: "GetToolCallRunID:in-run", call: newCallLookup(func(f *fixture) spec.Scope { return spec.InRun(f.getRunID()) })},
	{name: "GetToolCallRunID:in-thread", call: newCallLookup(func(f *fixture) spec.Scope { return spec.InThread(f.getThreadID()) })},
	{name: "GetToolCallRunID:hot-thread", call: newCallLookup(func(f *fixture) spec.Scope { return spec.InThread(f.getHotThreadID()) })},
	{name: "GetToolCallRunID:everywhere", call: newCallLookup(func(*fixture) spec.Scope { return spec.Scope{Everywhere: true} })},
	{name: "ToolCallInput", call: func(ctx context.Context, f *fixture) error {
		return checkNonZero(f.ToolCallInput(ctx, sample.CallID, spec.InMessage(f.getMessageID())))
	}},
	{name: "ToolCallOutcomes:hot-thread", call: func(ctx context.Context, f *fixture) error {
		return checkNonEmpty(f.ToolCallOutcomes(ctx, []string{sample.CallID, f.getUniqueID()}, spec.InThread(f.getHotThreadID())))
	}},
	{name: "ToolCallApproval", call: func(ctx context.Context, f *fixture) error {
		return checkNonZero(f.ToolCallApproval(ctx, sample.CallID, spec.InMessage(f.getMessageID())))
	}},
	{name: "RememberedApprovals", call: func(ctx context.Context, f *fixture) error {
		return checkNonEmpty(f.RememberedApprovals(ctx, f.getThreadID()))
	}},
	{name: "RememberedApprovals:hot-thread", call: func(ctx context.Context, f *fixture) error {
		return checkNonEmpty(f.RememberedApprovals(ctx, f.getHotThreadID()))
	}},
	{name: "PagePendingApprovals:approver", call: func(ctx context.Context, f *fixture) error {
		return checkFullPage(f.PagePendingApprovals(ctx, spec.Inbox{Approver: approver}, pageRequest))
	}},
	{name: "PagePendingApprovals:hot-actor", call: func(ctx context.Context, f *fixture) error {
		return checkFullPage(f.PagePendingApprovals(ctx, spec.Inbox{Requester: hotActor}, pageRequest))
	}},

	{name: "GetRun", call: func(ctx context.Context, f *fixture) error {
		return checkNonZero(f.GetRun(ctx, f.getRunID()))
	}},
	{name: "GetRunActorRef", call: func(ctx context.Context, f *fixture) error {
		return checkNonZero(f.GetRunActorRef(ctx, f.getRunID()))
	}},
	{name: "RunDetail", call: func(ctx context.Context, f *fixture) error {
		detail, err := f.RunDetail(ctx, f.getRunID())
		return checkNonEmpty(detail.Messages, err)
	}},
	{name: "RunDetail:hot-thread", call: func(ctx context.Context, f *fixture) error {
		detail, err := f.RunDetail(ctx, sample.GetRunID(f.getHotThreadIndex(), 0))
		return checkNonEmpty(detail.Messages, err)
	}},
	{name: "PageRuns:hot-actor", call: func(ctx context.Context, f *fixture) error {
		return checkFullPage(f.PageRuns(ctx, spec.RunFilter{ActorRef: hotActor}, pageRequest))
	}},
	{name: "PageRuns:hot-thread", call: func(ctx context.Context, f *fixture) error {
		return checkFullPage(f.PageRuns(ctx, spec.RunFilter{ThreadID: f.getHotThreadID()}, pageRequest))
	}},
	{name: "PageRuns:status", call: func(ctx context.Context, f *fixture) error {
		return checkFullPage(f.PageRuns(ctx, spec.RunFilter{Status: spec.RunCompleted}, pageRequest))
	}},
	{name: "PageRuns:hot-actor-no-match", call: func(ctx context.Context, f *fixture) error {
		found, err := f.PageRuns(ctx, spec.RunFilter{ActorRef: hotActor, Status: spec.RunFailed}, pageRequest)
		return checkNonZero(len(found.Items) == 0, err)
	}},

	{name: "QuotaToday:hot-actor", call: func(ctx context.Context, f *fixture) error {
		return checkNonZero(f.QuotaToday(ctx, hotActor, firstDay))
	}},
	{name: "UsageBetween:hot-actor", call: func(ctx context.Context, f *fixture) error {
		return checkNonZero(f.UsageBetween(ctx, hotActor, firstDay, lastDay))
	}},
	{name: "UsageByDay:hot-actor", call: func(ctx context.Context, f *fixture) error {
		return checkNonEmpty(f.UsageByDay(ctx, hotActor, firstDay, lastDay))
	}},

	{name: "ChunksSince:hot-stream", call: func(ctx context.Context, f *fixture) error {
		slice, err := f.ChunksSince(ctx, hotStream, int64(f.threadIndex), new(100))
		return checkNonZero(len(slice.Entries) == 100, err)
	}},
	{name: "ReadChunks", call: func(ctx context.Context, f *fixture) error {
		return checkNonEmpty(f.ReadChunks(ctx, f.getStreamID()))
	}},
	{name: "ReadChunks:hot-stream", scalesWithStore: true, call: func(ctx context.Context, f *fixture) error {
		return checkNonEmpty(f.ReadChunks(ctx, hotStream))
	}},
	{name: "ReadTurns", call: func(ctx context.Context, f *fixture) error {
		return checkNonEmpty(f.ReadTurns(ctx, f.getStreamID()))
	}},
	{name: "GetStream:hot-stream", call: func(ctx context.Context, f *fixture) error {
		return checkNonZero(f.GetStream(ctx, hotStream))
	}},
	{name: "ListStreams", scalesWithStore: true, call: func(ctx context.Context, f *fixture) error {
		return checkNonEmpty(f.ListStreams(ctx))
	}},
	{name: "PageStreams", call: func(ctx context.Context, f *fixture) error {
		return checkFullPage(f.PageStreams(ctx, pageRequest))
	}},
	{name: "CountStreams", scalesWithStore: true, call: func(ctx context.Context, f *fixture) error {
		return checkNonZero(f.CountStreams(ctx))
	}},
	{name: "Follow:completed", call: func(ctx context.Context, f *fixture) error {
		return drainIterator(f.Follow(ctx, f.getStreamID(), 0))
	}},
	{name: "EphemeralRetention", call: func(_ context.Context, f *fixture) error {
		return checkNonZero(f.EphemeralRetention(), nil)
	}},
	{name: "ExportActor", call: func(ctx context.Context, f *fixture) error {
		return drainIterator(f.ExportActor(ctx, f.getActorID(max(f.threadIndex/4*4-1, 1))))
	}},
}

func listHotActorThreads(ctx context.Context, f *fixture) error {
	return checkNonEmpty(f.ListThreads(ctx, hotActor, &pageRequest.Size))
}

func newCallLookup(scope func(*fixture) spec.Scope) step {
	return func(ctx context.Context, f *fixture) error {
		return checkNonZero(f.GetToolCallRunID(ctx, sample.CallID, scope(f)))
	}
}
