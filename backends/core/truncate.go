package core

import (
	"context"
	"fmt"

	"github.com/agentstore/agentstore/backends/core/internal/job"
	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/spec"
)

// A truncation commits with its first step, and then locks its thread or stream
// until the rows are deleted. The state of a stream's job counts the deleted items.
var (
	truncateThreadJob = &job.Kind[struct{}]{Name: "truncate_thread", RunStep: deleteTruncatedMessages}
	truncateChunksJob = &job.Kind[int]{Name: "truncate_chunks", CountsAfterCommit: true, RunStep: deleteTruncatedChunks}
	truncateTurnsJob  = &job.Kind[int]{Name: "truncate_turns", CountsAfterCommit: true, RunStep: deleteTruncatedTurns}
)

func (s *store) TruncateFrom(ctx context.Context, threadID, messageID string) error {
	c := s.newCallWithID("TruncateFrom", "threadId", threadID)
	c.checkID("messageId", messageID)
	j := job.Job{Phase: job.Committed, Subject: threadID}
	_, err := c.executeJob(ctx, truncateThreadJob, j, struct{}{}, func(step *job.Step, _ *struct{}) (err error) {
		thread := getLiveThread(step.Tx, threadID)
		if thread == nil {
			return errThreadNotFound
		}
		if step.Bound, err = findMessagePosition(step.Tx, thread, messageID); err != nil {
			return err
		}
		thread.LastMessagePreview = ""
		remaining := messages.SelectRange(driver.String(threadID)).SetEnd(step.Bound)
		if last := messages.GetFirstRecord(step.Tx, remaining.ReverseOrder()); last != nil {
			thread.LastMessagePreview = newPreview(last.Content)
		}
		if thread.FirstAssistantPosition != nil && *thread.FirstAssistantPosition >= step.Bound {
			thread.FirstAssistantPosition = nil
		}
		threads.PutRecord(step.Tx, thread)
		return nil
	})
	return err
}

func deleteTruncatedMessages(step *job.Step, _ *struct{}) bool {
	thread := getLockedRecord(step.Tx, threads, step.Subject)
	deleteFromBound := func(child *driver.Table) (int64, bool) {
		r := thread.selectChildren(child)
		r.Range = r.SetStart(step.Bound)
		return deleteChildren(step, thread, r)
	}
	_, isDone := deleteFromBound(toolCalls.Table)
	if isDone {
		var deletedCount int64
		deletedCount, isDone = deleteFromBound(messages.Table)
		thread.MessageCount -= deletedCount
	}
	threads.PutRecord(step.Tx, thread)
	step.LockSubject(threads.Table, !isDone)
	return isDone
}

func (s *store) TruncateBefore(ctx context.Context, streamID string, before int64) (int, error) {
	return s.truncateStream(ctx, "TruncateBefore", truncateChunksJob, streamID, before)
}

func (s *store) TruncateTurnsBefore(ctx context.Context, streamID string, before int64) (int, error) {
	return s.truncateStream(ctx, "TruncateTurnsBefore", truncateTurnsJob, streamID, before)
}

func (s *store) truncateStream(ctx context.Context, op string, kind *job.Kind[int], id string, before int64) (int, error) {
	c := s.newCallWithID(op, "stream", id)
	c.checkOffsetBound("before", before)
	return c.executeJob(ctx, kind, job.Job{Phase: job.Committed, Subject: id}, 0, func(step *job.Step, _ *int) error {
		stream := streams.GetRecord(step.Tx, driver.String(id))
		if step.IsDone = stream == nil; step.IsDone {
			return nil
		}
		if stream.Lifecycle != spec.LongLived {
			return fmt.Errorf("%w: an ephemeral stream cannot be truncated", spec.ErrLifecycle)
		}
		floor, next := &stream.ChunkFloor, stream.NextOffset
		if kind == truncateTurnsJob {
			floor, next = &stream.TurnFloor, stream.NextSequence
		}
		step.Bound = *floor // no row lies below it, and some engines are slow to skip deleted rows
		*floor = max(*floor, min(before, next))
		step.IsDone = *floor == step.Bound
		streams.PutRecord(step.Tx, stream)
		return nil
	})
}

func deleteTruncatedChunks(step *job.Step, deletedCount *int) bool {
	stream := getLockedRecord(step.Tx, streams, step.Subject)
	flushInlineChunks(step.Tx, stream)
	subtractChunks := func(chunkCount, byteCount int) {
		*deletedCount += chunkCount
		stream.ChunkCount -= int64(chunkCount)
		stream.ByteLength -= int64(byteCount)
	}
	isDone := step.DeleteRange(stream.selectBlocks().SetStart(step.Bound).SetEnd(stream.ChunkFloor), func(stored driver.Row) {
		if block := chunkBlocks.DecodeRow(step.Tx, stored); block != nil {
			subtractChunks(block.countChunks(), len(block.Text))
		}
	})
	if isDone {
		stream.FirstOffset = nil
		if block := chunkBlocks.GetFirstRecord(step.Tx, stream.selectBlocks()); block != nil {
			rest := newChunkBlock(stream.ID, block.appendChunks(nil, stream.ChunkFloor))
			subtractChunks(block.countChunks()-rest.countChunks(), len(block.Text)-len(rest.Text))
			chunkBlocks.PutRecord(step.Tx, &rest)
			stream.FirstOffset = &rest.First
		}
	}
	streams.PutRecord(step.Tx, stream)
	step.LockSubject(streams.Table, !isDone)
	return isDone
}

func deleteTruncatedTurns(step *job.Step, deletedCount *int) bool {
	stream := getLockedRecord(step.Tx, streams, step.Subject)
	isDone := step.DeleteRange(stream.selectTurns().SetStart(step.Bound).SetEnd(stream.TurnFloor), func(driver.Row) { *deletedCount++ })
	step.LockSubject(streams.Table, !isDone)
	return isDone
}
