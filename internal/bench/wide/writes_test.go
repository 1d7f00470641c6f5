package wide

import (
	"context"
	"errors"
	"time"

	"github.com/agentstore/agentstore/internal/bench/sample"
	"github.com/agentstore/agentstore/spec"
)

// No write removes data of the dataset, so they may run in any order.
var writeOperations = []operation{
	{name: "CreateThread", call: createThread},
	{name: "SetTitle", call: func(ctx context.Context, f *fixture) error {
		return f.SetTitle(ctx, f.getThreadID(), sample.GetTitle(f.callNumber))
	}},
	{name: "UpdateThread", call: func(ctx context.Context, f *fixture) error {
		return f.UpdateThread(ctx, f.getThreadID(), spec.ThreadPatch{Model: new(f.getUniqueID())})
	}},
	{
		name: "PromoteThread",
		beforeEach: func(ctx context.Context, f *fixture) error {
			return checkNonZero(f.CreateThread(ctx, spec.ThreadInput{ID: f.getUniqueID(), Actor: spec.Actor{ID: f.getOwnerID()}, Transient: true}))
		},
		call: func(ctx context.Context, f *fixture) error { return f.PromoteThread(ctx, f.getUniqueID()) },
	},
	{name: "SoftDeleteThread", beforeEach: createThreadWithMessage, call: softDeleteThread},
	{name: "ForkThread", call: func(ctx context.Context, f *fixture) error {
		return checkNonZero(f.ForkThread(ctx, spec.Fork{ThreadID: f.getThreadID(), FromMessageID: f.getMessageID()}))
	}},
	{name: "ForkThread:start-of-hot-thread", call: func(ctx context.Context, f *fixture) error {
		return checkNonZero(f.ForkThread(ctx, spec.Fork{ThreadID: f.getHotThreadID(), FromMessageID: formatMessageID(f.getHotThreadIndex(), 1)}))
	}},
	{
		name:       "ClaimActiveStream",
		beforeEach: func(ctx context.Context, f *fixture) error { return f.SetActiveStream(ctx, f.getThreadID(), "") },
		call: func(ctx context.Context, f *fixture) error {
			return checkNonZero(f.ClaimActiveStream(ctx, f.getThreadID(), f.getRunID(), ""))
		},
	},
	{name: "SetActiveStream", call: setHotThreadActiveRun},
	{name: "ClearActiveStream", beforeEach: setHotThreadActiveRun, call: func(ctx context.Context, f *fixture) error {
		return checkNonZero(f.ClearActiveStream(ctx, f.getHotThreadID(), f.getUniqueID()))
	}},

	{name: "AppendMessage", call: func(ctx context.Context, f *fixture) error {
		return checkNonZero(f.AppendMessage(ctx, f.getThreadID(), f.newMessage()))
	}},
	{name: "AppendMessage:hot-thread", call: appendToHotThread},
	{name: "SetMessageToolResults", call: func(ctx context.Context, f *fixture) error {
		_, results := sample.NewToolCall(f.callNumber)
		return f.SetMessageToolResults(ctx, f.getMessageID(), results)
	}},
	{name: "SetMessageUI", call: func(ctx context.Context, f *fixture) error {
		return f.SetMessageUI(ctx, f.getMessageID(), []spec.UIComponent{{ID: f.getUniqueID(), Component: "table", Props: `{"rows":3}`}})
	}},
	{name: "SetMessageFeedback", call: func(ctx context.Context, f *fixture) error {
		return f.SetMessageFeedback(ctx, f.getMessageID(), &spec.Feedback{Value: spec.RatingUp, Comment: sample.GetTitle(f.callNumber)})
	}},
	{name: "TruncateFrom:hot-thread", beforeEach: appendToHotThread, call: func(ctx context.Context, f *fixture) error {
		return f.TruncateFrom(ctx, f.getHotThreadID(), f.createdID)
	}},

	{name: "RecordToolCall:hot-thread", beforeEach: appendToHotThread, call: recordCall},
	{name: "UpdateToolCall:in-message", beforeEach: chainSteps(appendToHotThread, recordCall), call: func(ctx context.Context, f *fixture) error {
		return approveCall(ctx, f, spec.InMessage(f.createdID))
	}},
	{name: "UpdateToolCall:everywhere", beforeEach: chainSteps(appendToHotThread, recordCall), call: func(ctx context.Context, f *fixture) error {
		return approveCall(ctx, f, spec.Scope{Everywhere: true})
	}},
	{name: "FailUnsettledToolCalls", beforeEach: chainSteps(appendToHotThread, recordCall), call: func(ctx context.Context, f *fixture) error {
		return checkNonZero(f.FailUnsettledToolCalls(ctx, f.getUniqueID(), "the run ended"))
	}},

	{name: "RecordRunStart:hot-actor", call: startRun},
	{name: "RecordRunEnd:hot-actor", beforeEach: startRun, call: func(ctx context.Context, f *fixture) error {
		return checkNonZero(f.RecordRunEnd(ctx, spec.RunEnd{RunID: f.getUniqueID(), Status: spec.RunCompleted}))
	}},
	{name: "RecordUsage:hot-actor", call: func(ctx context.Context, f *fixture) error {
		return f.RecordUsage(ctx, sample.NewUsage(hotActor, f.getHotThreadID(), f.getUniqueID(), f.callNumber))
	}},
	{name: "RecordGenuiCalls", call: func(ctx context.Context, f *fixture) error {
		return f.RecordGenuiCalls(ctx, []spec.GenuiCall{newGenuiCall(f.getOwnerID(), f.getThreadID(), f.getUniqueID())})
	}},

	{name: "OpenStream", call: func(ctx context.Context, f *fixture) error {
		return checkNonZero(f.OpenStream(ctx, spec.StreamInput{ID: f.getUniqueID(), Lifecycle: spec.Ephemeral}))
	}},
	{name: "RecordChunks:hot-stream", setUp: findStreamEnd, call: recordChunk},
	{name: "RecordTurns:hot-stream", call: func(ctx context.Context, f *fixture) error {
		return checkNonZero(f.RecordTurns(ctx, spec.StreamInput{ID: hotStream}, []spec.Turn{newTurn(f.getHotThreadLength() + f.callNumber)}))
	}},
	{name: "Flush", call: flushStream},
	{
		name: "TruncateBefore",
		beforeEach: func(ctx context.Context, f *fixture) error {
			return checkNonZero(f.RecordChunks(ctx, spec.StreamInput{ID: "rolling"}, sample.NewChunks(10*f.callNumber, 10)))
		},
		call: func(ctx context.Context, f *fixture) error {
			return checkNonZero(f.TruncateBefore(ctx, "rolling", int64(10*f.callNumber+5)))
		},
	},
	{
		name: "TruncateTurnsBefore",
		beforeEach: func(ctx context.Context, f *fixture) error {
			return checkNonZero(f.RecordTurns(ctx, spec.StreamInput{ID: "rolling"}, []spec.Turn{newTurn(f.callNumber)}))
		},
		call: func(ctx context.Context, f *fixture) error {
			return checkNonZero(f.TruncateTurnsBefore(ctx, "rolling", int64(f.callNumber+1)))
		},
	},
	{name: "DeleteStream", beforeEach: flushStream, call: func(ctx context.Context, f *fixture) error {
		return f.DeleteStream(ctx, f.getUniqueID())
	}},
	{name: "Sweep", beforeEach: flushStream, call: func(ctx context.Context, f *fixture) error {
		return checkNonEmpty(f.Sweep(ctx, spec.Sweep{Now: time.Now().Add(2 * spec.DefaultRetention)}))
	}},
	{name: "PurgeThreads", beforeEach: chainSteps(createThreadWithMessage, softDeleteThread), call: func(ctx context.Context, f *fixture) error {
		return checkNonZero(f.PurgeThreads(ctx, spec.Purge{Before: time.Now().Add(time.Hour)}))
	}},
	{name: "EraseActor", beforeEach: createThreadWithMessage, call: func(ctx context.Context, f *fixture) error {
		return checkNonZero(f.EraseActor(ctx, spec.Erasure{ActorRef: f.getUniqueID()}))
	}},
}

func chainSteps(first, second step) step {
	return func(ctx context.Context, f *fixture) error { return errors.Join(first(ctx, f), second(ctx, f)) }
}

// createThread uses getUniqueID as the id of both the thread and its actor.
func createThread(ctx context.Context, f *fixture) error {
	return checkNonZero(f.CreateThread(ctx, spec.ThreadInput{ID: f.getUniqueID(), Actor: spec.Actor{ID: f.getUniqueID()}, Title: sample.GetTitle(f.callNumber)}))
}

var createThreadWithMessage = chainSteps(createThread, func(ctx context.Context, f *fixture) error {
	return checkNonZero(f.AppendMessage(ctx, f.getUniqueID(), f.newMessage()))
})

func softDeleteThread(ctx context.Context, f *fixture) error {
	return f.SoftDeleteThread(ctx, f.getUniqueID())
}

func setHotThreadActiveRun(ctx context.Context, f *fixture) error {
	return f.SetActiveStream(ctx, f.getHotThreadID(), f.getUniqueID())
}

// newMessage returns a message that belongs to no run of the dataset.
func (f *fixture) newMessage() spec.MessageInput {
	return sample.NewMessage(f.getHotThreadIndex()+1, f.callNumber)
}

func appendToHotThread(ctx context.Context, f *fixture) error {
	message, err := f.AppendMessage(ctx, f.getHotThreadID(), f.newMessage())
	f.createdID = message.ID
	return err
}

func recordCall(ctx context.Context, f *fixture) error {
	return f.RecordToolCall(ctx, newPendingCall(sample.CallID, f.createdID, f.getUniqueID()))
}

func approveCall(ctx context.Context, f *fixture, scope spec.Scope) error {
	return checkNonZero(f.UpdateToolCall(ctx, spec.ToolCallUpdate{
		ToolCallID: sample.CallID, Scope: scope, IfStatus: spec.CallPendingApproval, Status: spec.CallApproved,
	}))
}

func startRun(ctx context.Context, f *fixture) error {
	return f.RecordRunStart(ctx, spec.RunStart{RunID: f.getUniqueID(), ThreadID: f.getHotThreadID(), Actor: spec.Actor{ID: hotActor}})
}

func findStreamEnd(ctx context.Context, f *fixture) error {
	stream, err := f.GetStream(ctx, hotStream)
	f.offset = int(stream.NextOffset)
	return err
}

func recordChunk(ctx context.Context, f *fixture) error {
	f.offset++
	return checkNonZero(f.RecordChunks(ctx, spec.StreamInput{ID: hotStream}, sample.NewChunks(f.offset-1, 1)))
}

func flushStream(ctx context.Context, f *fixture) error {
	return checkNonZero(f.Flush(ctx, spec.StreamInput{ID: f.getUniqueID(), Lifecycle: spec.Ephemeral}, spec.Window{Entries: sample.NewChunks(0, 50)}))
}
