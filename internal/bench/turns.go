package bench

import (
	"context"

	"github.com/agentstore/agentstore/internal/bench/baseline"
	"github.com/agentstore/agentstore/internal/bench/sample"
	"github.com/agentstore/agentstore/spec"
)

// A turnRunner needs all of [spec.Store], so it has no baseline.
type turnRunner struct{ *threadSet }

func (r turnRunner) runOperation(ctx context.Context, baseStore baseline.Store, user int) error {
	store := baseStore.(spec.Store)
	thread, actor, turn := r.ids[user], r.getActor(user), r.lengths[user]/2
	run := sample.GetRunID(user, turn)

	claimed, err := store.ClaimActiveStream(ctx, thread, run, "")
	if err := checkResult(err, claimed, "ClaimActiveStream"); err != nil {
		return err
	}
	if err := store.RecordRunStart(ctx, spec.RunStart{RunID: run, ThreadID: thread, Actor: actor}); err != nil {
		return err
	}
	if err := r.readWindow(ctx, store, user); err != nil {
		return err
	}
	if _, err := r.appendMessage(ctx, store, user); err != nil {
		return err
	}
	if err := streamReply(ctx, store, spec.StreamInput{ID: run, Lifecycle: spec.Ephemeral, ActorRef: actor.ID}); err != nil {
		return err
	}
	replyID, err := r.appendMessage(ctx, store, user)
	if err != nil {
		return err
	}
	if err := recordToolCall(ctx, store, run, replyID, turn); err != nil {
		return err
	}
	if err := store.RecordUsage(ctx, sample.NewUsage(actor.ID, thread, run, turn)); err != nil {
		return err
	}
	ended, err := store.RecordRunEnd(ctx, spec.RunEnd{RunID: run, Status: spec.RunCompleted})
	if err := checkResult(err, ended, "RecordRunEnd"); err != nil {
		return err
	}
	released, err := store.ClearActiveStream(ctx, thread, run)
	return checkResult(err, released, "ClearActiveStream")
}

func streamReply(ctx context.Context, store spec.Transcripts, stream spec.StreamInput) error {
	for offset := range chunksPerTurn {
		addedCount, err := store.RecordChunks(ctx, stream, sample.NewChunks(offset, 1))
		if err := checkResult(err, addedCount == 1, "RecordChunks"); err != nil {
			return err
		}
	}
	return nil
}

func recordToolCall(ctx context.Context, store spec.ToolCalls, runID, messageID string, turn int) error {
	requests, results := sample.NewToolCall(turn)
	err := store.RecordToolCall(ctx, spec.ToolCallStart{
		ToolCallID: sample.CallID, MessageID: messageID, RunID: runID,
		ToolName: requests[0].Name, ToolType: spec.ToolRead, Input: requests[0].Input, Status: spec.CallAutoExecuted,
	})
	if err != nil {
		return err
	}
	applied, err := store.UpdateToolCall(ctx, spec.ToolCallUpdate{
		ToolCallID: sample.CallID, Scope: spec.InMessage(messageID), Status: spec.CallExecuted, Output: results[0].Output,
	})
	return checkResult(err, applied, "UpdateToolCall")
}
