package workload

import (
	"fmt"
	"slices"

	"github.com/agentstore/agentstore/conformance/internal/build"
	"github.com/agentstore/agentstore/internal/script"
	"github.com/agentstore/agentstore/spec"
)

// A LargeChange is a call that changes more rows than a backend may put in one
// transaction, with the steps that create those rows.
type LargeChange struct {
	Setup []script.Step
	Call  script.Call
}

// DefaultLargeChangeCount is the number of [NewLargeChanges] that a default run uses.
const DefaultLargeChangeCount = 5

// Owner is the id of the actor, thread and stream that a [LargeChange] changes.
const Owner = "owner"

// NewLargeChanges returns each kind of call that has no size limit, on about
// rowCount rows. The first is a fork and the second a truncation.
func NewLargeChanges(rowCount int) []LargeChange {
	newChange := func(call script.Call, records ...[]spec.Record) LargeChange {
		return LargeChange{NewSetup(script.Import{Records: slices.Concat(records...)}), call}
	}
	unrelated := build.NewThreadRecords("bystander", "bystander", "bystander/", 2)
	longThread, longStream := newThreadRecords(rowCount), newStreamRecords(Owner, spec.LongLived, rowCount/2, rowCount)
	mixed := slices.Concat(newThreadRecords(rowCount/4), newRunRecords(rowCount), newStreamRecords(Owner, spec.LongLived, 10, 10))
	var completed []spec.Record
	for i := range rowCount {
		completed = append(completed, newStreamRecords(fmt.Sprintf("s%06d", i), spec.Ephemeral, max(3-i, 0), max(3-i, 0))...)
	}
	nextYear := build.StartTime.AddDate(1, 0, 0)
	return []LargeChange{
		newChange(build.NewFork(Owner, fmt.Sprint(Owner+"/", rowCount-2), ""), unrelated, longThread),
		newChange(script.TruncateFrom{ThreadID: Owner, MessageID: Owner + "/1"}, unrelated, longThread),
		newChange(script.Sweep{Now: nextYear}, unrelated, completed),
		newChange(build.NewErasure(Owner), unrelated, mixed),
		{NewSetup(), script.Import{Records: mixed}},

		newChange(script.PurgeThreads{Before: nextYear}, unrelated, longThread),
		newChange(script.TruncateBefore{Stream: Owner, Before: int64(2*rowCount - 3)}, newStreamRecords(Owner, spec.LongLived, rowCount, 0)),
		newChange(script.TruncateTurnsBefore{Stream: Owner, Before: int64(rowCount - 1)}, longStream),
		newChange(script.DeleteStream{Stream: Owner}, unrelated, longStream),
	}
}

// newThreadRecords returns a transient thread, so that a purge removes it.
func newThreadRecords(messageCount int) []spec.Record {
	records := build.NewThreadRecords(Owner, Owner, Owner+"/", messageCount)
	records[0].Thread.Transient = true
	return records
}

func newRunRecords(count int) (records []spec.Record) {
	for i := range count {
		run := spec.Run{RunID: fmt.Sprintf("r%06d", i), ThreadID: Owner, ActorRef: Owner, Status: spec.RunRunning, StartedAt: build.StartTime}
		records = append(records, spec.Record{Run: &spec.RunRecord{Run: run}})
	}
	return records
}

// newStreamRecords skips an offset after each chunk, so that no backend merges chunks into one row.
func newStreamRecords(id string, lifecycle spec.Lifecycle, chunkCount, turnCount int) []spec.Record {
	stream := &spec.StreamRecord{
		ID: id, Lifecycle: lifecycle, Status: spec.StreamOpen, ActorRef: Owner, CreatedAt: build.StartTime,
		NextOffset: 2 * int64(chunkCount), ByteLength: int64(chunkCount), ChunkCount: int64(chunkCount), NextSequence: int64(turnCount),
	}
	if lifecycle == spec.Ephemeral {
		stream.Status, stream.CompletedAt = spec.StreamCompleted, build.StartTime
	}
	records := []spec.Record{{Stream: stream}}
	for i := range int64(chunkCount) {
		stream.FirstOffset = new(int64(0))
		records = append(records, spec.Record{Chunk: &spec.ChunkRecord{Stream: id, Offset: 2 * i, Text: "x"}})
	}
	for i := range int64(turnCount) {
		records = append(records, spec.Record{Turn: &spec.TurnRecord{Stream: id, Sequence: i, Role: spec.TurnUser}})
	}
	return records
}
