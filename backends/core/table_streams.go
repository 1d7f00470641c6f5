package core

import (
	"fmt"
	"math/rand/v2"

	"github.com/agentstore/agentstore/backends/core/internal/row"
	"github.com/agentstore/agentstore/backends/core/internal/txn"
	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/spec"
)

var (
	streams             = declareTable[streamRow](declaration{id: 10, name: "streams", keyID: 32, key: "id", ownerIndex: "by_actor"})
	streamsByCreation   = streams.DeclareIndex(33, "by_creation", "created_at id")
	streamsByCompletion = streams.DeclareIndex(34, "by_completion", "completed_at id", "completed_at")
	_                   = streams.DeclareIndex(35, "by_actor", "actor_ref id", "actor_ref")
)

type streamRow struct {
	spec.StreamRecord
	// Nonce lets a follower detect that the id of a removed stream has been reused.
	Nonce  int64
	Inline inlineChunks
}

func (stream *streamRow) BindColumns(c *row.Columns) {
	c.BindID("id", &stream.ID)
	c.BindEnum("lifecycle", &stream.Lifecycle)
	c.BindEnum("status", &stream.Status)
	c.BindOptionalID("actor_ref", &stream.ActorRef)
	c.BindTime("created_at", &stream.CreatedAt)
	c.BindOptionalTime("completed_at", &stream.CompletedAt)
	c.CheckDomain(stream.isCompleted() != stream.CompletedAt.IsZero())
	c.BindOptionalCount("first_offset", &stream.FirstOffset)
	c.BindCount("next_offset", &stream.NextOffset)
	c.BindCount("byte_length", &stream.ByteLength)
	c.BindCount("chunk_count", &stream.ChunkCount)
	c.BindCount("chunk_floor", &stream.ChunkFloor)
	c.BindCount("turn_floor", &stream.TurnFloor)
	c.BindCount("next_sequence", &stream.NextSequence)
	c.BindCount("nonce", &stream.Nonce)
	stream.Inline.BindColumns(c)
	txn.BindLock(c)
}

func (stream *streamRow) isCompleted() bool { return stream.Status == spec.StreamCompleted }

func newNonce() int64 { return rand.Int64N(spec.MaxCount) }

// selectTurns and selectBlocks start at the floor, because some engines are slow to
// skip the deleted rows below it.
func (stream *streamRow) selectTurns() txn.Range {
	return turns.SelectRange(driver.String(stream.ID)).SetStart(stream.TurnFloor)
}

func (stream *streamRow) selectBlocks() txn.Range {
	return chunkBlocks.SelectRange(driver.String(stream.ID)).SetStart(stream.ChunkFloor)
}

// countBlock adds a block to the stream's counters.
func (stream *streamRow) countBlock(block *chunkBlock) {
	stream.ChunkCount += int64(block.countChunks())
	stream.ByteLength += int64(len(block.Text))
	if stream.FirstOffset == nil || block.First < *stream.FirstOffset {
		stream.FirstOffset = new(block.First)
	}
}

// exportRecords emits a copy, because the caller may modify it before the children are read.
func (stream *streamRow) exportRecords(emit func(spec.Record)) {
	emit(spec.Record{Stream: new(stream.StreamRecord)})
}

func (stream *streamRow) loadRecord(source *spec.Record) bool {
	if source.Stream != nil {
		stream.StreamRecord, stream.Nonce = *source.Stream, newNonce()
	}
	return source.Stream != nil
}

func (stream *streamRow) getSortKey() sortKey { return sortKey{id: stream.ID} }

func (stream *streamRow) validateRecord(c *validator) {
	c.checkID("stream", stream.ID)
	c.checkEnum("lifecycle", stream.Lifecycle)
	c.checkEnum("status", stream.Status)
	c.checkOptionalID("actorRef", stream.ActorRef)
	c.checkRequiredTime("createdAt", &stream.CreatedAt)
	c.checkTime("completedAt", &stream.CompletedAt)
	c.checkOptionalCount("firstOffset", &stream.FirstOffset)
	c.checkOffsetBound("nextOffset", stream.NextOffset)
	c.checkOffsetBound("nextSequence", stream.NextSequence)
	c.checkRange("chunkFloor", stream.ChunkFloor, stream.NextOffset)
	c.checkRange("turnFloor", stream.TurnFloor, stream.NextSequence)
	isCompleted := stream.Status == spec.StreamCompleted
	c.checkCondition(isCompleted != stream.CompletedAt.IsZero(), "completedAt", "contradicts the status")
	if stream.Lifecycle == spec.Ephemeral {
		c.checkCondition(stream.ChunkFloor == 0 && stream.TurnFloor == 0, "an ephemeral stream", "must have chunkFloor and turnFloor 0")
	} else {
		c.checkCondition(!isCompleted, "a long-lived stream", "must not be completed")
	}
}

func (stream *streamRow) selectChildren(child *driver.Table) childRange {
	r := newChildRange(child, stream.ID)
	switch child {
	case turns.Table:
		r.Range, r.isEmpty = stream.selectTurns(), stream.NextSequence == 0
	case chunkBlocks.Table:
		r.Range, r.isEmpty = stream.selectBlocks(), stream.NextOffset == 0 // an import checks ChunkCount too late
		if stream.Inline.Count > 0 {
			r.inline, r.isEmpty = new(stream.Inline.newBlock(stream.ID)), stream.ChunkCount == stream.Inline.Count
		}
	}
	return r
}

func (stream *streamRow) newAudit(c *validator, _ *txn.Tx) audit {
	return &streamAudit{validator: c, stream: stream, nextOffset: stream.ChunkFloor}
}

type streamAudit struct {
	*validator
	stream     *streamRow
	counted    streamRow // the counters of the chunks so far
	nextOffset int64
}

func (a *streamAudit) checkRecord(child record) {
	switch child := child.(type) {
	case *chunkBlock:
		a.checkCondition(child.First >= a.nextOffset && child.Last < a.stream.NextOffset,
			"a chunk's offset", "must be unique, and lie between its stream's chunkFloor and nextOffset")
		a.counted.countBlock(child)
		a.nextOffset = child.Last + 1
	case *turnRow:
		a.checkCondition(child.Sequence >= a.stream.TurnFloor && child.Sequence < a.stream.NextSequence,
			"a turn's sequence", "must lie between its stream's turnFloor and nextSequence")
	}
}

func (a *streamAudit) checkTotals() {
	stream := a.stream
	if a.counted.ChunkCount != stream.ChunkCount || a.counted.ByteLength != stream.ByteLength || !isEqualCount(a.counted.FirstOffset, stream.FirstOffset) {
		a.rejectField(fmt.Sprintf("stream %q", stream.ID), "has counters that do not match its chunks")
	}
}

func isEqualCount(a, b *int64) bool { return a == b || a != nil && b != nil && *a == *b }
